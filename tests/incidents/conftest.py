import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from structlog.testing import capture_logs

from tests.incidents.harness import open_bot
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock, RecordingChat


@pytest.fixture
def clock():
    return HandClock()


class QuickAirflow(FakeAirflow):
    """Its failed runs are short, so that those of two polls in a row do not overlap."""

    def add_failure(self, dag_id, log="", task_id="load"):
        return self.add_task(
            self.add_run(dag_id, "failed", took=timedelta(seconds=20)), task_id, "failed", log=log
        )


@pytest.fixture
def airflow(clock):
    return QuickAirflow(clock)


@pytest.fixture
def chat():
    return RecordingChat()


@pytest.fixture
def crashes():
    """Jobs and messages swallow their errors, so a test would not otherwise see one."""
    with capture_logs() as entries:
        expected = []
        yield expected
    crashed = [each for each in entries if each.get("exc_info") and each["event"] not in expected]
    assert not crashed


@pytest.fixture
async def start(tmp_path, airflow, clock, chat, crashes):
    """Starts the bot. Starting it again stops the first one, and keeps its database."""
    async with AsyncExitStack() as stack:

        async def start(toml="", airflows=None, **options):
            await stack.aclose()
            bot = open_bot(tmp_path, airflows or {"default": airflow}, clock, chat, toml, **options)
            return await stack.enter_async_context(bot)

        yield start


@pytest.fixture
async def bot(start):
    return await start()


@dataclass
class Pager:
    url: str = ""
    status: int = 202
    reason: str = ""
    is_silent: bool = False
    calls: int = 0
    taken: list = field(default_factory=list)
    authorization: str | None = None

    async def take(self, request):
        self.calls += 1
        if self.is_silent:
            await asyncio.Event().wait()
        if self.status == 202:
            self.taken.append(await request.json() if request.can_read_body else request.method)
            self.authorization = request.headers.get("Authorization")
        return web.Response(status=self.status, text=self.reason)

    def toml(self, more=""):
        return f'[alerts]\ncritical_dags = "orders"\n[alerts.webhooks.pager]\nurl = "{self.url}"\n{more}'


@pytest.fixture
async def pager():
    pager, app = Pager(), web.Application()
    app.router.add_route("*", "/secret-path", pager.take)
    async with TestServer(app) as server:
        pager.url = str(server.make_url("/secret-path"))
        yield pager
