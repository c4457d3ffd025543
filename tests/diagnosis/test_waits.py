"""Stalls with nothing red, the chains behind them, and which cause comes first."""

import pytest

from bot.airflow.model import Asset, AssetCondition, DagDetails, DagWarning, NextRun, Schedule, Task
from bot.airflow.queries import GetDag, ListPools
from bot.evidence.query import Unreadable
from bot.evidence.waves import MOST_QUERIES
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, Scenery, log

DUE = NOW - HOUR


@pytest.fixture(params=["3.3.2", "2.11.2"])
def airflow(request):
    return Scenery(request.param)


def due_at(moment):
    return NextRun(logical_date=moment, interval_start=moment, interval_end=moment, run_after=moment)


def add_failed_source(airflow, dag_id="source"):
    return airflow.add_task(airflow.add_run(dag_id, "failed", start=DUE), "load", "failed", log=BUG)


def add_consumer(airflow, dag_id, needs, *producers):
    uris = [f"s3://{producer}" for producer in producers]
    condition = AssetCondition(needs=needs, parts=tuple(AssetCondition(uri=uri) for uri in uris))
    airflow.add_dag(
        dag_id, tasks=["load"], schedule=Schedule(kind="assets"), details=DagDetails(assets=condition)
    )
    for uri, producer in zip(uris, producers, strict=True):
        ends = {"producers": ((producer, "load"),), "consumers": (dag_id,)}
        airflow.assets.append(Asset(uri=uri, name=uri, asset_id=len(airflow.assets), **ends))


async def test_a_chain_of_sensors_ends_at_the_root_and_the_fix_goes_there(airflow):
    add_failed_source(airflow)
    airflow.add_sensor("mart", "source")
    airflow.add_sensor("report", "mart")
    finding = await airflow.first("report")
    assert list(map(str, finding.chain)) == ["report.wait", "mart.wait", "source.load"]
    assert [(fix.remedy, fix.dag_id) for fix in finding.fixes] == [("retry", "source")]
    await airflow.why("source")
    assert "Waiting downstream: DAG mart." in airflow.words


async def test_a_chain_too_long_to_follow_is_not_called_healthy(airflow):
    add_failed_source(airflow, "step_0")
    for step in range(1, 30):
        airflow.add_sensor(f"step_{step}", f"step_{step - 1}")
    finding = await airflow.first("step_29")
    assert (finding.confidence, finding.alertable, finding.root.cause) == ("low", False, "unknown")
    assert f"Next: Ask why about {finding.root.subject.dag_id}." in airflow.words
    assert airflow.count() <= MOST_QUERIES


async def test_a_dag_that_may_not_be_read_is_a_loose_end(airflow):
    add_failed_source(airflow)
    airflow.add_sensor("report", "source")
    airflow.canned[GetDag("source")] = Unreadable("forbidden", "this login may not read it")
    assert await airflow.causes("report") == ["waiting-for-dag", "unknown"]
    assert "held up" not in airflow.words


@pytest.mark.parametrize("size", [1, 2, 3])
async def test_a_circle_of_sensors_ends(airflow, size):
    for place in range(size):
        airflow.add_sensor(f"dag_{place}", f"dag_{(place + 1) % size}")
    assert await airflow.causes("dag_0") == ["waiting-for-dag"]
    assert "wait in a circle" in airflow.words


async def test_a_circle_of_assets_ends(airflow):
    add_consumer(airflow, "hen", "all", "egg")
    add_consumer(airflow, "egg", "all", "hen")
    assert set(await airflow.causes("hen")) == {"waiting-for-assets"}


async def test_a_sensor_that_gave_up_is_retried_after_its_root(airflow):
    add_failed_source(airflow)
    airflow.add_sensor("report", "source", "failed")
    finding = await airflow.first("report")
    assert (finding.cause, finding.root.cause, finding.retry) == ("sensor-timeout", "code-error", "futile")
    assert [fix.dag_id for fix in finding.fixes] == ["source", "report"]


