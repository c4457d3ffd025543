"""Lets failures that come together share one search, since no search names a task."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.component_logs.search import Found, LogStore, Search

SHIPPING_TAKES = timedelta(minutes=2)  # how long a line may take to reach the store

_REUSED_FOR = timedelta(seconds=15)
_FINAL_REUSED_FOR = timedelta(minutes=10)
_MINUTE = timedelta(minutes=1)
_MOST_A_MINUTE = 3  # searches up to now, for the same words
_KEPT = 16
_LONGEST_SECONDS = 30


@dataclass(frozen=True)
class _PastSearch:
    search: Search
    when: datetime
    task: asyncio.Task[Found]

    @property
    def has_failed(self) -> bool:
        return self.task.done() and (self.task.cancelled() or self.task.exception() is not None)


class SharedSearches:
    def __init__(self, store: LogStore, clock: Callable[[], datetime]) -> None:
        self._store = store
        self._clock = clock
        self._made: deque[_PastSearch] = deque(maxlen=_KEPT)  # the latest first

    async def find(self, wanted: Search, lasts: timedelta = _REUSED_FOR) -> Found:
        """The lines from `since` on, in order. In a storm, those of the last seconds may be missing."""
        made = self._earlier(wanted, lasts) or self._begin(wanted)
        found = await asyncio.shield(made.task)
        return replace(found, lines=tuple(line for line in found.lines if line.when >= wanted.since))

    async def close(self) -> None:
        for made in self._made:
            made.task.cancel()
        await asyncio.gather(*(made.task for made in self._made), return_exceptions=True)
        await self._store.close()

    def _earlier(self, wanted: Search, lasts: timedelta) -> _PastSearch | None:
        now = self._clock()
        alike = [made for made in self._made if made.search.words == wanted.words]
        usable = [made for made in alike if made.search.since <= wanted.since]
        for made in usable:
            is_final = made.when >= wanted.until + SHIPPING_TAKES and not made.has_failed
            is_fresh = now - made.when < (_FINAL_REUSED_FOR if is_final else lasts)
            if is_fresh and made.search.until >= wanted.until and made.when >= min(wanted.until, now):
                return made
        lately = [made for made in alike if made.search.until >= made.when > now - _MINUTE]
        is_busy = len(lately) >= _MOST_A_MINUTE and wanted.until > now - SHIPPING_TAKES
        return next((made for made in lately if made in usable), None) if is_busy else None

    def _begin(self, wanted: Search) -> _PastSearch:
        """Its window is wider than the one asked for, so that it serves the next failure too."""
        now = self._clock()
        since = (wanted.since - _MINUTE).replace(second=0, microsecond=0)
        until = (now if wanted.until > now - _FINAL_REUSED_FOR else wanted.until) + _MINUTE
        search = replace(wanted, since=since, until=until)
        task = asyncio.create_task(self._search(search))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._made.appendleft(_PastSearch(search, now, task))
        return self._made[0]

    async def _search(self, search: Search) -> Found:
        async with asyncio.timeout(_LONGEST_SECONDS):
            found = await self._store.search(search)
        # Some stores match loosely, such as in any letter case.
        exact = (line for line in found.lines if any(word in line.text for word in search.words))
        return replace(found, lines=tuple(sorted(exact, key=lambda line: line.when)))
