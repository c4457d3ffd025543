"""Runs blocking work off the event loop, and lets concurrent callers share one task."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")


class PoolBusyError(Exception):
    """No thread became free in time, so the work never began."""


class ThreadPool:
    """Runs work in at most `size` daemon threads.

    Python waits for a ThreadPoolExecutor at exit, so with one a server that hangs would block Ctrl-C.
    """

    def __init__(self, size: int) -> None:
        self._slots = asyncio.Semaphore(size)

    async def run(self, work: Callable[[], Result], seconds: float | None = None) -> Result:
        """Waits `seconds` for a thread (PoolBusyError), and as long again for the work (TimeoutError)."""
        try:
            async with asyncio.timeout(seconds):
                await self._slots.acquire()
        except TimeoutError:
            raise PoolBusyError from None
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        threading.Thread(target=self._call, args=(work, outcome), daemon=True).start()
        async with asyncio.timeout(seconds):
            return await outcome

    def _call(self, work: Callable[[], Result], outcome: asyncio.Future[Result]) -> None:
        def finish(settle: Callable[[], None]) -> None:
            self._slots.release()
            if not outcome.cancelled():
                settle()

        try:
            settle = partial(outcome.set_result, work())
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            settle = partial(outcome.set_exception, error)
        with suppress(RuntimeError):  # the loop has closed
            outcome.get_loop().call_soon_threadsafe(finish, settle)


class SingleFlight:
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
            task.exception()  # or asyncio logs it, when every caller has been cancelled
