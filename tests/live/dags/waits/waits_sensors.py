"""Airflow DAGs with sensors."""

from waits_kit import (
    BY_HAND,
    DAG,
    PATIENTLY,
    DateTimeSensor,
    DateTimeSensorAsync,
    EmptyOperator,
    ExternalTaskSensor,
    FileSensor,
    load,
    task_group,
    transform,
)

UPLOAD = {"task_id": "wait", "filepath": "/data/incoming/{{ run_id }}.csv", "fs_conn_id": "waits_files"}


def wait_for(name, **options):
    return ExternalTaskSensor(task_id="wait", external_dag_id=f"waits_{name}", **options)


with DAG("waits_no_file", **BY_HAND):
    FileSensor(**UPLOAD, mode="reschedule", poke_interval=20, timeout=15) >> load()

with DAG("waits_for_file", **BY_HAND):
    FileSensor(**UPLOAD, **PATIENTLY) >> load()

with DAG("waits_deferred", **BY_HAND):
    DateTimeSensorAsync(task_id="wait", target_time="2025-01-01T00:00:00+00:00") >> load()

with DAG("waits_too_early", **BY_HAND):
    DateTimeSensor(task_id="wait", target_time="2037-01-01T00:00:00+00:00", **PATIENTLY) >> load()

with DAG("waits_source", **BY_HAND):
    EmptyOperator(task_id="load")

with DAG("waits_near_miss", **BY_HAND):
    wait_for("source", **PATIENTLY)

with DAG("waits_exact", **BY_HAND):
    wait_for("source", **PATIENTLY)

with DAG("waits_staging", **BY_HAND):
    task_group(group_id="stage")(lambda: transform())()

with DAG("waits_for_group", **BY_HAND):
    wait_for("staging", external_task_group_id="stage", **PATIENTLY)

with DAG("waits_fails_along", **BY_HAND):
    wait_for("staging", failed_states=["failed"], poke_interval=5)

with DAG("waits_hog", **BY_HAND):
    wait_for("starved", external_task_id="load", pool="waits_narrow", poke_interval=30)

with DAG("waits_starved", **BY_HAND):
    load.override(pool="waits_narrow")()

with DAG("waits_own_hog", max_active_tasks=1, **BY_HAND):
    wait_for("own_hog", external_task_id="load", poke_interval=30, priority_weight=10)
    load()
