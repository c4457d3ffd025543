"""One thing that cannot be filed holds up nothing else, and still reaches a person."""

import asyncio
from datetime import timedelta

import pytest

from bot.airflow.queries import GetLog
from bot.detection import exhibits, triage
from bot.detection.tables import failures
from bot.incidents.filing import Filing
from tests.incidents.harness import BUG, OTHER_BUG, import_trace


@pytest.fixture
def refuse(monkeypatch, crashes):
    """Makes filing raise for the sightings that a test picks."""
    crashes.append("a step failed")
    add = Filing.add

    def refuse(is_refused):
        async def picky(filing, sighting, *rest, **options):
            if is_refused(sighting):
                raise ValueError("cannot be stored")
            await add(filing, sighting, *rest, **options)

        monkeypatch.setattr(Filing, "add", picky)

    return refuse


async def fail_two(shift):
    shift.airflow.add_failure("orders", BUG)
    shift.runtime.clock.advance(seconds=1)
    shift.airflow.add_failure("refunds", OTHER_BUG)
    await shift.polls()


def about(shift, name):
    (alert,) = [each for each in shift.alerts() if name in each.partition("\n")[0]]
    return alert


async def test_a_diagnosis_that_cannot_be_stored_is_left_out_until_it_can(shift, refuse):
    refuse(lambda sighting: sighting.dag_id == "orders" and sighting.evidence)
    await fail_two(shift)
    assert "could not store my diagnosis" in about(shift, "orders")
    assert "ZeroDivisionError" in about(shift, "refunds")

    refuse(lambda _: False)
    await shift.passes(minutes=2)
    assert "KeyError" in about(shift, "orders")


async def test_a_failure_that_cannot_be_filed_at_all_gets_one_notice(shift, refuse):
    refuse(lambda sighting: sighting.dag_id == "orders")
    await fail_two(shift)
    await shift.passes(minutes=5)
    assert "could not open an incident" in about(shift, "orders")
    assert "ZeroDivisionError" in about(shift, "refunds")

    refuse(lambda _: False)
    await shift.passes(minutes=10)
    assert "KeyError" in shift.alerts()[-1]


async def test_the_notice_names_no_dag_where_some_are_restricted(start, refuse):
    shift = await start('[[fixes.readers]]\ndags = ["orders"]\nwho = ["U0FINANCE"]')
    refuse(lambda sighting: sighting.dag_id == "orders")
    await fail_two(shift)
    assert "orders" not in about(shift, "could not open an incident")


async def test_a_queued_row_that_cannot_be_read(shift, airflow, clock):
    run = airflow.add_run("orders", "running", "monday")
    row = {"deployment": "default", "key": "odd", "dag_id": "orders", "run_id": run.run_id, "failed": {}}
    async with shift.runtime.database.transaction() as transaction:
        await transaction.execute(failures.insert(), row | {"happened_at": clock(), "inherited": False})
    airflow.add_failure("refunds", OTHER_BUG)
    await shift.polls()
    assert "monday" in about(shift, "orders")
    assert "ZeroDivisionError" in about(shift, "refunds")


async def test_a_round_that_keeps_failing_files_its_failures_unread(shift, monkeypatch, crashes):
    crashes.append("job failed")
    monkeypatch.setattr(triage, "plan_for", None)
    await fail_two(shift)
    await shift.passes(steps=8, minutes=2)
    assert "KeyError" in about(shift, "orders")
    assert "ZeroDivisionError" in about(shift, "refunds")


async def test_a_log_that_never_comes(shift, airflow, monkeypatch):
    read = airflow.read

    async def hanging(query):
        if isinstance(query, GetLog) and query.dag_id == "orders":
            await asyncio.Event().wait()
        return await read(query)

    monkeypatch.setattr(airflow, "read", hanging)
    monkeypatch.setattr(exhibits, "LONGEST_DIAGNOSIS", timedelta(seconds=0.2))
    await shift.callback(airflow.add_failure("orders", BUG))
    assert "Airflow stopped answering" in about(shift, "orders")


async def test_a_broken_file_that_cannot_be_filed_does_not_stop_the_poll(shift, airflow, refuse):
    refuse(lambda sighting: sighting.subject == "first.py")
    airflow.break_file("first.py", import_trace("first.py", "SyntaxError: invalid syntax"))
    airflow.break_file("second.py", import_trace("second.py", "NameError: name 'x' is not defined"))
    await fail_two(shift)
    assert "could not open an incident" in about(shift, "first.py")
    assert "NameError" in about(shift, "second.py")
    assert "KeyError" in about(shift, "orders")


async def test_a_suspect_that_cannot_be_filed_does_not_stop_the_looks(shift, airflow, refuse):
    refuse(lambda sighting: sighting.dag_id == "orders")
    for dag_id in ("orders", "refunds"):
        airflow.add_task(airflow.add_run(dag_id, "running"), "load", "scheduled", pool=f"{dag_id}_gone")
    await shift.passes(minutes=7)
    assert "could not open an incident" in about(shift, "orders")
    assert "pool" in about(shift, "refunds")
