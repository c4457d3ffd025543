"""Airflow DAGs whose green tasks had errors."""

from datetime import timedelta

from outcomes_kit import BashOperator, pipeline, task

SCRIPT = """python - <<'END'
import traceback
print("Loading", flush=True)
try:
    {}["currency"]
except Exception:
    traceback.print_exc()
%s
END"""

with pipeline("swallowed"):
    BashOperator(task_id="load", bash_command=SCRIPT % "")

with pipeline("handled"):
    BashOperator(task_id="load", bash_command=SCRIPT % "print('Used the default currency. Loaded 310 rows')")

with pipeline("swallowed_in_python"):

    @task
    def load():
        import logging

        try:
            {}["currency"]
        except KeyError:
            logging.getLogger(__name__).exception("Could not load")

    load()

with pipeline("callback_fails"):

    def tell_the_team(context):
        context["channel"]

    BashOperator(task_id="load", bash_command="echo Loaded", on_success_callback=tell_the_team)

with pipeline("second_try"):

    @task(retries=1, retry_delay=timedelta(seconds=1))
    def fetch(ti=None):
        if ti.try_number == 1:
            raise ConnectionRefusedError(111, "Connection refused")

    fetch()
