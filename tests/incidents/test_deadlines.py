"""A deadline for a DAG that does not exist, or whose run was marked by hand."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.airflow.queries import ListEvents
from bot.deployments.fleet import fleet_of
from bot.detection.deadlines import must_have
from bot.evidence.query import Unreadable
from bot.settings.model import Settings
from tests.incidents.harness import LIBRARY
from tests.support.fake_airflow import FakeAirflow


async def test_a_mistyped_dag_is_not_called_late(start, airflow):
    airflow.add_dag("revenue_report")
    bot = await start('[[alerts.deadlines]]\ndag = "revnue_report"\nby = "10:05"')
    await bot.passes(minutes=10)
    alert = bot.alerts()[-1]
    assert "Airflow has no DAG with this id" in alert
    assert "revenue_report" in alert
    assert not any("🔴" in each or "had not succeeded" in each for each in bot.alerts())


@pytest.mark.parametrize(
    ("named", "in_staging", "reporters"), [([], False, ["prod"]), ([], True, []), (["prod"], True, ["prod"])]
)
async def test_one_deployment_reports_a_dag_that_none_of_them_has(named, in_staging, reporters):
    settings = Settings(
        deployments={name: {"url": "http://airflow.test"} for name in ("prod", "staging")},
        alerts={"deadlines": [{"dag": "report", "by": "07:00", "deployments": named}]},
    )
    connections = {name: SimpleNamespace(reader=FakeAirflow(), links=None) for name in settings.deployments}
    if in_staging:
        connections["staging"].reader.add_dag("report")
    fleet = fleet_of(connections, settings, LIBRARY)
    deployments = fleet.deployments
    assert [
        each.name for each in deployments if await must_have(settings, fleet, each, "report")
    ] == reporters


@pytest.mark.parametrize(
    ("event", "task_id", "tries", "reason"),
    [
        ("patch_dag_run", None, (1, 0), "is green because ann marked it as a success"),
        ("patch_task_instance", "load", (1, 1), "load is green because ann marked it as a success"),
        (None, None, (0, 0), "none of its tasks ran"),
        ("patch_task_instance", "extract", (1, 1), None),
        (None, None, (1, 1), None),
    ],
)
async def test_a_mark_in_place_of_the_work_meets_no_deadline(start, airflow, event, task_id, tries, reason):
    airflow.add_dag("orders")
    run = airflow.add_run("orders")
    for name, try_number in zip(("extract", "load"), tries, strict=True):
        airflow.add_task(run, name, try_number=try_number)
    extract, load = airflow.tasks["orders"]
    airflow.tasks["orders"] = (replace(extract, downstream=("load",)), load)
    if event:
        airflow.add_event(event, run, task_id=task_id, owner="ann", extra='{"state": "success"}')
    bot = await start('[[alerts.deadlines]]\ndag = "orders"\nby = "10:05"')
    await bot.passes(minutes=10)
    missed = [each for each in bot.alerts() if each.startswith("🔴 orders: it had not done its work")]
    assert [reason in each for each in missed] == ([True] if reason else [])

    bot.succeeds("orders")
    await bot.passes(minutes=10)
    assert not any("had not" in each and "recovered" not in each for each in bot.alerts())


@pytest.mark.parametrize(("is_marked", "is_read_late"), [(True, False), (True, True), (False, False)])
async def test_a_run_that_is_marked_green_in_good_time_misses_a_deadline_that_follows_it(
    start, airflow, is_marked, is_read_late
):
    airflow.add_dag("orders")
    bot = await start('[[alerts.deadlines]]\ndag = "orders"\nwithin = "20m"')
    await bot.passes(minutes=2)
    run = airflow.add_run("orders")
    airflow.add_task(run, "extract", try_number=1)
    airflow.add_task(run, "load", try_number=1)
    if is_marked:
        airflow.add_event("patch_dag_run", run, owner="ann", extra='{"state": "success"}')
    if is_read_late:
        airflow.canned[ListEvents] = Unreadable("failed")
    await bot.passes(minutes=10)
    airflow.canned.clear()
    assert bot.alerts() == []
    await bot.passes(minutes=15)
    assert ["ann marked it as a success" in each for each in bot.alerts()] == ([True] if is_marked else [])
