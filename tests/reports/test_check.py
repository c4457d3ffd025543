from datetime import timedelta

import pytest

from bot.airflow.model import Asset, AssetCondition, AssetEvent, DagDetails, NextRun, Schedule, Task
from bot.core.errors import UserError
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, REFUSED, Scenery, raised
from tests.reports.asking import add_hourly, check, due

SOURCE = """\
from datetime import datetime, timedelta

with DAG(
    "sales",
    schedule="0 * * * *",
    start_date=datetime(2025, 1, 1),
    default_args={"owner": "finance"},
):
    load()
"""
CAREFUL = {
    "tasks": [Task(task_id="load", retries=2, execution_timeout=HOUR)],
    "source": SOURCE,
    "parse_duration": timedelta(seconds=1),
}
MISSED = {"is_paused": True, "next_run": due(NOW - 2 * DAY)}
MOVING = SOURCE.replace("datetime(2025, 1, 1)", "datetime.now() - timedelta(days=2)")


def branching(rule, paths=("full", "delta")):
    return [
        Task(task_id="load", operator="BranchPythonOperator", downstream=paths),
        *(Task(task_id=name, downstream=("join",)) for name in paths if name != "join"),
        Task(task_id="join", trigger_rule=rule, downstream=("publish",)),
        Task(task_id="publish"),
    ]


# Each risk, and a DAG that is like it but safe.
RISKS = {
    "nearing-interval": ({"took": 50 * MINUTE}, {"took": 45 * MINUTE}),
    "nearing-run-timeout": (
        {"details": DagDetails(run_timeout=11 * MINUTE)},
        {"details": DagDetails(run_timeout=20 * MINUTE)},
    ),
    "dynamic-start-date": (
        {"source": MOVING, "details": DagDetails(start_date=NOW - 2 * DAY)},
        {"details": DagDetails(start_date=NOW - 2 * DAY)},
    ),
    "catchup-flood": ({**MISSED, "details": DagDetails(catchup=True)}, MISSED),
    "ignored-argument": (
        {"source": SOURCE.replace('"owner": "finance"', '"catchup": False')},
        {"source": SOURCE.replace("schedule=", "catchup=False, schedule=")},
    ),
    "slow-parse": ({"parse_duration": timedelta(seconds=20)}, {"parse_duration": timedelta(seconds=10)}),
    "ending-soon": (
        {"details": DagDetails(end_date=NOW + 3 * DAY)},
        {"details": DagDetails(end_date=NOW + 300 * DAY)},
    ),
    "never-runs": ({"next_run": NextRun()}, {"next_run": NextRun(), "schedule": Schedule(kind="once")}),
    "skipped-join": (
        {"tasks": branching("all_success")},
        {"tasks": branching("none_failed_min_one_success")},
    ),
}


async def checked(airflow, excerpts="masked", **fields):
    add_hourly(airflow, "sales", "success", "success", "success", **CAREFUL | fields)
    return await check(airflow, "sales", excerpts)


def causes_of(answer):
    return [each["cause"] for each in answer.json["findings"]]


@pytest.mark.parametrize("cause", RISKS)
async def test_each_risk_is_told_from_its_look_alike(cause):
    risky, safe = RISKS[cause]
    assert causes_of(await checked(Scenery(), **risky)) == [cause]
    assert causes_of(await checked(Scenery(), **safe)) == []


@pytest.mark.parametrize(("others", "causes"), [(3, []), (4, ["schedule-stampede"])])
async def test_a_crowd_is_a_stampede_when_it_outnumbers_the_slots(others, causes):
    airflow = Scenery(parallelism=4)
    for number in range(others):
        add_hourly(airflow, f"other_{number}")
    assert causes_of(await checked(airflow)) == causes


async def test_a_smaller_crowd_is_a_stampede_when_its_tasks_are_seen_to_wait(airflow):
    for number in range(5):
        add_hourly(airflow, f"other_{number}")
    add_hourly(airflow, "sales", **CAREFUL)
    run = airflow.add_run("sales", took=10 * MINUTE)
    airflow.add_task(run, "load", start=run.start + 4 * MINUTE)
    assert "usually starts 4 min late" in (await check(airflow, "sales")).words


async def test_risks_come_before_suggestions_with_the_change_to_make(airflow, snapshot):
    add_hourly(
        airflow, "sales", "success", "success", "success", took=55 * MINUTE, **CAREFUL | {"tasks": ["load"]}
    )
    airflow.add_task(airflow.add_run("sales", start=NOW - DAY, took=5 * HOUR), "load")
    airflow.add_failure("sales", REFUSED)
    answer = await check(airflow, "sales")
    assert causes_of(answer) == ["nearing-interval", "no-timeout", "no-retries"]
    assert answer.words == snapshot


