from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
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
