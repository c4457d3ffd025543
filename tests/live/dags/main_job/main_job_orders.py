"""A task whose first try loses its connection."""

from datetime import UTC, datetime

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

with DAG("main_job_orders", schedule=None, start_date=datetime(2025, 1, 1, tzinfo=UTC)):

    @task
    def load_orders(ti=None):
        if ti.try_number == 1:
            raise ConnectionResetError(104, "Connection reset by peer")

    @task
    def publish():
        pass

    load_orders() >> publish()
