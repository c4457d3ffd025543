"""A button acts on what it showed, however late or often the click arrives."""

from copy import copy

import pytest

from bot.core.errors import UserError
from tests.incidents.harness import ANALYST, BUG, OPERATOR, REFUSED
from tests.incidents.test_receivers import CRITICAL, fail, rerun
from tests.support.runtime import RecordingConversation, settle, words_of


async def submit(bot, form, **typed):
    conversation = RecordingConversation(OPERATOR, form.value, {key: (each,) for key, each in typed.items()})
    await bot.router.handler_for(form.action)(conversation)
    await settle(bot.service)
    return words_of(conversation.forms[-1])


async def owes_a_run(bot):
    (task,) = await fail(bot, "orders", log=BUG)
    bot.succeeds("orders")
    await bot.polls()
    return task


async def test_waive_waives_only_the_runs_it_previewed(start, database_url):
    bot = await start(database_url=database_url)
    first = await owes_a_run(bot)
    form = (await bot.click(bot.posts()[0], "Waive")).forms[-1]
    second = await owes_a_run(bot)

    assert "Waived 1 run. 1 newer run is still owed" in await submit(bot, form)
    assert "Those are no longer owed." in await submit(bot, form)
    handover = await bot.type("incidents")
    assert first.run_id not in handover
    assert second.run_id in handover


async def test_expected_accepts_the_cause_it_previewed(bot):
    await fail(bot, "orders")
    form = (await bot.click(bot.posts()[0], "Expected")).forms[-1]
    assert "stop listing its 1 failed run" in words_of(form)
    await fail(bot, "refunds")
    await submit(bot, form, reason="retired")
    assert "Still affected: refunds" in bot.alerts()[0]
    assert "network on orders" in await bot.type("incidents")


async def test_resolve_leaves_open_what_came_after_its_message_was_drawn(bot):
    await fail(bot, "orders")
    stale = copy(bot.posts()[0])
    await fail(bot, "refunds", log=REFUSED)
    answer = await bot.click(stale, "Resolve")
    assert "Newer trouble in refunds is still open" in words_of(answer.replies[0])
    assert "Still affected: refunds" in bot.alerts()[0]


@pytest.mark.parametrize("label", ["Resolve", "Acknowledge"])
async def test_a_click_from_before_it_came_back_does_nothing(bot, label):
    (task,) = await fail(bot, "orders")
    stale = copy(bot.posts()[0])
    await rerun(bot, task)
    await fail(bot, "orders")
    before = bot.alerts()
    with pytest.raises(UserError, match="What that message showed is over"):
        await bot.click(stale, label)
    assert bot.alerts() == before


async def test_a_resolve_button_that_the_first_release_posted_still_works(bot):
    await fail(bot, "orders")
    await bot.router.handler_for("resolve")(RecordingConversation(OPERATOR, "1.1"))
    await settle(bot.service)
    assert "resolved by" in bot.alerts()[0]


async def test_anyone_can_end_a_snooze_and_the_reminder_follows(start):
    bot = await start(CRITICAL)
    await fail(bot, "orders")
    (post,) = bot.posts()
    await bot.fill_in(post, "Snooze", length="7d")
    await bot.passes(steps=1, hours=1)
    await bot.click(post, "End snooze", ANALYST)
    assert "Snoozed" not in bot.alerts()[0]
    await bot.passes(steps=1, minutes=31)
    (reminder,) = bot.thread(post)
    assert "Nobody has acknowledged" in reminder
