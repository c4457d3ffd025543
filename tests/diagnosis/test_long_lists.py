"""A list that is cut short never reads as a whole one."""

import pytest

from bot.airflow.model import Task
from bot.airflow.queries import MOST_ROWS
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, REFUSED, Scenery, log
from tests.reports.asking import add_hourly, status


@pytest.fixture
def airflow():
    return Scenery()


def add_mapped(airflow, run, task_id, state, count, **fields):
    for index in range(count):
        airflow.add_task(run, task_id, state, map_index=index, **fields)


def add_green_runs(airflow, count, since=HOUR):
    add_hourly(airflow, "chatty")
    for number in range(count):
        run = airflow.add_run("chatty", start=NOW - 2 * MINUTE - since * number / count)
        airflow.add_task(run, "load")


@pytest.mark.parametrize(("first", "second"), [(150, 30), (60, 250), (MOST_ROWS + 50, 5)])
async def test_failed_map_indexes_are_counted_for_each_task(airflow, first, second):
    run = airflow.add_run("wide", "failed")
    add_mapped(airflow, run, "convert", "failed", first, log=BUG)
    add_mapped(airflow, run, "upload", "failed", second, log=REFUSED)
    diagnosis = await airflow.why("wide")
    counts = {each.subject.task_id: str(each.evidence[0]) for each in diagnosis.findings}
    assert f"{first:,} map indexes failed" in counts["convert"]
    if first < MOST_ROWS:
        assert f"{second} map indexes failed" in counts["upload"]
    else:
        assert "task instances beyond 2,000 of 2,055" in airflow.words


async def test_a_task_that_failed_behind_a_hundred_others_is_not_called_well(airflow):
    run = airflow.add_run("wide", "failed")
    add_mapped(airflow, run, "convert", "failed", 120, log=BUG)
    airflow.add_task(run, "upload", "failed", log=REFUSED)
    assert await airflow.causes("wide", None, "upload") == ["network"]


async def test_a_running_run_is_found_behind_a_long_queue(airflow):
    airflow.add_waiting("orders", "load", "scheduled", 5 * HOUR, pool="gone")
    for number in range(150):
        airflow.add_run("orders", "queued", run_type="backfill", run_after=NOW - number * MINUTE)
    assert await airflow.causes("orders") == ["pool-missing"]


async def test_a_wide_run_can_stand_still_too(airflow):
    run = airflow.add_run("wide", "running", took=2 * HOUR)
    add_mapped(airflow, run, "convert", "success", 150, end=NOW - HOUR)
    assert await airflow.causes("wide") == ["unknown"]
    airflow.add_task(run, "late", end=NOW - MINUTE)
    assert await airflow.causes("wide") == []


async def test_a_task_held_by_the_past_is_found_behind_a_hundred_unstarted_ones():
    airflow = Scenery("2.7.3")
    airflow.add_dag("wide", tasks=[Task(task_id="load", depends_on_past=True)])
    airflow.add_history("wide", "failed")
    run = airflow.add_run("wide", "running")
    add_mapped(airflow, run, "convert", "none", 120)
    airflow.add_task(run, "load", "none")
    assert (await airflow.first("wide", run.run_id)).cause == "depends-on-past"


async def test_a_limit_is_found_on_a_busy_deployment(airflow):
    add_mapped(airflow, airflow.add_run("other", "running"), "part", "running", 120)
    airflow.add_dag("orders", max_active_tasks=1)
    run = airflow.add_run("orders", "running")
    airflow.add_task(run, "first", "running")
    airflow.add_task(run, "second", "scheduled")
    assert (await airflow.first("orders")).facts == {"limit": "max_active_tasks"}


async def test_an_all_clear_says_when_it_saw_only_some_of_the_tasks(airflow):
    add_mapped(airflow, airflow.add_run("wide", "running"), "part", "running", 120, log=log("working"))
    assert await airflow.causes("wide") == []
    assert "In the part that was read, nothing is wrong" in airflow.words
    assert "beyond 100 of 120" in airflow.words


@pytest.mark.parametrize("newer", [400, MOST_ROWS + 1])
async def test_status_finds_a_hidden_failure_behind_newer_runs(airflow, newer):
    add_hourly(airflow, "hides")
    airflow.add_task(airflow.add_run("hides", start=NOW - 3 * HOUR), "load", "failed", log=BUG)
    add_green_runs(airflow, newer)
    assert "hides: the run is green, but load failed" in (await status(airflow)).words


async def test_status_gives_no_all_clear_past_its_limit_on_runs(airflow):
    add_green_runs(airflow, MOST_ROWS + 1)
    words = (await status(airflow)).words
    assert "no trouble in what I could check" in words
    assert "runs beyond the newest 1,000" in words


async def test_status_keeps_an_outage_in_one_group(airflow):
    for number in range(12):
        add_hourly(airflow, f"dag_{number}", "success")
        airflow.add_failure(f"dag_{number}", REFUSED)
    words = (await status(airflow)).words
    assert "and 11 more DAGs: load failed" in words
    assert "its last run failed" not in words


@pytest.mark.parametrize("fields", [{}, {"is_paused": True}])
@pytest.mark.parametrize("ago", [MINUTE, 3 * DAY])
async def test_status_counts_a_thousand_failed_dags(airflow, ago, fields):
    airflow.now.now -= ago
    for number in range(1001):
        add_hourly(airflow, f"dag_{number}", **fields)
        airflow.add_failure(f"dag_{number}", BUG)
    airflow.now.now += MINUTE / 2
    airflow.add_task(airflow.add_run("dag_7"), "load")
    airflow.now.now = NOW
    assert "Airflow: 1,000 things need attention" in (await status(airflow)).words


async def test_status_says_at_least_when_it_could_not_count_them_all(airflow):
    for number in range(MOST_ROWS + 1):
        airflow.add_run(f"dag_{number}", "failed")
    assert "at least 2,000 things need attention" in (await status(airflow)).words
