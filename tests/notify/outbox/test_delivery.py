"""The outbox, the real Slack client and the stand-in, on a clock that the test moves."""

from dataclasses import dataclass

import pytest
from sqlalchemy.exc import SQLAlchemyError

from bot.core.blocks import Message, Paragraph
from bot.core.ports import Place
from bot.core.text import Span, Text, person, say
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, ARCHIVED, DATA_TEAM, FINANCE, ON_CALL
from bot.notify.outbox.delivery import Delivery
from bot.notify.outbox.queue import Outbox, Under
from bot.settings.load import load_settings
from bot.slack.api import web_client
from bot.slack.directory import SlackDirectory
from bot.slack.publisher import SlackPublisher
from bot.store.database import Database
from bot.store.jobs import Jobs
from bot.store.migrate import open_database
from tests.support.runtime import HandClock


@dataclass
class Courier:
    slack: SlackStandIn
    database: Database
    clock: HandClock

    def restart(self):
        client = web_client(load_settings(environment=self.slack.environment()).slack)
        publisher = SlackPublisher(client, SlackDirectory(client))
        self.jobs = Jobs(self.database, self.clock)
        self.outbox = Outbox(self.jobs, self.clock)
        Delivery(self.outbox, self.database, publisher, self.clock, fallback=ALERTS).install(self.jobs)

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
async def courier(database_url):
    clock = HandClock()
    async with (
        SlackStandIn(clock=lambda: clock().timestamp()) as slack,
        open_database(database_url) as database,
    ):
        courier = Courier(slack, database, clock)
        courier.restart()
        yield courier


async def test_changes_that_pile_up_make_one_update_in_place(courier):
    await courier.say("a", "1 failure")
    await courier.run_for(1)
    for count in (2, 3, 4):
        await courier.say("a", f"{count} failures")
    await courier.run_for(5)
    assert courier.headlines() == ["4 failures"]
    assert len(courier.slack.calls("chat.update")) == 1


async def test_a_reply_queued_with_its_parent_lands_in_the_thread(courier):
    await courier.say("a", "alert")
    await courier.say("b", "detail", Under("message", "a", ALERTS))
    await courier.run_for(3)
    (alert,) = courier.slack.messages()
    assert [reply.fallback for reply in courier.slack.replies(alert)] == ["detail"]


async def test_a_channel_gets_one_message_a_second_and_holds_up_no_other(courier):
    for key in "abc":
        await courier.say(key, key)
    await courier.say("d", "d", Place(DATA_TEAM))
    await courier.run_for(2)
    assert (courier.headlines(), courier.headlines(DATA_TEAM)) == (["a", "b"], ["d"])


async def test_retry_after_is_respected_even_when_more_arrives(courier):
    courier.slack.faults.rate_limit("chat.postMessage", times=1, retry_after=20)
    await courier.say("a", "a")
    await courier.run_for(5)
    await courier.say("b", "b")
    await courier.run_for(14)
    assert courier.headlines() == []
    await courier.run_for(4)
    assert courier.headlines() == ["a", "b"]


async def test_an_outage_and_a_restart_lose_nothing(courier):
    async with courier.slack.outage():
        await courier.say("a", "a")
        await courier.run_for(12)
    courier.restart()
    await courier.run_for(7)
    assert courier.headlines() == ["a"]


@pytest.mark.parametrize(("may_read_history", "copies"), [(True, 1), (False, 2)])
async def test_a_post_whose_answer_was_lost_is_looked_for_first(courier, may_read_history, copies):
    if not may_read_history:
        courier.slack.workspace.scopes.discard("channels:history")
    courier.slack.faults.store_then_drop("chat.postMessage")
    await courier.say("a", "a")
    await courier.run_for(1)
    courier.restart()
    await courier.run_for(7)
    assert courier.headlines() == ["a"] * copies


async def test_a_channel_that_refuses_falls_back_with_the_reason(courier):
    await courier.say("a", "alert", Place(ARCHIVED))
    await courier.say("b", "detail", Under("message", "a", ARCHIVED))
    await courier.run_for(4)
    (alert,) = courier.slack.messages(ALERTS)
    assert "is_archived" in alert.text
    assert [reply.fallback for reply in courier.slack.replies(alert)] == ["detail"]


async def test_a_refused_layout_falls_back_to_plain_text(courier):
    courier.slack.faults.error("chat.postMessage", "invalid_blocks")
    await courier.say("a", "alert")
    await courier.run_for(1)
    assert courier.headlines() == ["alert\ndetails"]


async def test_a_deleted_message_is_posted_anew(courier):
    await courier.say("a", "first")
    await courier.run_for(1)
    courier.slack.faults.error("chat.update", "message_not_found")
    await courier.say("a", "second")
    await courier.run_for(3)
    assert courier.headlines() == ["first", "second"]


