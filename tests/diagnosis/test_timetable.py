from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.airflow.model import Dag, DagDetails, NextRun, Schedule, Task
from bot.diagnosis import timetable

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
CATCHUP, LATEST_ONLY = DagDetails(catchup=True), DagDetails()


def at(day, hour=0, minute=0, month=3):
    return datetime(2026, month, day, hour, minute, tzinfo=UTC)


def run(start, due):
    return NextRun(logical_date=start, interval_start=start, interval_end=due, run_after=due)


def dag(every, start, due=None):
    kind = (
        {"kind": "cron", "cron": every} if isinstance(every, str) else {"kind": "interval", "interval": every}
    )
    return Dag(dag_id="orders", file="x.py", schedule=Schedule(**kind), next_run=run(start, due or start))


def test_a_data_interval_run_is_named_for_the_tick_before():
    runs = timetable.upcoming(dag("0 6 * * MON-FRI", at(5, 6), at(6, 6)), CATCHUP, at(5, 9), 2)

    assert runs == [run(at(5, 6), at(6, 6)), run(at(6, 6), at(9, 6))]


def test_a_trigger_run_is_named_for_its_own_tick():
    runs = timetable.upcoming(dag("0 6 * * *", at(6, 6)), CATCHUP, at(5, 9), 2)

    assert runs == [run(at(6, 6), at(6, 6)), run(at(7, 6), at(7, 6))]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (at(28, 1, 30), [at(29, 1, 30), at(30, 0, 30)]),  # 2:30 is skipped, so it fires at 3:30
        (at(24, 0, 30, 10), [at(25, 1, 30, 10), at(26, 1, 30, 10)]),  # it comes twice, and fires once
    ],
)
def test_cron_follows_the_dags_own_clock(first, expected):
    runs = timetable.upcoming(dag("30 2 * * *", first), DagDetails(timezone="Europe/Berlin"), first, 3)

    assert [each.run_after for each in runs[1:]] == expected


def test_a_fixed_offset_is_a_zone_too():
    assert timetable.is_computable(dag("0 6 * * *", at(2, 0, 30)), DagDetails(timezone="+05:30"))


@pytest.mark.parametrize(
    ("cron", "zone"),
    [
        ("0 7 * * *", "UTC"),
        ("0 6 * * *", "Asia/Tokyo"),
        ("0 6 * * *", "Mars/Base"),
        ("0 6 30 2 *", "UTC"),
        ("soon", "UTC"),
    ],
)
def test_a_schedule_that_disagrees_with_airflow_gives_only_airflows_word(cron, zone):
    odd, details = dag(cron, at(2, 6)), DagDetails(timezone=zone, catchup=True)

    assert timetable.upcoming(odd, details, at(9), 5) == [odd.next_run]
    assert timetable.missed(odd, details, at(9)) is None
    assert timetable.runs_between(odd, details, at(1), at(9)) is None


def test_a_custom_timetable_cannot_be_computed():
    custom = replace(dag("", at(2)), schedule=Schedule(kind="other"))

    assert timetable.upcoming(custom, CATCHUP, at(1), 5) is None
    assert timetable.period(custom, CATCHUP, at(1)) is None
    assert timetable.missed(custom, CATCHUP, at(1)) == 0


def test_airflow_2_at_its_limit_of_runs_still_has_a_next_run():
    full = dag("0 0 * * *", at(1), at(2))
    full = replace(full, next_run=replace(full.next_run, run_after=None))

    assert timetable.upcoming(full, CATCHUP, at(1), 1) == [run(at(1), at(2))]


def test_an_unpause_starts_every_missed_run_or_the_planned_one_and_the_latest():
    paused = dag("0 0 * * *", at(1), at(2))

    assert timetable.missed(paused, CATCHUP, at(11, 5)) == 10
    assert timetable.started_by_unpause(paused, CATCHUP, at(11, 5), 1) == [run(at(1), at(2))]
    assert timetable.started_by_unpause(paused, LATEST_ONLY, at(11, 5), 9) == [
        run(at(1), at(2)),
        run(at(10), at(11)),
    ]
    assert timetable.missed(paused, LATEST_ONLY, at(2, 5)) == 1
    assert timetable.missed(paused, LATEST_ONLY, at(1, 23)) == 0


@pytest.mark.parametrize(
    ("every", "expected"),
    [("* * * * *", 3640 * 1440 + 1), ("0 0,12 * * MON-FRI", 2600 * 2 + 1), (HOUR, 3640 * 24 + 1)],
)
def test_ten_years_of_missed_runs_are_counted(every, expected):
    assert timetable.missed(dag(every, at(2)), CATCHUP, at(2) + 3640 * DAY) == expected


@pytest.mark.parametrize("days", [3, 30])
def test_no_run_is_missed_after_the_end_date(days):
    ended = DagDetails(catchup=True, end_date=at(1) + days * DAY)

    assert timetable.missed(dag("0 * * * *", at(1), at(1, 1)), ended, at(1, month=9)) == days * 24 + 1


def test_runs_between_keeps_to_the_dags_dates_and_to_its_bound():
    hourly = dag(HOUR, at(9, 0, 7), at(9, 1, 7))

    assert timetable.runs_between(hourly, DagDetails(start_date=at(2, 0, 7)), at(1), at(2, 2)) == [
        run(at(2, 0, 7), at(2, 1, 7)),
        run(at(2, 1, 7), at(2, 2, 7)),
    ]
    assert len(timetable.runs_between(hourly, CATCHUP, at(1), at(1, month=12))) == timetable.MOST_RUNS + 1
    assert timetable.runs_between(hourly, CATCHUP, at(2), at(1)) == []


def test_whether_a_date_is_on_the_schedule():
    assert timetable.has_run_at(dag("0 6 * * *", at(9, 6)), CATCHUP, at(2, 6)) is True
    assert timetable.has_run_at(dag("0 6 * * *", at(9, 6)), CATCHUP, at(2, 0)) is False
    assert timetable.has_run_at(dag(DAY, at(9, 6)), CATCHUP, at(2, 0)) is False
    assert timetable.has_run_at(dag(DAY, at(9, 6)), LATEST_ONLY, at(2, 0)) is None


def test_the_period_is_the_usual_gap():
    assert timetable.period(dag("0 6 * * MON-FRI", at(6, 6)), CATCHUP, at(6)) == DAY


def test_tasks_can_bring_their_own_dates():
    tasks = [Task(task_id="a", start_date=at(2), end_date=at(8)), Task(task_id="b", end_date=at(9))]

    assert timetable.with_task_dates(LATEST_ONLY, tasks) == DagDetails(start_date=at(2), end_date=at(9))
    assert timetable.with_task_dates(LATEST_ONLY, [*tasks, Task(task_id="c")]).end_date is None