async def test_a_sensor_that_gave_up_too_soon_is_worth_a_retry(airflow):
    airflow.add_task(airflow.add_run("source", start=DUE, took=30 * MINUTE), "load")
    airflow.add_sensor("report", "source", "failed")
    assert (await airflow.first("report")).retry == "helps"
    assert "has since succeeded" in airflow.words


async def test_a_sensor_waits_in_vain_for_a_dag_that_does_not_exist(airflow):
    airflow.add_sensor("report", "sorce")
    assert await airflow.causes("report") == ["waits-for-missing-run"]
    assert "no DAG called sorce" in airflow.words


async def test_a_sensor_in_a_manual_run_is_not_told_to_change_its_code(airflow):
    airflow.add_dag("source", cron="0 0 * * *", next_run=due_at(NOW.replace(hour=0) + DAY))
    airflow.add_sensor("report", "source", run_type="manual")
    finding = await airflow.first("report")
    assert (finding.cause, finding.fixes[0].remedy) == ("waits-for-missing-run", "mark-success")
    assert "execution_delta" not in airflow.words


async def test_a_date_that_the_other_dag_passed_over_is_offered_as_a_trigger(airflow):
    airflow.add_dag("source", cron="0 * * * *", next_run=due_at(NOW + HOUR))
    airflow.add_sensor("report", "source")
    (fix,) = (await airflow.first("report")).fixes
    assert (fix.remedy, fix.dag_id, fix.arguments) == ("trigger", "source", {"logical_date": DUE.isoformat()})


async def test_a_sensor_is_followed_to_a_paused_dag(airflow):
    airflow.add_dag("source", cron="0 * * * *", next_run=due_at(DUE), is_paused=True)
    airflow.add_sensor("report", "source")
    assert await airflow.causes("report") == ["waiting-for-dag", "paused"]


@pytest.mark.parametrize(("needs", "causes"), [("all", ["waiting-for-assets", "code-error"]), ("any", [])])
async def test_one_healthy_producer_is_enough_only_for_any(airflow, needs, causes):
    add_failed_source(airflow)
    airflow.add_history("other", "success")
    add_consumer(airflow, "report", needs, "source", "other")
    airflow.add_history("report", "success")
    assert await airflow.causes("report") == causes


@pytest.mark.parametrize("component", ["scheduler", "database"])
async def test_a_dead_component_outranks_a_failure_and_replaces_the_stalls(airflow, component):
    add_failed_source(airflow, "orders")
    airflow.add_waiting("orders", "load", "scheduled", pool="absent")
    assert await airflow.causes("orders") == ["pool-missing", "code-error"]
    airflow.unhealthy.add(component)
    assert await airflow.causes("orders") == ["component-down", "code-error"]


@pytest.mark.parametrize(("state", "causes"), [("deferred", ["component-down"]), ("running", [])])
async def test_a_dead_triggerer_matters_only_to_deferred_tasks(airflow, state, causes):
    airflow.add_waiting("orders", "load", state)
    airflow.unhealthy.add("triggerer")
    assert await airflow.causes("orders") == causes


async def test_a_missing_pool_is_made_wide_enough_for_each_task_that_waits_for_it(airflow):
    run = airflow.add_run("orders", "running", took=HOUR)
    for task_id, pool, slots in (("a", "crm", 1), ("b", "crm", 3), ("c", "other", 8)):
        airflow.add_task(run, task_id, "scheduled", pool=pool, pool_slots=slots)
    assert (await airflow.first("orders")).fixes[0].arguments == {"pool": "crm", "slots": "3"}
    assert 'airflow pools set crm 3 ""' in airflow.words


