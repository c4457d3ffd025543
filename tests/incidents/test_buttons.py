"""A button acts on what it showed, however late or often the click arrives."""

from copy import copy

import pytest

from bot.core.errors import UserError
from tests.incidents.harness import ANALYST, BUG, OPERATOR, REFUSED
from tests.incidents.test_hearing import CRITICAL, fail, rerun
from tests.support.runtime import RecordingConversation, settle, words_of


async def submit(shift, form, **typed):
    conversation = RecordingConversation(OPERATOR, form.value, {key: (each,) for key, each in typed.items()})
    await shift.router.handler_for(form.action)(conversation)
    await settle(shift.runtime)
    return words_of(conversation.forms[-1])


async def owes_a_run(shift):
    (task,) = await fail(shift, "orders", log=BUG)
    shift.succeeds("orders")
    await shift.polls()
    return task


async def test_waive_waives_only_the_runs_it_previewed(start, database_url):
    shift = await start(database_url=database_url)
    first = await owes_a_run(shift)
    form = (await shift.click(shift.posts()[0], "Waive")).forms[-1]
    second = await owes_a_run(shift)

    assert "Waived 1 run. 1 newer run is still owed" in await submit(shift, form)
    assert "Those are no longer owed." in await submit(shift, form)
    handover = await shift.type("incidents")
    assert first.run_id not in handover
    assert second.run_id in handover


async def test_expected_accepts_the_cause_it_previewed(shift):
    await fail(shift, "orders")
    form = (await shift.click(shift.posts()[0], "Expected")).forms[-1]
    assert "stop listing its 1 failed run" in words_of(form)
    await fail(shift, "refunds")
    await submit(shift, form, reason="retired")
    assert "Still affected: refunds" in shift.alerts()[0]
    assert "network on orders" in await shift.type("incidents")


async def test_resolve_leaves_open_what_came_after_its_message_was_drawn(shift):
    await fail(shift, "orders")
    stale = copy(shift.posts()[0])
    await fail(shift, "refunds", log=REFUSED)
    answer = await shift.click(stale, "Resolve")
    assert "Newer trouble in refunds is still open" in words_of(answer.replies[0])
    assert "Still affected: refunds" in shift.alerts()[0]


@pytest.mark.parametrize("label", ["Resolve", "Acknowledge"])
async def test_a_click_from_before_it_came_back_does_nothing(shift, label):
    (task,) = await fail(shift, "orders")
    stale = copy(shift.posts()[0])
    await rerun(shift, task)
    await fail(shift, "orders")
    before = shift.alerts()
    with pytest.raises(UserError, match="What that message showed is over"):
        await shift.click(stale, label)
    assert shift.alerts() == before


async def test_a_resolve_button_that_the_first_release_posted_still_works(shift):
    await fail(shift, "orders")
    await shift.router.handler_for("resolve")(RecordingConversation(OPERATOR, "1.1"))
    await settle(shift.runtime)
    assert "resolved by" in shift.alerts()[0]


async def test_anyone_can_end_a_snooze_and_the_reminder_follows(start):
    shift = await start(CRITICAL)
    await fail(shift, "orders")
    (post,) = shift.posts()
    await shift.fill_in(post, "Snooze", length="7d")
    await shift.passes(steps=1, hours=1)
    await shift.click(post, "End snooze", ANALYST)
    assert "Snoozed" not in shift.alerts()[0]
    await shift.passes(steps=1, minutes=31)
    (reminder,) = shift.thread(post)
    assert "Nobody has acknowledged" in reminder
