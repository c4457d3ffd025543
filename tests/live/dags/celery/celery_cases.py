"""Tasks that Celery loses, beside ones that run on the same worker and fail or succeed by themselves."""

import os
import time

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

with DAG("celery_child_killed", schedule=None):

    @task
    def export():
        print("Exported batch 1 of 5", flush=True)
        time.sleep(2)  # for the line to reach the log
        # The worker leads a session of its own. Its child goes, with all that the child started.
        parents = psutil.Process().parents()
        worker = next(
            each for each in parents if each.pid == os.getsid(each.pid) and "celery" in str(each.cmdline())
        )
        child_and_below = parents[: parents.index(worker)]
        for each in (*reversed(child_and_below), psutil.Process()):
            each.kill()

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
