"""Works through one channel's outbox at the pace that the chat service allows."""

import asyncio
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa
import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot.core.blocks import Message, Note, Paragraph, Picture
from bot.core.clock import Clock
from bot.core.ports import ChatError, Place, Posted, Publisher
from bot.core.text import Text, channel, join, say
from bot.notify.retries import (
    LONG_WAIT,
    OUTAGE_LENGTH,
    SHORT_WAIT,
    can_fall_back,
    changes_after,
    next_entry,
    next_retry,
)
from bot.store.database import Database
from bot.store.jobs import Job
from bot.store.outbox import FIXED_MESSAGE, TRIES, Entry, Outbox, outbox, stored_message
from bot.store.schema import fetch, update

PACE = timedelta(seconds=1)  # what Slack allows in one channel
LONGEST_DRAWING_SECONDS = 30

log = structlog.get_logger()


class Delivery:
    def __init__(
        self, queue: Outbox, database: Database, publisher: Publisher, clock: Clock, fallback: str | None
    ) -> None:
        self._queue = queue
        self._database = database
        self._publisher = publisher
        self._clock = clock
        self._fallback = fallback
        self._quiet_until: dict[str, datetime] = {}  # by channel
        self._searching_since: dict[int, datetime] = {}  # by entry, while its searches fail
        self._limits: dict[str, tuple[datetime, datetime]] = {}  # by method: from when, and until when

    async def deliver_next(self, job: Job) -> datetime | None:
        """Makes one attempt in the channel that is the job's key."""
        now = self._clock()
        # A new entry makes the job due at once, which must not cut a pause short. A longer pause than any
        # that we make means that the clock was set back.
        if now < (quiet_until := self._quiet_until.get(job.key, now)) <= now + LONG_WAIT:
            return quiet_until
        async with self._database.transaction() as transaction:
            entry = await next_entry(transaction, job.key, now)
            if entry is None:
                self._quiet_until.pop(job.key, None)
                return await next_retry(transaction, job.key, now)
        pause = await self._attempt(entry)
        self._quiet_until[job.key] = self._clock() + pause
        return self._quiet_until[job.key]

    async def _attempt(self, entry: Entry) -> timedelta:
        """Returns how long to leave the channel alone."""
        place = await self._place_of(entry)
        try:
            await self._deliver(entry, place)
        except ChatError as error:
            log.warning("not delivered yet", entry=f"{entry.kind}/{entry.key}", error=error.code)
            await self._note_failure(entry, place, error)
            return {"credentials": LONG_WAIT, "wait": timedelta()}.get(error.kind, PACE)
        # One that changed meanwhile goes to the back, so a busy incident cannot starve the others.
        now = sa.literal(self._clock(), outbox.c.pending_since.type)
        pending_since = sa.case((outbox.c.revision != entry.revision, now))
        await self._change(entry, pending_since=pending_since, failures=0, retry_at=None)
        return PACE

    async def _note_failure(self, entry: Entry, place: Place, error: ChatError) -> None:
        # Read again, because the attempt may have found the message that an earlier one posted.
        if current := await self._entry(entry.id):
            await self._change(entry, **changes_after(error, current, place, self._fallback, self._clock()))

    async def _deliver(self, entry: Entry, place: Place) -> None:
        content = await self._draw(entry, place.channel)
        if isinstance(content, Picture):
            await self._upload(place, content)
        elif content:
            await self._post_or_update(entry, place, _with_reason_for_detour(entry, content))

    async def _upload(self, place: Place, picture: Picture) -> None:
        try:
            with self._calling("upload"):
                await self._publisher.upload(place, picture)
        except ChatError as error:
            if error.kind == "wait":
                raise
            log.info("picture left out", error=error.code)  # its message has the same in text

    async def _post_or_update(self, entry: Entry, place: Place, message: Message) -> None:
        if posted := entry.posted or await self._find(entry, place):
            with self._calling("update"):
                await self._publisher.update(posted, message)
            return
        try:
            await self._post(entry, place, message)
        except ChatError as error:
            has_other_ways = (
                entry.failures + 1 < TRIES or place.thread or can_fall_back(entry, place, self._fallback)
            )
            if has_other_ways or error.kind not in ("content", "refused"):
                raise
            await self._post(entry, place, _with_reason_for_detour(entry, _shortened(message, error.code)))

    async def _find(self, entry: Entry, place: Place) -> Posted | None:
        """The message of an earlier attempt whose answer was lost, if it did arrive."""
        if not (entry.attempted_at and entry.delivery_id):
            return None
        try:
            with self._calling("find"):
                posted = await self._publisher.find(place, entry.delivery_id, entry.attempted_at)
        except ChatError:
            # Not from the attempt: behind a backlog, the first search comes long after it.
            since = self._searching_since.setdefault(entry.id, self._clock())
            if abs(self._clock() - since) < OUTAGE_LENGTH:
                raise
            posted = None  # a doubled alert beats a lost one
        self._searching_since.pop(entry.id, None)
        if posted:
            await self._change(entry, posted_channel=posted.channel, message_id=posted.message_id)
        return posted

    async def _post(self, entry: Entry, place: Place, message: Message) -> None:
        delivery_id = entry.delivery_id or uuid.uuid4().hex
        await self._change(entry, delivery_id=delivery_id, attempted_at=entry.attempted_at or self._clock())
        try:
            with self._calling(f"post in {place.channel}"):
                posted = await self._publisher.post(place, message, delivery_id)
        except ChatError as error:
            if error.kind != "unknown":  # it did not arrive, so there is nothing new to search for
                await self._change(entry, attempted_at=entry.attempted_at)
            raise
        await self._change(entry, posted_channel=posted.channel, message_id=posted.message_id)

    @contextmanager
    def _calling(self, method: str) -> Iterator[None]:
        """Keeps to the rate limit of this one method, and turns any failure into a ChatError."""
        now = self._clock()
        since, until = self._limits.get(method, (now, now))
        if since <= now < until:
            raise ChatError("wait", "ratelimited", until - now)
        try:
            yield
        except ChatError as error:
            if error.kind == "wait":
                self._limits[method] = (now, self._clock() + (error.retry_after or SHORT_WAIT))
            raise
        except Exception as error:
            log.exception("could not send a message")
            raise ChatError("content", type(error).__name__) from error

    async def _place_of(self, entry: Entry) -> Place:
        if entry.refusal and self._fallback:
            return Place(self._fallback)
        place = Place(entry.channel, entry.thread)
        if entry.parent_id and (parent := await self._entry(entry.parent_id)) and parent.posted:
            its_thread = None if parent.refusal or parent.thread_refusal else parent.thread
            place = Place(parent.posted.channel, its_thread or parent.message_id)
        return Place(place.channel) if entry.thread_refusal else place

    async def _draw(self, entry: Entry, channel: str) -> Message | Picture | None:
        try:
            if entry.kind == FIXED_MESSAGE:
                return stored_message.validate_python(entry.content)
            async with asyncio.timeout(LONGEST_DRAWING_SECONDS):
                return await self._queue.renderers[entry.kind](entry.key, channel)
        except Exception as error:
            log.exception("could not draw a message", entry=f"{entry.kind}/{entry.key}")
            # It gets its tries if the fault may pass, or if the notice would replace a good message.
            may_pass = isinstance(error, SQLAlchemyError | TimeoutError | ChatError)
            if (may_pass or entry.message_id) and entry.failures + 1 < TRIES:
                raise ChatError("content", type(error).__name__) from error
            return Message(say("⚠️ I could not draw {} {}. My log has the reason.", entry.kind, entry.key))

    async def _entry(self, entry_id: int) -> Entry | None:
        async with self._database.transaction() as transaction:
            return next(iter(await fetch(transaction, Entry, outbox.select().filter_by(id=entry_id))), None)

    async def _change(self, entry: Entry, **values: object) -> None:
        async with self._database.transaction() as transaction:
            await update(transaction, entry, **values)


def _with_reason_for_detour(entry: Entry, message: Message) -> Message:
    if entry.refusal:
        reason = say(
            "Meant for {}, which refused it: `{}`. Check that I may post there, or change the route.",
            channel(entry.channel),
            entry.refusal,
        )
    elif entry.thread_refusal:
        reason = say("Meant for a thread, which refused it: `{}`.", entry.thread_refusal)
    else:
        return message
    return replace(message, blocks=(*message.blocks, Note(reason)))


def _shortened(message: Message, code: str) -> Message:
    """The last resort for a message that is refused everywhere: its headline, and the people it calls."""
    people = [
        Text((span,))
        for block in message.blocks
        if isinstance(block, Paragraph)
        for span in block.text.spans
        if span.kind in ("person", "mention")
    ]
    calls = [Paragraph(join(people, " "))] if people else []
    return replace(message, blocks=(*calls, Note(say("The rest could not be posted: `{}`.", code))))
