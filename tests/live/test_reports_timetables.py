"""Our schedule arithmetic against Airflow's own timetable classes. No server is started."""

import json
import os
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from pathlib import Path

import pytest

from bot.airflow.model import Dag, DagDetails, NextRun, Schedule
from bot.demo.airflow.install import install, series
from bot.diagnosis import timetable
from tests.support.servers import versions

pytestmark = pytest.mark.live

ORACLE = Path(__file__).parents[1] / "support" / "airflow_timetables.py"
COUNT = 40
CRONS = [
    *("0 0 * * *", "30 1 * * *", "30 2 * * *", "15 2 * * 0", "0 6 * * MON-FRI", "0 1,2,3 * * *"),
    *("0 * * * *", "*/20 * * * *", "0 */2 * * *", "0 0-23 * * *", "*/30 1-3 * * *"),
    *("0 3 L * *", "0 4 */2 * MON", "0 5 * * 1#2", "0 7 * * * 30"),
]
# Each zone with the days on which its clocks change: never, at 2:00, and at midnight.
CLOCK_CHANGES = {
    "Asia/Kolkata": ["2026-03-29"],
    "Europe/Berlin": ["2026-03-29", "2026-10-25"],
    "America/New_York": ["2026-03-08", "2026-11-01"],
    "America/Santiago": ["2026-04-05", "2026-09-06"],
}
KINDS = [("data-interval", 0), ("trigger", 0), ("trigger", 5400)]


def cases():
    days = [(zone, day) for zone, changes in CLOCK_CHANGES.items() for day in changes]
    for number, (schedule, (zone, day), (kind, lookback)) in enumerate(
        product([*CRONS, 420, 86400], days, KINDS)
    ):
        start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(hours=11, minutes=7)
        yield {
            "schedule": schedule,
            "zone": zone,
            "kind": kind,
            "lookback": lookback,
            "count": COUNT,
            "start": start.isoformat(),
            "end": (start + timedelta(days=33)).isoformat() if number % 2 else None,
            "now": (start + timedelta(days=100, minutes=number)).isoformat(),
        }


def next_run(times):
    logical, start, end, due = map(datetime.fromisoformat, times)
    return NextRun(logical_date=logical, interval_start=start, interval_end=end, run_after=due)


def dag_of(case, reported):
    every = case["schedule"]
    is_cron = isinstance(every, str)
    schedule = (
        Schedule(kind="cron", cron=every)
        if is_cron
        else Schedule(kind="interval", interval=timedelta(seconds=every))
    )
    end = case["end"] and datetime.fromisoformat(case["end"])
    details = DagDetails(timezone=case["zone"], catchup=True, end_date=end, has_old_timetable=case["is_old"])
    return Dag(dag_id="any", file="any.py", schedule=schedule, next_run=reported), details


@pytest.fixture(scope="module", params=versions())
def version(request):
    return request.param


@pytest.fixture(scope="module")
def every_answer(version, tmp_path_factory):
    has_delta_trigger = series(version) >= (2, 11)
    asked = [
        case | {"is_old": series(version) < (2, 8)}
        for case in cases()
        if has_delta_trigger or case["kind"] == "data-interval" or isinstance(case["schedule"], str)
    ]
    done = subprocess.run(
        [install(version, print).program("python"), "-P", ORACLE],
        input=json.dumps(asked),
        env=os.environ | {"AIRFLOW_HOME": str(tmp_path_factory.mktemp("home"))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return [
        (case, [next_run(each) for each in answer["runs"]], next_run(answer["latest"]))
        for case, answer in zip(asked, json.loads(done.stdout.splitlines()[-1]), strict=True)
    ]


def until_it_goes_back(runs):
    """At some clock changes, Airflow 2.7 gives the same few runs for ever."""
    steps_back = (
        n for n, (one, then) in enumerate(pairwise(runs), 1) if then.logical_date <= one.logical_date
    )
    return runs[: next(steps_back, len(runs))]


def expected(case, runs):
    return until_it_goes_back(runs) if case["is_old"] and case["kind"] == "data-interval" else runs


@pytest.fixture
def answers(every_answer):
    return [(case, runs, latest) for case, runs, latest in every_answer if expected(case, runs) == runs]


def test_the_next_runs_are_airflows_across_clock_changes(every_answer):
    for case, runs, _ in every_answer:
        dag, details = dag_of(case, runs[0])
        listed = timetable.upcoming(dag, details, runs[0].run_after, COUNT)
        assert timetable.before_a_loop(dag, details, listed) == expected(case, runs), case


def test_the_missed_runs_are_counted_as_airflow_would_create_them(answers):
    for case, runs, _ in answers:
        assert timetable.missed(*dag_of(case, runs[0]), runs[-1].run_after) == len(runs), case


def test_earlier_runs_are_found_from_a_later_report(answers):
    for case, runs, _ in answers:
        found = timetable.runs_between(*dag_of(case, runs[-1]), runs[0].logical_date, runs[-1].logical_date)
        assert found == runs, case


def test_without_catchup_the_planned_run_and_the_latest_are_kept(answers):
    for case, runs, latest in answers:
        dag, details = dag_of(case, runs[0])
        details = replace(details, catchup=False, end_date=None)
        started = timetable.started_by_unpause(dag, details, datetime.fromisoformat(case["now"]), 5)
        assert started == list(dict.fromkeys([runs[0], latest])), case
