"""What the staged pipelines import, on Airflow 2 and 3 alike."""

from datetime import UTC, datetime

import airflow
from airflow.exceptions import AirflowException, AirflowSkipException

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
    from airflow.sdk import DAG, TaskGroup, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.latest_only import LatestOnlyOperator
    from airflow.utils.task_group import TaskGroup

START = datetime(2025, 1, 1, tzinfo=UTC)
DAILY = {"schedule": "@daily", "start_date": START, "catchup": False}
FAIL_FAST = {"fail_stop" if airflow.__version__.startswith("2") else "fail_fast": True}


def pipeline(name, **options):
    return DAG(f"outcomes_{name}", **{"schedule": None, "start_date": START, **options})


def marker(task_id, **options):
    return EmptyOperator(task_id=task_id, **options)


def works(task_id, **options):
    @task(task_id=task_id, **options)
    def work():
        print("Done")

    return work()


def fails(task_id, **options):
    @task(task_id=task_id, **options)
    def work(dag_run=None):
        if not dag_run.conf.get("mended"):
            raise KeyError("currency")

    return work()


def branch(*chosen):
    @task.branch
    def choose():
        return list(chosen)

    return choose()


def gate(**options):
    @task.short_circuit(**options)
    def has_new_rows(dag_run=None):
        return bool(dag_run.conf.get("mended"))

    return has_new_rows()


def soft_sensor():
    @task.sensor(soft_fail=True, timeout=0.1, poke_interval=0.1)
    def wait_for_file(dag_run=None):
        return bool(dag_run.conf.get("mended"))

    return wait_for_file()


__all__ = ["AirflowException", "AirflowSkipException", "BashOperator", "LatestOnlyOperator", "TaskGroup"]
