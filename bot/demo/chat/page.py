"""The routes behind the chat page: what one person sees, and what they do."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.core.errors import UserError
from bot.demo.chat.controls import NotPossibleError
from bot.demo.chat.delivery import NotAcknowledgedError
from bot.demo.chat.markup import is_text, spans
from bot.demo.chat.person import Person
from bot.demo.chat.store import ChatStore, file_id
from bot.demo.chat.surfaces import File, Message, Modal
from bot.demo.chat.workspace import BOT_USER, Json

_STATIC = Path(__file__).with_name("static")
_LOOPBACK = ("127.0.0.1", "localhost")
_PICTURES = ("image/png", "image/jpeg", "image/gif")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
# A poll also returns this often with no news, which is how a changed sidebar arrives.
_POLL_SECONDS = 2


@dataclass
class Sidebar:
    """The demo's part of the page. A scene may return a sentence to show, or raise `UserError`."""

    note: str = ""
    suggestions: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    scenes: dict[str, Callable[[], Awaitable[str | None]]] = field(default_factory=dict)


async def _open_permalink(request: web.Request) -> web.StreamResponse:
    channel, ts = request.match_info["channel"], request.match_info["ts"]
    raise web.HTTPFound(f"/?channel={channel}&thread={ts[:-6]}.{ts[-6:]}")


@web.middleware
async def same_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Anyone who reaches the page can act as an operator, so other sites may only link to it."""
    own = f"http://{request.host}"
    foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
    if (
        request.host.partition(":")[0] not in _LOOPBACK
        or request.headers.get("Origin", own) != own
        or foreign
    ):
        raise web.HTTPForbidden(text="The stand-in for Slack answers only its own page, on this machine.")
    response = await handler(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@dataclass
class Page:
    store: ChatStore
    sidebar: Sidebar
    person: Callable[[str], Person]
    bot_online: Callable[[], bool]

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._index),
            web.get(r"/archives/{channel:\w+}/p{ts:\d+}", _open_permalink),
            web.static("/static", _STATIC),
            web.get("/files/{id}", self._file),
            web.get("/page", self._poll),
            web.post("/page", self._act),
        ]

    async def _index(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _file(self, request: web.Request) -> web.Response:
        if not (file := self.store.files.get(request.match_info["id"])):
            raise web.HTTPNotFound
        return web.Response(body=file.content, content_type=_picture_type(file) or "text/plain")

    def _viewer(self, request: web.Request) -> Person:
        """Whoever the address names, or else the first person of the workspace."""
        people = [user for user in self.store.workspace.users if user != BOT_USER]
        return self.person(request.query["user"] if request.query.get("user") in people else people[0])

    async def _poll(self, request: web.Request) -> web.Response:
        """Waits for a change after the version `since`, and sends only the messages that changed."""
        person, workspace = self._viewer(request), self.store.workspace
        try:
            since = int(request.query.get("since", -1))
        except ValueError:
            raise web.HTTPBadRequest(text="since must be a whole number.") from None
        with suppress(TimeoutError):
            await asyncio.wait_for(self.store.until(lambda: self.store.version != since), _POLL_SECONDS)
        messages, modals = person.messages(), person.modals()
        channels = [each for each in workspace.channels.values() if each.open_to(person.user)]
        return web.json_response(
            {
                "version": self.store.version,
                "user": person.id,
                "workspace": {
                    "name": workspace.name,
                    "command": workspace.command,
                    "bot": {"id": BOT_USER, "online": self.bot_online()},
                    "users": [asdict(user) for user in workspace.users.values()],
                    "channels": [asdict(each) | {"members": len(each.members)} for each in channels],
                    "sidebar": vars(self.sidebar) | {"scenes": list(self.sidebar.scenes)},
                },
                "order": [message.ts for message in messages],
                "changed": [self._message(message) for message in messages if message.changed > since],
                "modal": self._modal(modals[-1]) if modals else None,
            }
        )

    def _message(self, message: Message) -> Json:
        kept = ("ts", "channel", "user", "thread_ts", "broadcast", "ephemeral", "changed")
        files = [
            {"id": file.id, "title": file.title, "picture": bool(_picture_type(file))}
            for file in message.files
        ]
        return {name: getattr(message, name) for name in kept} | {
            "blocks": self._drawn(message.shown),
            "files": files,
        }

    def _modal(self, modal: Modal) -> Json:
        own = {"id": modal.id, "changed": modal.changed, "errors": modal.errors, "blocks": modal.blocks}
        return dict(self._drawn(modal.view | own))

    def _drawn(self, value: Any) -> Any:
        """Block Kit with every text already read into spans, so the page parses no markup."""
        if isinstance(value, list):
            return [self._drawn(item) for item in value]
        if not isinstance(value, dict):
            return value
        if is_text(value):
            return {"type": "spans", "spans": [vars(span) for span in spans(value, self.store.workspace)]}
        if "slack_file" in value:
            value = value | {"file": file_id(value["slack_file"])}
        return {key: self._drawn(item) for key, item in value.items()}

    async def _act(self, request: web.Request) -> web.Response:
        person = self._viewer(request)
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        try:
            action = await request.json()
        except ValueError:
            raise web.HTTPBadRequest(text="The request is not valid JSON.") from None
        try:
            return web.Response(text=await self._do(person, action) or "")
        except (NotAcknowledgedError, NotPossibleError, UserError) as error:
            raise web.HTTPConflict(text=str(error)) from None

    async def _do(self, person: Person, action: object) -> str | None:
        match action:
            case {"do": "write", "text": str(text), "thread": str(ts)}:
                if text.lstrip().startswith("/"):
                    raise NotPossibleError(
                        "Slack allows no app commands in threads. Mention the bot instead."
                    )
                await person.say(text, _seen(person.messages(), ts))
            case {"do": "write", "text": str(text), "channel": str(channel)}:
                await (person.command if text.lstrip().startswith("/") else person.say)(text, channel)
            case {"do": "use", "on": str(on), "control": str(key), "answers": dict(answers)} if _are_answers(
                answers
            ):
                surface = _seen([*person.messages(), *person.modals()], on)
                await person.act(surface, surface.control(key), answers)
            case {"do": "submit", "on": str(on), "answers": dict(answers)} if _are_answers(answers):
                await person.submit(_seen(person.modals(), on), answers)
            case {"do": "cancel", "on": str(on)}:
                await person.cancel(_seen(person.modals(), on))
            case {"do": "scene", "name": str(name)} if name in self.sidebar.scenes:
                return await self.sidebar.scenes[name]()
            case _:
                raise web.HTTPBadRequest(text="The page asked for something unknown. Reload it.")
        return None


def _seen(among: list[Any], key: str) -> Any:
    for each in among:
        if key == (each.ts if isinstance(each, Message) else each.id):
            return each
    raise NotPossibleError("That is no longer there.")


def _are_answers(answers: Json) -> bool:
    lists = (
        answer if isinstance(answer, list) else [answer] for answer in answers.values() if answer is not None
    )
    return all(isinstance(value, str) for values in lists for value in values)


def _picture_type(file: File) -> str | None:
    kind, _ = mimetypes.guess_type(file.name)
    return kind if kind in _PICTURES else None
