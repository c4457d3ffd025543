"""What Airflow's replies reveal in passing: its clock, and how quickly it answers."""

import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from statistics import median_low

# A Date header is cut to the second, and servers reuse one for a moment.
_DATE_LAG_SECONDS = 3
_REMEMBERED_SECONDS = 60


class Vitals:
    def __init__(self) -> None:
        self.clock_offset = 0.0
        self._answers: deque[tuple[float, float]] = deque(maxlen=7)

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time() + self.clock_offset, UTC)

    def note_date(self, header: str, sent: float, received: float) -> None:
        """Moves the clock only as far as the header proves it to be off."""
        with suppress(ValueError):
            stated = parsedate_to_datetime(header).timestamp()
            least, most = stated - received, stated + _DATE_LAG_SECONDS - sent
            self.clock_offset = min(max(self.clock_offset, least), most)

    def note_answer(self, took: float) -> None:
        self._answers.append((time.monotonic(), took))

    def has_answered_within(self, seconds: float) -> bool:
        return bool(self._answers) and time.monotonic() - self._answers[-1][0] < seconds

    def usual_delay(self) -> float:
        since = time.monotonic() - _REMEMBERED_SECONDS
        answers = self._answers.copy()  # threads add to it
        return median_low([took for when, took in answers if when > since] or [0.0])
