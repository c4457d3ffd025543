from datetime import UTC, datetime

import pytest

from bot.airflow.model import AssetCondition, DagDetails, Schedule
from bot.airflow.queries import GetDetails
from bot.core.errors import UserError
from tests.diagnosis.scenery import DAY, HOUR, NOW
from tests.reports.asking import add_hourly, due, when


@pytest.mark.parametrize("wide", [False, True])
async def test_the_table_is_in_the_dags_zone_and_marks_the_clock_change(airflow, wide, snapshot):
    first = due(datetime(2026, 3, 7, 11, tzinfo=UTC), covering=DAY)
    airflow.add_dag(
        "sales", cron="0 6 * * *", next_run=first, details=DagDetails(timezone="America/New_York")
    )
    answer = await when(airflow, "sales", 3, wide)
    assert [run["run_after"].astimezone(UTC).hour for run in answer.json["runs"]] == [11, 10, 10]
    assert answer.words == snapshot


@pytest.mark.parametrize(
    ("catchup", "runs", "words"),
    [(True, 49, "oldest first, 16 at a time"), (False, 2, "first creates the run that it planned")],
)
async def test_it_says_what_an_unpause_would_start(airflow, catchup, runs, words):
    add_hourly(
        airflow, "sales", is_paused=True, next_run=due(NOW - 2 * DAY), details=DagDetails(catchup=catchup)
    )
    airflow.add_run("sales", "running")
    answer = await when(airflow, "sales")
    assert answer.json["already_due"] == runs
    assert words in answer.words
    assert "1 unfinished run resumes too" in answer.words


async def test_a_custom_timetable_gives_only_what_airflow_reports(airflow):
    airflow.add_dag("sales", schedule=Schedule(kind="other", summary="Workdays"), next_run=due(NOW + HOUR))
    answer = await when(airflow, "sales")
    assert (answer.json["computed"], len(answer.json["runs"])) == (False, 1)
    assert "only what Airflow reports" in answer.words


async def test_a_login_that_cannot_read_the_details_gets_the_next_run_and_is_told(airflow):
    add_hourly(airflow, "sales")
    airflow.forbidden.add(GetDetails)
    answer = await when(airflow, "sales")
    assert [run["run_after"] for run in answer.json["runs"]] == [NOW + HOUR]
    assert answer.json["not_checked"]


async def test_it_names_the_assets_that_are_still_awaited(airflow):
    needs = AssetCondition(parts=(AssetCondition(uri="s3://a"), AssetCondition(uri="s3://b")))
    airflow.add_dag("board", schedule=Schedule(kind="assets"), details=DagDetails(assets=needs))
    airflow.arrived_assets["board"] = ["s3://a"]
    assert "It waits for s3://b." in (await when(airflow, "board")).words


async def test_a_dag_with_no_more_runs_says_why(airflow):
    airflow.add_dag("by_hand")
    airflow.add_dag("ended", cron="0 * * * *", details=DagDetails(end_date=NOW - DAY))
    assert "only when triggered" in (await when(airflow, "by_hand")).words
    assert "end_date is 2026-03-01" in (await when(airflow, "ended")).words


async def test_it_promises_no_run_while_the_scheduler_is_down_or_the_file_is_broken(airflow):
    add_hourly(airflow, "sales")
    assert "next run starts in 1 h" in (await when(airflow, "sales")).json["summary"]
    airflow.unhealthy.add("scheduler")
    assert "scheduler" in (await when(airflow, "sales")).json["summary"]
    airflow.break_file("sales.py", "SyntaxError")
    answer = await when(airflow, "sales")
    assert "does not import" in answer.json["summary"]
    assert "With nothing in the way, the first would be due" in answer.words


@pytest.mark.parametrize(
    ("dag_id", "count", "message"),
    [("slaes", 5, "Near.* sales"), ("sales", 0, "1 to 50"), ("sales", 51, "1 to 50")],
)
async def test_a_bad_question_gets_a_clear_message(airflow, dag_id, count, message):
    add_hourly(airflow, "sales")
    with pytest.raises(UserError, match=message):
        await when(airflow, dag_id, count)


async def test_the_table_ends_where_airflow_2_7_would_repeat_a_date(airflow):
    first = due(datetime(2026, 3, 28, 21, tzinfo=UTC), covering=2 * HOUR)
    details = DagDetails(timezone="Europe/Berlin", has_old_timetable=True)
    airflow.add_dag("sales", cron="0 */2 * * *", next_run=first, details=details)
    answer = await when(airflow, "sales", 10)
    assert [run["run_after"].astimezone(UTC).hour for run in answer.json["runs"]] == [21, 23, 1, 2]
    assert "repeats a date at the clock change" in answer.words
    assert "end_date" not in answer.words


async def test_without_catchup_an_unpause_starts_one_run_if_airflow_has_planned_the_latest(airflow):
    add_hourly(airflow, "sales", is_paused=True, next_run=due(NOW.replace(minute=0)))
    answer = await when(airflow, "sales")
    assert answer.json["already_due"] == 1
    assert "only the latest" in answer.words
