"""What every log store can do: find the lines of some components that hold some words, in a time window."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from bot.core.errors import UserError

Component = Literal["scheduler", "worker", "dag-processor"]


class NoAccessError(UserError):
    """The login lacks a right, or the log is switched off, so asking again will not help."""


@dataclass(frozen=True)
class Search:
    """`words` are the bot's own phrases, any of which may match. No name from a DAG is ever among them."""

    components: tuple[Component, ...]
    words: tuple[str, ...]
    since: datetime
    until: datetime


@dataclass(frozen=True)
class Line:
    when: datetime
    origin: str  # the host or pod if the store knows it, or else the file or stream
    text: str


@dataclass(frozen=True)
class Found:
    lines: tuple[Line, ...]
    is_whole: bool = True


class LogStore(Protocol):
    @property
    def name(self) -> str: ...

    async def search(self, search: Search) -> Found:
        """A store that cannot tell components apart searches them all. Raises UserError with a clause."""

    async def close(self) -> None: ...
