"""Brings the DAGs in tests/live/dags/patterns to the states that they are asked about in."""

from datetime import UTC, datetime

from bot.demo.airflow.stage import run_path, wait_for
from tests.diagnosis.staged_patterns import CASES
from tests.live.examples_stage import PATIENCE, wait_for_a_finished_run, wait_until_idle

DAG_IDS = [f"patterns_{name}" for name in (*CASES, "good_child", "bad_child", "bad_source")]
LEFT_WAITING = (
    "one_at_a_time",
    "waits_for_its_time",
    "behind_yesterday",
    "wider_than_its_pool",
    "wrong_date",
)


def start(airflow):
    airflow.unpause(*DAG_IDS)
    for dag_id in DAG_IDS:
        if airflow.dag(dag_id)["timetable_summary"] in (None, "None") and not dag_id.endswith("_child"):
            airflow.trigger(dag_id, "first", logical_date=datetime.now(UTC).isoformat())


def finish(airflow):
    wait_for_a_finished_run(
        airflow, ["patterns_cleared", "patterns_marked_skipped", "patterns_behind_yesterday"]
    )
    clear = {"dag_run_id": "first", "dry_run": False, "only_failed": True}
    airflow.api.call("POST", "/dags/patterns_cleared/clearTaskInstances", clear)
    skip = {"new_state": "skipped"}
    airflow.api.call("PATCH", f"{run_path('patterns_marked_skipped', 'first')}/taskInstances/enrich", skip)
    wait_for("the second day", lambda: airflow.runs("patterns_behind_yesterday")[1:], timeout=PATIENCE)
    airflow.wait_for_task("patterns_waits_for_its_time", "first", "wait_for_close", "deferred")
    (run,) = wait_for("its run", lambda: airflow.runs("patterns_deferred_on_wrong_date"))
    airflow.wait_for_task(run["dag_id"], run["dag_run_id"], "wait_for_leap", "deferred")
    airflow.wait_for_task("patterns_one_at_a_time", "first", "load", "running", map_index=0)
    wait_until_idle(airflow, [each for each in DAG_IDS if not each.endswith(LEFT_WAITING)])
