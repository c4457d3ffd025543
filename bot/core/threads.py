"""Blocking work kept off the event loop, and work that concurrent callers share."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


class LaneBusyError(Exception):
    """The work never began."""


class Lane:
    """At most `width` threads at a time.

    They are daemons, unlike an executor's, so a server that hangs cannot keep the process from ending.
    """

    def __init__(self, width: int) -> None:
        self._places = asyncio.Semaphore(width)

    async def run(self, work: Callable[[], Result], seconds: float | None) -> Result:
        """Waits `seconds` for a place (LaneBusyError), and as long again for the work (TimeoutError)."""
        try:
            async with asyncio.timeout(seconds):
                await self._places.acquire()
        except TimeoutError:
            raise LaneBusyError from None
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        threading.Thread(target=self._do, args=(work, outcome), name="airflow", daemon=True).start()
        async with asyncio.timeout(seconds):
            return await outcome

    def _do(self, work: Callable[[], Result], outcome: asyncio.Future[Result]) -> None:
        def finish(settle: Callable[[Any], None], value: object) -> None:
            self._places.release()
            if not outcome.cancelled():
                settle(value)

        ending: tuple[Callable[[Any], None], object]
        try:
            ending = outcome.set_result, work()
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            ending = outcome.set_exception, error
        with suppress(RuntimeError):  # the loop has closed
            outcome.get_loop().call_soon_threadsafe(finish, *ending)


class SharedWork:
    """Callers who ask for the same thing at the same time wait for one task."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}

    def start(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Result]]) -> asyncio.Task[Result]:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(lambda _: self._forget(key))
        return self._tasks[key]

    async def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        task = self.start(key, work)
        await asyncio.wait([task])  # unlike a plain await, this leaves the task running if we are cancelled
        return task.result()

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget(self, key: Hashable) -> None:
        task = self._tasks.pop(key)
        if not task.cancelled():
            task.exception()  # its callers may all have left
