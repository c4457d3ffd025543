"""Repeats a read that met a passing fault, and stays away for as long as Airflow asks."""

import time
from collections.abc import Awaitable, Callable

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    retry_if_result,
    stop_after_attempt,
    stop_before_delay,
    wait_random_exponential,
)
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from bot.airflow.client.errors import NetworkError, Wording
from bot.airflow.client.messages import Reply

ATTEMPTS = 3
_LONGEST_ABSENCE_SECONDS = 120
_growing_wait = wait_random_exponential(multiplier=0.5, min=0.2)


def is_overloaded(reply: Reply) -> bool:
    return reply.status == 429 or reply.status >= 500


class Backoff:
    def __init__(self, wording: Wording, seconds: float) -> None:
        self._wording = wording
        self._seconds = seconds
        self._away: tuple[Reply, float] | None = None

    async def repeat(self, send: Callable[[], Awaitable[Reply]], seconds: float | None = None) -> Reply:
        """The last reply, or the last NetworkError. No new attempt begins after `seconds`."""
        if self._away and time.monotonic() < self._away[1]:
            raise self._wording.wrong_reply(self._away[0])

        async def attempt() -> Reply:
            return await send()

        reply: Reply = await AsyncRetrying(
            retry=retry_if_result(is_overloaded) | retry_if_exception(_may_pass),
            stop=stop_after_attempt(ATTEMPTS) | stop_before_delay(seconds or self._seconds),
            wait=lambda state: max(_growing_wait(state), _asked_wait(state)),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(attempt)
        if is_overloaded(reply) and (wait := _retry_after(reply)):
            self._away = reply, time.monotonic() + min(wait, _LONGEST_ABSENCE_SECONDS)
        return reply


def _may_pass(error: BaseException) -> bool:
    """A broken connection is often just a kept one that the server had closed."""
    return isinstance(error, NetworkError) and not (error.is_timeout or error.never_left)


def _asked_wait(state: RetryCallState) -> float:
    return _retry_after(state.outcome.result()) if state.outcome and not state.outcome.failed else 0


def _retry_after(reply: Reply) -> float:
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