async def test_a_broken_file_outranks_a_pause_and_an_old_failure():
    airflow = Scenery()
    add_failed_source(airflow, "orders")
    airflow.change(airflow.dags["orders"], is_paused=True)
    airflow.break_file("orders.py", "NameError: name 'x' is not defined")
    assert await airflow.causes("orders") == ["import-error", "paused", "code-error"]


@pytest.mark.parametrize(
    ("operator", "last_line", "causes"),
    [
        ("PythonOperator", DUE, ["hung-task"]),
        ("PythonOperator", NOW, []),
        ("S3KeySensor", DUE, ["sensor-waiting"]),
    ],
)
async def test_a_long_task_is_hung_only_if_it_is_silent_and_no_sensor(airflow, operator, last_line, causes):
    airflow.add_history("orders", "success", "success", "success", took=5 * MINUTE)
    airflow.add_waiting(
        "orders", "load", "running", 55 * MINUTE, operator=operator, log=log("Busy", at=last_line)
    )
    found = (await airflow.why("orders")).findings
    assert [(each.cause, each.confidence, each.alertable) for each in found] == [
        (c, "high", True) for c in causes
    ]
    assert airflow.waves <= (4 if found else 5)  # a healthy answer also reads a few green logs


@pytest.mark.parametrize(("version", "causes"), [("3.3.2", ["zombie"]), ("2.11.2", ["hung-task"])])
async def test_airflow_3_shows_a_stopped_heartbeat_before_its_timeout(version, causes):
    airflow = Scenery(version)
    airflow.add_history("orders", "success")
    airflow.stop_heartbeats(airflow.add_waiting("orders", "load", "running", log=log("Busy", at=DUE)))
    airflow.now.advance(minutes=1)
    assert await airflow.causes("orders") == ["hung-task"]
    airflow.now.advance(minutes=1)
    assert await airflow.causes("orders") == causes


async def test_no_retry_is_promised_to_help_while_a_silent_task_may_still_be_at_work():
    airflow = Scenery("3.3.2")  # Airflow 2 shows no heartbeats
    airflow.stop_heartbeats(airflow.add_waiting("orders", "load", "running", log=log("Busy", at=DUE)))
    airflow.now.advance(minutes=2)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.retry) == ("zombie", "unclear")


async def test_a_hung_task_is_drawn_after_the_tasks_before_it(airflow):
    airflow.add_history("orders", "success", took=5 * MINUTE)
    run = airflow.add_run("orders", "running", took=50 * MINUTE)
    airflow.add_task(run, "extract", end=NOW - 40 * MINUTE)
    airflow.add_task(run, "load", "running", start=NOW - 40 * MINUTE, log=log("Busy", at=DUE))
    await airflow.why("orders")
    assert f"extract {'█' * 6}\nload    {' ' * 6}{'▒' * 22}\nusual   {' ' * 6}░░\n" in airflow.words


@pytest.mark.parametrize(("waited", "causes"), [(5 * MINUTE, []), (50 * MINUTE, ["pool-full"])])
async def test_a_run_that_its_own_pool_paces_is_healthy_until_it_is_slow(airflow, waited, causes):
    airflow.add_history("orders", "success", took=10 * MINUTE)
    airflow.add_pool("crm", 1, occupied=1)
    run = airflow.add_run("orders", "running", took=waited)
    airflow.add_task(run, "east", "running", pool="crm", start=NOW)
    airflow.add_task(run, "west", "scheduled", pool="crm")
    assert await airflow.causes("orders") == causes


@pytest.mark.parametrize(
    ("missing", "waited", "causes"),
    [
        ("crm", MINUTE, ["pool-missing"]),
        ("crm_eu", MINUTE, []),
        ("crm_eu", 5 * MINUTE, ["unknown"]),
    ],
)
async def test_a_wait_is_not_called_healthy_when_the_pools_cannot_be_read(missing, waited, causes):
    airflow = Scenery("2.7.3")
    airflow.canned[ListPools()] = Unreadable("forbidden", "this login may not read it")
    message = f"Dag 'orders' references non-existent pools: ['{missing}']"
    airflow.warnings.append(DagWarning(dag_id="orders", kind="non-existent pool", message=message))
    airflow.add_waiting("orders", "load", "scheduled", waited, pool="crm")
    assert await airflow.causes("orders") == causes


