"""Tests here run against a real Airflow, once for each version in DAGMEDIC_TEST_AIRFLOW."""

from datetime import UTC, datetime

import pytest

from bot.demo.airflow import AIRFLOW_3
from bot.demo.airflow.stage import wait_for
from bot.demo.chat import SlackStandIn
from bot.slack import app
from tests.support.servers import kept_airflow, running_airflow, versions

collect_ignore = [] if AIRFLOW_3 in versions() else ["test_demo.py"]  # the demo brings its own Airflow 3


def pytest_collection_modifyitems(items):
    def is_for_another_version(item):
        only = item.get_closest_marker("only_on")
        return only and item.callspec.params["airflow"] not in only.args

    items[:] = [item for item in items if not is_for_another_version(item)]


# pytest runs all of one version's tests and stops its server before it starts the next.
@pytest.fixture(scope="session", params=versions())
def airflow(request):
    """A `StageHand` on a server with no DAGs. Each module adds its own with `airflow.dags(...)`."""
    if kept := kept_airflow(request.param):
        yield kept
    else:
        with running_airflow(request.param) as hand:
            yield hand


@pytest.fixture(scope="module")
async def patient_slack(airflow):
    """A Slack that waits for a confirmation's outcome, however slow Airflow is.

    A slow outcome is otherwise put in the modal afterwards, which fails if a replay finds it closed.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "SUBMISSION_PATIENCE_SECONDS", 240)
        async with SlackStandIn(deadline=300, patience=60) as slack:
            yield slack


@pytest.fixture(scope="module")
def between_daily_runs(airflow):
    """The daily DAGs start a new run at 00:00 or 01:00 UTC, which must not fall inside a scene."""
    wait_for(
        "the daily runs to be past",
        lambda: datetime.now(UTC),
        lambda now: now.hour not in (23, 0) or now.minute < 52,
        timeout=600,
    )
