"""Sends one request, once, and returns the raw reply."""

import json
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import getproxies

from urllib3 import BaseHTTPResponse, PoolManager, ProxyManager, Timeout
from urllib3.exceptions import HTTPError, ReadTimeoutError

from bot.airflow.client.errors import NetworkError
from bot.airflow.client.messages import JSON, Ending, Reply, Request, given
from bot.airflow.client.stats import ReplyStats
from bot.core.errors import UserError
from bot.core.threads import PoolBusyError, ThreadPool

LARGEST_REPLY = 64_000_000
_CHUNK_BYTES = 256 * 1024
_CONNECT_SECONDS = 4
_POOLED_CONNECTIONS = 40
# Lets a thread report its own timeout, which says more than ours does.
_GRACE_SECONDS = 1


class Transport:
    def __init__(self, base_url: str, ca_file: Path | None) -> None:
        self.stats = ReplyStats()
        self._base_url = base_url
        self._pools = {fresh: _connection_pool(base_url, ca_file) for fresh in (False, True)}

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
        exchange = partial(self._exchange, request, headers, seconds, fresh)
        try:
            return await pool.run(exchange, seconds + _GRACE_SECONDS)
        except (TimeoutError, PoolBusyError) as error:
            raise NetworkError(error) from None

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()

    def _exchange(self, request: Request, headers: Mapping[str, str], seconds: float, fresh: bool) -> Reply:
        sent, deadline = time.time(), time.monotonic() + seconds
        body = None if request.body is None else json.dumps(request.body)
        try:
            response = self._pools[fresh].request(
                request.method,
                self._base_url + request.target,
                headers={**_default_headers(request, fresh), **headers},
                body=urlencode(request.form) if request.form else body,
                timeout=Timeout(connect=min(_CONNECT_SECONDS, seconds), read=seconds),
                redirect=False,
                preload_content=False,
            )
        except (HTTPError, OSError) as error:
            raise NetworkError(error) from None
        received = time.time()
        self.stats.record_date(response.headers.get("Date", ""), sent, received)
        if response.status < 500 and not request.stream:
            self.stats.record_reply(received - sent)
        try:
            return _read_reply(response, request, deadline)
        finally:
            if fresh or not response.closed:
                response.close()
            response.release_conn()


def _connection_pool(url: str, ca_file: Path | None) -> PoolManager:
    proxy = _proxy_for(url) if getproxies() else None
    try:
        manager = partial(ProxyManager, proxy) if proxy else PoolManager
        return manager(ca_certs=ca_file and str(ca_file), retries=False, maxsize=_POOLED_CONNECTIONS)
    except HTTPError:  # its text may hold the proxy's login
        raise UserError("HTTPS_PROXY or HTTP_PROXY is not an http:// or https:// address.") from None


def _proxy_for(url: str) -> str | None:
    # Slow to import, but unlike urllib it understands a network such as 10.0.0.0/8 in NO_PROXY.
    from requests.utils import get_environ_proxies, prepend_scheme_if_needed, select_proxy

    proxy = select_proxy(url, get_environ_proxies(url))
    return proxy and prepend_scheme_if_needed(proxy, "http")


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
