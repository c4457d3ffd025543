"""`why`, `eta`, `status` and `when` are asked about the same scenes, and must tell one story."""

import pytest

from bot.airflow.model import Asset, AssetCondition, DagDetails, Schedule, Task
from tests.diagnosis.scenery import BUG, DAY, HOUR, NOW, Scenery
from tests.reports.asking import add_hourly, due, eta, status, when

TODAY, BEFORE, PAST = NOW - HOUR, NOW - 2 * HOUR, NOW - 3 * DAY


def ran(airflow, date, state, run_type="scheduled", **tasks):
    start = {"start": date} if run_type == "scheduled" else {}
    run = airflow.add_run("sales", state, logical_date=date, run_type=run_type, **start)
    for task_id, its in tasks.items():
        airflow.add_task(run, task_id, its, log=BUG if its == "failed" else "")


def healthy(airflow):
    add_hourly(airflow, "sales", "success", "success")


def past_date_after_a_failure(airflow):
    add_hourly(airflow, "sales", "success", "failed")
    ran(airflow, PAST, "success", "manual", load="success")


def past_date_fails(airflow):
    healthy(airflow)
    ran(airflow, PAST, "failed", "manual", load="failed")


def fallback(airflow):
    tasks = [
        Task(task_id="load", downstream=("load_from_backup",)),
        Task(task_id="load_from_backup", trigger_rule="one_failed"),
    ]
    add_hourly(airflow, "sales", tasks=tasks)
    ran(airflow, TODAY, "success", load="failed", load_from_backup="success")


def teardown(airflow):
    tasks = [
        Task(task_id="create", downstream=("load", "delete")),
        Task(task_id="load", downstream=("delete",)),
        Task(task_id="delete", trigger_rule="all_done_setup_success"),
    ]
    add_hourly(airflow, "sales", tasks=tasks)
    ran(airflow, TODAY, "failed", create="success", load="success", delete="failed")


def hidden_failure(airflow):
    tasks = [Task(task_id="load", downstream=("notify",)), Task(task_id="notify", trigger_rule="all_done")]
    add_hourly(airflow, "sales", tasks=tasks)
    ran(airflow, BEFORE, "success", load="success", notify="success")
    ran(airflow, TODAY, "success", load="failed", notify="success")


def only_skipped(airflow):
    tasks = [Task(task_id="wait", operator="FileSensor", downstream=("load",)), Task(task_id="load")]
    add_hourly(airflow, "sales", tasks=tasks)
    ran(airflow, BEFORE, "success", wait="success", load="success")
    ran(airflow, TODAY, "success", load="skipped")
    airflow.add_task([*airflow.runs.values()][-1], "wait", "skipped", try_number=1)


def branch(airflow, rule="none_failed_min_one_success", publish="success"):
    tasks = [
        Task(task_id="choose", operator="BranchPythonOperator", downstream=("full", "delta")),
        *(Task(task_id=name, downstream=("publish",)) for name in ("full", "delta")),
        Task(task_id="publish", trigger_rule=rule),
    ]
    add_hourly(airflow, "sales", tasks=tasks)
    ran(airflow, TODAY, "success", choose="success", full="skipped", delta="success", publish=publish)


def skipped_join(airflow):
    branch(airflow, "all_success", "skipped")


# The scene, the cause, the state of the data, and the date of the last good data.
STORIES = [
    (healthy, None, "up-to-date", TODAY),
    (branch, None, "up-to-date", TODAY),
    (past_date_after_a_failure, "code-error", "blocked", BEFORE),
    (past_date_fails, "code-error", "unknown", TODAY),
    (fallback, "fallback-used", "up-to-date", TODAY),
    (teardown, "cleanup-failed", "up-to-date", TODAY),
    (hidden_failure, "masked-failure", "blocked", BEFORE),
    (only_skipped, "all-skipped", "unknown", BEFORE),
    (skipped_join, "skipped-join", "blocked", None),
]


@pytest.mark.parametrize("version", ["3.3.2", "2.11.2"])
@pytest.mark.parametrize(("stage", "cause", "state", "data_date"), STORIES)
async def test_all_answers_agree(version, stage, cause, state, data_date):
    airflow = Scenery(version)
    stage(airflow)
    findings = (await airflow.why("sales")).findings[:1]
    assert [each.cause for each in findings] == ([cause] if cause else [])

    listed = (await status(airflow)).json["deployments"][0]["findings"]
    assert [(each["cause"], each["summary"]) for each in listed] == [
        (cause, str(each.summary.in_detail())) for each in findings
    ]

    data = await eta(airflow, "sales")
    assert (data.json["state"], data.json["data_date"]) == (state, data_date)
    assert bool(data.json["blocker"]) == (state != "up-to-date")
    assert ("the data is there" in data.words) == ("the data is there" in airflow.words)

    (first, *_) = (await when(airflow, "sales")).json["runs"]
    assert first["run_after"] == NOW + HOUR
    assert f"starts {first['run_after']:%Y-%m-%d %H:%M}" in data.words or state == "blocked"


async def test_all_answers_count_the_same_runs_behind_a_pause(airflow):
    add_hourly(airflow, "sales", "success", is_paused=True, next_run=due(NOW - 2 * HOUR))
    await airflow.why("sales")
    assert "Unpausing starts 2 runs" in airflow.words
    assert "unpausing starts 2 runs" in (await when(airflow, "sales")).words
    assert (await eta(airflow, "sales")).json["blocker"]["cause"] == "paused"


async def test_all_answers_name_the_same_part_of_an_asset_condition(airflow):
    a, b, c = (AssetCondition(uri=uri) for uri in "abc")
    condition = AssetCondition(needs="any", parts=(a, AssetCondition(parts=(b, c))))
    airflow.add_dag(
        "sales", schedule=Schedule(kind="assets"), details=DagDetails(assets=condition), tasks=["load"]
    )
    airflow.assets += [Asset(uri=uri, name=uri, asset_id=ord(uri), consumers=("sales",)) for uri in "abc"]
    airflow.arrived_assets["sales"] = ["b"]
    await airflow.why("sales")
    data, runs = await eta(airflow, "sales"), await when(airflow, "sales")
    assert "an update of a or c" in airflow.words
    assert "an update of a or c" in data.words
    assert data.json["state"] != "up-to-date"
    assert "It is scheduled on a or (b and c).\nIt waits for a or c." in runs.words

    airflow.add_history("sales", "success")  # half of one of its conditions promises no further run
    await airflow.why("sales")
    assert "Nothing is wrong" in airflow.words
    assert (await eta(airflow, "sales")).json["state"] == "up-to-date"