async def test_no_source_is_quoted_when_excerpts_are_off(airflow):
    answer = await checked(airflow, "none", tasks=["load"], **RISKS["dynamic-start-date"][0])
    assert causes_of(answer) == ["dynamic-start-date"]
    assert not any(word in answer.words + str(answer.json) for word in ("finance", "days=2"))


async def test_it_says_what_it_could_not_check():
    airflow = Scenery("2.11.2")
    add_hourly(airflow, "sales", **CAREFUL | {"parse_duration": None})
    parse_time, run_time = (await check(airflow, "sales")).json["not_checked"]
    assert "parse time" in parse_time
    assert "no green run yet" in run_time


async def test_a_dag_that_does_not_load_is_sent_to_why(airflow):
    add_hourly(airflow, "sales")
    airflow.break_file("sales.py", "SyntaxError")
    with pytest.raises(UserError, match="why sales"):
        await check(airflow, "sales")


async def test_a_plain_dag_gets_no_tips_even_after_a_bug(airflow):
    add_hourly(airflow, "sales", "success", "success", "success")
    airflow.add_failure("sales", BUG)
    assert causes_of(await check(airflow, "sales")) == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"tasks": []}, "it has no tasks"),
        ({"max_active_runs": 0}, "max_active_runs is 0"),
        ({"tasks": [Task(task_id="load", pool="warehose")]}, "The pool warehose does not exist"),
        (
            {"next_run": NextRun(), "details": DagDetails(start_date=NOW, end_date=NOW - DAY)},
            "is before its start_date",
        ),
        ({"tasks": branching("all_success")}, "join and publish can never run"),
        ({"tasks": branching("all_success", ("full", "join"))}, "will be skipped on one path"),
        (
            {
                "tasks": [
                    Task(task_id="load", downstream=("load_from_backup", "publish")),
                    Task(task_id="load_from_backup", trigger_rule="one_failed", downstream=("publish",)),
                    Task(task_id="publish"),
                ]
            },
            'Set trigger_rule="one_success" on publish',
        ),
    ],
)
async def test_what_can_never_run_is_found_before_any_run(airflow, fields, words):
    add_hourly(airflow, "sales", **CAREFUL | fields)
    answer = await check(airflow, "sales")
    assert len(causes_of(answer)) == 1
    assert words in answer.words


async def test_a_join_that_has_run_follows_a_branch_that_takes_several_paths(airflow):
    add_hourly(airflow, "sales", tasks=branching("all_success"))
    airflow.add_task(airflow.add_run("sales"), "join")
    assert causes_of(await check(airflow, "sales")) == []


@pytest.mark.parametrize(
    ("needs", "events", "causes"),
    [("all", [], ["never-runs"]), ("any", [], []), ("all", [AssetEvent(when=NOW)], [])],
)
async def test_an_asset_that_nothing_updates_matters_only_if_it_is_needed(airflow, needs, events, causes):
    condition = AssetCondition(needs=needs, parts=(AssetCondition(uri="a"), AssetCondition(uri="b")))
    airflow.add_dag(
        "sales", schedule=Schedule(kind="assets"), details=DagDetails(assets=condition), **CAREFUL
    )
    airflow.assets += [
        Asset(uri="a", name="a", asset_id=1, consumers=("sales",), producers=(("orders", "load"),)),
        Asset(uri="b", name="b", asset_id=2, consumers=("sales",)),
    ]
    airflow.asset_events[2] = events
    assert causes_of(await check(airflow, "sales")) == causes


@pytest.mark.parametrize("excerpts", ["masked", "none"])
async def test_a_first_try_that_fails_in_every_run_is_given_its_cause(airflow, excerpts):
    add_hourly(airflow, "sales", **CAREFUL)
    error = raised("FileNotFoundError: [Errno 2] No such file or directory: '/inbox/ledger.csv'")
    for hours in (3, 2, 1):
        run = airflow.add_run("sales", start=NOW - hours * HOUR)
        airflow.add_task(run, "load", "up_for_retry", log=error, max_tries=2)
        airflow.add_task(run, "load", try_number=2, max_tries=2)
    answer = await check(airflow, "sales", excerpts)
    assert causes_of(answer) == ["first-try-fails"]
    assert "each of its last 3 runs" in answer.words
    assert "is not there" in answer.words
    assert ("ledger" in answer.words + str(answer.json)) == (excerpts == "masked")
    airflow.add_task(airflow.add_run("sales", start=NOW - 4 * HOUR), "load", max_tries=2)
    assert causes_of(await check(airflow, "sales")) == []
