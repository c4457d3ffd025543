"""Tasks that fail on their first try, and one that hangs."""

import time
from datetime import UTC, datetime

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

for name in ("marked", "rerun"):
    with DAG(f"marks_{name}", schedule=None, start_date=datetime(2025, 1, 1, tzinfo=UTC)):

        @task
        def load(ti=None):
            if ti.try_number == 1:
                raise KeyError("customer_id")

        load()

with DAG("marks_hung", schedule=None, start_date=datetime(2025, 1, 1, tzinfo=UTC)):

    @task
    def wait():
        time.sleep(300)

    wait()
