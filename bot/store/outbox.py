"""The queue of public messages. Each is queued in the transaction that causes it, so a crash loses none."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Mapped, mapped_column

from bot.core.blocks import Message, Picture
from bot.core.clock import Clock
from bot.core.ports import Place, Posted
from bot.store.database import Transaction, upsert
from bot.store.jobs import Jobs
from bot.store.schema import Moment, Record

DELIVERY_JOB = "deliver"
FIXED_MESSAGE = "message"  # the kind of an entry that holds its message, and needs no renderer
TRIES = 3  # in one place, before an entry is sent elsewhere
stored_message = TypeAdapter(Message)

# Given an entry's key and the channel it will appear in, draws it as things stand now. None drops it.
Renderer = Callable[[str, str], Awaitable[Message | Picture | None]]


class Entry(Record):
    __tablename__ = "outbox"
    __table_args__ = (sa.UniqueConstraint("kind", "key", "channel", name="uq_outbox_kind"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    key: Mapped[str]
    channel: Mapped[str]
    thread: Mapped[str | None]
    parent_id: Mapped[int | None] = mapped_column(index=True)
    content: Mapped[Any] = mapped_column(sa.JSON, nullable=True)
    revision: Mapped[int]
    changed_at: Mapped[datetime]
    pending_since: Mapped[datetime | None] = mapped_column(index=True)
    delivery_id: Mapped[str | None]  # stored before posting, to recognise the post after a crash
    attempted_at: Mapped[datetime | None]
    posted_channel: Mapped[str | None]
    message_id: Mapped[str | None]
    refusal: Mapped[str | None]  # why `channel` would not take it
    thread_refusal: Mapped[str | None]  # why its thread would not
    failures: Mapped[int] = mapped_column(server_default="0")  # in a row, not counting outages
    retry_at: Mapped[datetime | None]

    @property
    def posted(self) -> Posted | None:
        if self.posted_channel and self.message_id:
            return Posted(self.posted_channel, self.message_id)
        return None


outbox = Entry.__table__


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
        """Posts what the kind's renderer draws, or updates it. Requests that pile up make one update."""
        await self._enqueue(transaction, kind, key, where, content=None)

    async def say(self, transaction: Transaction, key: str, where: Place | Under, message: Message) -> None:
        """Posts a finished message. A different message under the same key replaces it in place."""
        content = stored_message.dump_python(message, mode="json")
        await self._enqueue(transaction, FIXED_MESSAGE, key, where, content)

    async def age(self, transaction: Transaction) -> timedelta:
        """How long the oldest undelivered entry has waited."""
        oldest = await transaction.scalar(sa.select(sa.func.min(outbox.c.pending_since)))
        return max(self._clock() - oldest, timedelta()) if oldest else timedelta()

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        """Deletes delivered entries that have not changed since. Showing one again posts it anew."""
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
