"""The bot's connection to Slack, over a socket or over HTTP."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import structlog
from aiohttp import ClientSession, ClientTimeout, web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler

from bot.chat.router import Router
from bot.core.errors import UserError
from bot.core.ports import ChatError, ChatState
from bot.settings.model import SlackSettings
from bot.slack.api import call, web_client
from bot.slack.app import build_app
from bot.slack.directory import SlackDirectory
from bot.slack.dispatch import Dispatcher
from bot.slack.publisher import SlackPublisher

RECHECK_SECONDS: float = 5
TOKEN_CHECK_SECONDS = 60
PING_SECONDS = 10  # also how long the client waits between handshakes
HANDSHAKE_TIMEOUT = ClientTimeout(total=20)
DRAIN_SECONDS = 10

log = structlog.get_logger()


class SlackGateway:
    def __init__(self, settings: SlackSettings, router: Router, mask: Callable[[str], str]) -> None:
        self._settings = settings
        self._client = web_client(settings)
        if not (settings.app_token or settings.signing_secret):
            raise UserError(
                "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to take Slack over HTTP."
            )
        self.directory = SlackDirectory(self._client)
        self.publisher = SlackPublisher(self._client, self.directory)
        self._dispatcher = Dispatcher(router, mask)
        self._app = build_app(settings, self._client, self.directory, self._dispatcher)
        self._socket: AsyncSocketModeHandler | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._was_reached = False
        self._fault: str | None = None  # why the last check failed
        self._rejection: str | None = None  # set from when Slack rejects a token until it takes it again

    def routes(self) -> list[web.RouteDef]:
        async def events(request: web.Request) -> web.Response:
            return await to_aiohttp_response(await self._app.async_dispatch(await to_bolt_request(request)))

        return [web.post("/slack/events", events)] if self._settings.signing_secret else []

    async def state(self) -> ChatState:
        is_socket_down = bool(self._settings.app_token) and not (
            self._socket and await self._socket.client.is_connected()
        )
        summary = self._fault or ("connected" if self._was_reached else "not connected")
        if is_socket_down:
            summary = self._fault or "not connected: the socket is down, so commands and buttons do not work"
        return ChatState(self._rejection or summary, self._rejection is not None, is_socket_down)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """Connects in the background, so that the bot starts while Slack is down."""
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()
            if self._connecting:
                self._connecting.cancel()
            if self._socket:
                await self._socket.close_async()  # type: ignore[no-untyped-call]
            if self._dispatcher.running:
                await asyncio.wait(self._dispatcher.running, timeout=DRAIN_SECONDS)

    async def _watch(self) -> None:
        """Checks the tokens, which Bolt would retry for ever in silence, and keeps the socket connected."""
        checked_at = -math.inf
        while True:
            wait = RECHECK_SECONDS
            is_due = time.monotonic() - checked_at >= TOKEN_CHECK_SECONDS
            if is_due or self._fault or not (await self.state()).is_working:
                checked_at = time.monotonic()
                wait = max(wait, await self._check())
            await asyncio.sleep(wait)

    async def _check(self) -> float:
        """Returns how many seconds Slack asked us to wait, if it did."""
        variable = "SLACK_BOT_TOKEN"
        try:
            # The first call fills the directory's cache. The later ones must get past it.
            await (call(self._client.auth_test()) if self._was_reached else self.directory.identity())
            if self._settings.app_token:
                variable, app_token = "SLACK_APP_TOKEN", self._settings.app_token.get_secret_value()
                opened = await call(self._client.apps_connections_open(app_token=app_token))
                await self._offer_url(app_token, opened["url"])
        except ChatError as error:
            fault = f"Slack cannot be reached: {error.code}. Alerts are kept until it can."
            if error.kind == "credentials":
                fault = f"Slack rejects {variable} ({error.code}). Copy it again from the app's settings."
                self._rejection = fault
            if fault != self._fault:
                log.error(fault)
            self._fault = fault
            return error.retry_after.total_seconds() if error.retry_after else 0
        if self._fault or not self._was_reached:
            log.info("connected to Slack", mode="socket" if self._socket else "http")
        self._fault = self._rejection = None
        self._was_reached = True
        return 0

    async def _offer_url(self, app_token: str, url: str) -> None:
        """After a failed handshake the client retries its URL for ever, though a URL soon expires."""
        if self._socket is None:
            self._socket = AsyncSocketModeHandler(
                self._app, app_token, web_client=self._client, ping_interval=PING_SECONDS
            )
            # Its own session would wait five minutes for a handshake that is never answered.
            unused = self._socket.client.aiohttp_client_session
            self._socket.client.aiohttp_client_session = ClientSession(timeout=HANDSHAKE_TIMEOUT)
            await unused.close()
            self._connecting = asyncio.create_task(self._socket.connect_async())  # type: ignore[no-untyped-call]
        self._socket.client.wss_uri = url
