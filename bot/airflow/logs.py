"""Reads task logs without endangering Airflow, whose API can only send a whole log."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from cachetools import TLRUCache, TTLCache

from bot.airflow.client.api import Api
from bot.airflow.client.messages import JSON, Reply, Request, RequestError, Stream, task_path
from bot.airflow.json_logs import JsonLog
from bot.airflow.model import UNMAPPED, TaskLog
from bot.airflow.queries import AirflowUnreachableError, GetLog
from bot.airflow.versions import Release
from bot.core.threads import ThreadPool
from bot.settings.deployments import DeploymentSettings

Condense = Callable[[Iterable[bytes]], str]

_AT_ONCE = {2: 1, 3: 2}
_CACHED_CHARACTERS = 8_000_000
_CACHED_SECONDS = 3600
_HUGE_SECONDS = 6 * 3600
_STALLED_SECONDS = 600
_MOST_PAGES = 20


class Logs:
    def __init__(self, api: Api, settings: DeploymentSettings, condense: Condense) -> None:
        self._api = api
        self._settings = settings
        self._condense = condense
        self._lacks_ndjson: Release | None = None
        self._stream = Stream(
            lambda chunks: api.mask(condense(chunks)),
            round(settings.log_megabytes * 1_000_000),
            settings.log_timeout.total_seconds(),
        )
        # The semaphore lets a queued read be skipped. The threads also count reads that were abandoned.
        self._queues = {major: asyncio.Semaphore(size) for major, size in _AT_ONCE.items()}
        self._pools = {major: ThreadPool(size) for major, size in _AT_ONCE.items()}
        self._cache: TTLCache[tuple[GetLog, datetime | None], TaskLog] = TTLCache(
            _CACHED_CHARACTERS,
            _CACHED_SECONDS,
            getsizeof=lambda log: min(len(log.text) + 1000, _CACHED_CHARACTERS),
        )
        self._skipped: TLRUCache[tuple[str, str], tuple[float, str]] = TLRUCache(
            1000, lambda _, skip, now: now + skip[0]
        )

    async def read(self, query: GetLog, release: Release) -> TaskLog:
        if query.try_number < 1:
            raise RequestError("missing", "the task has not run")
        return self._cache.get((query, query.ended)) or await self._api.flights.run(
            query, partial(self._queue_and_read, query, release)
        )

    async def _queue_and_read(self, query: GetLog, release: Release) -> TaskLog:
        queue = self._queues[release.major]
        try:
            await asyncio.wait_for(queue.acquire(), self._stream.seconds)
        except TimeoutError:
            raise RequestError("skipped", "too many other logs are waiting to be read") from None
        try:
            reply = await self._fetch(query, release)
        finally:
            queue.release()
        log = TaskLog(text=reply.text, complete=reply.ending == "whole")
        # A log without its ending may still be arriving from remote storage. A huge one is not read twice.
        if query.finished and (log.has_ending if log.complete else reply.ending != "dropped"):
            self._cache[query, query.ended] = log
        return log

    async def _fetch(self, query: GetLog, release: Release) -> Reply:
        task = query.dag_id, query.task_id
        if skip := self._skipped.get(task):
            raise RequestError("skipped", skip[1])
        if self._api.is_slow:
            raise RequestError("skipped", "Airflow is slow just now, and reading logs would slow it further")
        request = Request(
            "GET",
            f"{task_path(query.dag_id, query.run_id, query.task_id)}/logs/{query.try_number}",
            {"full_content": True, "map_index": None if query.map_index == UNMAPPED else query.map_index},
            accept="application/x-ndjson" if release.major == 3 else "text/plain",
            stream=self._stream,
        )
        stalled = _STALLED_SECONDS, "Airflow struggled with this task's last log"
        began = time.monotonic()
        try:
            reply = await self._fetch_any_format(request, release)
        except (RequestError, AirflowUnreachableError):
            if time.monotonic() - began >= min(
                self._settings.timeout.total_seconds() / 2, self._stream.seconds
            ):
                self._skipped[task] = stalled
            raise
        if reply.ending == "too-large":
            size = f"{self._settings.log_megabytes:g} MB"
            self._skipped[task] = (
                _HUGE_SECONDS,
                f"this task's last log was over {size}, which strains Airflow",
            )
        elif reply.ending == "too-slow":
            self._skipped[task] = stalled
        return reply

    async def _fetch_any_format(self, request: Request, release: Release) -> Reply:
        """Asks for ndjson, then for JSON, which costs Airflow four times the memory.

        3.0.0 and 3.0.1 refuse ndjson, and MWAA's log handler on 3.0.6 breaks off in it.
        """
        if release == self._lacks_ndjson:
            return await self._fetch_json(request, release)
        may_lack_it = release.number == (3, 0)
        began = time.monotonic()
        try:
            reply = await self._api.read(release, request, self._pools[release.major])
            if not may_lack_it or reply.ending in ("too-large", "too-slow"):
                return reply
            if reply.ending == "whole" and reply.text:
                return reply
        except RequestError as error:
            was_slow = time.monotonic() - began >= self._settings.timeout.total_seconds() / 2
            if not may_lack_it or was_slow or error.reason not in ("invalid", "failed"):
                raise
        reply = await self._fetch_json(request, release)
        if reply.text and reply.ending == "whole":
            self._lacks_ndjson = release
        return reply

    async def _fetch_json(self, request: Request, release: Release) -> Reply:
        """Follows continuation tokens: a handler such as Elasticsearch's sends a page at a time."""
        pages: list[JsonLog] = []

        def reduce(chunks: Iterable[bytes]) -> str:
            pages.append(JsonLog(chunks))
            return self._stream.reduce(pages[-1])

        request = replace(request, accept=JSON, stream=replace(self._stream, reduce=reduce))
        deadline, texts = time.monotonic() + self._stream.seconds, []
        while True:
            reply = await self._api.read(release, request, self._pools[release.major])
            texts.append(reply.text)
            if reply.ending != "whole" or not reply.text or not pages or not pages[-1].token:
                break
            if len(texts) >= _MOST_PAGES or time.monotonic() > deadline:
                reply = replace(reply, ending="too-slow")
                break
            request = replace(request, params={**request.params, "token": pages[-1].token})
        text = await asyncio.to_thread(self._condense, ["\n".join(texts).encode()])
        return replace(reply, text=text)
