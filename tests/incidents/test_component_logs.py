"""Alerts when the components' logs are set up: few searches in a storm, and late lines still count."""

from datetime import timedelta

import pytest

from bot.core.errors import UserError
from bot.deployments import fleet
from tests.component_logs.lines import child_lost, logs_beside, parse_killed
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


async def is_killed(bot, logs, file, times):
    for _ in range(times):
        logs.add(bot.airflow.now(), "dag-processor", parse_killed(file))
        await bot.passes(steps=1, seconds=80)
    await bot.passes(minutes=6)


async def test_a_new_file_that_keeps_being_killed_alerts_once_until_it_gives_a_dag(logs, start, airflow):
    bot = await start()
    await is_killed(bot, logs, "ads/spend.py", 8)
    (alert,) = bot.alerts()
    assert "ads/spend.py: it takes too long to parse" in alert
    assert "Airflow has no active DAG from this file" in alert
    airflow.add_dag("spend", file="ads/spend.py")
    await bot.passes(minutes=8)
    (alert,) = bot.alerts()
    assert "ads/spend.py: fixed" in alert


@pytest.mark.parametrize(
    ("file_of_a_dag", "times"), [("other.py", 2), ("spend.py", 5), ("/opt/airflow/dags/spend.py", 5)]
)
async def test_a_few_kills_or_a_file_with_a_sound_dag_raise_no_alert(
    logs, start, airflow, file_of_a_dag, times
):
    airflow.add_dag("spend", file=file_of_a_dag)
    bot = await start()
    await is_killed(bot, logs, "spend.py", times)
    assert logs.searches
    assert bot.alerts() == []


async def test_a_killed_file_is_not_called_fixed_while_the_logs_cannot_be_read(logs, start):
    bot = await start()
    await is_killed(bot, logs, "spend.py", 3)
    logs.error = UserError("Loki cannot be reached")
    await bot.passes(minutes=60)
    (alert,) = bot.alerts()
    assert "takes too long to parse" in alert
    assert "fixed" not in alert.splitlines()[0]


async def test_a_killed_file_that_gives_no_dag_is_closed_and_not_called_fixed(logs, start):
    bot = await start()
    await is_killed(bot, logs, "spend.py", 3)
    await bot.passes(minutes=45)
    (alert,) = bot.alerts()
    assert alert.startswith("⚪ spend.py: closed, as the DAG processor's log no longer shows it")


@pytest.mark.parametrize("went_long_ago", [True, False])
async def test_a_killed_file_whose_dag_is_stale_gets_one_alert(logs, start, airflow, went_long_ago):
    last_parsed = airflow.now() - timedelta(days=200 if went_long_ago else 0, minutes=5)
    airflow.add_dag("spend", is_stale=True, last_parsed=last_parsed)
    bot = await start()
    await is_killed(bot, logs, "spend.py", 10)
    (alert,) = bot.alerts()
    assert ("Airflow has no active DAG from this file" in alert) == went_long_ago
    assert "spend" in alert
