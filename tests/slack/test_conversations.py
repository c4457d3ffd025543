"""The real Bolt app against the stand-in, in both modes, with handlers that only exercise the plumbing."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.chat.router import Command, Router
from bot.core.blocks import Button, Buttons, Choice, Form, Message, Paragraph, TextInput
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import ChatError
from bot.core.text import say
from bot.demo.chat.workspace import ALERTS, ANALYST, GENERAL, ON_CALL, OPERATORS, PARTNER, SHARED
from bot.parsing.locate import AmbiguousError
from bot.settings.load import load_settings
from bot.slack import app, dispatch
from bot.slack.gateway import SlackGateway

FORM = Form(
    "Sure?",
    (
        Paragraph(say("preview")),
        TextInput("why", "Why", optional=True),
        Choice("runs", "Runs", {"a": "A"}, ("a",), True),
    ),
    submit="Yes",
    action="confirm",
    value="token",
)


@asynccontextmanager
async def connected(slack, router, over_http=False, **overrides):
    environment = slack.environment("http://127.0.0.1/" if over_http else None) | overrides
    gateway = SlackGateway(load_settings(environment=environment).slack, router, Masker().mask)
    application = web.Application()
    application.add_routes(gateway.routes())
    async with TestServer(application) as server, gateway.listening():
        gateway.events_url = str(server.make_url("/slack/events"))
        if over_http:
            slack.deliver_to(gateway.events_url)
        elif not overrides:
            await slack.connected()
        yield gateway


@pytest.fixture
def router():
    async def why(conversation):
        if conversation.value == "twin":
            raise AmbiguousError("twin", ["prod/twin", "staging/twin"], "Which?")
        if conversation.value == "refuse":
            raise UserError("No: password=hunter2")
        if conversation.value == "crash":
            raise KeyError("hunter2")
        await conversation.reply(
            Message(say("asked: {}", conversation.value), (Buttons((Button("S", "share"),)),))
        )

    async def share(conversation):
        await conversation.share(
            Message(say("for all"), (Buttons((Button("Fix", "fix:x"), Button("No", "no"))),))
        )
        await conversation.dismiss()

    router = Router()
    router.add([Command("why", why, "Ask", "", "")], {})
    router.add([Command("retry", lambda each: each.show_form(FORM), "Fix", "", "", opens_form=True)], {})
    router.add([], {"share": share})
    router.add([], {"fix": lambda each: each.show_form(FORM)})
    return router


@pytest.fixture(params=[False, True], ids=["socket", "http"])
async def gateway(request, slack, router):
    async with connected(slack, router, request.param) as gateway:
        yield gateway
    assert slack.late_acks == []


async def shared_message(slack, channel=ALERTS):
    await slack.on_call.click(await slack.on_call.ask("/airflow why x", "asked", channel), "share")
    return await slack.wait_for_message("for all", channel)


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("WHY  sales.eu.io", "asked: sales.eu.io"),
        ("my_dag", "asked: my_dag"),
        ("wyh my_dag", "Did you mean why?"),
        ("explode my_dag", "no command explode"),
        ("why refuse", "No: password="),
        ("why crash", "could not finish that (KeyError)"),
        ("why " + "x" * 4000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
async def test_every_command_gets_a_private_answer(slack, gateway, line, answer):
    reply = await slack.on_call.ask(f"/airflow {line}", answer)
    assert reply.ephemeral
    assert "hunter2" not in reply.text
    assert slack.problems == []


@pytest.mark.parametrize("channel", [ALERTS, GENERAL])
async def test_sharing_works_whether_or_not_the_bot_is_in_the_channel(slack, gateway, channel):
    slack.workspace.scopes.discard("chat:write.public")
    assert not (await shared_message(slack, channel)).ephemeral
    await slack.wait_until(lambda: not any(each.ephemeral for each in slack.on_call.messages()))


async def test_a_private_refusal_leaves_the_clicked_message_alone(slack, gateway):
    alert = await shared_message(slack)
    refusal = await (await slack.analyst.click(alert, "no")).reply("does not know that button")
    assert refusal.ephemeral
    assert "for all" in alert.text


async def test_a_submission_knows_its_inputs_and_the_thread_it_came_from(slack, gateway, router):
    seen = []

    async def confirm(conversation):
        seen.append((conversation.value, conversation.inputs, conversation.place.thread))

    router.add([], {"confirm": confirm})
    alert = await shared_message(slack)
    modal = await (await slack.on_call.click(alert, "fix")).modal("preview")
    await slack.on_call.submit(modal, {"why": "because"})
    await slack.wait_until(lambda: seen)
    assert seen == [("token", {"why": ("because",), "runs": ("a",)}, alert.ts)]


async def test_a_slow_submission_is_acknowledged_and_its_outcome_shown_later(
    slack, gateway, router, monkeypatch
):
    monkeypatch.setattr(app, "SUBMISSION_PATIENCE_SECONDS", 0.01)
    airflow_answered = asyncio.Event()

    async def confirm(_conversation):
        await airflow_answered.wait()
        raise UserError("It has changed.")

    router.add([], {"confirm": confirm})
    modal = await (await slack.on_call.command("/airflow retry x")).modal("preview")
    await slack.on_call.submit(modal)
    assert "Checking" in modal.text
    airflow_answered.set()
    await slack.wait_for_update(modal, "It has changed.")


async def test_a_slow_command_says_that_its_answer_is_coming(slack, gateway, router, monkeypatch):
    monkeypatch.setattr(dispatch, "SILENCE_SECONDS", 0.01)
    airflow_answered = asyncio.Event()

    async def status(conversation):
        await airflow_answered.wait()
        await conversation.reply(Message(say("All is well.")))

    router.add([Command("status", status, "Ask", "", "")], {})
    sent = await slack.on_call.command("/airflow status")
    await sent.reply("Still reading")
    airflow_answered.set()
    assert (await sent.reply("All is well.")).ephemeral


async def test_an_ambiguous_name_is_settled_with_buttons(slack, gateway):
    question = await slack.on_call.ask("/airflow why twin", "Which?")
    assert list(question.buttons.values()) == ["prod/twin", "staging/twin"]
    await (await slack.on_call.click(question, "staging/twin")).reply("asked: staging/twin")


async def test_a_mention_is_answered_in_its_thread_and_only_once(slack, gateway):
    alert = await shared_message(slack)
    sent = await slack.on_call.mention("why x2", alert)
    assert (await sent.reply("asked: x2")).thread_ts == alert.ts
    await sent.replay()
    await (await slack.on_call.mention("why x3", alert)).reply("asked: x3")
    assert sum("asked: x2" in each.text for each in slack.on_call.messages()) == 1


async def test_a_fix_by_mention_goes_through_a_button(slack, gateway):
    offer = await (await slack.on_call.mention("retry x")).reply("needs your confirmation")
    assert (await (await slack.on_call.click(offer, "Show the preview")).modal()).title == "Sure?"


async def test_the_directory_tells_colleagues_from_outsiders_and_never_guesses(slack, gateway):
    directory = gateway.directory
    assert [await directory.is_outsider(user) for user in (ON_CALL, PARTNER)] == [False, True]
    assert [await directory.is_shared_outside(channel) for channel in (ALERTS, SHARED)] == [False, True]
    slack.faults.server_error("usergroups.users.list")
    with pytest.raises(ChatError):
        await directory.is_among(ON_CALL, (OPERATORS,))
    assert [await directory.is_among(user, (OPERATORS,)) for user in (ON_CALL, ANALYST)] == [True, False]


async def test_an_unsigned_request_is_refused(slack, router):
    async with connected(slack, router, over_http=True) as gateway, aiohttp.ClientSession() as http:
        response = await http.post(gateway.events_url, data={"command": "/airflow", "user_id": ON_CALL})
    assert response.status == 401


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_rejected_token_is_named(slack, router, variable):
    async with connected(slack, router, **{variable: "made-up"}) as gateway, asyncio.timeout(20):
        while not (state := await gateway.state())[1]:  # noqa: ASYNC110 - the gateway has no event for it
            await asyncio.sleep(0.02)
    assert f"Slack rejects {variable}" in state[0]
