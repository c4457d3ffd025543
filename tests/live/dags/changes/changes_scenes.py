"""Green at first. The test then edits this file, a connection and a variable."""

import socket
from datetime import UTC, datetime

try:
    from airflow.sdk import DAG, BaseHook, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

    try:
        from airflow.hooks.base import BaseHook
    except ImportError:
        from airflow.sdk.bases.hook import BaseHook

USUAL = {"schedule": None, "start_date": datetime(2025, 1, 1, tzinfo=UTC), "is_paused_upon_creation": False}

with DAG("changes_orders", **USUAL):

    @task
    def transform():
        row = {"amount_eur": 120}
        total = row["amount_eur"]
        print(total)

    transform()

with DAG("changes_partner", **USUAL):

    @task
    def fetch():
        partner = BaseHook.get_connection("changes_partner_api")
        socket.create_connection((partner.host, partner.port), timeout=20).close()

    fetch()

with DAG("changes_outside", **USUAL):

    @task
    def load(run_id=None):
        row = {"currency": "EUR"} if run_id == "green" else {}
        print(row["currency"])

    load()

with DAG("changes_regions", **USUAL):

    @task
    def report(dag_run=None):
        print({"north": 1}[dag_run.conf["region"]])

    report()
