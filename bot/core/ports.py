"""What the rest of the bot may ask of the chat service."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from bot.core.blocks import Form, Message, Picture

FailureKind = Literal["destination", "content", "gone", "credentials", "wait", "refused", "unknown"]


class ChatError(Exception):
    """`kind` says what to do: try elsewhere, simplify, post anew, mend a token, or wait.

    `refused` is an error code that we do not know. After `unknown`, the call may have taken effect.
    """

    def __init__(
        self,
        kind: FailureKind,
        code: str,
        retry_after: timedelta | None = None,
    ) -> None:
        super().__init__(code)
        self.kind = kind
        self.code = code
        self.retry_after = retry_after


@dataclass(frozen=True)
class Place:
    channel: str
    thread: str | None = None


@dataclass(frozen=True)
class Posted:
    channel: str
    message_id: str


class ChatState(NamedTuple):
    """How this replica's connection to the chat service stands."""

    summary: str
    is_token_rejected: bool = False
    is_socket_down: bool = False

    @property
    def is_working(self) -> bool:
        return not (self.is_token_rejected or self.is_socket_down)


class Directory(Protocol):
    """Who is who. Each method raises ChatError when the chat service cannot say."""

    async def is_among(self, user: str, users_and_groups: tuple[str, ...]) -> bool: ...

    async def is_outsider(self, user: str) -> bool:
        """Whether the user belongs to another organisation."""

    async def is_shared_outside(self, channel: str) -> bool: ...

    async def channel_id(self, channel: str) -> str: ...

    async def link_to(self, posted: Posted) -> str: ...

    async def name_of(self, user: str) -> str:
        """The user's name for use outside the chat, or their id when it cannot be read."""


class Publisher(Protocol):
    """Used by the outbox alone, which makes messages survive outages and restarts."""

    async def post(self, place: Place, message: Message, delivery_id: str) -> Posted: ...

    async def update(self, posted: Posted, message: Message) -> None: ...

    async def find(self, place: Place, delivery_id: str, since: datetime) -> Posted | None: ...

    async def upload(self, place: Place, picture: Picture) -> None: ...


class Conversation(Protocol):
    """One command, click or form submission, which has already been acknowledged."""

    @property
    def user(self) -> str: ...

    @property
    def place(self) -> Place:
        """Where a public follow-up belongs. After a click on a public message, that is its thread."""

    @property
    def value(self) -> str:
        """What followed the command's name, or the value of the button or form."""

    @property
    def inputs(self) -> Mapping[str, tuple[str, ...]]:
        """What was typed or chosen in a form, by the input's name."""

    async def reply(self, message: Message) -> None:
        """Answer in private."""

    async def share(self, message: Message) -> Place:
        """Answer for everyone in `place` to see. Returns where replies to it belong."""

    async def show_form(self, form: Form) -> None:
        """Open a form or replace the open one. Opening must happen within 3 s, so open first, then read."""

    async def dismiss(self) -> None:
        """Remove the private message that was clicked."""
