"""Sends each query to the source that it names."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import structlog

from bot.core.errors import UserError
from bot.evidence.query import Answer, Mask, Query, Unreadable

log = structlog.get_logger()


class Source(Protocol):
    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        """Raises UserError when nothing at all can be read."""


class Reader(Source, Protocol):
    def now(self) -> datetime:
        """The time on the clock that the answers go by."""


@dataclass(frozen=True)
class OptionalSource:
    """Masks a source's answers, and turns its failure or slowness into a line under "Not checked"."""

    source: Source
    mask: Mask
    timeout_seconds: float = 5

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        try:
            async with asyncio.timeout(self.timeout_seconds):
                answer = await self.source.read(query)
            if isinstance(answer, Unreadable):
                return Unreadable(answer.reason, self.mask(answer.detail))
            return query.masked(answer, self.mask)
        except TimeoutError:
            return Unreadable("failed", f"{query.source} did not answer within {self.timeout_seconds:g} s")
        except UserError as error:
            return Unreadable("failed", self.mask(str(error)))
        except Exception:
            log.exception("a source of evidence failed", source=query.source)
            return Unreadable("failed", f"{query.source} could not be read")


@dataclass(frozen=True)
class Sources:
    """One deployment's sources, by name."""

    by_name: Mapping[str, Source]
    clock: Callable[[], datetime]

    def now(self) -> datetime:
        return self.clock()

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        if query.source not in self.by_name:
            return Unreadable("unsupported", f"{query.source} is not set up")
        return await self.by_name[query.source].read(query)
