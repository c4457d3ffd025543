"""Who hears, how much they are shown, and the digest."""

import pytest

from bot.airflow.queries import GetLog
from bot.core.errors import UserError
from bot.core.ports import ChatError
from tests.incidents.harness import ALERTS, ANALYST, BUG, REFUSED
from tests.support.fake_airflow import FakeAirflow

TEAMS = """
[[alerts.routes]]
tags = "finance"
channel = "C0FINANCE"
mention = "S0FINANCE"

[[alerts.routes]]
owners = "growth"
channel = "C0GROWTH"
"""


async def test_in_an_incident_across_teams_each_sees_its_own_dags(start, airflow):
    airflow.add_dag("ledger", tags=("finance",))
    airflow.add_dag("funnel", owners=("growth",))
    bot = await start(TEAMS)
    tasks = {dag_id: airflow.add_failure(dag_id, REFUSED) for dag_id in ("ledger", "funnel", "misc")}
    await bot.polls()

    for channel, own in (("C0FINANCE", "ledger"), ("C0GROWTH", "funnel"), (ALERTS, "misc")):
        (alert,) = bot.alerts(channel)
        assert [dag_id for dag_id in tasks if dag_id in alert] == [own]
        assert "Incident 1" in alert
        assert ("S0FINANCE" in alert) == (own == "ledger")

    await bot.click(bot.posts("C0GROWTH")[0], "Resolve")
    assert [bot.alerts(channel)[0][0] for channel in ("C0GROWTH", "C0FINANCE")] == ["⚪", "🟠"]


async def test_a_team_that_an_incident_reaches_later_is_called_in_its_thread(start, airflow):
    bot = await start('[[alerts.routes]]\ndags = "ledger"\nmention = "S0FINANCE"')
    for dag_id in ("misc", "ledger", "ledger"):
        airflow.add_failure(dag_id, REFUSED)
        await bot.polls()
    (post,) = bot.posts()
    assert [each for each in bot.thread(post) if "S0FINANCE" in each] == [
        "S0FINANCE This now affects ledger too."
    ]


async def test_routes_by_cause_and_severity_and_one_that_continues(start, airflow):
    bot = await start(
        '[[alerts.routes]]\nseverities = "critical"\nchannel = "C0SEVERE"\ncontinue = true\n'
        '[[alerts.routes]]\ncauses = "network"\nchannel = "C0PLATFORM"'
    )
    airflow.add_failure("orders", REFUSED)
    airflow.break_file("typo.py", "SyntaxError: invalid syntax")
    await bot.polls()
    heard = sorted((each.place.channel, "typo.py" in str(each.message.headline)) for each in bot.posts())
    assert heard == [(ALERTS, True), ("C0PLATFORM", False), ("C0SEVERE", True)]


@pytest.mark.parametrize(
    ("is_shared", "setting", "is_quoted"),
    [(True, "", False), (True, "log_text = true", True), (False, "log_text = false", False)],
)
async def test_log_text_stays_out_of_channels_shared_outside(
    start, airflow, chat, is_shared, setting, is_quoted
):
    chat.shared_channels.update(["C0VENDOR"] if is_shared else [])
    bot = await start(f'[[alerts.routes]]\nchannel = "C0VENDOR"\n{setting}')
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (alert,) = bot.alerts("C0VENDOR")
    assert ("customer_id" in alert) == is_quoted
    assert ("Log text is left out" in alert) != is_quoted


async def test_a_channel_that_refuses_falls_back_with_only_its_own_dags(start, airflow, chat):
    airflow.add_dag("ledger", tags=("finance",))
    bot = await start(TEAMS)
    chat.failures.append(ChatError("destination", "not_in_channel"))
    airflow.add_failure("ledger", BUG)
    await bot.polls()
    (alert,) = bot.alerts(ALERTS)
    assert "customer_id" in alert
    assert "Meant for C0FINANCE" in alert


async def test_a_route_that_is_off_costs_no_log(start, airflow):
    bot = await start('[[alerts.routes]]\ndags = "tmp_*"\nmode = "off"')
    for dag_id in ("tmp_one", "orders"):
        airflow.add_failure(dag_id, BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "orders" in alert
    assert airflow.count(GetLog) == 1


async def test_each_deployment_has_its_mode_and_its_own_incidents(start, clock):
    modes = {"prod": "alert", "eu": "alert", "staging": "digest", "dev": "off"}
    airflows = {name: FakeAirflow(clock) for name in modes}
    toml = "".join(
        f'[deployments.{n}]\nurl = "http://{n}.test"\nmode = "{mode}"\n' for n, mode in modes.items()
    )
    bot = await start(toml, airflows)
    for name, airflow in airflows.items():
        await bot.callback(airflow.add_failure("orders", REFUSED), name)
    await bot.polls()
    assert [alert.split(":")[0] for alert in bot.alerts()] == ["🟠 prod/orders", "🟠 eu/orders"]
    assert not airflows["dev"].asked
    assert (await bot.service.polls.lag()).keys() == {"prod", "eu", "staging"}

    await bot.passes(days=1)
    (digest,) = bot.alerts()[2:]
    assert "staging/orders" in digest
    assert "prod/orders" not in digest


async def test_the_daily_digest_comes_once_at_its_local_time(start, airflow):
    toml = '[alerts]\ndigest_at = "8am"\ntimezone = "America/New_York"'
    bot = await start(toml)
    cured = airflow.add_failure("refunds", BUG)
    for _ in range(3):
        airflow.add_failure("orders", BUG)
        await bot.passes(steps=1, minutes=10)
    bot.rerun(cured)
    await bot.passes(minutes=145)
    assert len(bot.alerts()) == 2

    await bot.passes(minutes=6)
    bot = await start(toml)
    await bot.passes(hours=1)
    (digest,) = bot.alerts()[2:]
    assert "2 incidents in the last day, 1 open now" in digest
    assert "a rerun succeeded" in digest
    assert "Repeat offenders this week\n• orders: 3 failed runs" in digest


async def test_the_hand_over_shows_each_reader_only_their_dags(start, airflow):
    bot = await start('[[fixes.readers]]\ndags = "payroll"\nwho = "U0PAYROLL1"')
    for dag_id in ("payroll", "orders"):
        airflow.add_failure(dag_id, BUG)
        await bot.polls()
    assert "payroll" in await bot.type("incidents")
    assert "payroll" not in await bot.type("incidents", ANALYST)
    assert "KeyError" in await bot.type("incidents #2", ANALYST)
    with pytest.raises(UserError, match="not allowed"):
        await bot.type("incidents 1", ANALYST)


@pytest.mark.parametrize("second", ["C0FINANCE", "finance"])
async def test_two_spellings_of_a_channel_get_one_message(start, airflow, chat, second):
    chat.channel_ids |= dict.fromkeys(("#finance", "finance"), "C0FINANCE")
    bot = await start(f"""
        [[alerts.routes]]
        dags = ["payroll"]
        channel = "#finance"
        mention = ["U0PAYROLL"]
        continue = true
        [[alerts.routes]]
        channel = "{second}"
        mention = ["U0FINANCE"]
    """)
    for dag_id in ("ledger", "payroll"):
        airflow.add_failure(dag_id, REFUSED)
    await bot.polls()
    (alert,) = bot.alerts()
    assert [each for each in ("2 DAGs", "U0PAYROLL", "U0FINANCE") if each not in alert] == []
