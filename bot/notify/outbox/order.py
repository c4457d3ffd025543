"""Chooses which of a channel's entries is delivered next."""

from datetime import datetime

import sqlalchemy as sa

from bot.notify.outbox.queue import FIXED_MESSAGE, Entry, outbox
from bot.notify.outbox.retries import LONG_WAIT, TRIES
from bot.store.database import Transaction


async def next_entry(transaction: Transaction, channel: str, now: datetime) -> Entry | None:
    """New top-level messages go first. The rest take turns, so one that keeps failing holds up no other."""
    is_news = outbox.c.message_id.is_(None) & outbox.c.parent_id.is_(None)
    found = await transaction.execute(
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
        .limit(1)
    )
    return found.first()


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
    """Replies tell a story, so they keep their order, except behind one that has used up its tries."""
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
