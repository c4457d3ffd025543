"""Airflow DAGs in which a task fails, with more or less harm to the data."""

import time

from outcomes_kit import DAILY, FAIL_FAST, AirflowException, TaskGroup, fails, marker, pipeline, task, works


@task(trigger_rule="one_failed")
def watcher():
    raise AirflowException("Failing task because one or more upstream tasks failed.")


def on_a_cluster(load, delete, **options):
    create = works("create_cluster")
    create >> load("load") >> delete("delete_cluster").as_teardown(setups=create, **options)


with pipeline("teardown_fails"):
    on_a_cluster(works, fails)

with pipeline("teardown_fails_the_run"):
    on_a_cluster(works, fails, on_failure_fail_dagrun=True)

with pipeline("teardown_works"), TaskGroup("spark"):
    on_a_cluster(works, works)

with pipeline("torn_down"):
    on_a_cluster(fails, works)

with pipeline("clean_up_fails"):
    works("load") >> fails("drop_staging", trigger_rule="all_done")

with pipeline("watcher"):
    load, clean = fails("load"), works("cleanup", trigger_rule="all_done")
    load >> clean
    [load, clean] >> watcher()

with pipeline("watcher_idle"):
    works("load") >> watcher()

with pipeline("notified"):
    fails("load") >> works("notify_team", trigger_rule="one_failed")


def with_a_fallback(first, second, rule="one_success"):
    primary, other = first("fetch_live"), second("read_snapshot", trigger_rule="all_failed")
    primary >> other
    [primary, other] >> works("publish", trigger_rule=rule)


with pipeline("fallback"):
    with_a_fallback(fails, works)

with pipeline("fallback_idle"):
    with_a_fallback(works, works)

with pipeline("fallback_fails"):
    with_a_fallback(fails, fails)

with pipeline("fallback_bad_join"):
    with_a_fallback(works, works, "all_success")

with pipeline("either_source"):
    [fails("fetch_east"), works("fetch_west")] >> works("publish", trigger_rule="one_success")

with pipeline("fail_fast", **FAIL_FAST):

    @task
    def export():
        time.sleep(900)

    @task.sensor(poke_interval=1)
    def export_has_started(dag_run=None, ti=None):
        if hasattr(ti, "get_task_states"):
            states = ti.get_task_states(ti.dag_id, task_ids=["export"], run_ids=[ti.run_id])
            return states[ti.run_id]["export"] == "running"
        return dag_run.get_task_instance("export").state == "running"

    export() >> marker("exported")
    export_has_started() >> fails("load")

with pipeline("past_date", **DAILY):
    fails("load")

with pipeline("task_marked"):
    fails("load") >> marker("done")

with pipeline("run_marked"):
    fails("load") >> works("publish")
