"""Fault injection for the stand-in. `method` is a Web API method, `response_url` or `upload`."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bot.demo.chat.workspace import Json


@dataclass(frozen=True)
class Fault:
    kind: Literal["ratelimited", "server_error", "error", "dropped", "slow"]
    error: str = ""
    seconds: float = 0


class Faults:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.down = False
        self.handshakes_to_refuse = 0  # each one uses up its URL, as if that had expired
        self.revoked_tokens: set[str] = set()
        self._clock = clock
        self._standing: list[tuple[str, Callable[[Json], object], Fault]] = []
        self._queued: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self._channel_limit: tuple[float, int] | None = None
        self._channel_free_at: dict[str, float] = {}

    def rate_limit(self, method: str, *, times: int = 1, retry_after: int = 1) -> None:
        """Answer HTTP 429 with `Retry-After`."""
        self._queued[method] += [Fault("ratelimited", seconds=retry_after)] * times

    def server_error(self, method: str, *, times: int = 1) -> None:
        """Answer HTTP 500 with an HTML page."""
        self._queued[method] += [Fault("server_error")] * times

    def error(self, method: str, error: str, *, times: int = 1) -> None:
        """Answer `ok: false` with this code."""
        self._queued[method] += [Fault("error", error)] * times

    def error_when(self, method: str, error: str, matches: Callable[[Json], object]) -> None:
        """Answer `ok: false` to every call whose arguments match."""
        self._standing.append((method, matches, Fault("error", error)))

    def store_then_drop(self, method: str, *, times: int = 1) -> None:
        """Carry the call out, then close the connection without an answer."""
        self._queued[method] += [Fault("dropped")] * times

    def store_then_stall(self, method: str, seconds: float, *, times: int = 1) -> None:
        """Carry the call out, then keep the caller waiting."""
        self._queued[method] += [Fault("slow", seconds=seconds)] * times

    def limit_channels(self, *, per_second: float = 1, burst: int = 3) -> None:
        """Answer 429 to posts that come faster than this in one channel."""
        self._channel_limit = (1 / per_second, burst)

    def clear(self) -> None:
        self._queued.clear()
        self._standing.clear()
        self._channel_limit = None

    def take(self, method: str, args: Json) -> Fault | None:
        if self._queued[method]:
            return self._queued[method].popleft()
        for its_method, matches, fault in self._standing:
            if its_method == method and matches(args):
                return fault
        if method != "chat.postMessage" or not self._channel_limit:
            return None
        interval, burst = self._channel_limit
        now, channel = self._clock(), str(args.get("channel"))
        backlog = max(0, self._channel_free_at.get(channel, now) - now)
        if (wait := backlog - interval * (burst - 1)) > 0:
            return Fault("ratelimited", seconds=math.ceil(wait))
        self._channel_free_at[channel] = now + backlog + interval
        return None
