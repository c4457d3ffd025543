"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from bot.core import metrics
from bot.core.clock import Clock
from bot.core.ports import ChatState
from bot.detection.poll_state import PollStates
from bot.store.database import Database
from bot.store.outbox import Outbox
from bot.store.payloads import PayloadStore

PROBE_SECONDS = 3


@dataclass
class HealthRoutes:
    clock: Clock
    database: Database
    outbox: Outbox
    polls: PollStates
    chat_state: Callable[[], Awaitable[ChatState]]
    draining: bool = False

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._alive),
            web.get("/readyz", self._ready),
            web.get("/metrics", self._metrics),
        ]

    async def _alive(self, _request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def _ready(self, request: web.Request) -> web.Response:
        """`?exclude=slack` is for probes that steer traffic: callbacks must be stored while Slack is down."""
        excluded = {each.strip().lower() for each in request.query.getall("exclude", ())}
        if excluded - {"slack"}:
            return web.json_response({"error": "Only slack can be excluded."}, status=400)
        chat = await self.chat_state()
        lag = None
        with suppress(SQLAlchemyError, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                # A write, because a full disk or a read-only standby still answers reads.
                await PayloadStore(str, self.database, self.clock).put("readiness probe")
                lag = await self.polls.lag()
        ready = lag is not None and (chat.is_working or "slack" in excluded) and not self.draining
        report = {
            "ready": ready,
            "draining": self.draining,
            "database": "cannot be written" if lag is None else "ok",
            "slack": chat.summary,
            "poll_lag_seconds": {name: round(each.total_seconds()) for name, each in (lag or {}).items()},
        }
        return web.json_response(report, status=200 if ready else 503)

    async def _metrics(self, _request: web.Request) -> web.Response:
        metrics.slack_connected.set((await self.chat_state()).is_working)
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self._read_gauges()
            metrics.database_up.set(1)
        except (SQLAlchemyError, TimeoutError):
            metrics.database_up.set(0)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _read_gauges(self) -> None:
        for name, lag in (await self.polls.lag()).items():
            metrics.poll_lag.labels(name).set(lag.total_seconds())
        async with self.database.transaction() as transaction:
            metrics.outbox_age.set((await self.outbox.age(transaction)).total_seconds())
