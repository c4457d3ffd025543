"""Airflow DAGs that each have one thing wrong."""

from datetime import timedelta

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import task
from patterns_kit import DAY, START, fails, marker, pipeline, until_tomorrow, works

BRIEF = timedelta(seconds=5)
ONE_DAY = {"schedule": "@daily", "end_date": START, "catchup": True}

with pipeline("bad_child"):
    fails("load")

with pipeline("deferred_parent_of_bad"):
    TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="patterns_bad_child",
        wait_for_completion=True,
        deferrable=True,
        poke_interval=5,
    )

with pipeline("bad_source", **ONE_DAY):
    fails("load")

with pipeline("deferred_on_bad", **ONE_DAY):
    ExternalTaskSensor(
        task_id="wait_for_source",
        external_dag_id="patterns_bad_source",
        external_task_id="load",
        failed_states=["failed"],
        deferrable=True,
        poke_interval=5,
    )

with pipeline("deferred_too_long"):
    ExternalTaskSensor(
        task_id="wait_for_close",
        external_dag_id="patterns_waits_for_its_time",
        execution_date_fn=lambda _: START,
        deferrable=True,
        timeout=5,
        poke_interval=2,
    )

with pipeline("run_out_of_time", dagrun_timeout=12 * BRIEF):
    until_tomorrow() >> works("load")

with pipeline("behind_yesterday", schedule="@daily", end_date=START + DAY, catchup=True, max_active_runs=1):
    works("extract", wait_for_downstream=True) >> fails("load")

with pipeline("misspelt_branch"):
    task.branch(task_id="choose")(lambda: "ful_load")() >> [marker("full_load"), marker("delta_load")]

with pipeline("maps_over_text"):
    files = task(task_id="list_files")(lambda: "a.csv,b.csv")()
    task(task_id="load")(lambda name: print(name)).expand(name=files)

with pipeline("maps_over_too_many"):
    files = task(task_id="list_files")(lambda: list(range(2000)))()
    task(task_id="load")(lambda name: print(name)).expand(name=files)

with pipeline("setup_fails"):
    create = fails("create_cluster")
    create >> works("load") >> works("delete_cluster").as_teardown(setups=create)

with pipeline("after_its_end", default_args={"end_date": START + DAY}):
    works("load")

with pipeline("paused_itself", max_consecutive_failed_dag_runs=1):
    fails("load")

with pipeline("wider_than_its_pool"):
    works("load", pool_slots=500)

with pipeline("bad_callback"):

    @task(on_failure_callback=lambda context: context["channel"])
    def load():
        __import__("warehouse_client")

    load()

with pipeline("scheduled_without_conf", **ONE_DAY):

    @task
    def export(dag_run=None):
        print(dag_run.conf["customer"])

    export()
