"""Tracks Airflow's clock and latency from its replies."""

import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from statistics import median_low

# A Date header is cut to the second, and servers reuse one for a moment.
_DATE_LAG_SECONDS = 3
_WINDOW_SECONDS = 60


class ReplyStats:
    def __init__(self) -> None:
        self.clock_offset = 0.0
        self._replies: deque[tuple[float, float]] = deque(maxlen=7)

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time() + self.clock_offset, UTC)

    def record_date(self, header: str, sent: float, received: float) -> None:
        """Moves the clock only as far as the header proves it to be off."""
        with suppress(ValueError):
            stated = parsedate_to_datetime(header).timestamp()
            least, most = stated - received, stated + _DATE_LAG_SECONDS - sent
            self.clock_offset = min(max(self.clock_offset, least), most)

    def record_reply(self, took: float) -> None:
        self._replies.append((time.monotonic(), took))

    def has_answered_within(self, seconds: float) -> bool:
        return bool(self._replies) and time.monotonic() - self._replies[-1][0] < seconds

    def median_latency(self) -> float:
        since = time.monotonic() - _WINDOW_SECONDS
        replies = self._replies.copy()  # threads add to it
        return median_low([took for when, took in replies if when > since] or [0.0])
