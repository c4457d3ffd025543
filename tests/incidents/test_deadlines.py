"""A deadline for a DAG that does not exist."""

from types import SimpleNamespace

import pytest

from bot.deployments.fleet import fleet_of
from bot.detection.deadlines import must_have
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
