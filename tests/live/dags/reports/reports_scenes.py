"""DAGs to ask when, eta, status and check about."""

from datetime import timedelta

import pendulum
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, Asset, task
except ImportError:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.operators.empty import EmptyOperator

ORDERS = Asset("s3://reports/orders")
RATES = Asset("s3://reports/rates")
LONG_AGO = pendulum.datetime(2024, 1, 1)
YEARLY = "0 0 1 7 *"

# Berlin has no 02:30 on 30 March 2025, and has it twice on 26 October.
for dag_id in ("reports_spring", "reports_paused"):
    with DAG(
        dag_id,
        schedule=CronDataIntervalTimetable("30 2 * * *", "Europe/Berlin"),
        start_date=pendulum.datetime(2025, 3, 28, tz="Europe/Berlin"),
        end_date=pendulum.datetime(2025, 4, 1, tz="Europe/Berlin"),
        catchup=True,
    ):
        EmptyOperator(task_id="work")

with DAG(
    "reports_autumn",
    schedule=CronTriggerTimetable("30 2 * * *", timezone="Europe/Berlin"),
    start_date=pendulum.datetime(2025, 10, 24, tz="Europe/Berlin"),
    end_date=pendulum.datetime(2025, 10, 28, tz="Europe/Berlin"),
    catchup=True,
):
    EmptyOperator(task_id="work")

with DAG(
    "reports_rates",
    schedule=YEARLY,
    start_date=LONG_AGO,
    catchup=False,
    default_args={"retries": 2, "execution_timeout": timedelta(minutes=10)},
):

    @task(outlets=[RATES])
    def fetch():
        pass

    fetch()

with DAG(
    "reports_orders",
    schedule=YEARLY,
    start_date=LONG_AGO,
    catchup=False,
    default_args={"owner": "ingest-team"},
):

    @task(outlets=[ORDERS])
    def load():
        raise FileNotFoundError("No such file or directory: '/inbox/customer-4711.csv'")

    load()

with DAG("reports_board", schedule=[ORDERS, RATES], start_date=LONG_AGO):
    EmptyOperator(task_id="refresh")

with DAG("reports_flood", schedule="@daily", start_date=LONG_AGO, catchup=True):

    @task
    def rebuild():
        pass

    rebuild()

with DAG("reports_join", schedule=None, start_date=LONG_AGO):

    @task.branch
    def choose():
        return "full"

    (
        choose()
        >> [EmptyOperator(task_id="full"), EmptyOperator(task_id="delta")]
        >> EmptyOperator(task_id="publish")
    )

with DAG(
    "reports_over", schedule="@daily", start_date=LONG_AGO, end_date=LONG_AGO.add(days=9), catchup=False
):
    EmptyOperator(task_id="work")

with DAG(
    "reports_drift", schedule="@daily", start_date=pendulum.now("UTC") - timedelta(days=3), catchup=False
):
    EmptyOperator(task_id="work")