async def test_an_error_that_never_passes_does_not_hold_up_later_alerts(courier):
    await courier.say("a", "first")
    await courier.run_for(1)
    courier.slack.faults.error("chat.update", "some_new_error", times=1000)
    await courier.say("a", "changed")
    await courier.say("b", "reply", Under("message", "a", ALERTS))
    await courier.run_for(15)
    assert [reply.fallback for reply in courier.slack.replies(courier.slack.messages()[0])] == ["reply"]


async def test_a_message_that_cannot_be_drawn_still_goes_out(courier):
    async def broken(_key, _channel):
        raise KeyError

    courier.outbox.register("incident", broken)
    async with courier.database.transaction() as transaction:
        await courier.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await courier.run_for(1)
    assert "could not draw incident 7" in courier.headlines()[0]


def mentioning(word):
    return lambda arguments: word in str(arguments)


def in_channel(channel):
    return lambda arguments: arguments["channel"] == channel


REFUSALS = ["thread_not_found", "no_permission", "is_inactive", "some_new_error", "invalid_blocks"]


@pytest.mark.parametrize("code", [*REFUSALS, "fatal_error"])
async def test_a_post_that_is_refused_everywhere_holds_up_no_other_and_is_kept(courier, code):
    courier.slack.faults.error_when("chat.postMessage", code, mentioning("poison"))
    await courier.say("a", "poison", Place(DATA_TEAM))
    await courier.say("b", "alert", Place(DATA_TEAM))
    await courier.say("c", "reply", Under("message", "b", DATA_TEAM))
    await courier.run_for(6)
    (alert,) = courier.slack.messages(DATA_TEAM)
    assert [reply.fallback for reply in courier.slack.replies(alert)] == ["reply"]

    await courier.run_for(40, step=10)
    courier.slack.faults.clear()
    await courier.run_for(90, step=10)
    assert [*courier.headlines(DATA_TEAM), *courier.headlines()] == ["alert", "poison"]


@pytest.mark.parametrize("code", [*REFUSALS, "fatal_error"])
async def test_whatever_a_channel_refuses_with_the_post_reaches_the_fallback(courier, code):
    courier.slack.faults.error_when("chat.postMessage", code, in_channel(DATA_TEAM))
    await courier.say("a", "alert", Place(DATA_TEAM))
    await courier.run_for(200, step=10)
    (alert,) = courier.slack.messages(ALERTS)
    assert code in alert.text
    assert await courier.age() == 0


async def test_an_unknown_error_that_passes_leaves_the_post_whole_and_in_its_channel(courier):
    courier.slack.faults.error("chat.postMessage", "some_new_error", times=2)
    await courier.say("a", "alert", Place(DATA_TEAM))
    await courier.run_for(12)
    (alert,) = courier.slack.messages()
    assert (alert.channel, alert.text) == (DATA_TEAM, "alert\ndetails")


async def test_a_reply_that_its_thread_refuses_stays_in_its_channel(courier):
    courier.slack.faults.error_when(
        "chat.postMessage", "thread_not_found", lambda args: args.get("thread_ts")
    )
    await courier.say("a", "alert", Place(DATA_TEAM))
    await courier.say("b", "reply", Under("message", "a", DATA_TEAM))
    await courier.run_for(4)
    assert courier.headlines(DATA_TEAM) == ["alert", "reply"]
    assert "thread_not_found" in courier.slack.messages(DATA_TEAM)[1].text


async def test_replies_follow_a_message_that_left_its_thread_for_the_fallback(courier):
    await courier.say("a", "fix", Place(ARCHIVED, "1772445600.000100"))
    await courier.say("b", "outcome", Under("message", "a", ARCHIVED))
    await courier.run_for(5)
    (fix,) = courier.slack.messages(ALERTS)
    assert [reply.fallback for reply in courier.slack.replies(fix)] == ["outcome"]


async def test_a_body_that_is_refused_everywhere_still_brings_its_headline_and_its_ping(courier):
    courier.slack.faults.error_when("chat.postMessage", "some_new_error", mentioning("poison"))
    async with courier.database.transaction() as transaction:
        body = (Paragraph(say("poison")), Paragraph(person(ON_CALL)))
        await courier.outbox.say(transaction, "a", Place(ALERTS), Message(say("alert"), body))
    await courier.run_for(12)
    assert (courier.headlines(), courier.slack.pinged) == (["alert"], {ON_CALL})


@pytest.mark.parametrize("code", ["is_inactive", "no_permission", "some_new_error"])
async def test_an_update_that_is_refused_becomes_a_new_post(courier, code):
    await courier.say("a", "first", Place(DATA_TEAM))
    await courier.run_for(1)
    courier.slack.faults.error("chat.update", code, times=1000)
    await courier.say("a", "second", Place(DATA_TEAM))
    await courier.run_for(13)
    assert courier.headlines(DATA_TEAM) == ["first", "second"]


