"""Real `serve` processes that share one database."""

import asyncio
import signal
from contextlib import AsyncExitStack

import pytest
import sqlalchemy as sa

from tests.support.replica import Replica, eventually
from tests.support.servers import running_postgres
from tests.support.simulated import SimulatedAirflow
from tests.support.simulated.server import PASSWORD
from tests.support.stored import connected

pytestmark = pytest.mark.slow


@pytest.fixture
async def airflow():
    async with SimulatedAirflow() as simulated:
        yield simulated


async def test_two_replicas_start_at_once_share_the_work_and_outlive_each_other(
    airflow, slack, database_url, tmp_path
):
    settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": database_url, "DAGMEDIC_POLL_SECONDS": "1"}
    async with AsyncExitStack() as stack:
        replicas = [await stack.enter_async_context(Replica(tmp_path, slack, settings)) for _ in range(2)]
        await asyncio.gather(*(each.ready() for each in replicas))
        await slack.connected(2, within=120)
        await eventually(lambda: airflow.requests["dags"], "the first poll")

        run_id = airflow.fail("sales", after_clear="failed")
        await asyncio.gather(*(each.callback(dag_id="sales", run_id=run_id) for each in replicas))
        alert = await slack.wait_for_message("sales", within=120)
        people = (slack.on_call, slack.engineer)
        clicks = [await each.click(alert, "fix:retry") for each in people]
        modals = [await each.modal(lambda modal: modal.submit_label, within=120) for each in clicks]
        # The stand-in deals these out to the replicas in turn; reversed, each confirms the other's preview.
        await asyncio.gather(
            *(person.submit(modal) for person, modal in reversed([*zip(people, modals, strict=True)]))
        )
        await slack.wait_for_reply(alert, "did not work", within=120)
        assert (airflow.writes["clear", "sales", run_id], slack.messages()) == (1, [alert])

        await replicas[0].end(signal.SIGKILL)
        airflow.fail("stock", error="KeyError: 'sku'")
        await slack.wait_for_message("stock", within=120)


async def test_sigterm_lets_a_confirmed_fix_finish_and_the_log_is_clean_json(airflow, slack, tmp_path):
    async with Replica(tmp_path, slack, airflow.environment()) as bot:
        await bot.ready()
        await slack.connected(within=120)
        run_id = airflow.fail("sales")
        await bot.callback(dag_id="sales", run_id=run_id)
        alert = await slack.wait_for_message("sales", within=120)
        modal = await (await slack.on_call.click(alert, "fix:retry")).modal(lambda each: each.submit_label)
        airflow.hang()
        await slack.on_call.submit(modal)
        bot.process.send_signal(signal.SIGTERM)
        await slack.wait_until(lambda: not slack.sockets)
        airflow.behave()
        assert await bot.exit_code() == 0
    assert airflow.writes["clear", "sales", run_id] == 1
    assert any("incident" in record for record in bot.records())
    assert [secret for secret in (PASSWORD, slack.bot_token, slack.app_token) if secret in bot.output()] == []


async def test_a_callback_is_not_acknowledged_while_the_database_cannot_store_it(airflow, slack, tmp_path):
    async def states():
        stored, _ = await bot.callback(dag_id="sales", run_id=run_id)
        return stored, (await bot.get("/readyz"))[0], (await bot.get("/healthz"))[0]

    run_id = airflow.fail("sales")
    with running_postgres() as postgres:
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": postgres.create_database("dagmedic")}
        async with Replica(tmp_path, slack, settings) as bot:
            await bot.ready()
            postgres.stop()
            assert await states() == (503, 503, 200)
            postgres.start()
            assert await states() == (202, 200, 200)
            await slack.wait_for_message("sales", within=120)


async def test_a_callback_is_not_acknowledged_while_no_file_can_grow(airflow, slack, tmp_path):
    async with Replica(tmp_path, slack, airflow.environment()) as bot:
        await bot.ready()
        run = {"dag_id": "sales", "run_id": airflow.fail("sales")}
        with bot.full_disk():
            assert (await bot.callback(**run))[0] == 503
        assert (await bot.callback(**run))[0] == 202
        await slack.wait_for_message("sales", within=120)


async def test_a_database_from_a_newer_release_is_refused_untouched(airflow, slack, database_url, tmp_path):
    with connected(database_url) as database:
        database.execute(sa.text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
        database.execute(sa.text("INSERT INTO alembic_version VALUES ('9999')"))
    async with Replica(
        tmp_path, slack, airflow.environment() | {"DAGMEDIC_DATABASE_URL": database_url}
    ) as bot:
        assert await bot.exit_code() == 1
    assert "a newer dagmedic wrote" in bot.output()
    with connected(database_url) as database:
        assert sa.inspect(database).get_table_names() == ["alembic_version"]
