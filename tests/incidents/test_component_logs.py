"""Alerts when the components' logs are set up: few searches in a storm, and late lines still count."""

from datetime import timedelta

import pytest

from bot.core.errors import UserError
from bot.deployments import fleet
from tests.component_logs.lines import child_lost, logs_beside
from tests.diagnosis.scenery import CUT_OFF


@pytest.fixture
async def logs(airflow, monkeypatch):
    monkeypatch.setattr(fleet, "ALERT_WAITS_SECONDS", 60)  # however busy this machine is
    async with logs_beside(airflow) as store:
        yield store


def loses(airflow, dag_id):
    run = airflow.add_run(dag_id, "failed", took=timedelta(minutes=5))
    task = airflow.add_task(run, "load", "failed", log=CUT_OFF, hostname="worker-0")
    airflow.add_event("state mismatch", task)
    return task


async def test_children_killed_one_by_one_share_searches_and_an_alert(logs, start, airflow):
    bot = await start()
    for number in range(30):
        await bot.passes(steps=1, seconds=1)
        logs.add(airflow.now(), "worker-0", child_lost())
        await bot.callback(loses(airflow, f"dag{number}"))
    await bot.passes(minutes=5)
    (alert,) = bot.alerts()
    assert "30 DAGs" in alert
    assert "memory" in alert
    assert len(logs.searches) <= 10


@pytest.mark.parametrize("error", [None, UserError("Loki cannot be reached")])
async def test_a_line_that_is_read_late_corrects_the_alert(logs, start, airflow, error):
    bot = await start()
    logs.error, killed_at = error, airflow.now()
    await bot.callback(loses(airflow, "orders"))
    (alert,) = bot.alerts()
    assert "SIGKILL" not in alert
    logs.error = None
    logs.add(killed_at, "worker-0", child_lost())
    await bot.passes(minutes=3)
    (alert,) = bot.alerts()
    assert "SIGKILL" in alert
