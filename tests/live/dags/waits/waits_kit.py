"""What the staged pipelines import, on Airflow 2 and 3 alike."""

from datetime import UTC, datetime

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.date_time import DateTimeSensor, DateTimeSensorAsync
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.providers.standard.sensors.filesystem import FileSensor
    from airflow.sdk import DAG, Asset, AssetAlias, get_current_context, task, task_group
except ImportError:
    from airflow import DAG
    from airflow import Dataset as Asset
    from airflow.datasets import DatasetAlias as AssetAlias
    from airflow.decorators import task, task_group
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import get_current_context
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.date_time import DateTimeSensor, DateTimeSensorAsync
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.sensors.filesystem import FileSensor

START = datetime(2025, 1, 1, tzinfo=UTC)
BY_HAND = {"schedule": None, "start_date": START}
# A sensor that pokes once, and then waits without holding a worker.
PATIENTLY = {"mode": "reschedule", "poke_interval": 3600}


@task
def load():
    print("Loaded")


@task
def transform():
    print({"order": 1001}["currency"])


__all__ = [
    "DAG",
    "Asset",
    "AssetAlias",
    "BashOperator",
    "DateTimeSensor",
    "DateTimeSensorAsync",
    "EmptyOperator",
    "ExternalTaskSensor",
    "FileSensor",
    "TriggerDagRunOperator",
    "get_current_context",
    "task",
    "task_group",
]
