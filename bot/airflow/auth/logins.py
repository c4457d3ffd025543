"""Logins for a self-hosted Airflow, and the cache of the current credential."""

import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import inf

from urllib3 import make_headers

from bot.airflow.client.errors import ErrorMessages
from bot.airflow.client.messages import Reply, Request
from bot.airflow.queries import LoginError
from bot.core.threads import SingleFlight
from bot.settings.deployments import DeploymentSettings

Send = Callable[[Request], Awaitable[Reply]]

# Trying a refused password at full speed would get the account locked.
_HOLD_OFF_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Credential:
    headers: Mapping[str, str] = field(repr=False)
    is_renewable: bool = False
    ttl_seconds: float = inf


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


class Login(ABC):
    def __init__(self, settings: DeploymentSettings, errors: ErrorMessages) -> None:
        self.settings = settings
        self.errors = errors

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    async def sign_in(self, major: int, send: Send) -> Credential: ...

    @abstractmethod
    def advice(self, major: int, reply: Reply) -> str:
        """What to do about Airflow refusing the credential."""

    def refusal(self, major: int, reply: Reply) -> LoginError:
        opening = f"{self.errors.airflow} refuses the login (HTTP {reply.status})"
        return LoginError(f"{opening}: {self.advice(major, reply)}.")


def _issued_token(reply: Reply) -> Credential | None:
    match reply.json:
        case {"access_token": str(token)} if reply.is_success and token.isascii() and token.isprintable():
            return Credential(bearer(token), is_renewable=True)
    return None


class NoLogin(Login):
    description = "with no login"

    async def sign_in(self, major: int, send: Send) -> Credential:
        # Airflow 3 with `simple_auth_manager_all_admins` gives a token to anyone, but requires one.
        issued = _issued_token(await send(Request("GET", "/auth/token"))) if major == 3 else None
        return issued or Credential({})

    def advice(self, major: int, reply: Reply) -> str:
        key = self.errors.key
        return f"none is set. Set {key('username')} and {key('password')}, or {key('token')}"


class TokenLogin(Login):
    description = "with a token"

    async def sign_in(self, major: int, send: Send) -> Credential:
        return Credential(bearer(self.settings.token.get_secret_value() if self.settings.token else ""))

    def advice(self, major: int, reply: Reply) -> str:
        key = self.errors.key
        fault = "has expired" if "expired" in reply.detail.lower() else "is wrong, revoked or expired"
        advice = f"the token {fault}. Put a new one in {key('token')}"
        if self.settings.platform != "self-hosted":
            return advice
        return f"{advice}, or use {key('username')} and {key('password')}, which do not expire"


class PasswordLogin(Login):
    @property
    def description(self) -> str:
        return f"as {self.settings.username}"

    async def sign_in(self, major: int, send: Send) -> Credential:
        username = self.settings.username
        password = self.settings.password.get_secret_value() if self.settings.password else ""
        if major == 2:
            return Credential(make_headers(basic_auth=f"{username}:{password}"))
        reply = await send(Request("POST", "/auth/token", body={"username": username, "password": password}))
        if issued := _issued_token(reply):
            return issued
        if reply.status in (400, 401, 403):
            raise self.refusal(major, reply)
        if reply.status in (404, 405):
            raise LoginError(
                f"{self.errors.airflow} takes no passwords: it has no /auth/token. "
                f"Set {self.errors.key('token')} instead."
            )
        raise self.errors.bad_reply(reply)

    def advice(self, major: int, reply: Reply) -> str:
        key = self.errors.key
        wrong = f"the username or password is wrong. Check {key('username')} and {key('password')}"
        if major == 3:
            return (
                "either the username or password is wrong, or they belong to single sign-on, which Airflow's "
                f"API cannot check. Check {key('username')} and {key('password')}. With single sign-on, make "
                f"the bot its own user with `airflow users create`, or set {key('token')}"
            )
        # Airflow 2 gives the same answer in all four cases.
        return (
            f"{wrong}. If they are right, basic auth is not enabled (add "
            "airflow.api.auth.backend.basic_auth to [api] auth_backends), the password belongs to "
            "single sign-on, or the user may not read DAGs"
        )


class CredentialCache:
    """Holds the current credential, and signs in once however many requests wait for it."""

    def __init__(self, login: Login, send: Send, flights: SingleFlight) -> None:
        self.login = login
        self._send = send
        self._flights = flights
        self._cached: dict[int, tuple[Credential | str, float]] = {}

    async def credential(self, major: int) -> Credential:
        cached, until = self._cached.get(major, ("", 0))
        if time.monotonic() >= until:
            return await self._flights.run(("sign in", major), partial(self._sign_in, major))
        if isinstance(cached, str):
            raise LoginError(cached)
        return cached

    def discard(self, major: int, credential: Credential) -> None:
        if self._cached.get(major, (None,))[0] is credential:
            del self._cached[major]

    def hold_off(self, major: int, refusal: LoginError) -> None:
        self._cached[major] = str(refusal), time.monotonic() + _HOLD_OFF_SECONDS

    async def _sign_in(self, major: int) -> Credential:
        try:
            credential = await self.login.sign_in(major, self._send)
        except LoginError as refusal:
            self.hold_off(major, refusal)
            raise
        self._cached[major] = credential, time.monotonic() + credential.ttl_seconds
        return credential
