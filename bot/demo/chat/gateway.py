"""The HTTP side of the Web API: arguments, tokens, faults and the record of calls."""

import asyncio
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from bot.demo.chat.faults import Fault, Faults
from bot.demo.chat.interactions import Interactions
from bot.demo.chat.limits import Refusal
from bot.demo.chat.methods import Methods
from bot.demo.chat.store import ChatStore
from bot.demo.chat.workspace import Json

_JSON_ARGUMENTS = ("blocks", "view", "metadata", "files", "attachments")
_FLAGS = ("include_all_metadata", "inclusive", "link_names", "reply_broadcast", "exclude_archived")


@dataclass
class Call:
    method: str
    args: Json
    at: float
    outcome: str = "ok"  # or an error code, or the kind of fault


class Gateway:
    def __init__(
        self, store: ChatStore, interactions: Interactions, faults: Faults, socket_url: Callable[[], str]
    ) -> None:
        self.bot_token = f"xoxb-stand-in-{secrets.token_hex(12)}"
        self.app_token = f"xapp-stand-in-{secrets.token_hex(12)}"
        self.calls: list[Call] = []
        self._store, self._interactions = store, interactions
        self._faults, self._socket_url = faults, socket_url
        self._methods = Methods(store, interactions)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/{method}", self._api),
            web.post("/api/{method}", self._api),
            web.post("/respond/{key}", self._respond),
            web.post("/upload/{id}", self._upload),
        ]

    async def _api(self, request: web.Request) -> web.Response:
        method, args = request.match_info["method"], await _arguments(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token")
        args.pop("token", None)

        def run() -> Json:
            if token not in (self.bot_token, self.app_token):
                raise Refusal("invalid_auth" if token else "not_authed")
            if token in self._faults.revoked_tokens:
                raise Refusal("token_revoked")
            if (token == self.app_token) != (method == "apps.connections.open"):
                raise Refusal("not_allowed_token_type")
            return (
                {"url": self._socket_url()} if token == self.app_token else self._methods.call(method, args)
            )

        response = await self._serve(request, method, args, run)
        if token == self.bot_token:
            response.headers["x-oauth-scopes"] = ",".join(sorted(self._store.workspace.scopes))
        return response

    async def _respond(self, request: web.Request) -> web.Response:
        args = await _arguments(request)
        return await self._serve(
            request, "response_url", args, lambda: self._interactions.respond(request.match_info["key"], args)
        )

    async def _upload(self, request: web.Request) -> web.Response:
        content = await request.read()

        def save() -> None:
            file = self._store.files.get(request.match_info["id"])
            if not file or file.complete:
                raise Refusal("invalid_url")
            file.content = content

        return await self._serve(request, "upload", {}, save)

    async def _serve(
        self, request: web.Request, method: str, args: Json, run: Callable[[], Json | None]
    ) -> web.Response:
        call = Call(method, args, self._store.clock())
        self.calls.append(call)
        self._store.mark_changed()
        if self._faults.down:
            call.outcome = "down"
            return _hang_up(request)
        fault = self._faults.take(method, args)
        if fault and fault.kind not in ("dropped", "slow"):
            call.outcome = fault.error or fault.kind
            return _failure(method, fault)
        try:
            response = web.json_response({"ok": True, **(run() or {})})
        except Refusal as refusal:
            call.outcome = refusal.error
            self._store.reject(method, refusal)
            response = _refused(method, refusal)
        if fault and fault.kind == "dropped":
            call.outcome = fault.kind
            return _hang_up(request)
        if fault:
            await asyncio.sleep(fault.seconds)
        return response


async def _arguments(request: web.Request) -> Json:
    """Slack merges the query with a form or JSON body."""
    try:
        body = await request.json() if request.content_type == "application/json" else await request.post()
        args: Json = {**request.query, **body}
        args |= {name: json.loads(args[name]) for name in _JSON_ARGUMENTS if isinstance(args.get(name), str)}
    except (ValueError, TypeError):
        raise web.HTTPBadRequest(
            text='{"ok":false,"error":"invalid_json"}', content_type="application/json"
        ) from None
    return args | {name: args[name] in (True, "1", "true") for name in _FLAGS if name in args}


def _refused(method: str, refusal: Refusal) -> web.Response:
    body: Json = {"ok": False, "error": refusal.error, **refusal.extra}
    if refusal.details:
        body["response_metadata"] = {"messages": [f"[ERROR] {detail}" for detail in refusal.details]}
    if method in ("response_url", "upload"):
        return web.json_response(body, status=404 if refusal.error.endswith("_url") else 400)
    return web.json_response(body)


def _failure(method: str, fault: Fault) -> web.Response:
    if fault.kind == "ratelimited":
        headers = {"Retry-After": str(int(fault.seconds))}
        return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
    if fault.kind == "server_error":
        return web.Response(status=500, text="<html><h1>Server Error</h1></html>", content_type="text/html")
    return _refused(method, Refusal(fault.error))


def _hang_up(request: web.Request) -> web.Response:
    if request.transport:
        request.transport.abort()
    return web.Response(status=503)
