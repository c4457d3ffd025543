"""An Airflow DAG that a later deploy adds a task to."""

import time

from rules_kit import BY_HAND, DAG, task


@task
def load_sales():
    time.sleep(1)  # a green run of under a second may have had no tasks, so the rule passes over it


@task
def load_returns(ds=None):
    if ds < "2025-06-01":
        raise FileNotFoundError(2, "No such file or directory", f"/data/returns/{ds}.csv")


with DAG("rules_grown", **BY_HAND):
    load_sales()
