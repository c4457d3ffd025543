"""A real store and outbox, a clock that the test moves, and a chat service that records."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.core.blocks import Bullets, Buttons, Note, Paragraph, Preformatted
from bot.core.masking import Masker
from bot.core.ports import ChatError, ChatState, Place, Posted
from bot.notify.delivery import PACE, Delivery
from bot.runbooks import Library
from bot.store.jobs import Jobs
from bot.store.outbox import DELIVERY_JOB, Outbox
from tests.support.inline_database import open_quickly


@dataclass
class HandClock:
    now: datetime = datetime(2026, 3, 2, 10, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **length):
        self.now += timedelta(**length)


@dataclass
class Sent:
    place: Place
    message: object
    delivery_id: str
    updates: int = 0


@dataclass
class RecordingChat:
    """Both the publisher and the directory. `failures` are raised by the next posts or updates."""

    sent: list = field(default_factory=list)
    pictures: list = field(default_factory=list)
    failures: list = field(default_factory=list)
    groups: dict = field(default_factory=dict)
    outsiders: set = field(default_factory=set)
    shared_channels: set = field(default_factory=set)
    unknown_channels: set = field(default_factory=set)
    channel_ids: dict = field(default_factory=dict)

    @property
    def top_level(self):
        return [each for each in self.sent if each.place.thread is None]

    def thread_of(self, parent):
        position = next(index for index, each in enumerate(self.sent) if each is parent)
        return [each for each in self.sent if each.place.thread == str(position)]

    async def post(self, place, message, delivery_id):
        if self.failures:
            raise self.failures.pop(0)
        self.sent.append(Sent(place, message, delivery_id))
        return Posted(place.channel, str(len(self.sent) - 1))

    async def update(self, posted, message):
        if self.failures:
            raise self.failures.pop(0)
        self.sent[int(posted.message_id)].message = message
        self.sent[int(posted.message_id)].updates += 1

    async def find(self, place, delivery_id, since):
        found = [index for index, each in enumerate(self.sent) if each.delivery_id == delivery_id]
        return Posted(place.channel, str(found[0])) if found else None

    async def upload(self, place, picture):
        self.pictures.append((place, picture))

    async def is_among(self, user, users_and_groups):
        return any(user == each or user in self.groups.get(each, ()) for each in users_and_groups)

    async def is_outsider(self, user):
        return user in self.outsiders

    async def is_shared_outside(self, channel):
        if channel in self.unknown_channels:
            raise ChatError("credentials", "missing_scope")
        return channel in self.shared_channels

    async def channel_id(self, channel):
        return self.channel_ids.get(channel, channel)

    async def state(self):
        return ChatState("not listening")

    async def link_to(self, posted):
        return f"https://chat.test/{posted.channel}/{posted.message_id}"

    async def name_of(self, user):
        return f"name of {user}"


@dataclass
class RecordingConversation:
    user: str
    value: str = ""
    inputs: dict = field(default_factory=dict)
    place: Place = field(default_factory=lambda: Place("CALERTS"))
    replies: list = field(default_factory=list)
    shared: list = field(default_factory=list)
    forms: list = field(default_factory=list)
    dismissed: bool = False

    async def reply(self, message):
        self.replies.append(message)

    async def share(self, message):
        self.shared.append(message)
        return self.place

    async def show_form(self, form):
        self.forms.append(form)

    async def dismiss(self):
        self.dismissed = True


@asynccontextmanager
async def open_runtime(database_url, settings, fleet, clock, chat):
    """The shared parts, for a test that builds one feature on them."""
    database = await open_quickly(database_url)
    jobs = Jobs(database, clock)
    outbox = Outbox(jobs, clock)
    jobs.register(
        DELIVERY_JOB, Delivery(outbox, database, chat, clock, settings.channel).deliver_next, at_once=8
    )
    try:
        yield SimpleNamespace(
            settings=settings,
            clock=clock,
            database=database,
            jobs=jobs,
            outbox=outbox,
            directory=chat,
            fleet=fleet,
            library=Library.load(settings.runbooks),
            masker=Masker(settings.mask, settings.secrets()),
        )
    finally:
        await jobs.drain(timedelta())
        await database.close()


async def settle(runtime):
    """Do all the work that is due, moving a HandClock on by the second that each delivery takes."""
    for _ in range(200):
        await runtime.jobs.settle()
        runtime.clock.advance(seconds=PACE.total_seconds())
        async with runtime.database.transaction() as transaction:
            if not await runtime.outbox.age(transaction):
                return
    raise AssertionError("the outbox did not empty")


def buttons_of(message):
    return [
        button
        for block in message.blocks
        if isinstance(block, Buttons)
        for button in (*block.buttons, *block.more)
    ]


def words_of(shown):
    """A message or form as plain text, for assertions and snapshots."""
    lines = [getattr(shown, "title", None) or str(shown.headline)]
    for block in shown.blocks:
        match block:
            case Paragraph(text) | Note(text):
                lines.append(str(text))
            case Bullets(items):
                lines.extend(f"• {item}" for item in items)
            case Preformatted(content):
                lines.append(content)
            case Buttons(buttons, more):
                lines.append(" ".join(f"[{button.label}]" for button in (*buttons, *more)))
            case _ if hasattr(block, "label"):
                lines.append(f"<{block.label}>")
    return "\n".join(lines)
