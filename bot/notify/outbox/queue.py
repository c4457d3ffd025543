"""Asks for messages inside the transaction that makes them true, so that a crash loses none."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.core.blocks import Message, Picture
from bot.core.clock import Clock
from bot.core.ports import Place
from bot.store.database import Transaction, upsert
from bot.store.jobs import Jobs
from bot.store.schema import Moment, metadata

DELIVERY_JOB = "deliver"
FIXED_MESSAGE = "message"
stored_message = TypeAdapter(Message)

# Given an entry's key and the channel it will appear in, draws it as things stand now. None drops it.
Renderer = Callable[[str, str], Awaitable[Message | Picture | None]]

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("thread", sa.Text),
    sa.Column("parent_id", sa.Integer, index=True),
    sa.Column("content", sa.JSON),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("changed_at", Moment, nullable=False),
    sa.Column("pending_since", Moment, index=True),
    sa.Column("delivery_id", sa.Text),  # stored before posting, to recognise the post after a crash
    sa.Column("attempted_at", Moment),
    sa.Column("posted_channel", sa.Text),
    sa.Column("message_id", sa.Text),
    sa.Column("refusal", sa.Text),  # why `channel` would not take it
    sa.Column("thread_refusal", sa.Text),  # why its thread would not
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row, outages aside
    sa.Column("retry_at", Moment),
    sa.UniqueConstraint("kind", "key", "channel", name="uq_outbox_kind"),
)

Entry = Any  # a row of `outbox`


@dataclass(frozen=True)
class Under:
    """The thread of another entry in the same channel, whether or not that has been posted yet."""

    kind: str
    key: str
    channel: str


class Outbox:
    def __init__(self, jobs: Jobs, clock: Clock) -> None:
        self._jobs = jobs
        self._clock = clock
        self.renderers: dict[str, Renderer] = {}

    def register(self, kind: str, renderer: Renderer) -> None:
        self.renderers[kind] = renderer

    async def show(self, transaction: Transaction, kind: str, key: str, where: Place | Under) -> None:
        """Post the thing, or bring its message up to date. Requests that pile up make one update."""
        await self._enqueue(transaction, kind, key, where, content=None)

    async def say(self, transaction: Transaction, key: str, where: Place | Under, message: Message) -> None:
        """Post a finished message. A different message under the same key replaces it in place."""
        content = stored_message.dump_python(message, mode="json")
        await self._enqueue(transaction, FIXED_MESSAGE, key, where, content)

    async def age(self, transaction: Transaction) -> timedelta:
        """How long the oldest undelivered entry has waited."""
        oldest = await transaction.scalar(sa.select(sa.func.min(outbox.c.pending_since)))
        return max(self._clock() - oldest, timedelta()) if oldest else timedelta()

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        """Forget delivered entries that have not changed since. Showing one again posts it anew."""
        await transaction.execute(
            outbox.delete().where(outbox.c.changed_at < before, outbox.c.pending_since.is_(None))
        )

    async def _enqueue(
        self, transaction: Transaction, kind: str, key: str, where: Place | Under, content: Any
    ) -> None:
        now = self._clock()
        if isinstance(where, Under):
            parent = sa.select(outbox.c.id).filter_by(kind=where.kind, key=where.key, channel=where.channel)
            position: dict[str, Any] = {"parent_id": parent.scalar_subquery()}
        else:
            position = {"thread": where.thread}
        changed = {"content": content, "changed_at": now}
        await transaction.execute(
            upsert(transaction, outbox)
            .values(kind=kind, key=key, channel=where.channel, revision=1, pending_since=now)
            .values(**position, **changed)
            .on_conflict_do_update(
                index_elements=["kind", "key", "channel"],
                set_={
                    **changed,
                    "revision": outbox.c.revision + 1,
                    "pending_since": sa.func.coalesce(outbox.c.pending_since, sa.literal(now, Moment)),
                },
            )
        )
        await self._jobs.schedule(transaction, DELIVERY_JOB, where.channel)
