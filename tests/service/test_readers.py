"""A chain may lead into a DAG that the asker may not read about. That DAG stays private, name and all."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.access.readers import Local, ReadAccess
from bot.airflow.model import Asset, AssetCondition, DagDetails, Schedule
from bot.airflow.queries import GetDag
from bot.cards import Cards
from bot.chat.commands.questions import QuestionCommands
from bot.chat.router import Router
from bot.chat.sharing import Shareable, Sharing
from bot.core.errors import UserError
from bot.core.ports import ChatError, Place
from bot.deployments.fleet import Deployment, Fleet
from bot.questions.service import Questions
from bot.settings.load import load_settings
from bot.store.jobs import Jobs
from bot.store.migrate import open_database
from bot.store.outbox import Outbox
from bot.store.payloads import PayloadStore
from tests.diagnosis.scenery import LIBRARY, MINUTE, Scenery
from tests.reports.asking import add_hourly
from tests.support.runtime import (
    HandClock,
    RecordingChat,
    RecordingConversation,
    buttons_of,
    words_of,
)

READER, COLLEAGUE = "U0FINANCE1", "U0ANALYST1"
SETTINGS = f"""
[[fixes.readers]]
tags = ["finance"]
who = ["{READER}"]

[[alerts.routes]]
tags = ["finance"]
channel = "#finance"

