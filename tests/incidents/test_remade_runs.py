"""A run that is deleted and made again has the same id and the same try numbers."""

from datetime import timedelta

import pytest

from bot.airflow.model import DagDetails
from bot.airflow.queries import GetLog
from tests.incidents.harness import BUG, OTHER_BUG


def fail(airflow, log, **fields):
    run = airflow.add_run("orders", "failed", "monday", took=timedelta(seconds=5))
    return airflow.add_task(run, "load", "failed", log=log, **fields)


def delete_runs(airflow):
    for table in (airflow.runs, airflow.task_instances, airflow.tries, airflow.logs):
        table.clear()


@pytest.mark.parametrize("gap", [timedelta(seconds=10), timedelta(hours=3)])
@pytest.mark.parametrize("poll_seconds", ["30", "0"])
async def test_it_alerts_again(start, airflow, gap, poll_seconds):
    bot = await start(DAGMEDIC_POLL_SECONDS=poll_seconds)
    await bot.passes(seconds=10)
    for log, error in ((BUG, "KeyError"), (OTHER_BUG, "ZeroDivisionError")):
        task = fail(airflow, log)
        await (bot.callback(task) if poll_seconds == "0" else bot.polls())
        assert error in bot.alerts()[-1]
        assert "orders" in await bot.type("incidents")
        delete_runs(airflow)
        await bot.passes(seconds=gap.total_seconds())
    assert len(bot.alerts()) == 2


async def test_an_end_that_moves_is_no_new_failure(bot, airflow, clock):
    task = fail(airflow, BUG)
    await bot.polls()
    await bot.click(bot.posts()[0], "Resolve")
    said = len(bot.chat.sent)
    await bot.callback(airflow.change(task, end=clock()))
    await bot.polls()
    assert (len(bot.chat.sent), airflow.count(GetLog)) == (said, 1)


async def test_a_task_with_no_times_is_one_failure(bot, airflow):
    fail(airflow, BUG, queued_at=None, start=None, end=None)
    await bot.passes(minutes=3)
    assert airflow.count(GetLog) == 1


async def test_the_old_runs_map_indexes_do_not_speak_for_the_new_ones(bot, airflow):
    for log in (BUG, OTHER_BUG):
        for index in range(3):
            fail(airflow, log, map_index=index)
        await bot.polls()
        delete_runs(airflow)
    assert "ZeroDivisionError" in bot.alerts()[1]


async def test_an_empty_run_alerts_again(bot, airflow, clock):
    airflow.add_dag("export", tasks=["load"], details=DagDetails(start_date=clock() + timedelta(days=3)))
    for _ in range(2):
        airflow.add_run("export", run_id="monday", took=timedelta())
        await bot.passes(minutes=2)
        assert "a green run did nothing" in bot.alerts()[-1]
        delete_runs(airflow)
        await bot.passes(hours=6)
    assert len(bot.alerts()) == 2
