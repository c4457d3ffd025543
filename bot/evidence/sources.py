"""Sends each query to the source that it names."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

import structlog

from bot.core.errors import UserError
from bot.core.threads import SingleFlight
from bot.evidence.keeping import Keeper
from bot.evidence.query import Answer, Mask, Query, Unreadable

log = structlog.get_logger()


class Source(Protocol):
    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        """Raises UserError when nothing at all can be read."""


class Reader(Source, Protocol):
    def now(self) -> datetime:
        """The time on the clock that the answers go by."""


class ExternalSource(Source, Protocol):
    """A source beside Airflow's API. It holds a `Budget`, and `OptionalSource` does the rest."""

    async def check(self) -> str:
        """What `doctor` says of it. Raises UserError, with what to change, if it cannot be read."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class OptionalSource:
    """Masks a source's answers, and turns its failure or slowness into a line under "Not checked"."""

    source: ExternalSource
    mask: Mask
    timeout_seconds: float = 5
    # A caller stops waiting after this long. The read goes on, so that its answer can still be kept.
    patience_seconds: float | None = None
    keeper: Keeper | None = None
    flights: SingleFlight = field(default_factory=SingleFlight)

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        reading = self.flights.start(query, lambda: self._read_safely(query))
        await asyncio.wait([reading], timeout=self.patience_seconds)
        if not reading.done():
            return Unreadable("failed", f"{query.source} has not answered yet")
        return reading.result()

    def warm_up(self) -> None:
        """Loads its library and logs in, so that the first alert need not wait for that."""
        self.flights.start("warm up", self.source.check)

    async def close(self) -> None:
        await self.flights.close()
        await self.source.close()

    async def _read_safely(self, query: Query[Answer]) -> Answer | Unreadable:
        try:
            answer = await self._recall_or_read(query)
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

    async def _recall_or_read(self, query: Query[Answer]) -> Answer | Unreadable:
        if self.keeper and (kept := await self.keeper.recall(query)) is not None:
            return kept
        async with asyncio.timeout(self.timeout_seconds):
            answer = await self.source.read(query)
        if self.keeper and not isinstance(answer, Unreadable) and query.is_worth_keeping(answer):
            await self.keeper.keep(query, answer)
        return answer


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
