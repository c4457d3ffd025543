"""An Airflow DAG whose deferred sensor asks for a run that the other DAG's schedule does not have."""

from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from patterns_kit import START, pipeline

with pipeline("deferred_on_wrong_date", schedule="@daily", end_date=START, catchup=True):
    ExternalTaskSensor(task_id="wait_for_leap", external_dag_id="patterns_leap_day", deferrable=True)
