"""Decides which outbox entry is delivered next, and what becomes of one that was not delivered."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from bot.core.ports import ChatError, Place
from bot.store.database import Transaction
from bot.store.outbox import FIXED_MESSAGE, TRIES, Entry, outbox
from bot.store.schema import fetch

SHORT_WAIT = timedelta(seconds=5)
LONG_WAIT = timedelta(minutes=1)  # no retry is set further ahead than this
# For this long, a server error is taken for an outage that will pass, and a lost answer is worth a search.
OUTAGE_LENGTH = timedelta(minutes=2)


async def next_entry(transaction: Transaction, channel: str, now: datetime) -> Entry | None:
    """New top-level messages go first. The rest take turns, so one that keeps failing holds up no other."""
    is_news = outbox.c.message_id.is_(None) & outbox.c.parent_id.is_(None)
    found = await fetch(
        transaction,
        Entry,
        outbox.select()
        .where(
            outbox.c.channel == channel,
            outbox.c.pending_since.is_not(None),
            outbox.c.retry_at.is_(None) | ~_is_waiting(now),
            outbox.c.message_id.is_not(None) | ~(_parent_is_unposted() | _earlier_reply_is_unposted()),
        )
        .order_by(
            sa.case((is_news & outbox.c.retry_at.is_(None), 0), else_=1),
            sa.func.coalesce(outbox.c.retry_at, outbox.c.pending_since),
            sa.case((is_news, 0), else_=1),
            outbox.c.id,
        )
        .limit(1),
    )
    return found[0] if found else None


async def next_retry(transaction: Transaction, channel: str, now: datetime) -> datetime | None:
    soonest: datetime | None = await transaction.scalar(
        sa.select(sa.func.min(outbox.c.retry_at)).where(
            outbox.c.channel == channel, outbox.c.pending_since.is_not(None), _is_waiting(now)
        )
    )
    return soonest


def _is_waiting(now: datetime) -> sa.ColumnElement[bool]:
    """A retry far beyond the longest wait means that the clock was set back, so it is due."""
    return (outbox.c.retry_at > now) & (outbox.c.retry_at <= now + 2 * LONG_WAIT)


def _parent_is_unposted() -> sa.Exists:
    parent = outbox.alias()
    return sa.exists().where(parent.c.id == outbox.c.parent_id, _is_unposted(parent))


def _earlier_reply_is_unposted() -> sa.Exists:
    """Replies keep their order, except behind one that has used up its tries."""
    earlier = outbox.alias()
    return sa.exists().where(
        earlier.c.parent_id == outbox.c.parent_id,
        earlier.c.id < outbox.c.id,
        earlier.c.kind == FIXED_MESSAGE,
        earlier.c.failures < TRIES,
        _is_unposted(earlier),
    )


def _is_unposted(entries: sa.FromClause) -> sa.ColumnElement[bool]:
    return entries.c.pending_since.is_not(None) & entries.c.message_id.is_(None)


def changes_after(
    error: ChatError, entry: Entry, place: Place, fallback: str | None, now: datetime
) -> dict[str, Any]:
    """The entry's new column values. `pending_since` stays, because the heartbeat and metrics read it.

    A refused update is posted anew. A refused post moves from its thread to its channel, and from there to
    the fallback channel. If that refuses it too, it waits and then starts again from where it belongs.
    """
    if not _is_about_the_entry(error, entry, now):
        wait = LONG_WAIT if error.kind == "credentials" else SHORT_WAIT
        return {"retry_at": now + min(error.retry_after or wait, LONG_WAIT)}
    failures = entry.failures + 1
    is_final = error.kind == "destination" or (error.kind == "gone" and entry.message_id)
    if failures < TRIES and not is_final:
        return {"failures": failures, "retry_at": now + SHORT_WAIT}
    if entry.message_id:
        posting = ("message_id", "posted_channel", "delivery_id", "attempted_at", "retry_at")
        return {**dict.fromkeys(posting), "failures": 0}
    if place.thread:
        return {"failures": failures, "thread_refusal": error.code}
    if can_fall_back(entry, place, fallback):
        return {"failures": failures, "refusal": error.code}
    return {
        "failures": max(failures, TRIES),
        "retry_at": now + LONG_WAIT,
        "refusal": None,
        "thread_refusal": None,
    }


def can_fall_back(entry: Entry, place: Place, fallback: str | None) -> bool:
    return not entry.refusal and fallback not in (None, entry.channel, place.channel)


def _is_about_the_entry(error: ChatError, entry: Entry, now: datetime) -> bool:
    """An outage, a rate limit or a bad token would hit any message, so none of them uses up a try."""
    if error.kind == "unknown":
        is_answer = not error.code.startswith("no answer")
        return is_answer and not entry.message_id and now - (entry.pending_since or now) > OUTAGE_LENGTH
    return error.kind not in ("wait", "credentials")
