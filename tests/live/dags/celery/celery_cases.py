"""Tasks that Celery loses, beside ones that run on the same worker and fail or succeed by themselves."""

import os
import time
from pathlib import Path

import psutil

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

with DAG("celery_healthy", schedule=None):

    @task
    def export():
        print("Exported 5 batches")

    export()

with DAG("celery_own_error", schedule=None):

    @task
    def export():
        raise KeyError("currency")

    export()


def its_child_and_below():
    """The worker leads a session of its own. This is the worker's child, and all that the child started."""
    parents = psutil.Process().parents()
    worker = next(
        each for each in parents if each.pid == os.getsid(each.pid) and "celery" in str(each.cmdline())
    )
    return (*reversed(parents[: parents.index(worker)]), psutil.Process())


def meet(own, other):
    """Waits until both tasks are at work on the worker."""
    print("Exported batch 1 of 5", flush=True)
    home = Path(os.environ["AIRFLOW_HOME"])
    (home / own).touch()
    while not (home / other).exists():
        time.sleep(0.2)
    time.sleep(2)  # for the line to reach the log


with DAG("celery_child_killed", schedule=None):

    @task
    def export():
        meet("to_be_killed", "to_freeze")
        for each in its_child_and_below():
            each.kill()

    export()

with DAG("celery_frozen", schedule=None):

    @task
    def export():
        meet("to_freeze", "to_be_killed")
        for each in its_child_and_below():
            each.suspend()

    export()

with DAG("celery_no_worker", schedule=None):

    @task(queue="gpu")
    def train():
        print("Never reached")

    train()

with DAG("celery_worker_killed", schedule=None):

    @task
    def export():
        print("Exported batch 1 of 5", flush=True)
        time.sleep(900)

    export()
