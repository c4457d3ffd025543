"""What each release stored opens whole in this one."""

import json
import sqlite3
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

import pytest
import sqlalchemy as sa

from bot.demo.chat.workspace import ALERTS, ON_CALL
from bot.diagnosis.recording import from_json, replay
from bot.incidents.tables import incidents, mutes, occurrences
from bot.runbooks import Library
from bot.slack.api import web_client
from bot.store.migrate import open_database
from bot.store.payloads import payloads
from tests.incidents.harness import REFUSED, open_bot, traceback
from tests.support.bot import running_bot
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock, RecordingChat
from tests.support.simulated import SimulatedAirflow
from tests.support.stored import connected

RELEASES = ["0.1.0", "0.2.0"]
STORED = Path(__file__).with_name("releases")
# For what concerns only the first release, or only what was added after it.
of_0_1_0 = pytest.mark.parametrize("old_database", RELEASES[:1], indirect=True)
since_0_2_0 = pytest.mark.parametrize("old_database", RELEASES[1:], indirect=True)


@pytest.fixture(params=RELEASES)
def old_database(request, database_url):
    kind, _, place = database_url.partition("://")
    dump = (STORED / f"{request.param}-{kind}.sql").read_text()
    if kind == "sqlite":
        with closing(sqlite3.connect(place[1:])) as database:
            database.executescript(dump)
    else:
        request.getfixturevalue("postgres").restore(place.rpartition("/")[2], dump)
    return database_url


def row_counts(url):
    with connected(url) as database:
        tables = sa.inspect(database).get_table_names()
        return {
            name: database.scalar(sa.select(sa.func.count()).select_from(sa.table(name))) for name in tables
        }


async def test_no_row_is_lost_and_the_bot_reads_them_all(old_database, tmp_path):
    before = row_counts(old_database)
    async with open_database(old_database):
        assert before.items() <= row_counts(old_database).items()

    async with SimulatedAirflow() as airflow:
        airflow.fail("stock", "monday", error="KeyError: 'sku'")
        airflow.add_dag("payroll", paused=True)
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": old_database}
        async with running_bot(tmp_path, settings, toml="keep_days = 36500") as bot:
            hand_over = (await bot.slack.on_call.ask("/airflow incidents", "stock")).text
            incident = (await bot.slack.on_call.ask("/airflow incidents 2", "KeyError")).text
            audit = (await bot.slack.on_call.ask("/airflow audit", "sales")).text
    assert "waiting for the bank" in hand_over
    assert "'sku'" in incident
    assert [word for word in ("worked", "refused", "payroll") if word not in audit.lower()] == []


@since_0_2_0
async def test_a_note_is_still_told(old_database, tmp_path):
    async with SimulatedAirflow() as airflow:
        airflow.add_dag("ledger")
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": old_database}
        async with running_bot(tmp_path, settings, toml="keep_days = 36500") as bot:
            history = await bot.slack.on_call.ask("/airflow history ledger", "ledger")
    assert "Emptied the scratch folder" in history.text


@pytest.mark.parametrize("release", RELEASES)
def test_a_recording_is_read_whole_and_gives_its_cause(release):
    file, library = STORED / f"{release}-recording.json", Library.load()
    _, evidence = from_json(file.read_bytes(), library)
    assert len(evidence.answers) == len(json.loads(file.read_bytes())["answers"])
    finding = replay(file, library).findings[0]
    assert (finding.cause, finding.exception_type) == ("code-error", "KeyError")


class OldChat(RecordingChat):
    """Takes updates of the messages that the release posted."""

    async def update(self, posted, message):
        if posted.message_id.isdecimal():
            await super().update(posted, message)


async def test_a_failure_that_was_alerted_on_stays_quiet(old_database, tmp_path):
    with connected(old_database) as database:
        failed_at = database.scalar(sa.select(occurrences.c.happened_at).filter_by(dag_id="stock"))
    clock, chat = HandClock(failed_at), OldChat()
    airflow, error = FakeAirflow(clock), traceback("KeyError: 'sku'")
    task = airflow.add_failure("stock", error, run_id="monday")
    clock.advance(minutes=1)
    options = {"database_url": old_database, "DAGMEDIC_CHANNEL": ALERTS}
    async with open_bot(tmp_path, {"default": airflow}, clock, chat, **options) as bot:
        await bot.callback(task)
        await bot.passes(minutes=40)
        airflow.add_failure("stock", error)  # a repeat joins the old incident
        await bot.polls()
        assert bot.alerts() == []
        assert "2 runs have failed" in await bot.type("incidents 2")

        airflow.add_failure("orders", error)
        await bot.polls()
        assert len(bot.alerts()) == 1


NOT_JSON = "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0) in 2026-03-{}.json"


@asynccontextmanager
async def after_a_renamed_error(url, folder, expected=False):
    """As if `stock` had failed on input that is no JSON: a `code-error` then, and `bad-input` now."""
    with connected(url) as database:
        its = occurrences.c.dag_id == "stock"
        failed_at, finding = database.execute(
            sa.select(occurrences.c.happened_at, occurrences.c.finding).where(its)
        ).one()
        finding |= {"excerpt": NOT_JSON.format("01"), "exception_type": "JSONDecodeError"}
        database.execute(occurrences.update().where(its).values(finding=finding))
        if expected:
            mute = {"deployment": "default", "pattern": "stock", "cause": "code-error", "reason": "known"}
            database.execute(mutes.update().values(**mute, until=None))
            ended = {"state": "done", "ending": "expected", "ended_at": failed_at, "ended_by": ON_CALL}
            database.execute(occurrences.update().where(its).values(ended))
            database.execute(incidents.update().filter_by(id=2).values(closed_at=failed_at))
    clock = HandClock(failed_at)
    airflow = FakeAirflow(clock)
    airflow.add_failure("stock", traceback(NOT_JSON.format("01")), run_id="monday")
    clock.advance(minutes=1)
    options = {"database_url": url, "DAGMEDIC_CHANNEL": ALERTS}
    async with open_bot(folder, {"default": airflow}, clock, OldChat(), **options) as bot:
        for day in ("02", "03"):
            await bot.passes(minutes=5)
            airflow.add_failure("stock", traceback(NOT_JSON.format(day)))
        await bot.passes(minutes=5)
        yield bot


