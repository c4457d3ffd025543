import gc
import os
import signal

import pytest
import sqlalchemy as sa
import structlog
from hypothesis import HealthCheck, settings

from bot.demo.chat import SlackStandIn
from tests.support.servers import running_postgres

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# The default draws every frame's variables, which takes seconds for each logged error.
structlog.configure(
    processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
)

# Started in the background, this process would ignore Ctrl-C, and so would those that tests start.
# Given the default handler itself, asyncio would swap it around each fixture, and on Python 3.11 each swap
# builds the repr of the fixture's value, which takes a second for a whole bot.
signal.signal(signal.SIGINT, lambda *details: signal.default_int_handler(*details))

# A developer's own settings must not point a test at a real Airflow or Slack, nor a proxy at loopback.
for name in list(os.environ):
    is_setting = name.startswith(("AIRFLOW_", "SLACK_", "DAGMEDIC_")) and not name.startswith(
        "DAGMEDIC_TEST_"
    )
    if is_setting:
        del os.environ[name]
os.environ["DAGMEDIC_CONFIG"] = os.devnull
os.environ["XDG_DATA_HOME"] = os.devnull  # or a question in a terminal reads their database
os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1", "localhost"]))


@sa.event.listens_for(sa.Engine, "connect")
def never_wait_for_the_disk(connection, _record):
    if "sqlite" in type(connection).__module__:
        connection.cursor().execute("PRAGMA synchronous=OFF")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every test and library again


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/dagmedic.db"
    return request.getfixturevalue("postgres").create_database(f"test_{os.urandom(6).hex()}")


@pytest.fixture
async def slack():
    async with SlackStandIn(deadline=20) as stand_in:
        yield stand_in
