"""`dagmedic preview` and `dagmedic route`."""

import json
from datetime import timedelta

import pytest

from bot.detection.dry_run import preview
from bot.runbooks import Library
from tests.incidents.harness import ALERTS, BUG, REFUSED
from tests.support.simulated import SimulatedAirflow
from tests.support.terminal import dagmedic

ROUTES = """
[[alerts.routes]]
tags = "finance"
channel = "#finance"
mention = "S0FINANCE"

[[alerts.routes]]
causes = "zombie"
channel = "#platform"
"""


async def test_the_preview_counts_what_the_bot_really_posts(start, airflow):
    airflow.add_dag("ledger", tags=("finance",))
    bot = await start(ROUTES)
    for dag_ids, log, minutes in (
        (["orders"], BUG, 5),
        (["orders"], BUG, 5),
        (["ledger", "mart_a", "mart_b"], REFUSED, 5),
        ([], BUG, 180),
        (["orders"], BUG, 5),
    ):
        for dag_id in dag_ids:
            airflow.add_failure(dag_id, log)
        if not dag_ids:
            bot.succeeds("orders")
        await bot.passes(minutes=minutes)

    service = bot.service
    result = await preview(service.settings, Library.load(None), service.fleet.deployments, timedelta(days=7))
    counted = {channel: len(count.incidents) for (channel, _), count in result.counts.items()}
    assert counted == {channel: len(bot.posts(channel)) for channel in counted} == {ALERTS: 3, "#finance": 1}


@pytest.fixture
async def environment(tmp_path):
    (tmp_path / "dagmedic.toml").write_text(ROUTES)
    async with SimulatedAirflow() as airflow:
        airflow.add_dag("ledger", tags=("finance",))
        airflow.add_dag("orders")
        for dag_id in ("ledger", "orders", "orders"):
            airflow.fail(dag_id)
        yield airflow.environment() | {
            "DAGMEDIC_CONFIG": str(tmp_path / "dagmedic.toml"),
            "DAGMEDIC_CHANNEL": "#alerts",
        }


async def test_preview_in_a_terminal_needs_no_slack(environment):
    ran = await dagmedic("preview", "--since", "7d", environment=environment)
    assert "#alerts: 1 alert for 2 failures, in orders (2)" in ran.out
    assert "#finance: 1 alert for 1 failure" in ran.out

    refused = await dagmedic("preview", "--since", "last week", environment=environment)
    assert "expected a duration" in refused.complaint


async def test_route_says_where_and_why(environment):
    ran = await dagmedic("route", "LEDGER", environment=environment)
    assert "An alert in #finance, mentioning S0FINANCE, because route 1" in ran.out

    usual, special = json.loads((await dagmedic("route", "orders", "--json", environment=environment)).out)[
        "routes"
    ]
    assert usual["destinations"][0]["channel"] == "#alerts"
    assert (special["causes"], special["destinations"][0]["why"]) == (
        ["zombie"],
        "route 2 matches cause zombie",
    )
