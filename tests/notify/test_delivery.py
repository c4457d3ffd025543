"""The outbox, the real Slack client and the stand-in, on a clock that the test moves."""

from dataclasses import dataclass

import pytest
from sqlalchemy.exc import SQLAlchemyError

from bot.core.blocks import Message, Paragraph
from bot.core.ports import Place
from bot.core.text import Span, Text, person, say
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, ARCHIVED, DATA_TEAM, FINANCE, ON_CALL
from bot.notify.delivery import Delivery
from bot.settings.load import load_settings
from bot.slack.api import web_client
from bot.slack.directory import SlackDirectory
from bot.slack.publisher import SlackPublisher
from bot.store.database import Database
from bot.store.jobs import Jobs
from bot.store.migrate import open_database
from bot.store.outbox import DELIVERY_JOB, Outbox, Under
from tests.support.runtime import HandClock


@dataclass
class Sender:
    slack: SlackStandIn
    database: Database
    clock: HandClock

    def restart(self):
        client = web_client(load_settings(environment=self.slack.environment()).slack)
        publisher = SlackPublisher(client, SlackDirectory(client))
        self.jobs = Jobs(self.database, self.clock)
        self.outbox = Outbox(self.jobs, self.clock)
        delivery = Delivery(self.outbox, self.database, publisher, self.clock, fallback=ALERTS)
        self.jobs.register(DELIVERY_JOB, delivery.deliver_next, at_once=8)

    async def say(self, key, words, where=None):
        async with self.database.transaction() as transaction:
            message = Message(say("{}", words), (Paragraph(say("details")),))
            await self.outbox.say(transaction, key, where or Place(ALERTS), message)

    async def run_for(self, seconds, step=1):
        for _ in range(seconds // step):
            await self.jobs.settle()
            self.clock.advance(seconds=step)

    async def age(self):
        async with self.database.transaction() as transaction:
            return (await self.outbox.age(transaction)).total_seconds()

    def headlines(self, channel=ALERTS):
        return [message.fallback for message in self.slack.messages(channel)]


@pytest.fixture
async def sender(database_url):
    clock = HandClock()
    async with (
        SlackStandIn(clock=lambda: clock().timestamp()) as slack,
        open_database(database_url) as database,
    ):
        sender = Sender(slack, database, clock)
        sender.restart()
        yield sender


async def test_changes_that_pile_up_make_one_update_in_place(sender):
    await sender.say("a", "1 failure")
    await sender.run_for(1)
    for count in (2, 3, 4):
        await sender.say("a", f"{count} failures")
    await sender.run_for(5)
    assert sender.headlines() == ["4 failures"]
    assert len(sender.slack.calls("chat.update")) == 1


async def test_a_reply_queued_with_its_parent_lands_in_the_thread(sender):
    await sender.say("a", "alert")
    await sender.say("b", "detail", Under("message", "a", ALERTS))
    await sender.run_for(3)
    (alert,) = sender.slack.messages()
    assert [reply.fallback for reply in sender.slack.replies(alert)] == ["detail"]


async def test_a_channel_gets_one_message_a_second_and_holds_up_no_other(sender):
    for key in "abc":
        await sender.say(key, key)
    await sender.say("d", "d", Place(DATA_TEAM))
    await sender.run_for(2)
    assert (sender.headlines(), sender.headlines(DATA_TEAM)) == (["a", "b"], ["d"])


async def test_retry_after_is_respected_even_when_more_arrives(sender):
    sender.slack.faults.rate_limit("chat.postMessage", times=1, retry_after=20)
    await sender.say("a", "a")
    await sender.run_for(5)
    await sender.say("b", "b")
    await sender.run_for(14)
    assert sender.headlines() == []
    await sender.run_for(4)
    assert sender.headlines() == ["a", "b"]


async def test_an_outage_and_a_restart_lose_nothing(sender):
    async with sender.slack.outage():
        await sender.say("a", "a")
        await sender.run_for(12)
    sender.restart()
    await sender.run_for(7)
    assert sender.headlines() == ["a"]


@pytest.mark.parametrize(("may_read_history", "copies"), [(True, 1), (False, 2)])
async def test_a_post_whose_answer_was_lost_is_looked_for_first(sender, may_read_history, copies):
    if not may_read_history:
        sender.slack.workspace.scopes.discard("channels:history")
    sender.slack.faults.store_then_drop("chat.postMessage")
    await sender.say("a", "a")
    await sender.run_for(1)
    sender.restart()
    await sender.run_for(7)
    assert sender.headlines() == ["a"] * copies


async def test_one_failed_search_long_after_a_lost_answer_doubles_nothing(sender):
    sender.slack.faults.store_then_drop("chat.postMessage")
    await sender.say("a", "a")
    await sender.run_for(1)
    sender.clock.advance(minutes=5)
    sender.slack.faults.rate_limit("conversations.history")
    await sender.run_for(30)
    assert (sender.headlines(), await sender.age()) == (["a"], 0)


async def test_a_channel_that_refuses_falls_back_with_the_reason(sender):
    await sender.say("a", "alert", Place(ARCHIVED))
    await sender.say("b", "detail", Under("message", "a", ARCHIVED))
    await sender.run_for(4)
    (alert,) = sender.slack.messages(ALERTS)
    assert "is_archived" in alert.text
    assert [reply.fallback for reply in sender.slack.replies(alert)] == ["detail"]


async def test_a_refused_layout_falls_back_to_plain_text(sender):
    sender.slack.faults.error("chat.postMessage", "invalid_blocks")
    await sender.say("a", "alert")
    await sender.run_for(1)
    assert sender.headlines() == ["alert\ndetails"]


async def test_a_deleted_message_is_posted_anew(sender):
    await sender.say("a", "first")
    await sender.run_for(1)
    sender.slack.faults.error("chat.update", "message_not_found")
    await sender.say("a", "second")
    await sender.run_for(3)
    assert sender.headlines() == ["first", "second"]


async def test_an_error_that_never_passes_does_not_hold_up_later_alerts(sender):
    await sender.say("a", "first")
    await sender.run_for(1)
    sender.slack.faults.error("chat.update", "some_new_error", times=1000)
    await sender.say("a", "changed")
    await sender.say("b", "reply", Under("message", "a", ALERTS))
    await sender.run_for(15)
    assert [reply.fallback for reply in sender.slack.replies(sender.slack.messages()[0])] == ["reply"]


async def test_a_message_that_cannot_be_drawn_still_goes_out(sender):
    async def broken(_key, _channel):
        raise KeyError

    sender.outbox.register("incident", broken)
    async with sender.database.transaction() as transaction:
        await sender.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await sender.run_for(1)
    assert "could not draw incident 7" in sender.headlines()[0]


def mentioning(word):
    return lambda arguments: word in str(arguments)


def in_channel(channel):
    return lambda arguments: arguments["channel"] == channel


REFUSALS = ["thread_not_found", "no_permission", "is_inactive", "some_new_error", "invalid_blocks"]


@pytest.mark.parametrize("code", [*REFUSALS, "fatal_error"])
async def test_a_post_that_is_refused_everywhere_holds_up_no_other_and_is_kept(sender, code):
    sender.slack.faults.error_when("chat.postMessage", code, mentioning("poison"))
    await sender.say("a", "poison", Place(DATA_TEAM))
    await sender.say("b", "alert", Place(DATA_TEAM))
    await sender.say("c", "reply", Under("message", "b", DATA_TEAM))
    await sender.run_for(6)
    (alert,) = sender.slack.messages(DATA_TEAM)
    assert [reply.fallback for reply in sender.slack.replies(alert)] == ["reply"]

    await sender.run_for(40, step=10)
    sender.slack.faults.clear()
    await sender.run_for(90, step=10)
    assert [*sender.headlines(DATA_TEAM), *sender.headlines()] == ["alert", "poison"]


@pytest.mark.parametrize("code", [*REFUSALS, "fatal_error"])
async def test_whatever_a_channel_refuses_with_the_post_reaches_the_fallback(sender, code):
    sender.slack.faults.error_when("chat.postMessage", code, in_channel(DATA_TEAM))
    await sender.say("a", "alert", Place(DATA_TEAM))
    await sender.run_for(200, step=10)
    (alert,) = sender.slack.messages(ALERTS)
    assert code in alert.text
    assert await sender.age() == 0


async def test_an_unknown_error_that_passes_leaves_the_post_whole_and_in_its_channel(sender):
    sender.slack.faults.error("chat.postMessage", "some_new_error", times=2)
    await sender.say("a", "alert", Place(DATA_TEAM))
    await sender.run_for(12)
    (alert,) = sender.slack.messages()
    assert (alert.channel, alert.text) == (DATA_TEAM, "alert\ndetails")


async def test_a_reply_that_its_thread_refuses_stays_in_its_channel(sender):
    sender.slack.faults.error_when("chat.postMessage", "thread_not_found", lambda args: args.get("thread_ts"))
    await sender.say("a", "alert", Place(DATA_TEAM))
    await sender.say("b", "reply", Under("message", "a", DATA_TEAM))
    await sender.run_for(4)
    assert sender.headlines(DATA_TEAM) == ["alert", "reply"]
    assert "thread_not_found" in sender.slack.messages(DATA_TEAM)[1].text


async def test_replies_follow_a_message_that_left_its_thread_for_the_fallback(sender):
    await sender.say("a", "fix", Place(ARCHIVED, "1772445600.000100"))
    await sender.say("b", "outcome", Under("message", "a", ARCHIVED))
    await sender.run_for(5)
    (fix,) = sender.slack.messages(ALERTS)
    assert [reply.fallback for reply in sender.slack.replies(fix)] == ["outcome"]


async def test_a_body_that_is_refused_everywhere_still_brings_its_headline_and_its_ping(sender):
    sender.slack.faults.error_when("chat.postMessage", "some_new_error", mentioning("poison"))
    async with sender.database.transaction() as transaction:
        body = (Paragraph(say("poison")), Paragraph(person(ON_CALL)))
        await sender.outbox.say(transaction, "a", Place(ALERTS), Message(say("alert"), body))
    await sender.run_for(12)
    assert (sender.headlines(), sender.slack.pinged) == (["alert"], {ON_CALL})


@pytest.mark.parametrize("code", ["is_inactive", "no_permission", "some_new_error"])
async def test_an_update_that_is_refused_becomes_a_new_post(sender, code):
    await sender.say("a", "first", Place(DATA_TEAM))
    await sender.run_for(1)
    sender.slack.faults.error("chat.update", code, times=1000)
    await sender.say("a", "second", Place(DATA_TEAM))
    await sender.run_for(13)
    assert sender.headlines(DATA_TEAM) == ["first", "second"]


@pytest.mark.parametrize("channel", [ALERTS, ARCHIVED])
async def test_the_outbox_ages_while_no_channel_takes_a_message(sender, channel):
    sender.slack.workspace.channels[ALERTS].archived = True
    await sender.say("a", "alert", Place(channel))
    await sender.run_for(300, step=30)
    await sender.say("b", "reply", Under("message", "a", channel))
    await sender.run_for(300, step=30)
    assert await sender.age() == 600

    for each in (ALERTS, channel):
        sender.slack.workspace.channels[each].archived = False
    await sender.run_for(120, step=30)
    (alert,) = sender.slack.messages(channel)
    assert [reply.fallback for reply in sender.slack.replies(alert)] == ["reply"]
    assert await sender.age() == 0


async def test_a_long_outage_moves_nothing_and_keeps_a_thread_in_order(sender):
    await sender.say("a", "alert", Place(DATA_TEAM))
    await sender.run_for(1)
    async with sender.slack.outage():
        for key in "bcd":
            await sender.say(key, key, Under("message", "a", DATA_TEAM))
        await sender.run_for(300, step=30)
    await sender.run_for(9)
    (alert,) = sender.slack.messages()
    assert [reply.fallback for reply in sender.slack.replies(alert)] == ["b", "c", "d"]


async def test_a_rate_limit_on_updates_holds_every_update_and_no_post(sender):
    for key in "ab":
        await sender.say(key, key)
    await sender.run_for(2)
    sender.slack.faults.rate_limit("chat.update", retry_after=30)
    for key in "ab":
        await sender.say(key, key.upper())
    await sender.run_for(1)
    await sender.say("c", "c")
    await sender.run_for(1)
    assert sender.headlines() == ["a", "b", "c"]
    await sender.run_for(32)
    assert (sender.headlines(), len(sender.slack.calls("chat.update"))) == (["A", "B", "c"], 3)


async def test_a_rate_limit_on_posts_holds_no_update(sender):
    await sender.say("a", "a")
    await sender.run_for(1)
    sender.slack.faults.rate_limit("chat.postMessage", retry_after=30)
    await sender.say("b", "b")
    await sender.say("a", "A")
    await sender.run_for(2)
    assert sender.headlines() == ["A"]


async def test_a_history_that_cannot_be_read_holds_one_post_and_not_for_ever(sender):
    sender.slack.faults.server_error("chat.postMessage")
    sender.slack.faults.rate_limit("conversations.history", times=1000, retry_after=60)
    await sender.say("a", "a")
    await sender.run_for(7)
    await sender.say("b", "b")
    await sender.run_for(1)
    assert sender.headlines() == ["b"]
    await sender.run_for(180, step=30)
    assert sender.headlines() == ["b", "a"]


@pytest.mark.parametrize(("failures", "shown"), [(2, "alert"), (1000, "could not draw incident 7")])
async def test_a_drawing_that_the_database_fails_gets_a_few_tries_and_holds_up_no_other(
    sender, failures, shown
):
    errors = [SQLAlchemyError()] * failures

    async def draw(_key, _channel):
        if errors:
            raise errors.pop()
        return Message(say("alert"))

    sender.outbox.register("incident", draw)
    async with sender.database.transaction() as transaction:
        await sender.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await sender.say("b", "b")
    await sender.run_for(12)
    first, second = sender.headlines()
    assert (first, shown in second) == ("b", True)


async def test_a_message_that_cannot_be_made_into_blocks_holds_up_no_other(sender):
    async def draw(_key, _channel):
        return Message(say("alert"), (Paragraph(Text((Span("time", "not a time"),))),))

    sender.outbox.register("incident", draw)
    async with sender.database.transaction() as transaction:
        await sender.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await sender.say("b", "b")
    await sender.run_for(12)
    assert sender.headlines() == ["b", "alert"]


async def test_a_clock_set_back_does_not_stop_a_channel(sender):
    sender.slack.faults.rate_limit("chat.postMessage", retry_after=20)
    await sender.say("a", "a")
    await sender.run_for(1)
    sender.clock.advance(hours=-1)
    await sender.say("b", "b")
    await sender.run_for(2)
    assert sorted(sender.headlines()) == ["a", "b"]


async def test_a_private_channel_can_be_given_by_name(sender):
    await sender.say("a", "alert", Place("#finance-data"))
    await sender.run_for(1)
    assert sender.headlines(FINANCE) == ["alert"]


async def test_a_broadcast_reply_also_shows_in_the_channel(sender):
    await sender.say("a", "alert")
    async with sender.database.transaction() as transaction:
        reply = Message(say("still failing"), broadcast=True)
        await sender.outbox.say(transaction, "b", Under("message", "a", ALERTS), reply)
    await sender.run_for(2)
    assert [reply.broadcast for reply in sender.slack.replies(sender.slack.messages()[0])] == [True]
