"""Runs Airflow's own example DAGs, on a server of their own."""

from datetime import UTC, datetime

import psycopg

from bot.demo.airflow.stage import wait_for
from tests.diagnosis.staged_examples import BY_HAND, CASES, FREQUENT, READERS, name_of
from tests.support.servers import running_airflow

LEFT_WAITING = ("example_hitl_operator", "example_external_task_marker_child", "example_sensors")
CONF = {"example_params_ui_tutorial": {"required_field": "some value"}}
PATIENCE = 1200


def wait_until_between_hourly_runs():
    """An hourly example feeds a rollup on the hour, or at once if first parsed within 6 minutes of it."""
    wait_for("the hour to be past", lambda: datetime.now(UTC).minute, lambda at: 7 <= at < 52, timeout=1000)


def server_with_examples(version):
    """Parses each of the seventy files once, and waits longer than usual for tasks that all start at once."""
    settings = {"core.load_examples": True, "core.dagbag_import_timeout": 120}
    if version.startswith("2"):
        parser = "scheduler"
        settings |= {"scheduler.scheduler_zombie_task_threshold": 300, "core.dag_file_processor_timeout": 180}
        settings["core.check_slas"] = False  # a missed SLA would send mail
    else:
        wait_until_between_hourly_runs()
        parser = "dag_processor"
        settings |= {
            "scheduler.task_instance_heartbeat_timeout": 300,
            f"{parser}.dag_file_processor_timeout": 180,
        }
    settings |= {f"{parser}.min_file_process_interval": 3600, f"{parser}.stale_dag_threshold": 7200}
    return running_airflow(version, triggerer=True, settings=settings)


def served(airflow):
    """The examples that Airflow has parsed so far. A sub-DAG is part of its parent."""
    dags = airflow.all_dags()
    return [dag["dag_id"] for dag in dags if "example_dags" in dag["fileloc"] and not dag.get("is_subdag")]


def among(dag_ids, names):
    return [dag_id for dag_id in dag_ids if name_of(dag_id) in names.split()]


def frequent(airflow, dag_ids):
    catching_up = "example_workday_timetable" if airflow.major == 2 else ""
    return among(dag_ids, f"{FREQUENT} {catching_up}")


def active(airflow):
    runs = airflow.api.get("/dags/~/dagRuns", state=["queued", "running"], limit=100)["dag_runs"]
    return {run["dag_id"] for run in runs}


def wait_until_idle(airflow, dag_ids):
    ending = set(dag_ids) - set(LEFT_WAITING)
    wait_for("the runs to end", lambda: active(airflow) & ending, lambda busy: not busy, timeout=PATIENCE)


def wait_for_a_finished_run(airflow, dag_ids):
    for dag_id in dag_ids:
        wait_for(
            f"a run of {dag_id} to end",
            lambda each=dag_id: [run for run in airflow.runs(each) if run["state"] in ("success", "failed")],
            timeout=PATIENCE,
        )


def activate_the_writers_asset(airflow):
    """Two examples give one URI different names, and Airflow 3 activates whichever it parsed first."""
    with psycopg.connect(airflow.server.postgres.url("airflow")) as database:
        changed = database.execute(
            "UPDATE asset_active SET name = 'test-asset' WHERE uri = 's3://output/1.txt'"
        )
        assert changed.rowcount == 1


def start(airflow, dag_ids):
    """Gives those that it has unpaused. Consumers go first, since a paused DAG misses an asset's update."""

    def has_a_next_run(dag_id):
        dag = airflow.dag(dag_id)
        return bool(dag.get("next_dagrun_run_after") or dag.get("next_dagrun"))

    if airflow.major == 3:
        activate_the_writers_asset(airflow)
    airflow.api.call("POST", "/connections", {"connection_id": "fs_default", "conn_type": "fs"})
    later = [*frequent(airflow, dag_ids), *among(dag_ids, READERS)]
    first = [each for each in dag_ids if name_of(each) in CASES and each not in later]
    airflow.unpause(
        *(f"{each}.section-{n}" for each in among(dag_ids, "example_subdag_operator") for n in "12")
    )
    airflow.unpause(*sorted(first, key=has_a_next_run))
    for dag_id in among(dag_ids, f"{BY_HAND} example_hitl_operator"):
        date = datetime.now(UTC).isoformat()
        airflow.trigger(dag_id, "by_hand", logical_date=date, conf=CONF.get(dag_id, {}))
    return first


def finish(airflow, dag_ids):
    """Runs those that must come last, and leaves the frequent ones unpaused."""
    last = [*frequent(airflow, dag_ids), *among(dag_ids, READERS)]
    airflow.unpause(*last)
    wait_for_a_finished_run(airflow, last)
    airflow.wait_for_task("example_sensors", "by_hand", "wait_for_file_async", "success", "failed")
