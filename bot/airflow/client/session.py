"""Detects Airflow's version and logs in, again whenever either goes stale."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial

from cachetools import TTLCache

from bot.airflow.auth.logins import Credential, CredentialCache, Login
from bot.airflow.client.backoff import Backoff, is_overloaded
from bot.airflow.client.errors import ErrorMessages, NetworkError
from bot.airflow.client.messages import Reply, Request
from bot.airflow.client.transport import Transport
from bot.airflow.links import Links
from bot.airflow.queries import AirflowUnreachableError, LoginError
from bot.airflow.versions import API_PREFIX, OLDEST, Release
from bot.core.errors import UserError
from bot.core.threads import SingleFlight, ThreadPool

Deliver = Callable[[Request, Mapping[str, str]], Awaitable[Reply]]

SMALLEST_READ = Request("GET", "/dags", {"limit": 1})
_VERSION = Request("GET", "/version")
_VERSION_TTL_SECONDS = 3600
_FORBIDDEN_TTL_SECONDS = 600


def under_api(major: int, request: Request) -> Request:
    return replace(request, path=API_PREFIX[major] + request.path)


class Session:
    def __init__(self, transport: Transport, login: Login, links: Links, flights: SingleFlight) -> None:
        self.errors: ErrorMessages = login.errors
        self.credentials = CredentialCache(login, self._send, flights)
        self.backoff = Backoff(login.errors, login.settings.timeout.total_seconds() / 2)
        self._transport = transport
        self._seconds = login.settings.timeout.total_seconds()
        self._links = links
        self._flights = flights
        self._pool = ThreadPool(2)  # separate, so that a login never queues behind requests that wait for it
        self._release: Release | None = None
        self._release_until = 0.0
        self._forbidden: TTLCache[str, bool] = TTLCache(1000, _FORBIDDEN_TTL_SECONDS)

    async def release(self) -> Release:
        if self._release and time.monotonic() < self._release_until:
            return self._release
        return await self._flights.run("detect", self._detect)

    def expire_release(self) -> None:
        """Detects the version again next time: an outage or an unknown path may mean an upgrade."""
        self._release_until = 0.0

    async def authorized(self, major: int, request: Request, deliver: Deliver) -> Reply:
        """Sends with the login. It resends only if the credential was refused, when nothing was done."""
        may_renew = True
        while True:
            credential = await self.credentials.credential(major)
            reply = await deliver(under_api(major, request), credential.headers)
            if not await self._refuses_login(major, request, reply, credential):
                return reply
            if not (may_renew and credential.is_renewable):
                raise self._refusal(major, reply)
            self.credentials.discard(major, credential)
            may_renew = False

    async def send_direct(self, request: Request, headers: Mapping[str, str], seconds: float) -> Reply:
        """Sends once, ahead of the queue of reads."""
        return await self._transport.send(request, headers, self._pool, seconds)

    async def _send(self, request: Request, headers: Mapping[str, str] | None = None) -> Reply:
        try:
            return await self.backoff.retry(partial(self.send_direct, request, headers or {}, self._seconds))
        except NetworkError as fault:
            raise self.errors.no_reply(fault) from None

    async def _refuses_login(self, major: int, request: Request, reply: Reply, held: Credential) -> bool:
        if reply.status == 401 or reply.is_redirect:
            return True
        if reply.status != 403 or request.path in self._forbidden:
            return False
        if major == 3 and reply.is_api_error:
            return "JWT" in reply.detail
        # Airflow 2, like a proxy, answers a wrong password just as it does a missing permission.
        ask = partial(self._send, under_api(major, SMALLEST_READ), held.headers)
        if (await self._flights.run(("test login", held), ask)).status in (401, 403):
            return True
        self._forbidden[request.path] = True
        return False

    def _refusal(self, major: int, reply: Reply) -> UserError:
        self.expire_release()
        if reply.is_redirect:
            return self.errors.bad_reply(reply)
        refusal = self.credentials.login.refusal(major, reply)
        self.credentials.hold_off(major, refusal)
        return refusal

    async def _detect(self) -> Release:
        replies: dict[int, Reply] = {}
        for major in (2, 3) if self._links.major == 2 else (3, 2):
            replies[major] = await self._send(under_api(major, _VERSION))
            if release := self._accept_version(major, replies[major]):
                return release
            if is_overloaded(replies[major]):
                raise self.errors.bad_reply(replies[major])
        # Airflow tells its version to anyone, but a hosted service or a proxy may want the login first.
        errors: list[UserError] = []
        for major, reply in replies.items():
            if reply.status in (401, 403) or reply.is_redirect:
                try:
                    reply = await self.authorized(major, _VERSION, self._send)
                except LoginError as refusal:
                    errors.append(refusal)
                    continue
                if release := self._accept_version(major, reply):
                    return release
            errors.append(self.errors.bad_reply(reply))
        raise max(errors, key=lambda error: isinstance(error, LoginError))

    def _accept_version(self, major: int, reply: Reply) -> Release | None:
        has_version = reply.is_success and isinstance(reply.json, dict)
        release = Release.parse(reply.json.get("version")) if has_version else None
        if release and not release.since(*OLDEST):
            raise AirflowUnreachableError(
                f"{self.errors.airflow} is version {release.version}, whose API lacks what dagmedic needs. "
                f"Upgrade it to {OLDEST[0]}.{OLDEST[1]} or later."
            )
        if not release or release.major != major:
            return None
        self._release, self._release_until = release, time.monotonic() + _VERSION_TTL_SECONDS
        self._links.major = major
        return release