@of_0_1_0
async def test_an_error_whose_cause_has_another_id_now_stays_in_its_incident(old_database, tmp_path):
    async with after_a_renamed_error(old_database, tmp_path) as bot:
        assert bot.alerts() == []
        assert "3 runs have failed" in await bot.type("incidents 2")
        assert "code-error" not in await bot.type("history stock")


@of_0_1_0
async def test_it_stays_expected_until_that_is_taken_back(old_database, tmp_path):
    async with after_a_renamed_error(old_database, tmp_path, expected=True) as bot:
        assert bot.alerts() == []
        assert "runs have failed" not in await bot.type("incidents 2")
        assert "bad-input" in await bot.type("incidents")

        await bot.type("unmute stock bad-input")
        bot.airflow.add_failure("stock", traceback(NOT_JSON.format("04")))
        await bot.polls()
        assert "4 runs have failed" in await bot.type("incidents 2")


@of_0_1_0
async def test_another_error_of_that_task_is_news(old_database, tmp_path):
    async with after_a_renamed_error(old_database, tmp_path, expected=True) as bot:
        bot.airflow.add_failure("stock", REFUSED)
        await bot.polls()
        assert len(bot.alerts()) == 1


def fix(remedy, deployment="default", **fields):
    return json.dumps({"deployment": deployment, "fix": {"remedy": remedy, **fields}}, separators=(",", ":"))


def buttons_of_0_1_0(url):
    """Each action id with a value as 0.1.0 wrote it, and words of the answer. `more` is the overflow menu."""
    with connected(url) as database:
        stored = dict(database.execute(sa.select(payloads.c.id, payloads.c.content)).all())
        token = database.scalar(sa.text("SELECT token FROM fix_orders WHERE id = 3"))
    finding = next(key for key, each in stored.items() if "'sku'" in str(each.get("finding")))
    answer = next(key for key, each in stored.items() if "message" in each)
    run = {"dag_id": "stock", "run_id": "monday"}
    return [
        ("link", "", None),
        ("runbook", finding, "code"),
        ("finding", finding, "KeyError"),
        ("share", answer, "Shared by"),
        ("command", "incidents 2", "Incident 2"),
        ("fix:retry", fix("retry", **run, task_id="load"), "monday"),
        ("fix:retry:all", fix("bulk-retry", "", arguments={"key": "2.2"}), "Retry up to 1 run"),
        ("fix:unpause", fix("unpause", dag_id="payroll"), "payroll"),
        (
            "fix:backfill-retry",
            fix("backfill-retry", dag_id="stock", arguments={"backfill": "old"}),
            "backfill",
        ),
        ("steer:cancel", f"cancel {token}", "no longer stored"),
        ("wrong-cause", "2.2", "I said"),
        ("more", "wrong-cause 2.2", "I said"),
        ("more", "snooze 2.2", "reminders"),
        ("more", "expected 2.2", "never again"),
        ("acknowledge", "2.2", "already acknowledged"),
        ("more", "resolve 2.2", None),
        ("waive", "2.2", "as owed"),
    ]


def element(action, value):
    label = {"type": "plain_text", "text": "Press"}
    if action == "more":
        return {"type": "overflow", "action_id": action, "options": [{"text": label, "value": value}]}
    target = {"value": value} if value else {"url": "http://airflow.test"}
    return {"type": "button", "action_id": action, "text": label, **target}


async def test_the_buttons_on_posted_messages_still_work(old_database, tmp_path):
    async with SimulatedAirflow() as airflow:
        airflow.fail("ledger", "monday")  # still owed in the later releases, so its alert needs no update
        airflow.fail("stock", "monday", error="KeyError: 'sku'")
        airflow.add_dag("payroll", paused=True)
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": old_database}
        async with running_bot(tmp_path, settings, toml="keep_days = 36500") as bot:
            slack, client = bot.slack, web_client(bot.runtime.settings.slack)
            for number, (action, value, words) in enumerate(buttons_of_0_1_0(old_database)):
                blocks = [{"type": "actions", "elements": [element(action, value)]}]
                await client.chat_postMessage(channel=ALERTS, text=f"Old message {number}.", blocks=blocks)
                message = await slack.wait_for_message(
                    lambda each, n=number: each.fallback == f"Old message {n}."
                )
                # On-call acknowledged the incident before the upgrade.
                person = slack.analyst if action == "acknowledge" else slack.on_call
                if action == "more":
                    sent = await person.choose(message, action, value)
                else:
                    sent = await person.click(message, action)
                if words:
                    await slack.wait_until(partial(answer_to, sent, words))
                elif value:
                    await slack.wait_for_message("resolved by")
            # This stand-in never held the old alert, so it refuses the update of that one.
            assert [(each.method, each.error) for each in slack.problems] == [
                ("chat.update", "message_not_found")
            ]


def answer_to(sent, words):
    shown = (*sent.person.messages(), *sent.person.modals())
    return next((each for each in shown if each.changed > sent.since and words in each.text), None)