[deployments.default]
url = "http://airflow.test"
token = "made-up"
"""
PRIVATE = ("payroll", "hr-team", "KeyError", "currency", "error in its code")


def sensing(airflow):
    airflow.add_sensor("sales", "payroll")


def timed_out(airflow):
    airflow.add_sensor("sales", "payroll", "failed")


def two_steps_away(airflow):
    airflow.add_sensor("costs", "payroll")
    airflow.add_sensor("sales", "costs")


def consuming(airflow):
    details = DagDetails(assets=AssetCondition(uri="s3://pay"))
    airflow.add_dag("sales", schedule=Schedule(kind="assets"), details=details, tasks=["load"])
    producers = (("payroll", "load"),)
    airflow.assets.append(
        Asset(uri="s3://pay", name="pay", asset_id=1, producers=producers, consumers=("sales",))
    )


CHAINS = pytest.mark.parametrize("scene", [sensing, timed_out, two_steps_away, consuming])


@pytest.fixture
def scene():
    return sensing


@pytest.fixture
def airflow(scene):
    airflow = Scenery()
    airflow.add_dag("payroll", tags=("finance",), owners=("hr-team",), tasks=["load"])
    airflow.add_history("payroll", "success", "failed")
    scene(airflow)
    return airflow


@pytest.fixture
def chat():
    return RecordingChat(channel_ids={"#finance": "CFINANCE"})


@pytest.fixture
def questions(airflow, tmp_path):
    """With no chat and no database."""
    (tmp_path / "dagmedic.toml").write_text(SETTINGS)
    settings = load_settings(tmp_path / "dagmedic.toml", {"DAGMEDIC_CHANNEL": "CALERTS"})
    only = Deployment("default", settings.deployments["default"], airflow, airflow.links, airflow.rule_config)
    return Questions(settings, Fleet((only,)), LIBRARY, ReadAccess(settings))


@pytest.fixture
async def router(questions, chat, tmp_path):
    async def no_fixes(_deployment, _fixes):
        return ()

    settings, clock, router = questions.settings, HandClock(), Router()
    async with open_database(f"sqlite:///{tmp_path}/dagmedic.db") as database:
        cards = Cards(
            settings, LIBRARY, database, clock, SimpleNamespace(buttons=no_fixes, later_buttons=no_fixes)
        )
        outbox = Outbox(Jobs(database, clock), clock)
        sharing = Sharing(settings, questions.fleet, database, clock, outbox, chat, cards)
        asking = QuestionCommands(
            replace(questions, access=ReadAccess(settings, chat)), cards, sharing, "/airflow"
        )
        router.add(asking.commands, asking.actions)
        yield router


async def ask(router, user, command, about="sales"):
    conversation = RecordingConversation(user, about)
    await router.commands[command].handler(conversation)
    return conversation.replies[0]


async def press(router, user, message, label, channel="CALERTS", kind=RecordingConversation):
    button = next(each for each in buttons_of(message) if each.label == label)
    conversation = kind(user, button.value, place=Place(channel))
    await router.actions[button.action](conversation)
    return conversation


def private_words_in(shown):
    return [each for each in PRIVATE if each in repr(shown)]


@CHAINS
@pytest.mark.parametrize("command", ["why", "eta"])
async def test_only_its_readers_learn_what_went_wrong_upstream(router, command):
    assert "payroll" in private_words_in(await ask(router, READER, command))
    answer = await ask(router, COLLEAGUE, command)
    assert private_words_in(answer) == []
    assert "a restricted" in words_of(answer)


@CHAINS
@pytest.mark.parametrize(("question", "about"), [("why", "sales"), ("eta", "sales"), ("status", "")])
async def test_a_caller_with_no_chat_gets_the_same_withholding(questions, question, about):
    ask = getattr(questions, question)
    for user in (READER, Local.USER):
        assert "payroll" in (await ask(user, about)).to_json()
    assert private_words_in((await ask(COLLEAGUE, about)).to_json()) == []


@pytest.mark.parametrize("question", ["why", "when", "eta", "check"])
async def test_a_caller_with_no_chat_is_refused_too(questions, question):
    with pytest.raises(UserError, match="not allowed to read about that DAG"):
        await getattr(questions, question)(COLLEAGUE, "payroll")


async def test_a_caller_with_no_chat_gets_no_more_log_text_than_the_setting_allows(questions):
    strict = replace(questions, settings=questions.settings.model_copy(update={"excerpts": "none"}))
    assert "currency" in (await questions.why(Local.USER, "payroll")).to_json()
    assert "currency" not in (await strict.why(Local.USER, "payroll")).to_json()


@CHAINS
async def test_status_does_not_name_it(router):
    assert private_words_in(await ask(router, COLLEAGUE, "status", "")) == []


@CHAINS
@pytest.mark.parametrize("user", [COLLEAGUE, READER])
async def test_sharing_shows_a_channel_only_what_everyone_may_see(router, user):
    shared = (await press(router, user, await ask(router, user, "why"), "Share")).shared[0]
    assert "a restricted DAG" in words_of(shared)
    assert private_words_in(shared) == []


@pytest.mark.parametrize(
    ("command", "about"),
    [
        ("why", "payroll"),
        ("eta", "payroll"),
        ("eta", "sales"),
        ("when", "payroll"),
        ("check", "payroll"),
        ("status", ""),
    ],
)
async def test_an_answer_about_it_is_shared_only_in_its_own_channel(router, command, about):
    answer = await ask(router, READER, command, about)
    with pytest.raises(UserError, match="did not share it"):
        await press(router, READER, answer, "Share")
    assert "payroll" in words_of((await press(router, READER, answer, "Share", "CFINANCE")).shared[0])


@CHAINS
async def test_the_runbook_of_the_root_opens_only_for_its_readers(router):
    answer = await ask(router, READER, "why")
    assert "payroll" in words_of((await press(router, READER, answer, "Runbook")).forms[0])
    with pytest.raises(UserError, match="for a DAG that you are not allowed"):
        await press(router, COLLEAGUE, answer, "Runbook")
    own = await press(router, COLLEAGUE, await ask(router, COLLEAGUE, "why"), "Runbook")
    assert private_words_in(own.forms[0]) == []


async def test_a_status_that_names_it_only_as_awaited_is_not_shared(router, airflow):
    airflow.runs = {key: run for key, run in airflow.runs.items() if run.dag_id != "payroll"}
    answer = await ask(router, READER, "status", "")
    assert words_of(answer).count("payroll") == 1
    assert "waits for a run of payroll" in words_of(answer)
    with pytest.raises(UserError, match="did not share it"):
        await press(router, READER, answer, "Share")


async def test_a_status_that_names_it_only_in_the_stampede_hint_is_not_shared(router, airflow):
    airflow.dags.clear()
    airflow.runs.clear()
    for number in range(4):
        add_hourly(airflow, f"other_{number}")
    add_hourly(airflow, "payroll", tags=("finance",))
    run = airflow.add_run("payroll", took=10 * MINUTE)
    airflow.add_task(run, "load", start=run.start + 4 * MINUTE)
    answer = await ask(router, READER, "status", "")
    assert "The first task of payroll" in words_of(answer)
    with pytest.raises(UserError, match="did not share it"):
        await press(router, READER, answer, "Share")


async def test_it_is_not_named_as_waiting_downstream(router, airflow):
    airflow.add_dag("orders", tasks=["load"])
    airflow.add_history("orders", "success", "failed")
    airflow.add_sensor("payroll", "orders")
    airflow.change(airflow.dags["payroll"], tags=("finance",))
    assert "DAG payroll" in words_of(await ask(router, READER, "why", "orders"))
    assert "payroll" not in repr(await ask(router, COLLEAGUE, "why", "orders"))


@pytest.mark.parametrize("command", ["why", "eta", "when", "check"])
async def test_its_name_is_suggested_only_to_its_readers(router, command):
    async def said_to(user):
        try:
            return repr(await ask(router, user, command, "payrol"))
        except UserError as error:
            return str(error)

    assert "payroll" in await said_to(READER)
    assert "payroll" not in await said_to(COLLEAGUE)


async def test_a_refusal_does_not_name_it(router):
    with pytest.raises(UserError, match="not allowed to read about that DAG") as refusal:
        await ask(router, COLLEAGUE, "why", "payroll")
    assert "payroll" not in str(refusal.value)


async def test_its_buttons_stay_shut_once_it_is_deleted_with_its_tags(router, airflow):
    answer = await ask(router, READER, "why", "payroll")
    del airflow.dags["payroll"]
    with pytest.raises(UserError, match="cannot tell who may read"):
        await press(router, COLLEAGUE, answer, "Runbook")


async def test_tags_that_cannot_be_read_keep_it_shut(router, airflow):
    airflow.forbidden.add(GetDag)
    with pytest.raises(UserError, match="does not tell me its tags"):
        await ask(router, COLLEAGUE, "why", "payroll")


async def test_log_text_is_not_shared_where_the_look_up_fails(router, chat):
    chat.unknown_channels.add("CFINANCE")
    answer = await ask(router, READER, "why", "payroll")
    shared = words_of((await press(router, READER, answer, "Share", "CFINANCE")).shared[0])
    assert "currency" in words_of(answer)
    assert "currency" not in shared
    assert "Log text is left out" in shared


async def test_an_answer_is_shared_once_and_the_same_question_can_be_shared_again(router):
    for _ in range(2):
        answer = await ask(router, COLLEAGUE, "why")
        clicks = await asyncio.gather(*(press(router, COLLEAGUE, answer, "Share") for _ in range(3)))
        assert sum(len(each.shared) for each in clicks) == 1


@pytest.mark.parametrize(("kind", "raised", "posts"), [("wait", ChatError, 1), ("unknown", UserError, 0)])
async def test_a_share_is_tried_again_only_if_it_surely_did_not_arrive(router, kind, raised, posts):
    class Failing(RecordingConversation):
        async def share(self, message):
            raise ChatError(kind, "trouble")

    answer = await ask(router, COLLEAGUE, "why")
    with pytest.raises(raised):
        await press(router, COLLEAGUE, answer, "Share", kind=Failing)
    assert len((await press(router, COLLEAGUE, answer, "Share")).shared) == posts


async def test_an_answer_of_the_first_release_names_no_dags_so_is_not_shared(router):
    answer = await ask(router, READER, "why", "payroll")
    handler = router.handler_for("share")
    sharing = handler.__self__
    old = await PayloadStore(Shareable, sharing.database, sharing.clock).put(Shareable(answer))
    with pytest.raises(UserError, match="Ask again"):
        await handler(RecordingConversation(READER, old))
