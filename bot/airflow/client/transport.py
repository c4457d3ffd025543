"""Sends one request, once, through apache-airflow-client, and returns the raw reply."""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError, ReadTimeoutError

from bot.airflow.client.errors import NetworkError
from bot.airflow.client.messages import JSON, Ending, Reply, Request, given
from bot.airflow.client.stats import ReplyStats
from bot.core.threads import PoolBusyError, SingleFlight, ThreadPool

if TYPE_CHECKING:
    from airflow_client.client import ApiClient

LARGEST_REPLY = 64_000_000
_CHUNK_BYTES = 256 * 1024
_CONNECT_SECONDS = 4
_POOLED_CONNECTIONS = 40
# Lets a thread report its own timeout, which says more than ours does.
_GRACE_SECONDS = 1


class Transport:
    def __init__(self, base_url: str, ca_file: Path | None, flights: SingleFlight) -> None:
        self.stats = ReplyStats()
        self._base_url = base_url
        self._ca_file = ca_file
        self._flights = flights
        self._clients: dict[bool, ApiClient] = {}

    async def send(
        self,
        request: Request,
        headers: Mapping[str, str],
        pool: ThreadPool,
        seconds: float,
        *,
        fresh: bool = False,
    ) -> Reply:
        """Raises NetworkError. `fresh` avoids a keep-alive connection, which the server may be closing."""
        if not self._clients:
            await self._flights.run("import", partial(ThreadPool(1).run, self._open))
        exchange = partial(self._exchange, request, headers, seconds, fresh)
        try:
            return await pool.run(exchange, seconds + _GRACE_SECONDS)
        except (TimeoutError, PoolBusyError) as error:
            raise NetworkError(error) from None

    def close(self) -> None:
        for client in self._clients.values():
            client.rest_client.pool_manager.clear()

    def _open(self) -> None:
        from airflow_client.client import ApiClient, Configuration  # takes seconds

        # The client reads the proxy variables itself. With no retries, it follows no redirect either.
        configuration = Configuration(
            host=self._base_url,
            ssl_ca_cert=str(self._ca_file) if self._ca_file else None,
            retries=False,
            connection_pool_maxsize=_POOLED_CONNECTIONS,
        )
        self._clients = {fresh: ApiClient(configuration) for fresh in (False, True)}

    def _exchange(self, request: Request, headers: Mapping[str, str], seconds: float, fresh: bool) -> Reply:
        from airflow_client.client import ApiException

        sent, deadline = time.time(), time.monotonic() + seconds
        try:
            response = self._clients[fresh].call_api(
                request.method,
                self._base_url + request.target,
                header_params={**_default_headers(request, fresh), **headers},
                body=request.body,
                post_params=request.form,
                _request_timeout=(min(_CONNECT_SECONDS, seconds), seconds),
            )
        except (ApiException, HTTPError, OSError) as error:
            raise NetworkError(error) from None
        received = time.time()
        self.stats.record_date(response.headers.get("Date", ""), sent, received)
        if response.status < 500 and not request.stream:
            self.stats.record_reply(received - sent)
        try:
            return _read_reply(response.response, request, deadline)
        finally:
            if fresh or not response.response.isclosed():
                response.response.close()
            response.response.release_conn()


def _default_headers(request: Request, fresh: bool) -> dict[str, str]:
    content_type = "application/x-www-form-urlencoded" if request.form else JSON if request.body else None
    return given(
        {
            "User-Agent": "dagmedic",
            "Accept": request.accept,
            "Content-Type": content_type,
            "Connection": "close" if fresh else None,
        }
    )


def _read_reply(response: BaseHTTPResponse, request: Request, deadline: float) -> Reply:
    if request.stream and response.status == 200:
        body = _Body(response, request.stream.most_bytes, deadline)
        return Reply(response.status, response.headers, request.stream.reduce(body), body.ending)
    body = _Body(response, LARGEST_REPLY, deadline)
    text = b"".join(body).decode(errors="replace")
    if body.ending in ("too-slow", "dropped"):
        raise NetworkError(TimeoutError() if body.ending == "too-slow" else ConnectionResetError())
    return Reply(response.status, response.headers, text, body.ending)


class _Body:
    """A reply's bytes as they arrive, until a limit is reached."""

    def __init__(self, response: BaseHTTPResponse, most_bytes: int, deadline: float) -> None:
        self.ending: Ending = "whole"
        self._response = response
        self._bytes_left = most_bytes
        self._deadline = deadline

    def __iter__(self) -> Iterator[bytes]:
        try:
            while chunk := self._response.read1(_CHUNK_BYTES):
                yield chunk[: self._bytes_left]
                self._bytes_left -= len(chunk)
                if self._bytes_left < 0 or time.monotonic() > self._deadline:
                    self.ending = "too-large" if self._bytes_left < 0 else "too-slow"
                    return
        except HTTPError as error:
            self.ending = "too-slow" if isinstance(error, ReadTimeoutError) else "dropped"
