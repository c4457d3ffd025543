"""Stages the DAGs in tests/live/dags/waits, all at once."""

from contextlib import contextmanager
from datetime import UTC, datetime

from bot.demo.airflow.stage import run_path, wait_for
from bot.diagnosis.rules.deadlock import LONGER_THAN_A_POKE
from tests.support.servers import DAGS

DATE = "2025-07-01T00:00:00Z"
NOTE = "Vendor resends the file at 9, do not rerun"
FINISHED = {
    "success": "good_parent mapped_well orders exporter exact",
    "failed": "grandparent parent_of_mended parent_of_nothing parent_again mixed group oversized conf "
    "conf_template no_file staging fails_along rates for_acme for_bolt for_cora",
}
UNDER_WAY = {
    "parent_of_paused": ("start", "running"),
    "parent_of_slow": ("start", "running"),
    "futile": ("score", "up_for_retry"),
    "hopeful": ("fetch", "up_for_retry"),
    "deferred": ("wait", "deferred"),
    "hog": ("wait", "running"),
    "own_hog": ("wait", "running"),
    **dict.fromkeys(
        ("for_file", "too_early", "near_miss", "for_group", "noted", "noted_task"),
        ("wait", "up_for_reschedule"),
    ),
}
STARTED_LATER = "parent child mended_child slow_child good_child source starved dateless"
CONSUMERS = "either any misspelt alias unused_alias"
ON_AIRFLOW_3 = "partitions partitions_met by_name"


def dag_ids(*names):
    return [f"waits_{name}" for each in names for name in each.split()]


def unpaused(airflow):
    newer = [ON_AIRFLOW_3] if airflow.series >= (3, 2) else []
    return dag_ids(
        *FINISHED.values(), *UNDER_WAY, STARTED_LATER, CONSUMERS, *newer, "shop_east shop_west shop_closed"
    )


@contextmanager
def staged(airflow):
    airflow.api.request("POST", "/pools", {"name": "waits_narrow", "slots": 1})
    airflow.api.request("POST", "/connections", {"connection_id": "waits_files", "conn_type": "fs"})
    try:
        with airflow.dags("waits", *unpaused(airflow)):
            set_going(airflow)
            go_on(airflow)
            yield
    finally:
        airflow.api.request("DELETE", "/pools/waits_narrow")
        airflow.api.request("DELETE", "/connections/waits_files")


def set_going(airflow):
    airflow.unpause(*unpaused(airflow))
    airflow.trigger("waits_good_child", "taken")
    airflow.trigger("waits_source", "first", logical_date=DATE)
    airflow.wait_for_run("waits_source", "first", "success")
    airflow.trigger("waits_conf", "before", conf={"customer": "acme"}, logical_date="2025-06-01T00:00:00Z")
    for dag_id in dag_ids(*FINISHED.values(), *UNDER_WAY):
        date = "2025-07-01T00:00:00.035Z" if dag_id == "waits_near_miss" else DATE
        airflow.trigger(dag_id, "first", logical_date=date)
    airflow.trigger("waits_dateless", "first")
    if airflow.series >= (3, 2):
        for name, key in (("sales", "2025-07-01"), ("costs", "2025-06-30")):
            (asset,) = airflow.api.get("/assets", uri_pattern=f"waits/{name}")["assets"]
            airflow.api.call("POST", "/assets/events", {"asset_id": asset["id"], "partition_key": key})


def go_on(airflow):
    for name, (task_id, state) in UNDER_WAY.items():
        airflow.wait_for_task(f"waits_{name}", "first", task_id, state)
    source = (DAGS / "waits" / "waits_broken_factory.py").read_text().replace(', "closed"', "")
    airflow.write_file("waits_broken_factory.py", source)
    airflow.trigger("waits_starved", "first", logical_date=DATE)
    mark_with_notes(airflow)
    for state, names in FINISHED.items():
        for dag_id in dag_ids(names):
            airflow.wait_for_run(dag_id, "first", state)
    (mended,) = airflow.runs("waits_mended_child")
    airflow.api.call(
        "POST", f"{run_path('waits_mended_child', mended['dag_run_id'])}/clear", {"dry_run": False}
    )
    wait_for("the dropped DAG to go stale", lambda: not airflow.is_parsed(airflow.dag("waits_shop_closed")))
    file = airflow.dags_folder / "waits_broken_factory.py"
    airflow.write_file(file.name, f"{file.read_text()}\nimport shop_list\n")
    airflow.wait_for_import_error(file.name)
    airflow.wait_for_run("waits_mended_child", mended["dag_run_id"], "success")
    airflow.wait_for_task("waits_starved", "first", "load", "scheduled")
    wait_for("the sensors to have held their slots for a while", lambda: have_poked_long(airflow))
    airflow.wait_for_run("waits_dateless", "first", "failed" if airflow.major == 3 else "success")


def have_poked_long(airflow):
    starts = (airflow.task(dag_id, "first", "wait")["start_date"] for dag_id in dag_ids("hog own_hog"))
    return datetime.now(UTC) - max(map(datetime.fromisoformat, starts)) > LONGER_THAN_A_POKE


def mark_with_notes(airflow):
    run, task = (
        run_path("waits_noted", "first"),
        f"{run_path('waits_noted_task', 'first')}/taskInstances/wait",
    )
    if airflow.major == 3:
        airflow.api.call("PATCH", run, {"state": "failed", "note": NOTE})
        airflow.api.call("PATCH", task, {"new_state": "failed", "note": NOTE})
    else:
        for path, mark in ((run, {"state": "failed"}), (task, {"new_state": "failed", "dry_run": False})):
            airflow.api.call("PATCH", f"{path}/setNote", {"note": NOTE})
            airflow.api.call("PATCH", path, mark)
    airflow.wait_for_run("waits_noted_task", "first", "failed")
