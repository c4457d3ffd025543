"""Airflow refuses a field that it does not know, so each write must hold exactly these fields."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from bot.airflow.changes import BackfillPlan, ChosenTask, Clear, Trigger
from bot.airflow.client.messages import RequestError
from bot.airflow.client.write_requests import WriteRequests
from bot.airflow.model import UNMAPPED
from bot.airflow.versions import Release

DAY, SPELLED = datetime(2026, 3, 1, tzinfo=UTC), "2026-03-01T00:00:00+00:00"
RUN, RUN_PATH = "manual__00:00+00", "/dags/sales/dagRuns/manual__00%3A00%2B00"
EVERY_RELEASE = pytest.mark.parametrize("version", ["2.7.3", "2.11.2", "3.0.0", "3.1.8", "3.3.2"])


def on(version):
    return WriteRequests(Release.parse(version))


def sent(request):
    return request.method, request.target, request.body


@EVERY_RELEASE
def test_writes_that_are_the_same_on_every_release(version):
    requests = on(version)
    assert sent(requests.mark_run("sales", RUN, "failed")) == ("PATCH", RUN_PATH, {"state": "failed"})
    assert sent(requests.clear_run_dry_run("sales", RUN)) == ("POST", f"{RUN_PATH}/clear", {"dry_run": True})
    assert sent(requests.create_pool("db", 0)) == ("POST", "/pools", {"name": "db", "slots": 0})
    assert sent(requests.reparse("a.b")) == ("PUT", "/parseDagFile/a.b", None)
    unpause = ("PATCH", "/dags/sales?update_mask=is_paused", {"is_paused": False})
    assert sent(requests.set_paused("sales", False)) == unpause


@EVERY_RELEASE
def test_a_clear_of_a_whole_run_sends_no_default_of_a_newer_release(version):
    assert sent(on(version).clear_tasks(Clear("sales", RUN), dry_run=False)) == (
        "POST",
        "/dags/sales/clearTaskInstances",
        {
            "dry_run": False,
            "dag_run_id": RUN,
            "only_failed": True,
            "include_downstream": True,
            "reset_dag_runs": True,
        },
    )


@pytest.mark.parametrize(
    ("version", "task_ids", "latest"),
    [
        ("2.11.2", ["load", "send"], "absent"),
        ("3.0.6", ["load", "send"], "absent"),
        ("3.1.0", [["load", 0], ["load", 2], "send"], False),
    ],
)
def test_map_indexes_and_the_dag_version_are_sent_from_3_1(version, task_ids, latest):
    tasks = ChosenTask("load", 0), ChosenTask("load", 2), ChosenTask("send")
    body = on(version).clear_tasks(Clear("sales", RUN, tasks, latest_version=False), dry_run=True).body
    assert (body["task_ids"], body.get("run_on_latest_version", "absent")) == (task_ids, latest)


@pytest.mark.parametrize(("map_index", "suffix"), [(UNMAPPED, ""), (0, "/0")])
@pytest.mark.parametrize(("version", "extra"), [("2.11.2", {"dry_run": False}), ("3.0.0", {})])
def test_marking_a_task(version, extra, map_index, suffix):
    request = on(version).mark_task("sales", RUN, "load", map_index, "success")
    path = f"{RUN_PATH}/taskInstances/load{suffix}"
    assert sent(request) == ("PATCH", path, {"new_state": "success", **extra})


def test_only_airflow_3_is_sent_a_null_logical_date():
    assert on("2.11.2").trigger(Trigger("sales", RUN)).body == {"dag_run_id": RUN}
    assert on("3.0.0").trigger(Trigger("sales", RUN)).body == {"dag_run_id": RUN, "logical_date": None}
    dates = dict.fromkeys(("logical_date", "data_interval_start", "data_interval_end"), SPELLED)
    request = on("3.0.0").trigger(Trigger("sales", RUN, DAY, (DAY, DAY)))
    assert sent(request) == ("POST", "/dags/sales/dagRuns", {"dag_run_id": RUN, **dates})


def test_notes_and_pools_differ_on_airflow_2():
    two, three, pool = on("2.11.2"), on("3.0.0"), "/pools/a%20b?update_mask=slots"
    assert sent(two.set_run_note("sales", RUN, "hi")) == ("PATCH", f"{RUN_PATH}/setNote", {"note": "hi"})
    assert sent(three.set_run_note("sales", RUN, "hi")) == ("PATCH", RUN_PATH, {"note": "hi"})
    assert sent(two.resize_pool("a b", 4, None)) == ("PATCH", pool, {"slots": 4})
    whole = {"slots": 4, "pool": "a b", "include_deferred": False}
    assert sent(three.resize_pool("a b", 4, False)) == ("PATCH", pool, whole)


@pytest.mark.parametrize(("dry_run", "path"), [(True, "/backfills/dry_run"), (False, "/backfills")])
def test_a_backfill(dry_run, path):
    request = on("3.0.0").backfill(BackfillPlan("sales", DAY, DAY, 2, "failed"), dry_run=dry_run)
    body = {"dag_id": "sales", "from_date": SPELLED, "to_date": SPELLED}
    assert sent(request) == ("POST", path, body | {"max_active_runs": 2, "reprocess_behavior": "failed"})


@pytest.mark.parametrize("name", ["", "~", "..", "a/b"])
def test_an_id_that_would_address_something_else_is_refused(name):
    with pytest.raises(RequestError):
        on("3.3.2").set_paused(name, True)
    with pytest.raises(RequestError):
        on("3.3.2").clear_tasks(Clear("sales", name), dry_run=False)


def test_starting_the_bot_does_not_import_the_client():
    code = "import sys, bot.cli, bot.doctor, bot.service; print('airflow_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
