"""Answers the queries from any log store."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

from cachetools import TTLCache

from bot.component_logs.queries import Ending, GetEnding, KilledParse, ListKilledParses
from bot.component_logs.search import LogStore, NoAccessError, Search
from bot.component_logs.sharing import SHIPPING_TAKES, SharedSearches
from bot.component_logs.tying import CLOCKS_DIFFER_BY, STARTS, TROUBLES, Tying, is_named_in, start_of
from bot.core.errors import UserError
from bot.evidence.query import Answer, Query, Unreadable

_GRACE_PERIOD = timedelta(minutes=15)  # a worker that is told to stop may work on for this long
_STARTING_TAKES = timedelta(minutes=2)
_KILLED_PARSE = ("has timed out, killing it", "seconds. Killing it!")
# Airflow 2 logs the file's path, and Airflow 3 a DagFileInfo.
_KILLED_FILE = re.compile(r"Processor for (?:DagFileInfo\(rel_path=\w*Path\('(.+?)'\)|(.+?) with PID )")
_ROUTINE = ("TaskInstance Finished", "DAG File Processing Stats", "orphaned tasks", *STARTS)
_TOO_MANY = Unreadable("skipped", "too many lines match for all of them to be read")


class ComponentLogsSource:
    def __init__(self, store: LogStore, clock: Callable[[], datetime]) -> None:
        self._store = store
        self._clock = clock
        self._searches = SharedSearches(store, clock)
        self._origins: TTLCache[str | None, str] = TTLCache(1000, 600, lambda: clock().timestamp())

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        try:
            if isinstance(query, GetEnding):
                return cast(Answer, await self._ending(query))
            return cast(Answer, await self._killed_parses(cast(ListKilledParses, query)))
        except NoAccessError as error:
            return Unreadable("forbidden", str(error))

    async def check(self) -> str:
        now = self._clock()
        search = Search(("scheduler", "worker", "dag-processor"), _ROUTINE, now - _GRACE_PERIOD, now)
        if not (found := await self._store.search(search)).lines:
            raise UserError(
                f"the bot reads {self._store.name}, and finds no line of Airflow's from the last 15 min. "
                "Check the settings, and that its components log there at level INFO."
            )
        has_workers = any(word in line.text for line in found.lines for word in STARTS)
        workers = "" if has_workers else "; no Celery worker has logged a task there in the last 15 min"
        return f"the bot reads {self._store.name}{workers}"

    async def close(self) -> None:
        await self._searches.close()

    async def _ending(self, query: GetEnding) -> Ending | Unreadable | None:
        # The window does not depend on when the try began, so that tasks lost together share it.
        found = await self._searches.find(
            Search(("scheduler", "worker"), TROUBLES, query.alive - _GRACE_PERIOD, query.until)
        )
        lines = [line for line in found.lines if query.began <= line.when <= query.until + CLOCKS_DIFFER_BY]
        tying = Tying(query, lines, origin=self._origins.get(query.hostname))
        ending = tying.ending()
        is_host_unknown = not ending and tying.origin is None and tying.has_untied_stops
        if is_host_unknown or (tying.has_untied_errors and not (ending and ending.tie == "id")):
            ending = (await self._with_its_start(tying)).ending()
        return ending or (None if found.is_whole else _TOO_MANY)

    async def _with_its_start(self, tying: Tying) -> Tying:
        query, host = tying.query, tying.query.hostname
        if host:
            since, until = query.began - _STARTING_TAKES, query.began + CLOCKS_DIFFER_BY
        else:
            since, until = query.alive, query.until
        found = await self._searches.find(Search(("worker",), STARTS, since, until))
        start = start_of(query, (line for line in found.lines if line.when <= until))
        if host and start and start.origin:
            # A log that shows the host's name needs no other tie, and may hold a second worker's lines.
            self._origins[host] = "" if is_named_in(host, start.origin) else start.origin
        return replace(tying, start=start, origin=self._origins.get(host))

    async def _killed_parses(self, query: ListKilledParses) -> tuple[KilledParse, ...] | Unreadable:
        # By default, Airflow 2 parses in its scheduler. A slow file is killed at every parse.
        search = Search(
            ("dag-processor", "scheduler"), _KILLED_PARSE, query.since, self._clock() - SHIPPING_TAKES
        )
        found = await self._searches.find(search, SHIPPING_TAKES)
        latest: dict[str, KilledParse] = {}
        for line in found.lines:
            if named := _KILLED_FILE.search(line.text):
                file = named[1] or named[2]
                times = latest[file].times + 1 if file in latest else 1
                latest[file] = KilledParse(file=file, when=line.when, text=line.text, times=times)
        return tuple(latest.values()) if latest or found.is_whole else _TOO_MANY
