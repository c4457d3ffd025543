"""Delivers commands, clicks and events to the app, over a socket or as signed HTTP requests."""

import asyncio
import itertools
import json
import secrets
import time
import uuid
from typing import Literal
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from bot.demo.chat.faults import Faults
from bot.demo.chat.store import ChatStore
from bot.demo.chat.workspace import APP, Json

Kind = Literal["slash_commands", "interactive", "events_api"]

_MOST_SOCKETS = 10


class NotAcknowledgedError(Exception):
    """The app was not connected, failed or was too slow; Slack would show the person a warning."""


class Delivery:
    def __init__(self, store: ChatStore, faults: Faults, ack_seconds: float) -> None:
        self.signing_secret = secrets.token_hex(16)
        self.request_url: str | None = None
        self.sockets: list[web.WebSocketResponse] = []
        self.late_acks: list[str] = []
        self._store, self._faults, self._ack_seconds = store, faults, ack_seconds
        self._tickets: set[str] = set()
        self._turns = itertools.count()
        self._awaited: dict[str, asyncio.Future[Json]] = {}

    @property
    def reachable(self) -> bool:
        return bool(self.request_url or self.sockets)

    def socket_url(self) -> str:
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return f"{self._store.url.replace('http', 'ws', 1)}/link/{ticket}"

    async def accept_socket(self, request: web.Request) -> web.WebSocketResponse:
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.match_info["ticket"])
        if self._faults.handshakes_to_refuse:
            self._faults.handshakes_to_refuse -= 1
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        if len(self.sockets) >= _MOST_SOCKETS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        hello = {
            "type": "hello",
            "num_connections": len(self.sockets) + 1,
            "connection_info": {"app_id": APP},
        }
        await socket.send_json(hello)
        self.sockets.append(socket)
        self._store.mark_changed()
        try:
            async for frame in socket:
                ack = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {}
                if (awaited := self._awaited.get(ack.get("envelope_id", ""))) and not awaited.done():
                    awaited.set_result(ack.get("payload") or {})
        finally:
            self.sockets = [each for each in self.sockets if each is not socket]
            self._store.mark_changed()
        return socket

    async def drop_sockets(self, reason: str | None = None) -> None:
        dropped, self.sockets = self.sockets, []
        self._tickets.clear()
        for socket in dropped:
            if reason:
                await socket.send_json({"type": "disconnect", "reason": reason})
            else:
                await socket.close()

    async def deliver(self, kind: Kind, payload: Json, what: str, retry: int = 0) -> Json:
        """Returns the body of the app's acknowledgement."""
        if not self.reachable:
            raise NotAcknowledgedError(f"{what} failed because the app is not connected.")
        try:
            async with asyncio.timeout(self._ack_seconds):
                if self.request_url:
                    return await self._post(self.request_url, kind, payload, retry)
                return await self._send(kind, payload, retry)
        except TimeoutError:
            fault = f"{what} failed because the app did not answer within {self._ack_seconds:g} s."
        except (aiohttp.ClientError, ConnectionError) as error:
            fault = f"{what} failed: {error}"
        self.late_acks.append(fault)
        raise NotAcknowledgedError(fault)

    async def _send(self, kind: Kind, payload: Json, retry: int) -> Json:
        key = str(uuid.uuid4())
        envelope: Json = {"envelope_id": key, "type": kind, "payload": payload}
        envelope["accepts_response_payload"] = kind != "events_api"
        if kind == "events_api":
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
        self._awaited[key] = asyncio.get_running_loop().create_future()
        try:
            # Round robin sends a click and its confirmation to different replicas, the hardest case.
            await self.sockets[next(self._turns) % len(self.sockets)].send_json(envelope)
            return await self._awaited[key]
        finally:
            del self._awaited[key]

    async def _post(self, url: str, kind: Kind, payload: Json, retry: int) -> Json:
        if kind == "events_api":
            body, headers = json.dumps(payload), {"Content-Type": "application/json"}
            if retry:
                headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        else:
            body = urlencode({"payload": json.dumps(payload)} if kind == "interactive" else payload)
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
        now = str(int(time.time()))
        signature = SignatureVerifier(self.signing_secret).generate_signature(timestamp=now, body=body)
        headers |= {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": str(signature)}
        async with aiohttp.request(
            "POST", url, data=body, headers=headers, raise_for_status=True
        ) as response:
            text = await response.text()
            if not text:
                return {}
            return dict(json.loads(text)) if response.content_type == "application/json" else {"text": text}
