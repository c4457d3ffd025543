"""Plain requests to a local Airflow 2 or 3. It shares no code with the bot's client, which it checks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import urllib3

from bot.core.errors import UserError

# Each login is named after its stock role.
LOGINS = {role: f"local-{role}-password" for role in ("admin", "op", "user", "viewer")}
TIMEOUT_SECONDS = 120
SQLITE_LOCK_ATTEMPTS = 4


@dataclass(frozen=True)
class Reply:
    status: int
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class Api:
    def __init__(self, url: str, major: int) -> None:
        self.url = url
        self.major = major
        self._prefix = "/api/v1" if major == 2 else "/api/v2"
        self._tokens: dict[str, str] = {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        login: str = "admin",
        accept: str = "application/json",
    ) -> Reply:
        """Sends one request to a path under the API's prefix, and returns the reply whatever its status."""
        target = self._prefix + path + (f"?{urlencode(query, doseq=True)}" if query else "")
        return self._send(method, target, body, {"Accept": accept, **self._authorization(login)})

    def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Like `request` as admin, but returns the JSON, and raises unless Airflow accepts."""
        for _ in range(SQLITE_LOCK_ATTEMPTS):
            reply = self.request(method, path, body, query=query)
            if reply.status < 500:
                break
        if reply.status >= 400:
            raise UserError(f"Airflow answered {method} {path} with {reply.status}: {reply.text}")
        return reply.json() if reply.text else None

    def get(self, path: str, **query: object) -> Any:
        return self.call("GET", path, **query)

    def token(self, login: str = "admin") -> str:
        """A bearer token; Airflow 3 only."""
        if login not in self._tokens:
            reply = self._send("POST", "/auth/token", {"username": login, "password": LOGINS[login]}, {})
            self._tokens[login] = reply.json()["access_token"]
        return self._tokens[login]

    def is_healthy(self, part: str) -> bool:
        path = "/health" if self.major == 2 else "/monitor/health"
        try:
            reply = self._send("GET", self._prefix + path, None, {}, timeout=5)
        except urllib3.exceptions.HTTPError:
            return False
        return reply.status == 200 and reply.json()[part]["status"] == "healthy"

    def _authorization(self, login: str) -> dict[str, str]:
        if self.major == 2:
            return urllib3.make_headers(basic_auth=f"{login}:{LOGINS[login]}")
        return {"Authorization": f"Bearer {self.token(login)}"}

    def _send(
        self, method: str, target: str, body: object, headers: dict[str, str], timeout: int = TIMEOUT_SECONDS
    ) -> Reply:
        # A kept connection could be closed by the server just as it is reused.
        with urllib3.PoolManager(timeout=timeout, retries=False) as pool:
            response = pool.request(method, self.url + target, json=body, headers=headers)
        return Reply(response.status, response.data.decode(errors="replace"))
