"""What the staged pipelines import. They are for Airflow 3."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.sensors.date_time import DateTimeSensorAsync
from airflow.sdk import DAG, task

START = datetime(2025, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)


def pipeline(name, **options):
    return DAG(f"patterns_{name}", **{"schedule": None, "start_date": START, **options})


def marker(task_id, **options):
    return EmptyOperator(task_id=task_id, **options)


def works(task_id, **options):
    return task(task_id=task_id, **options)(lambda: print("Done"))()


def fails(task_id, **options):
    @task(task_id=task_id, **options)
    def work(ti=None):
        if ti.try_number == 1:
            print(1 / 0)

    return work()


def until_tomorrow(**options):
    target = "{{ dag_run.run_after + macros.timedelta(days=1) }}"
    return DateTimeSensorAsync(task_id="wait_for_close", target_time=target, **options)
