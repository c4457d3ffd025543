"""Tests here run against a real Airflow, once for each version in DAGMEDIC_TEST_AIRFLOW."""

from datetime import UTC, datetime

import pytest

from bot.demo.airflow import AIRFLOW_3
from bot.demo.airflow.stage import wait_for
from bot.demo.chat import SlackStandIn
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


class ReplayingSlack(SlackStandIn):
    """A replay names a modal that the first delivery closed, so a slow answer to it cannot be shown there.

    That refusal is no problem, once for each modal whose id the test has put in `replayed`.
    """

    def __init__(self):
        super().__init__(deadline=20, patience=60)
        self.replayed = set()

    @property
    def problems(self):
        problems = super().problems
        closed = {call.args["view_id"] for call in self.calls("views.update") if call.outcome == "not_found"}
        for _ in closed & self.replayed:
            problems.remove(next(each for each in problems if "the modal is closed" in str(each)))
        return problems


@pytest.fixture(scope="module")
async def patient_slack(airflow):
    async with ReplayingSlack() as slack:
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
