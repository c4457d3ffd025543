from datetime import timedelta

import pytest

from bot.airflow.model import DagDetails, Task
from bot.core.errors import UserError
from tests.diagnosis.scenery import DAY, HOUR, MINUTE, NOW, Scenery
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
    "no-timeout": (
        {"tasks": [Task(task_id="load", retries=2)]},
        {"tasks": [Task(task_id="load", retries=2)], "details": DagDetails(run_timeout=HOUR)},
    ),
    "no-retries": (
        {"tasks": [Task(task_id="load", execution_timeout=HOUR)]},
        {"tasks": [Task(task_id="load", operator="EmptyOperator")]},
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
    answer = await checked(airflow, took=55 * MINUTE, tasks=["load"])
    assert causes_of(answer) == ["nearing-interval", "no-timeout", "no-retries"]
    assert answer.words == snapshot


async def test_no_source_is_quoted_when_excerpts_are_off(airflow):
    answer = await checked(airflow, "none", tasks=["load"], **RISKS["dynamic-start-date"][0])
    assert len(causes_of(answer)) == 3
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
