"""Retries reads after transient errors, and obeys Retry-After."""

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

from bot.airflow.client.errors import ErrorMessages, NetworkError
from bot.airflow.client.messages import Reply

ATTEMPTS = 3
_LONGEST_RETRY_AFTER_SECONDS = 120
_exponential_wait = wait_random_exponential(multiplier=0.5, min=0.2)


def is_overloaded(reply: Reply) -> bool:
    return reply.status == 429 or reply.status >= 500


class Backoff:
    def __init__(self, errors: ErrorMessages, seconds: float) -> None:
        self._errors = errors
        self._seconds = seconds
        self._blocked: tuple[Reply, float] | None = None

    async def retry(self, send: Callable[[], Awaitable[Reply]], seconds: float | None = None) -> Reply:
        """Returns the last reply, or raises the last NetworkError. No new attempt begins after `seconds`."""
        if self._blocked and time.monotonic() < self._blocked[1]:
            raise self._errors.bad_reply(self._blocked[0])
        reply: Reply = await AsyncRetrying(
            retry=retry_if_result(is_overloaded) | retry_if_exception(_is_transient),
            stop=stop_after_attempt(ATTEMPTS) | stop_before_delay(seconds or self._seconds),
            wait=lambda state: max(_exponential_wait(state), _requested_wait(state)),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(send)
        if is_overloaded(reply) and (wait := _retry_after(reply)):
            self._blocked = reply, time.monotonic() + min(wait, _LONGEST_RETRY_AFTER_SECONDS)
        return reply


def _is_transient(error: BaseException) -> bool:
    """A broken connection is often just a keep-alive connection that the server had closed."""
    return isinstance(error, NetworkError) and not (error.is_timeout or error.never_sent)


def _requested_wait(state: RetryCallState) -> float:
    return _retry_after(state.outcome.result()) if state.outcome and not state.outcome.failed else 0


def _retry_after(reply: Reply) -> float:
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
