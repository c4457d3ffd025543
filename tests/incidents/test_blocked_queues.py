"""One thing that cannot be filed holds up nothing else, and still reaches a person."""

import asyncio
from datetime import timedelta

import pytest

from bot.airflow.queries import GetLog
from bot.detection import triage
from bot.incidents.lifecycle import Filing
from bot.incidents.tables import failures
from tests.incidents.harness import BUG, OTHER_BUG, import_trace


@pytest.fixture
def refuse(monkeypatch, crashes):
    """Makes filing raise for the alerts that a test picks."""
    crashes.append("a step failed")
    add = Filing.add

    def refuse(is_refused):
        async def picky(filing, alert, *rest, **options):
            if is_refused(alert):
                raise ValueError("cannot be stored")
            await add(filing, alert, *rest, **options)

        monkeypatch.setattr(Filing, "add", picky)

    return refuse


async def fail_two(bot):
    bot.airflow.add_failure("orders", BUG)
    bot.service.clock.advance(seconds=1)
    bot.airflow.add_failure("refunds", OTHER_BUG)
    await bot.polls()


def about(bot, name):
    (alert,) = [each for each in bot.alerts() if name in each.partition("\n")[0]]
    return alert


async def test_a_diagnosis_that_cannot_be_stored_is_left_out_until_it_can(bot, refuse):
    refuse(lambda alert: alert.dag_id == "orders" and alert.evidence)
    await fail_two(bot)
    assert "could not store my diagnosis" in about(bot, "orders")
    assert "ZeroDivisionError" in about(bot, "refunds")

    refuse(lambda _: False)
    await bot.passes(minutes=2)
    assert "KeyError" in about(bot, "orders")


async def test_a_failure_that_cannot_be_filed_at_all_gets_one_notice(bot, refuse):
    refuse(lambda alert: alert.dag_id == "orders")
    await fail_two(bot)
    await bot.passes(minutes=5)
    assert "could not open an incident" in about(bot, "orders")
    assert "ZeroDivisionError" in about(bot, "refunds")

    refuse(lambda _: False)
    await bot.passes(minutes=10)
    assert "KeyError" in bot.alerts()[-1]


async def test_the_notice_names_no_dag_where_some_are_restricted(start, refuse):
    bot = await start('[[fixes.readers]]\ndags = ["orders"]\nwho = ["U0FINANCE"]')
    refuse(lambda alert: alert.dag_id == "orders")
    await fail_two(bot)
    assert "orders" not in about(bot, "could not open an incident")


async def test_a_queued_row_that_cannot_be_read(bot, airflow, clock):
    run = airflow.add_run("orders", "running", "monday")
    row = {"deployment": "default", "key": "odd", "dag_id": "orders", "run_id": run.run_id, "failed": {}}
    async with bot.service.database.transaction() as transaction:
        await transaction.execute(failures.insert(), row | {"happened_at": clock(), "inherited": False})
    airflow.add_failure("refunds", OTHER_BUG)
    await bot.polls()
    assert "monday" in about(bot, "orders")
    assert "ZeroDivisionError" in about(bot, "refunds")


async def test_a_round_that_keeps_failing_files_its_failures_unread(bot, monkeypatch, crashes):
    crashes.append("job failed")
    monkeypatch.setattr(triage, "plan_for", None)
    await fail_two(bot)
    await bot.passes(steps=8, minutes=2)
    assert "KeyError" in about(bot, "orders")
    assert "ZeroDivisionError" in about(bot, "refunds")


async def test_a_log_that_never_comes(bot, airflow, monkeypatch):
    read = airflow.read

    async def hanging(query):
        if isinstance(query, GetLog) and query.dag_id == "orders":
            await asyncio.Event().wait()
        return await read(query)

    monkeypatch.setattr(airflow, "read", hanging)
    monkeypatch.setattr(triage, "LONGEST_DIAGNOSIS", timedelta(seconds=0.2))
    await bot.callback(airflow.add_failure("orders", BUG))
    assert "Airflow stopped answering" in about(bot, "orders")


async def test_a_broken_file_that_cannot_be_filed_does_not_stop_the_poll(bot, airflow, refuse):
    refuse(lambda alert: alert.subject == "first.py")
    airflow.break_file("first.py", import_trace("first.py", "SyntaxError: invalid syntax"))
    airflow.break_file("second.py", import_trace("second.py", "NameError: name 'x' is not defined"))
    await fail_two(bot)
    assert "could not open an incident" in about(bot, "first.py")
    assert "NameError" in about(bot, "second.py")
    assert "KeyError" in about(bot, "orders")


async def test_a_candidate_that_cannot_be_filed_does_not_stop_the_evaluator(bot, airflow, refuse):
    refuse(lambda alert: alert.dag_id == "orders")
    for dag_id in ("orders", "refunds"):
        airflow.add_task(airflow.add_run(dag_id, "running"), "load", "scheduled", pool=f"{dag_id}_gone")
    await bot.passes(minutes=7)
    assert "could not open an incident" in about(bot, "orders")
    assert "pool" in about(bot, "refunds")
