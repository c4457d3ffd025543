"""One DAG for each kind of fix. Tasks that need no worker are empty, to keep the staging quick."""

import inspect
import time
from datetime import UTC, datetime, timedelta

import pendulum
from airflow.timetables.events import EventsTimetable
from airflow.timetables.interval import CronDataIntervalTimetable

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task
    from airflow.operators.empty import EmptyOperator

START = datetime(2025, 1, 1, tzinfo=UTC)
DAILY = CronDataIntervalTimetable("0 2 * * *", "UTC")
EVENTS = [pendulum.datetime(2025, 3, day, 2) for day in range(1, 7)]


@task(task_id="load")
def fails_once(ti=None):
    if ti.try_number == 1:
        raise ConnectionResetError("Connection reset by peer")


@task(task_id="load")
def hangs_once(ti=None):
    if ti.try_number == 1:
        time.sleep(600)


@task(task_id="load")
def is_slow_to_stop(ti=None):
    is_first = ti.try_number == 1
    try:
        time.sleep(600 if is_first else 30)
    finally:
        time.sleep(3 if is_first else 0)  # within killed_task_cleanup_time, so it lives to record its end


@task(task_id="load")
def fails_once_on_the_second(logical_date=None, ti=None):
    if logical_date.day == 2 and ti.try_number == 1:
        raise ConnectionResetError("Connection reset by peer")


@task(task_id="load")
def fails_once_for(part, ti=None):
    if ti.try_number == 1:
        raise ValueError(part)


def pipeline(dag_id, load, **options):
    options = {"schedule": None, "is_paused_upon_creation": False, **options}
    with DAG(dag_id, start_date=START, catchup=False, **options) as dag:
        EmptyOperator(task_id="extract") >> load() >> EmptyOperator(task_id="publish")
    globals()[dag_id] = dag


def nothing(**options):
    return lambda: EmptyOperator(task_id="load", **options)


pipeline("fixes_flaky", fails_once)
pipeline("fixes_unanswered", fails_once)
pipeline("fixes_waived", fails_once)
pipeline("fixes_storm", fails_once)
pipeline("fixes_mapped", lambda: fails_once_for.expand(part=["north", "south"]))
pipeline("fixes_hung", hangs_once)
pipeline("fixes_abandoned", hangs_once)
pipeline("fixes_reparsed", nothing())
pipeline("fixes_lingering", is_slow_to_stop)
pipeline("fixes_custom", nothing(), schedule=EventsTimetable(EVENTS))
pipeline("fixes_timeout", hangs_once, dagrun_timeout=timedelta(seconds=45))
pipeline("fixes_idle", nothing())
pipeline("fixes_daily", nothing(), schedule=DAILY)
pipeline("fixes_wide", nothing(), schedule="0 2 * * *")
pipeline("fixes_narrow", fails_once_on_the_second, schedule=DAILY, max_active_runs=1)
if "allowed_run_types" in inspect.signature(DAG).parameters:  # from 3.2
    pipeline("fixes_no_manual", nothing(), schedule=DAILY, allowed_run_types=["scheduled", "backfill"])
else:
    pipeline("fixes_no_manual", nothing())
