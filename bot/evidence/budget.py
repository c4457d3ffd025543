"""Limits what the bot asks of one optional source, however many tasks fail."""

import time
from collections import deque
from collections.abc import AsyncIterable, Callable
from dataclasses import dataclass, field

from bot.core.errors import UserError

MEGABYTE = 2**20


class OverBudgetError(UserError):
    """Its message is a clause for "Not checked"."""


@dataclass
class Budget:
    """A source calls `spend_request` before each request, and reads each reply through `read`."""

    requests: int = 50
    megabytes: float = 256
    reply_megabytes: float = 32
    seconds: float = 300
    clock: Callable[[], float] = time.monotonic
    _spent: deque[tuple[float, int, int]] = field(default_factory=deque, init=False)  # when, requests, bytes

    def spend_request(self) -> None:
        while self._spent and self._spent[0][0] <= self.clock() - self.seconds:
            self._spent.popleft()
        period = f"in {self.seconds / 60:g} min"
        if sum(requests for _, requests, _ in self._spent) >= self.requests:
            raise OverBudgetError(f"the limit of {self.requests} requests {period} was reached")
        if sum(size for _, _, size in self._spent) >= self.megabytes * MEGABYTE:
            raise OverBudgetError(f"the limit of {self.megabytes:g} MB {period} was reached")
        self._spent.append((self.clock(), 1, 0))

    def spend_bytes(self, size: int) -> None:
        self._spent.append((self.clock(), 0, size))

    async def read(self, chunks: AsyncIterable[bytes]) -> bytes:
        body = bytearray()
        try:
            async for chunk in chunks:
                body += chunk
                if len(body) > self.reply_megabytes * MEGABYTE:
                    raise OverBudgetError(f"its reply is larger than {self.reply_megabytes:g} MB")
        finally:
            self.spend_bytes(len(body))
        return bytes(body)
