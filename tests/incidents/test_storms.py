"""More failures than one list, or one round of triage, holds."""

from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.airflow.queries import GetTaskInstance
from bot.detection import poll, reading
from bot.detection.callbacks import FailureHint
from bot.detection.failures import TRIAGE_JOB, Failure, enqueue, waiting
from bot.incidents.tables import failures
from tests.incidents.harness import BUG


def hold_triage(bot):
    async def nothing(_job):
        pass

    bot.service.jobs.register(TRIAGE_JOB, nothing)


async def queued(bot):
    async with bot.service.database.transaction() as transaction:
        return await transaction.scalar(sa.select(sa.func.count()).select_from(failures))


@pytest.mark.parametrize("seconds", [0, 25])
async def test_12000_failures_in_one_poll_are_all_stored(bot, airflow, clock, seconds):
    hold_triage(bot)
    task = airflow.add_task(airflow.add_run("orders", "running"), "load", "failed", map_index=0)
    for index in range(12_000):
        clock.advance(seconds=seconds / 12_000)
        airflow.put(replace(task, map_index=index))
    await bot.passes(steps=1, seconds=30)
    assert await queued(bot) == 12_000


async def test_runs_that_fail_with_no_failed_task_are_all_stored(bot, airflow, monkeypatch):
    hold_triage(bot)
    monkeypatch.setattr(poll, "MOST_RUNS", 5)
    monkeypatch.setattr(reading, "SLICE", 5)
    for number in range(12):
        airflow.add_run(f"dag_{number}", "failed")
    await bot.polls()
    assert await queued(bot) == 12


@pytest.mark.parametrize("storm", ["one DAG", "many DAGs"])
@pytest.mark.parametrize(("task_id", "seconds"), [("export", 150), ("load", 400)])
async def test_an_unrelated_failure_is_first_in_line(start, database_url, airflow, storm, task_id, seconds):
    bot = await start(database_url=database_url)
    task = airflow.add_failure("orders")
    crowd = [
        replace(task, map_index=number) if storm == "one DAG" else replace(task, dag_id=f"dag_{number}")
        for number in range(300)
    ]
    found = [Failure(each, task.end + timedelta(seconds=number)) for number, each in enumerate(crowd)]
    found.append(
        Failure(replace(task, dag_id="payroll", task_id=task_id), task.end + timedelta(seconds=seconds))
    )
    async with bot.service.database.transaction() as transaction:
        await enqueue(bot.service.jobs, transaction, "default", found)
        assert (await waiting(transaction, "default", 200))[0].failed.dag_id == "payroll"


async def test_a_lone_callback_does_not_wait_for_a_storms(bot, airflow, clock):
    for number in range(30):
        await bot.service.callbacks.report(FailureHint("default", f"dag_{number}", "monday", "load"))
    clock.advance(seconds=1)
    await bot.callback(airflow.add_failure("payroll", BUG))
    asked = [query.dag_id for query in airflow.asked if isinstance(query, GetTaskInstance)]
    assert "payroll" in asked[:8]
