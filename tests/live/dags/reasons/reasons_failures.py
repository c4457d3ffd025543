"""Tasks whose logs hold a reason that the answer must keep."""

import json
import logging
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from airflow import DAG
from airflow.decorators import task

try:
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:
    from airflow.operators.bash import BashOperator

log = logging.getLogger(__name__)

# Every task of this file logs this DAG's TemplateNotFound while the file is parsed.
with DAG("reasons_neighbour", start_date=datetime(2025, 1, 1, tzinfo=UTC), schedule=None):
    BashOperator(task_id="unused", bash_command="absent.sh")

with DAG("reasons_failures", start_date=datetime(2025, 1, 1, tzinfo=UTC), schedule=None):

    @task
    def own_error():
        raise ValueError("the ledger has two closing dates")

    @task
    def handled():
        try:
            Path("/absent/cache.json").read_text()
        except OSError:
            log.exception("The cache could not be read")
        for number in range(5):
            log.info("Built page %s", number)
        raise RuntimeError("page 5 has no owner")

    @task
    def child():
        ran = subprocess.run(
            [sys.executable, "-c", "{}['region']"], capture_output=True, text=True, check=False
        )
        raise Exception(f"Script failed: {ran.stderr}")

    @task
    def not_json():
        json.loads("<html>")

    @task
    def made_twice():
        Path("/tmp").mkdir()

    @task
    def not_executable():
        subprocess.run(["/etc/passwd"], check=True)

    @task
    def aborts():
        os.abort()

    own_error(), handled(), child(), not_json(), made_twice(), not_executable(), aborts()
    BashOperator(task_id="command", bash_command="echo 'fatal: tariff 7 is frozen' >&2; exit 3")
