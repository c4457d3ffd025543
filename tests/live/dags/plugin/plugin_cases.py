"""Each way of failing that the plugin must report, or keep quiet about."""

import os
import signal
import time
from datetime import UTC, datetime, timedelta

from dagmedic_plugin import notify_dagmedic

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

START = datetime(2025, 1, 1, tzinfo=UTC)


@task
def fail():
    raise ValueError("bad input row")


@task
def fail_on(number):
    if number == 1:
        raise ValueError("bad input row")


@task(retries=1, retry_delay=timedelta(seconds=1))
def fail_once(ti=None):
    if ti.try_number == 1:
        raise ValueError("bad input row")


@task
def vanish():
    os.kill(os.getppid(), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)


@task
def linger():
    time.sleep(120)


with DAG("plugin_exception", schedule=None, start_date=START):
    fail()

with DAG("plugin_mapped", schedule=None, start_date=START):
    fail_on.expand(number=[0, 1])

with DAG("plugin_retried", schedule=None, start_date=START):
    fail_once()

with DAG("plugin_exhausted", schedule=None, start_date=START):
    fail.override(retries=1, retry_delay=timedelta(seconds=1))()

with DAG("plugin_zombie", schedule=None, start_date=START):
    vanish()

with DAG("plugin_timeout", schedule=None, start_date=START, dagrun_timeout=timedelta(seconds=5)):
    linger()

with DAG("plugin_starved", schedule=None, start_date=START, dagrun_timeout=timedelta(seconds=5)):
    linger.override(pool="plugin_absent")()

with DAG("plugin_callback", schedule=None, start_date=START, on_failure_callback=notify_dagmedic):
    fail.override(on_failure_callback=notify_dagmedic)()
