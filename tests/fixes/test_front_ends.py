"""FixWorkflow as any front end calls it, and the little that the chat adds."""

import asyncio

import pytest

from bot.chat.commands.fixes import FixCommands
from bot.core.ports import Place
from bot.diagnosis.findings import Fix
from bot.fixes.actions import ACTIONS
from bot.fixes.model import Requester, TargetedFix
from bot.fixes.workflow import Confirmed, Preview
from tests.fixes.harness import ANA, GUEST
from tests.support.runtime import RecordingConversation, words_of

OPERATOR, OTHER = Requester(ANA, Place("CALERTS")), Requester(GUEST, Place("CALERTS"))
RETRY = TargetedFix("default", Fix(remedy="retry", dag_id="sales"))


@pytest.fixture
def workflow(app):
    app.world.add_past_run("sales", "failed")
    return app.fixes.workflow


async def test_a_fix_goes_from_its_preview_to_its_end_with_no_conversation(app, workflow):
    preview = await workflow.preview(OPERATOR, RETRY)
    assert "load will be cleared and run again" in words_of(preview)
    assert app.world.writes == []

    assert await workflow.confirm(OPERATOR, preview.token, {}) == Confirmed()
    assert (await workflow.confirm(OPERATOR, preview.token, {})).kind == "already-used"
    await app.wait()

    request, _ = await app.fixes.store.load(preview.token)
    assert (request.state, request.confirmed_by) == ("worked", ANA)
    assert [write[0] for write in app.world.writes] == ["clear"]
    assert app.world.runs["sales", "nightly"].state == "success"


async def test_preview_and_confirm_each_check_the_persons_rights(app, workflow):
    preview = await workflow.preview(OPERATOR, RETRY)
    answers = [
        await workflow.preview(OTHER, RETRY),
        await workflow.preview_typed(OTHER, "retry", "sales"),
        await workflow.confirm(OTHER, preview.token, {}),
    ]
    assert [each.kind for each in answers] == ["denied"] * 3
    assert app.world.writes == []


async def test_a_preview_that_no_longer_holds_is_answered_with_a_new_one(app, workflow):
    preview = await workflow.preview_typed(OPERATOR, "retry", "sales load")
    app.clock.advance(minutes=11)
    again = await workflow.confirm(OPERATOR, preview.token, {})
    assert isinstance(again, Preview)
    assert "expired" in str(again.notice)
    assert app.world.writes == []


@pytest.mark.parametrize(("user", "then"), [(ANA, "What will change"), (GUEST, "🔒 You are not allowed")])
async def test_the_chat_opens_a_form_while_the_answer_is_slow(app, workflow, user, then):
    is_open, is_among = asyncio.Event(), app.chat.is_among

    async def only_once_open(*arguments):
        await is_open.wait()
        return await is_among(*arguments)

    class Conversation(RecordingConversation):
        async def show_form(self, form):
            await super().show_form(form)
            is_open.set()

    app.chat.is_among, conversation = only_once_open, Conversation(user, "sales")
    commands = {each.name: each for each in FixCommands(workflow, patience_seconds=0).commands()}
    await commands["retry"].handler(conversation)

    first, second = map(words_of, conversation.forms)
    assert (first, conversation.replies) == ("Retry\nReading Airflow…", [])
    assert then in second


def test_each_listed_id_loads_the_fix_of_that_id():
    assert [action.id for action in ACTIONS.values()] == list(ACTIONS)
