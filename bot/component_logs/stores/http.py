"""JSON requests to a log store, within its budget."""

import asyncio
import json
import ssl
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from urllib3 import make_headers

from bot.airflow.auth.logins import bearer
from bot.component_logs.search import NoAccessError
from bot.core.errors import UserError
from bot.evidence.answers import Result
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings

if TYPE_CHECKING:
    from aiohttp import ClientSession

MOST_LINES = 5000  # Loki's default limit


class Http:
    def __init__(self, name: str, budget: Budget, settings: ComponentLogsSettings) -> None:
        self._name = name
        self._budget = budget
        self._settings = settings
        self._session: ClientSession | None = None

    async def send(
        self, method: str, url: str, parse: Callable[[Any], Result], *, right: str, **request: Any
    ) -> Result:
        """`right` is what the login needs for this."""
        from aiohttp import ClientError

        self._budget.spend_request()
        try:
            async with self._open().request(method, url, allow_redirects=False, **request) as reply:
                status, body = reply.status, await self._budget.read(reply.content.iter_any())
        except (ClientError, OSError) as error:
            raise UserError(f"{self._name} cannot be reached: {error}") from None
        if status == 401:
            raise NoAccessError(f"{self._name} refuses the bot's login")
        if status == 403:
            raise NoAccessError(f"the bot's login lacks {right}")
        if status != 200:
            hint = {400: ": check the query", 404: ": check the address or the index"}.get(status, "")
            raise UserError(f"{self._name} answered with status {status}{hint}")
        try:
            return await asyncio.to_thread(lambda: parse(json.loads(body)))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"the reply is not that of {self._name}") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> "ClientSession":
        from aiohttp import ClientSession, TCPConnector

        if self._session is None:
            connector = TCPConnector(ssl=ssl.create_default_context(cafile=self._settings.ca_file))
            self._session = ClientSession(connector=connector, headers=self._login(), trust_env=True)
        return self._session

    def _login(self) -> Mapping[str, str]:
        settings = self._settings
        if settings.password:
            login = f"{settings.username}:{settings.password.get_secret_value()}"
            return make_headers(basic_auth=login)
        return bearer(settings.token.get_secret_value()) if settings.token else {}
