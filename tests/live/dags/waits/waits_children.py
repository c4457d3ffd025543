"""Airflow DAGs that trigger another DAG and wait for it."""

import sqlite3

from waits_kit import BY_HAND, DAG, PATIENTLY, EmptyOperator, TriggerDagRunOperator, task


def parent(name, child, **options):
    with DAG(f"waits_{name}", **BY_HAND):
        TriggerDagRunOperator(
            task_id="start",
            trigger_dag_id=f"waits_{child}",
            wait_for_completion=True,
            poke_interval=5,
            **options,
        ) >> EmptyOperator(task_id="publish")


@task(task_id="load")
def load_from_a_missing_table():
    sqlite3.connect(":memory:").execute("select * from staging_orders")


@task(task_id="load")
def load_on_the_second_try(ti=None):
    if ti.try_number == 1:
        raise ConnectionRefusedError(111, "Connection refused")


@task.sensor(**PATIENTLY)
def wait_for_upload():
    return False


for name, work in {
    "child": load_from_a_missing_table,
    "mended_child": load_on_the_second_try,
    "slow_child": wait_for_upload,
}.items():
    with DAG(f"waits_{name}", **BY_HAND):
        work()

for name in ("good_child", "paused_child"):
    with DAG(f"waits_{name}", **BY_HAND):
        EmptyOperator(task_id="load")

parent("grandparent", "parent")
parent("parent", "child")
parent("parent_of_mended", "mended_child")
parent("parent_of_paused", "paused_child")
parent("parent_of_slow", "slow_child")
parent("parent_of_nothing", "no_such_child")
parent("good_parent", "good_child")
parent("parent_again", "good_child", trigger_run_id="taken")
