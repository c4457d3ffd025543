"""An Airflow DAG whose task loses its worker once. The test shortens the delay when the retry may start."""

import os
import signal
import time
from datetime import timedelta

from rules_kit import DAG, DAILY, task

with DAG("rules_revived", **DAILY):

    @task(retries=1, retry_delay=timedelta(hours=1))
    def export(ti=None):
        print("Exported batch 1 of 5")
        time.sleep(2)
        if ti.try_number == 1:
            os.kill(os.getppid(), signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)

    export()