@pytest.mark.parametrize("channel", [ALERTS, ARCHIVED])
async def test_the_outbox_ages_while_no_channel_takes_a_message(courier, channel):
    courier.slack.workspace.channels[ALERTS].archived = True
    await courier.say("a", "alert", Place(channel))
    await courier.run_for(300, step=30)
    await courier.say("b", "reply", Under("message", "a", channel))
    await courier.run_for(300, step=30)
    assert await courier.age() == 600

    for each in (ALERTS, channel):
        courier.slack.workspace.channels[each].archived = False
    await courier.run_for(120, step=30)
    (alert,) = courier.slack.messages(channel)
    assert [reply.fallback for reply in courier.slack.replies(alert)] == ["reply"]
    assert await courier.age() == 0


async def test_a_long_outage_moves_nothing_and_keeps_a_thread_in_order(courier):
    await courier.say("a", "alert", Place(DATA_TEAM))
    await courier.run_for(1)
    async with courier.slack.outage():
        for key in "bcd":
            await courier.say(key, key, Under("message", "a", DATA_TEAM))
        await courier.run_for(300, step=30)
    await courier.run_for(9)
    (alert,) = courier.slack.messages()
    assert [reply.fallback for reply in courier.slack.replies(alert)] == ["b", "c", "d"]


async def test_a_rate_limit_on_updates_holds_every_update_and_no_post(courier):
    for key in "ab":
        await courier.say(key, key)
    await courier.run_for(2)
    courier.slack.faults.rate_limit("chat.update", retry_after=30)
    for key in "ab":
        await courier.say(key, key.upper())
    await courier.run_for(1)
    await courier.say("c", "c")
    await courier.run_for(1)
    assert courier.headlines() == ["a", "b", "c"]
    await courier.run_for(32)
    assert (courier.headlines(), len(courier.slack.calls("chat.update"))) == (["A", "B", "c"], 3)


async def test_a_rate_limit_on_posts_holds_no_update(courier):
    await courier.say("a", "a")
    await courier.run_for(1)
    courier.slack.faults.rate_limit("chat.postMessage", retry_after=30)
    await courier.say("b", "b")
    await courier.say("a", "A")
    await courier.run_for(2)
    assert courier.headlines() == ["A"]


async def test_a_history_that_cannot_be_read_holds_one_post_and_not_for_ever(courier):
    courier.slack.faults.server_error("chat.postMessage")
    courier.slack.faults.rate_limit("conversations.history", times=1000, retry_after=60)
    await courier.say("a", "a")
    await courier.run_for(7)
    await courier.say("b", "b")
    await courier.run_for(1)
    assert courier.headlines() == ["b"]
    await courier.run_for(180, step=30)
    assert courier.headlines() == ["b", "a"]


@pytest.mark.parametrize(("failures", "shown"), [(2, "alert"), (1000, "could not draw incident 7")])
async def test_a_drawing_that_the_database_fails_gets_a_few_tries_and_holds_up_no_other(
    courier, failures, shown
):
    errors = [SQLAlchemyError()] * failures

    async def draw(_key, _channel):
        if errors:
            raise errors.pop()
        return Message(say("alert"))

    courier.outbox.register("incident", draw)
    async with courier.database.transaction() as transaction:
        await courier.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await courier.say("b", "b")
    await courier.run_for(12)
    first, second = courier.headlines()
    assert (first, shown in second) == ("b", True)


async def test_a_message_that_cannot_be_made_into_blocks_holds_up_no_other(courier):
    async def draw(_key, _channel):
        return Message(say("alert"), (Paragraph(Text((Span("time", "not a time"),))),))

    courier.outbox.register("incident", draw)
    async with courier.database.transaction() as transaction:
        await courier.outbox.show(transaction, "incident", "7", Place(ALERTS))
    await courier.say("b", "b")
    await courier.run_for(12)
    assert courier.headlines() == ["b", "alert"]


async def test_a_clock_set_back_does_not_stop_a_channel(courier):
    courier.slack.faults.rate_limit("chat.postMessage", retry_after=20)
    await courier.say("a", "a")
    await courier.run_for(1)
    courier.clock.advance(hours=-1)
    await courier.say("b", "b")
    await courier.run_for(2)
    assert sorted(courier.headlines()) == ["a", "b"]


async def test_a_private_channel_can_be_given_by_name(courier):
    await courier.say("a", "alert", Place("#finance-data"))
    await courier.run_for(1)
    assert courier.headlines(FINANCE) == ["alert"]


async def test_a_broadcast_reply_also_shows_in_the_channel(courier):
    await courier.say("a", "alert")
    async with courier.database.transaction() as transaction:
        reply = Message(say("still failing"), broadcast=True)
        await courier.outbox.say(transaction, "b", Under("message", "a", ALERTS), reply)
    await courier.run_for(2)
    assert [reply.broadcast for reply in courier.slack.replies(courier.slack.messages()[0])] == [True]
