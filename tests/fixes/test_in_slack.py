"""The whole bot, on the Slack stand-in and the simulated Airflow."""

import asyncio
import re
import signal
from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.chat.workspace import ALERTS, GENERAL, LOCKED, SHARED
from bot.fixes.tables import fix_steps
from bot.store.jobs import jobs
from tests.fixes.relay import relay_to
from tests.support.bot import running_bot
from tests.support.replica import PATIENCE_SECONDS, Replica
from tests.support.simulated import SimulatedAirflow
from tests.support.stored import connected

PREVIEW = "What will change"


@pytest.fixture
async def airflow():
    async with SimulatedAirflow() as simulated:
        simulated.fail("sales", "nightly", error="ConnectionResetError: Connection reset by peer")
        yield simulated


async def test_an_alerts_button_works_once_and_only_for_operators(airflow, tmp_path):
    async with running_bot(tmp_path, airflow.environment() | {"DAGMEDIC_CHANNEL": SHARED}) as bot:
        slack = bot.slack
        await bot.callback(dag_id="sales", run_id="nightly")
        alert = await slack.wait_for_message("sales")
        stale = alert.snapshot()
        assert (await (await slack.analyst.click(stale, "fix:retry")).reply("Ask @data-operators")).ephemeral
        assert (await (await slack.partner.click(stale, "fix:retry")).reply("another organisation")).ephemeral

        await slack.on_call.submit(await (await slack.on_call.click(stale, "fix:retry")).modal(PREVIEW))
        await slack.wait_for_reply(alert, "@On-call retried load")
        await slack.wait_for_reply(alert, "It worked")
        late = await (await slack.engineer.click(stale, "fix:retry")).modal("nothing to retry")

        assert not late.submit_label
        assert airflow.writes["clear", "sales", "nightly"] == 1
        assert (await slack.analyst.ask("/airflow audit sales", "latest fixes")).text.count("Refused") == 3
        assert slack.problems == []


@pytest.mark.parametrize(("channel", "told_in"), [(GENERAL, GENERAL), (LOCKED, "D0ENGINEER")])
async def test_a_fix_typed_where_the_bot_is_no_member_is_still_reported(airflow, tmp_path, channel, told_in):
    async with running_bot(tmp_path, airflow.environment()) as bot:
        person = bot.slack.engineer
        await person.submit(await (await person.command("/airflow pause sales", channel)).modal(PREVIEW))
        await bot.slack.wait_for_message(lambda each: each.channel == told_in and "paused sales" in each.text)


@pytest.mark.parametrize(("moment", "clears", "icon"), [("before", 0, "❓"), ("after", 1, "✅")])
async def test_kill_9_around_the_write(airflow, slack, tmp_path, moment, clears, icon):
    async with relay_to(airflow.url) as relay:
        environment = airflow.environment() | {"AIRFLOW_API_URL": relay.url}
        async with Replica(tmp_path, slack, environment) as replica:
            await slack.connected(within=PATIENCE_SECONDS)
            asked = await slack.on_call.command("/airflow retry sales")
            modal = await asked.modal(PREVIEW, within=PATIENCE_SECONDS)
            relay.hold = moment
            sent = await slack.on_call.submit(modal)
            await asyncio.wait_for(relay.holding.wait(), PATIENCE_SECONDS)
            await replica.end(signal.SIGKILL)

            earlier = datetime.now(UTC) - timedelta(minutes=10)
            with connected(replica.database_url) as database:  # as if it had been down that long
                database.execute(jobs.update().values(due_at=earlier, leased_until=None))
                database.execute(fix_steps.update().values(sent_at=earlier))
            await replica.start()
            await slack.connected(within=PATIENCE_SECONDS)
            await sent.replay()

            await sent.reply("already used", within=PATIENCE_SECONDS)
            await slack.wait_for_message(re.compile(f"^{icon}"), ALERTS, within=PATIENCE_SECONDS)
            assert airflow.writes["clear", "sales", "nightly"] == clears
