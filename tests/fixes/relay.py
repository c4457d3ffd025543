"""Stands between the bot and an Airflow: counts the writes, and can lose the answer to one."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

_PASSED_ON = ("Authorization", "Accept", "Content-Type")


@dataclass
class Relay:
    target: str
    http: aiohttp.ClientSession
    url: str = ""
    writes: list = field(default_factory=list)  # "METHOD path body", notes left out
    lose_answers_to: set = field(default_factory=set)  # words that the writes hold
    hold: str | None = None  # "before" or "after" Airflow gets the next write, which is never answered
    holding: asyncio.Event = field(default_factory=asyncio.Event)

    def writes_with(self, *words):
        return [write for write in self.writes if all(word in write for word in words)]

    async def pass_on(self, request):
        body = await request.text()
        line = f"{request.method} {request.path} {body}"
        is_write = _is_write(request, body)
        if is_write and self.hold == "before":
            await self._hold()
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        url = URL(self.target + request.raw_path, encoded=True)
        async with self.http.request(request.method, url, headers=headers, data=body or None) as reply:
            answer = web.Response(
                status=reply.status, body=await reply.read(), content_type=reply.content_type
            )
        if is_write:
            self.writes.append(line)
            if self.hold == "after":
                await self._hold()
            if any(word in line for word in self.lose_answers_to):
                request.transport.abort()
        return answer

    async def _hold(self):
        self.hold = None
        self.holding.set()
        await asyncio.Future()


def _is_write(request, body):
    if request.method == "GET" or request.path.endswith(("/list", "/dry_run", "/auth/token")):
        return False
    fields = json.loads(body or "{}")
    return not fields.get("dry_run") and set(fields) != {"note"}


@asynccontextmanager
async def relay_to(target):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http:
        relay, app = Relay(target, http), web.Application()
        app.router.add_route("*", "/{path:.*}", relay.pass_on)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        relay.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield relay
        finally:
            await runner.cleanup()
