"""One of everything that the client reads."""

from datetime import timedelta

import pendulum

try:
    from airflow.sdk import DAG, Asset, task
except ImportError:
    from airflow import DAG
    from airflow import Dataset as Asset
    from airflow.decorators import task

START = pendulum.datetime(2025, 1, 1, tz="Europe/Berlin")
ORDERS, STOCK = Asset("s3://reader/orders"), Asset("s3://reader/stock")
DATABASE = "postgresql://etl:never-in-slack@db.example/sales"

with DAG(
    "reader_source",
    start_date=START,
    schedule=None,
    tags=["finance"],
    max_active_runs=3,
    dagrun_timeout=timedelta(hours=2),
    default_args={"owner": "data-team"},
):

    @task(outlets=[ORDERS])
    def extract():
        pass

    @task(retries=1, retry_delay=timedelta(seconds=1))
    def load(part):
        if part == 1:
            raise ValueError(f"cannot write to {DATABASE}")

    @task
    def publish():
        pass

    extract() >> load.expand(part=[0, 1]) >> publish()

with DAG("reader_fixable", start_date=START, schedule=None):
    load(1)

with DAG("reader_consumer", start_date=START, schedule=[ORDERS, STOCK], catchup=False):
    task(task_id="report")(lambda: None)()

with DAG("reader_nightly", start_date=START, schedule="30 2 * * *", catchup=False):
    task(task_id="report")(lambda: None)()
