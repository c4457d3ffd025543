"""The Slack stand-in: one loopback server for the Web API, the socket and the chat page."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Self, TypeVar

from aiohttp import web

from bot.demo.chat.delivery import Delivery
from bot.demo.chat.faults import Faults
from bot.demo.chat.gateway import Call, Gateway
from bot.demo.chat.interactions import Interactions
from bot.demo.chat.page import Page, Sidebar, same_origin_only
from bot.demo.chat.person import Person
from bot.demo.chat.store import ChatStore
from bot.demo.chat.surfaces import Message, Modal
from bot.demo.chat.waiting import Match, Waiter
from bot.demo.chat.workspace import ANALYST, BOT_USER, ENGINEER, ON_CALL, PARTNER, Workspace

T = TypeVar("T")

_LARGEST_REQUEST = 20 * 2**20


class SlackStandIn:
    """Use as `async with SlackStandIn() as slack`.

    `clock` dates messages and ages trigger ids and response URLs. `deadline` is Slack's three seconds,
    for acknowledgements and trigger ids alike. `patience` is how long a wait lasts unless given `within`.
    """

    def __init__(
        self,
        workspace: Workspace | None = None,
        *,
        port: int = 0,
        clock: Callable[[], float] = time.time,
        deadline: float = 3,
        patience: float = 20,
    ) -> None:
        self.workspace = workspace or Workspace()
        self.faults = Faults(clock)
        self._port = port
        self._store = store = ChatStore(self.workspace, clock)
        self._waiter = Waiter(store, patience)
        self._interactions = Interactions(store, deadline)
        self._delivery = Delivery(store, self.faults, deadline)
        self._gateway = Gateway(store, self._interactions, self.faults, self._delivery.socket_url)
        self.bot_token, self.app_token = self._gateway.bot_token, self._gateway.app_token
        self.signing_secret = self._delivery.signing_secret
        self.rejections, self.mentions, self.files = store.rejections, store.mentions, store.files
        self.late_acks = self._delivery.late_acks
        self.sidebar = Sidebar()
        app = web.Application(client_max_size=_LARGEST_REQUEST, middlewares=[same_origin_only])
        app.add_routes(Page(store, self.sidebar, self.person, lambda: self._delivery.reachable).routes())
        app.add_routes([*self._gateway.routes(), web.get("/link/{ticket}", self._delivery.accept_socket)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._store.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._delivery.drop_sockets()
        await self._runner.cleanup()

    @property
    def url(self) -> str:
        """The chat page."""
        return self._store.url

    @property
    def sockets(self) -> int:
        return len(self._delivery.sockets)

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/"

    def environment(self, request_url: str | None = None) -> dict[str, str]:
        """The bot's Slack settings: for Socket Mode or, given its `/slack/events` URL, for HTTP mode."""
        self.deliver_to(request_url)
        mode = (
            {"SLACK_SIGNING_SECRET": self.signing_secret}
            if request_url
            else {"SLACK_APP_TOKEN": self.app_token}
        )
        return {"SLACK_API_URL": self.api_url, "SLACK_BOT_TOKEN": self.bot_token, **mode}

    def deliver_to(self, request_url: str | None) -> None:
        """Send signed requests to this URL from now on, or with None use the sockets."""
        self._delivery.request_url = request_url

    def person(self, user_id: str) -> Person:
        return Person(self.workspace.users[user_id], self._waiter, self._interactions, self._delivery)

    @property
    def on_call(self) -> Person:
        return self.person(ON_CALL)

    @property
    def engineer(self) -> Person:
        return self.person(ENGINEER)

    @property
    def analyst(self) -> Person:
        return self.person(ANALYST)

    @property
    def partner(self) -> Person:
        return self.person(PARTNER)

    def messages(self, channel: str | None = None) -> list[Message]:
        """The app's public messages outside threads, oldest first."""
        return [
            message
            for message in self._store.messages
            if message.user == BOT_USER
            and not (message.ephemeral or message.thread_ts)
            and (
                channel is None
                or self.workspace.find_channel(channel) is self.workspace.channels[message.channel]
            )
        ]

    def replies(self, parent: Message) -> list[Message]:
        """The app's public replies in a thread, oldest first."""
        return [each for each in self._store.replies(parent) if each.user == BOT_USER and not each.ephemeral]

    def calls(self, method: str | None = None) -> list[Call]:
        return [call for call in self._gateway.calls if method in (None, call.method)]

    @property
    def pinged(self) -> set[str]:
        """Everyone whom the app's messages would have notified."""
        return {user for mention in self.mentions for user in mention.pinged}

    @property
    def problems(self) -> list[object]:
        """Rejections and missed acknowledgements. Injected faults are not among them."""
        return [*self.rejections, *self.late_acks]

    async def wait_for_message(
        self, match: Match[Message] = None, channel: str | None = None, *, within: float | None = None
    ) -> Message:
        return await self._waiter.newest(lambda: self.messages(channel), match, "a public message", within)

    async def wait_for_reply(
        self, parent: Message, match: Match[Message] = None, *, within: float | None = None
    ) -> Message:
        return await self._waiter.newest(
            lambda: self.replies(parent), match, f"a reply to {parent.ts}", within
        )

    async def wait_for_update(
        self, of: Message | Modal, match: Match[Message | Modal], *, within: float | None = None
    ) -> None:
        await self._waiter.newest(lambda: [of], match, f"{of!r} to change", within)

    async def wait_until(self, find: Callable[[], T | None], *, within: float | None = None) -> T:
        """The first truthy answer of `find`, which is asked again whenever the stand-in changes."""
        return await self._waiter.until(find, "a condition", within)

    async def connected(self, sockets: int = 1, *, within: float | None = None) -> None:
        await self._waiter.until(lambda: self.sockets >= sockets, f"{sockets} socket(s)", within)

    async def drop_sockets(self, reason: str | None = None) -> None:
        """Close every socket or, given a reason such as `refresh_requested`, ask the app to reconnect."""
        await self._delivery.drop_sockets(reason)

    @asynccontextmanager
    async def outage(self) -> AsyncIterator[None]:
        """Closes the sockets, and drops every call without carrying it out, until the block ends."""
        self.faults.down = True
        try:
            await self.drop_sockets()
            yield
        finally:
            self.faults.down = False
