"""Airflow DAGs whose tasks fail or die, and their look-alikes."""

import os
import signal
import time
from datetime import timedelta

from rules_kit import BY_HAND, DAG, DAILY, EmptyOperator, task, wait_for_upload


@task
def export(with_supervisor, ti=None):
    print("Exported batch 1 of 5")
    time.sleep(2)
    if ti.try_number == 1:
        if with_supervisor:
            os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)


@task
def convert(amount):
    print(100 / amount)


@task
def crunch():
    time.sleep(120)


with DAG("rules_zombie", **DAILY):
    export(True)

with DAG("rules_killed", **DAILY):
    export(False)

with DAG("rules_mapped", **DAILY):
    convert.expand(amount=[0, 1, 0])

with DAG("rules_masked", **DAILY):
    convert(0) >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")

with DAG("rules_gave_up", **DAILY) as gave_up:
    gave_up.max_consecutive_failed_dag_runs = 1  # as an argument, it would break this file before 2.9
    convert(0)

with DAG("rules_slow_task", **DAILY):
    crunch.override(execution_timeout=timedelta(seconds=2))()

with DAG("rules_slow_run", dagrun_timeout=timedelta(seconds=40), **BY_HAND):
    crunch() >> EmptyOperator(task_id="publish")

with DAG("rules_marked", dagrun_timeout=timedelta(hours=1), **BY_HAND):
    wait_for_upload() >> EmptyOperator(task_id="publish")
