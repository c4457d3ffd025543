"""`/airflow why` as people type it, and what may and may not reach Slack."""

import json
import sqlite3
from contextlib import closing

import pytest

from bot.demo.chat.workspace import ENGINEER, SHARED
from tests.support.bot import running_bot
from tests.support.terminal import dagmedic

HOSTILE = "ValueError: <!channel> @here <@U0ENGINEER> <https://evil.example|click> *bold* ``` order-4711"
LEAKY = "OSError: postgresql://etl:hunter22@db/sales refused customer C-123456 with local-admin-password"


def everything_sent(slack):
    return json.dumps([call.args for call in slack.calls()], default=str)


async def test_the_dag_may_be_written_in_many_ways(bot, airflow):
    airflow.fail("Sales.eu")
    spellings = ["`Sales.eu`", "SALES.EU", "“sales.eu”", "  Sales.eu?", "*Sales.eu*", "is sales.eu failing?"]
    for spelling in (*spellings, f"{airflow.url}/dags/Sales.eu/runs", "default/Sales.eu"):
        answer = await bot.slack.analyst.ask(f"/airflow WHY {spelling}")
        assert "ZeroDivisionError" in answer.text, spelling


async def test_a_slip_gets_a_hint(bot):
    hints = {"": "/airflow why", "help": "/airflow why my_dag", "why": "Which DAG?", "wyh sales": "why"}
    for typed, hint in hints.items():
        assert hint in (await bot.slack.analyst.ask(f"/airflow {typed}")).text


async def test_an_answer_is_private_until_it_is_shared(bot, airflow):
    airflow.fail("sales")
    analyst = bot.slack.analyst
    answer = await analyst.ask("/airflow why sales")
    assert (answer.ephemeral, bot.slack.messages()) == (True, [])
    runbook = await (await analyst.click(answer, "Runbook")).modal("What to do")
    assert "sales" in runbook.text
    await analyst.click(answer, "Share")
    shared = await bot.slack.wait_for_message("Shared by")
    assert "ZeroDivisionError" in shared.text


async def test_sharing_with_another_organisation_leaves_out_the_log(bot, airflow):
    airflow.fail("sales", error="KeyError: 'order-4711'")
    answer = await bot.slack.on_call.ask("/airflow why sales", "order-4711", SHARED)
    await bot.slack.on_call.click(answer, "Share")
    assert "order-4711" not in (await bot.slack.wait_for_message("sales", SHARED)).text


async def test_a_mention_is_answered_in_its_thread(bot, airflow):
    await bot.callback(dag_id="sales", run_id=airflow.fail("sales"))
    alert = await bot.slack.wait_for_message("sales")
    sent = await bot.slack.analyst.mention("why sales", alert)
    assert "ZeroDivisionError" in (await sent.reply(lambda message: message.thread_ts == alert.ts)).text


async def test_someone_who_may_not_read_is_told_whom_to_ask(airflow, tmp_path):
    airflow.fail("payroll")
    toml = f'[[fixes.readers]]\ndags = ["payroll"]\nwho = ["{ENGINEER}"]'
    async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
        refusal = await bot.slack.analyst.ask("/airflow why payroll")
    assert "not allowed" in refusal.text
    assert "@Engineer" in refusal.text


async def test_no_log_line_can_ping_or_link(bot, airflow):
    await bot.callback(dag_id="sales", run_id=airflow.fail("sales", error=HOSTILE))
    alert = await bot.slack.wait_for_message("order-4711")
    assert "@here" in alert.text
    assert bot.slack.pinged == set()
    assert [link for link in alert.links if "evil" in link] == []


@pytest.mark.parametrize(
    ("toml", "hidden", "shown"),
    [
        ("mask = ['C-\\d{6}']", ["hunter22", "C-123456", "local-admin-password"], "refused customer"),
        ('excerpts = "exception-type"', ["hunter22", "refused customer"], "OSError"),
        ('excerpts = "none"', ["hunter22", "refused customer", "OSError"], "load"),
    ],
)
async def test_what_is_hidden_reaches_neither_slack_nor_the_store(airflow, tmp_path, toml, hidden, shown):
    async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
        await bot.callback(dag_id="sales", run_id=airflow.fail("sales", error=LEAKY))
        alert = await bot.slack.wait_for_message(shown)
        await (await bot.slack.on_call.click(alert, "Runbook")).modal("What to do")
        await bot.slack.on_call.ask("/airflow why sales", lambda message: message.ephemeral)
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("dagmedic.db*")).decode("latin-1")
    sent = everything_sent(bot.slack)
    assert shown in sent
    assert [text for text in hidden if text in sent or text in stored] == []


@pytest.mark.parametrize(
    ("change", "words"),
    [({"AIRFLOW_PASSWORD": "mistyped"}, "password is wrong"), ({}, "down or restarting")],
)
async def test_trouble_with_airflow_is_explained_to_the_asker(airflow, tmp_path, change, words):
    if not change:
        airflow.answer_html(502)
    async with running_bot(tmp_path, airflow.environment() | change) as bot:
        answer = await bot.slack.on_call.ask("/airflow why sales")
    assert words in answer.text


async def test_slack_is_acknowledged_while_airflow_hangs(bot, airflow):
    airflow.fail("sales")
    airflow.hang()
    sent = await bot.slack.on_call.command("/airflow why sales")  # returns with the acknowledgement
    airflow.behave()
    await sent.reply("ZeroDivisionError")


async def test_a_terminal_says_what_was_seen_before(bot, airflow, tmp_path):
    await bot.callback(dag_id="sales", run_id=airflow.fail("sales", "first"))
    alert = await bot.slack.wait_for_message("sales")
    await bot.slack.on_call.choose(alert, "more", "Resolve")
    await bot.slack.wait_for_update(alert, "resolved")
    airflow.fail("sales", "second")
    with closing(sqlite3.connect(tmp_path / "older.db")) as older:
        older.execute("CREATE TABLE occurrences (id INTEGER)")
    for name, is_known in (("dagmedic.db", True), ("older.db", False)):
        database = {"DAGMEDIC_DATABASE_URL": f"sqlite:///{tmp_path}/{name}"}
        ran = await dagmedic("why", "sales", "--json", environment=airflow.environment() | database)
        assert ("The 2nd time" in str(ran.json["findings"][0])) == is_known
