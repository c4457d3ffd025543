"""Reads from and writes to one Airflow's REST API, and classifies failures."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from textwrap import shorten
from typing import TYPE_CHECKING

from bot.airflow.changes import OutcomeUnknownError, ServerError
from bot.airflow.client.backoff import is_overloaded
from bot.airflow.client.errors import NetworkError
from bot.airflow.client.messages import JSON, Reason, Reply, Request, RequestError, Row
from bot.airflow.client.session import SMALLEST_READ, Session, under_api
from bot.airflow.client.transport import Transport
from bot.airflow.queries import AirflowUnreachableError
from bot.airflow.versions import Release
from bot.core.threads import SingleFlight, ThreadPool
from bot.settings.deployments import DeploymentSettings

if TYPE_CHECKING:
    from bot.airflow.client.write_requests import WriteRequests

HEALTH_PATH = {2: "/health", 3: "/monitor/health"}

# One request may take this many times the timeout, as long as Airflow still answers others.
_SLOW_REQUEST_FACTOR = 3
# A log that failed slowly may be what broke the server, so only a quick failure is retried.
_LOG_RETRY_SECONDS = 1
_REASON_OF_STATUS: Mapping[int, Reason] = {403: "forbidden", 404: "missing", 409: "conflict", 429: "failed"}


class ServerChangedError(RequestError):
    """The request was made for another version of Airflow than the one that is there now."""


class Api:
    """Every call raises RequestError, AirflowUnreachableError or LoginError."""

    def __init__(
        self,
        transport: Transport,
        session: Session,
        settings: DeploymentSettings,
        flights: SingleFlight,
        mask: Callable[[str], str],
    ) -> None:
        self.stats = transport.stats
        self.errors = session.errors
        self.flights = flights
        self.mask = mask
        self.release = session.release
        self._transport = transport
        self._session = session
        self._timeout = settings.timeout.total_seconds()
        self._reads = ThreadPool(settings.concurrency)
        self._writes = ThreadPool(2)

    @property
    def is_slow(self) -> bool:
        return self.stats.median_latency() > self._timeout / 2

    async def write_requests(self, release: Release) -> "WriteRequests":
        def load() -> "WriteRequests":
            from bot.airflow.client.write_requests import WriteRequests

            return WriteRequests(release)

        return await asyncio.to_thread(load)  # the first import takes seconds

    async def get(self, release: Release, path: str, **params: object) -> Row:
        return await self.fetch(release, Request("GET", path, params))

    async def fetch(self, release: Release, request: Request) -> Row:
        return dict((await self.read(release, request)).json)

    async def read(self, release: Release, request: Request, pool: ThreadPool | None = None) -> Reply:
        """Sends a request that changes nothing, such as a dry run. It may be retried."""
        deliver = partial(self._deliver_read, release, pool or self._reads)
        try:
            reply = await self._session.authorized(release.major, request, deliver)
            if is_overloaded(reply):
                await self.flights.run("alive", partial(self._require_alive, release))
            await self._require_success(release, reply)
            if reply.ending == "too-large" and not request.stream:
                raise RequestError("failed", "Airflow's reply is too large to read")
            expects_a_row = request.accept == JSON and not request.stream
            if reply.is_web_page or (expects_a_row and not isinstance(reply.json, dict)):
                raise self.errors.bad_reply(reply)
        except AirflowUnreachableError:
            self._session.expire_release()
            raise
        return reply

    async def write(self, release: Release, request: Request, *, has_answer: bool = True) -> Reply:
        """Sends a change once. Raises OutcomeUnknownError too; after any other error, nothing has changed."""
        reply = await self._session.authorized(release.major, request, self._deliver_write)
        if reply.status >= 500:
            unknown = self.outcome_unknown(f"answered HTTP {reply.status}")
            raise (
                ServerError(str(unknown), self._describe_error(reply))
                if _is_airflows_error(reply)
                else unknown
            )
        await self._require_success(release, reply)
        if not (isinstance(reply.json, dict) if has_answer else reply.status == 201):
            raise self.outcome_unknown("answered with something other than its API's reply")
        return reply

    def outcome_unknown(self, what_happened: str) -> OutcomeUnknownError:
        return OutcomeUnknownError(
            f"{self.errors.airflow} {what_happened}, so the change may or may not have been made."
        )

    async def _deliver_write(self, request: Request, headers: Mapping[str, str]) -> Reply:
        seconds = self._timeout * _SLOW_REQUEST_FACTOR
        try:
            return await self._transport.send(request, headers, self._writes, seconds, fresh=True)
        except NetworkError as fault:
            if fault.never_sent:
                raise self.errors.no_reply(fault) from None
            raise self.outcome_unknown("timed out" if fault.is_timeout else "closed the connection") from None

    async def _deliver_read(
        self, release: Release, pool: ThreadPool, request: Request, headers: Mapping[str, str]
    ) -> Reply:
        seconds = request.stream.seconds if request.stream else self._timeout * _SLOW_REQUEST_FACTOR
        send = partial(self._transport.send, request, headers, pool, seconds)
        retried = self._session.backoff.retry(send, _LOG_RETRY_SECONDS if request.stream else None)
        try:
            return await self._while_alive(release, retried)
        except NetworkError as fault:
            if fault.never_sent and not fault.is_timeout:
                raise self.errors.no_reply(fault) from None
            await self.flights.run("alive", partial(self._require_alive, release))
            what = f"gave no answer in {seconds:g} s" if fault.is_timeout else "closed the connection"
            raise RequestError("failed", f"Airflow {what}") from None

    async def _while_alive(self, release: Release, work: Awaitable[Reply]) -> Reply:
        """Waits for a slow request, but gives up as soon as Airflow has answered nothing for the timeout."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=self._timeout / 2))[0]:
                if self.stats.has_answered_within(self._timeout / 2):
                    continue
                test = self.flights.start("alive", partial(self._require_alive, release))
                await asyncio.wait([task, test], return_when=asyncio.FIRST_COMPLETED)
                if not task.done() and not self.stats.has_answered_within(self._timeout / 2):
                    test.result()
            return task.result()
        finally:
            task.cancel()

    async def _require_alive(self, release: Release) -> None:
        """Raises AirflowUnreachableError unless Airflow answers a small request."""
        credential = await self._session.credentials.credential(release.major)

        async def ask(request: Request) -> Reply:
            request = under_api(release.major, request)
            return await self._session.send_direct(request, credential.headers, self._timeout / 2)

        try:
            reply = await ask(SMALLEST_READ)
            if reply.status == 500:  # the health endpoint still answers when the database is down
                reply = await ask(Request("GET", HEALTH_PATH[release.major]))
        except NetworkError as fault:
            raise self.errors.no_reply(fault) from None
        if is_overloaded(reply):
            raise self.errors.bad_reply(reply)

    async def _require_success(self, release: Release, reply: Reply) -> None:
        if reply.is_success:
            return
        if reply.status in (404, 405) and not reply.is_api_error:
            self._session.expire_release()
            if await self.release() != release:
                raise ServerChangedError("failed", "Airflow's version has just changed")
            raise RequestError("unsupported", f"Airflow {release.version} has no such endpoint here")
        reason = _REASON_OF_STATUS.get(reply.status, "failed" if reply.status >= 500 else "invalid")
        if reason == "forbidden":
            raise RequestError(reason, "this login may not read it")
        raise RequestError(reason, self._describe_error(reply))

    def _describe_error(self, reply: Reply) -> str:
        said = shorten(self.mask(reply.detail[:10_000]), 300, placeholder=" …").rstrip(".")
        return f"Airflow answered HTTP {reply.status}" + (f": {said}" if said else "")


def _is_airflows_error(reply: Reply) -> bool:
    """Whether Airflow sent the error. After a proxy's, Airflow may still be working on the request."""
    is_a_crash = reply.text == "Internal Server Error" or ("Ooops!" in reply.text and "Airflow" in reply.text)
    return (reply.status in (500, 503) and reply.is_api_error) or (reply.status == 500 and is_a_crash)