@pytest.mark.parametrize(
    ("version", "found"), [("2.9.3", [("concurrency-limit", "low")]), ("2.11.2", [("unknown", "low")])]
)
async def test_a_limit_on_copies_is_inferred_only_where_airflow_gives_no_reasons(version, found):
    airflow = Scenery(version)
    run = airflow.add_run("orders", "running", took=5 * MINUTE)
    airflow.add_task(run, "load", "running", map_index=0, start=NOW)
    airflow.add_task(run, "load", "scheduled", map_index=1)
    assert [(each.cause, each.confidence) for each in (await airflow.why("orders")).findings] == found


async def test_a_pool_without_slots_never_frees_one(airflow):
    airflow.add_pool("closed", 0)
    airflow.add_waiting("orders", "load", "scheduled", pool="closed")
    finding = await airflow.first("orders")
    assert (finding.cause, finding.fixes[0].arguments) == ("pool-full", {"pool": "closed", "slots": "1"})
    assert "nothing in it can ever start" in airflow.words


@pytest.mark.parametrize(
    ("limits", "busy", "confidence"), [({"parallelism": 4}, 4, "high"), ({}, 32, "medium")]
)
async def test_parallelism_is_certain_only_when_it_is_configured(limits, busy, confidence):
    airflow = Scenery(**limits)
    for number in range(busy):
        airflow.add_waiting(f"other_{number}", "load", "running")
    airflow.add_waiting("orders", "load", "queued")
    finding = await airflow.first("orders")
    assert (finding.cause, finding.confidence) == ("concurrency-limit", confidence)
    assert ("assuming the default" in airflow.words) == (not limits)


@pytest.mark.parametrize(("waited", "causes"), [(MINUTE, []), (5 * MINUTE, ["stuck-queued"])])
async def test_a_queued_task_gets_a_while_to_find_a_worker(airflow, waited, causes):
    airflow.add_waiting("orders", "load", "queued", waited, queue="gpu")
    assert await airflow.causes("orders") == causes


async def test_a_task_whose_queue_has_no_worker_is_not_to_be_retried(airflow):
    airflow.add_waiting("orders", "load", "queued", 5 * MINUTE, queue="gpu")
    assert (await airflow.first("orders")).retry == "futile"
    assert "Next: Check that a worker is running and listens on queue gpu." in airflow.words


async def test_depends_on_past_is_no_finding_while_the_run_before_is_at_work():
    airflow = Scenery("2.7.3")
    airflow.add_dag("orders", tasks=[Task(task_id="load", depends_on_past=True)])
    earlier = airflow.add_waiting("orders", "load", "running", 20 * MINUTE)
    airflow.add_waiting("orders", "load", "none", 10 * MINUTE)
    assert await airflow.causes("orders") == []
    airflow.add_task(
        airflow.add_run("orders", "failed", earlier.run_id, took=20 * MINUTE), "load", "failed", log=BUG
    )
    assert await airflow.causes("orders") == ["depends-on-past", "code-error"]


async def test_a_run_that_stands_still_for_no_reason_is_unknown(airflow):
    airflow.add_waiting("orders", "load", "none")
    assert await airflow.causes("orders") == ["unknown"]


@pytest.mark.parametrize(("due", "causes"), [(NOW - MINUTE, []), (DUE, ["unknown"])])
async def test_an_overdue_run_with_no_reason_is_unknown(airflow, due, causes):
    airflow.add_dag("orders", every=HOUR, next_run=due_at(due))
    airflow.add_history("orders", "success", "success")
    assert await airflow.causes("orders") == causes
