import pytest
from pydantic import ValidationError

from bot.airflow.model import Asset, AssetCondition, AssetEvent, DagDetails, Schedule
from bot.core.errors import UserError
from bot.settings.reports import ReportSettings
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, Scenery, log
from tests.reports.asking import add_hourly, due, eta

GREEN = ["success"] * 5
ALIASES = {"Revenue dashboard": ["sales", "orders"]}


def add_consumer(airflow, producer):
    details = DagDetails(assets=AssetCondition(uri="s3://orders"))
    airflow.add_dag("board", schedule=Schedule(kind="assets"), details=details, tasks=["load"])
    airflow.add_history("board", "success", "success", took=5 * MINUTE)
    asset = Asset(
        uri="s3://orders", name="raw", asset_id=1, producers=((producer, "load"),), consumers=("board",)
    )
    airflow.assets.append(asset)


def start(airflow, dag_id, ago, **fields):
    run = airflow.add_run(dag_id, "running", start=NOW - ago)
    return airflow.add_task(run, "load", **{"state": "running", "log": log("working")} | fields)


def finish_of(answer):
    finish = answer.json["finish"]
    return finish and (finish["earliest"] - NOW, finish["latest"] - NOW)


async def test_a_healthy_dag_gives_its_last_and_next_update(airflow, snapshot):
    add_hourly(airflow, "sales", *GREEN)
    answer = await eta(airflow, "sales")
    assert (answer.json["state"], finish_of(answer)) == ("up-to-date", (70 * MINUTE, 70 * MINUTE))
    assert answer.words == snapshot


async def test_the_range_of_a_run_under_way_comes_from_past_runs_that_took_longer(airflow, snapshot):
    add_hourly(airflow, "sales")
    for hours, minutes in enumerate([4, 12, 20, 15], start=2):
        airflow.add_task(airflow.add_run("sales", start=NOW - hours * HOUR, took=minutes * MINUTE), "load")
    start(airflow, "sales", 10 * MINUTE)
    answer = await eta(airflow, "sales")
    assert finish_of(answer) == (2 * MINUTE, 10 * MINUTE)
    assert answer.words == snapshot


async def test_a_run_that_has_outlasted_its_history_gets_no_estimate(airflow):
    add_hourly(airflow, "sales", *GREEN)
    start(airflow, "sales", 15 * MINUTE)
    answer = await eta(airflow, "sales")
    assert (answer.json["state"], finish_of(answer)) == ("delayed", None)


async def test_instant_runs_count_only_for_a_dag_that_has_no_others(airflow):
    add_hourly(airflow, "sales", "success", "success", took=MINUTE / 100)
    assert (await eta(airflow, "sales")).json["based_on_runs"] == 2
    airflow.add_task(airflow.add_run("sales", took=10 * MINUTE), "load")
    assert (await eta(airflow, "sales")).json["based_on_runs"] == 1


async def test_a_first_run_gets_no_estimate(airflow):
    add_hourly(airflow, "sales")
    start(airflow, "sales", MINUTE)
    assert (await eta(airflow, "sales")).json["summary"] == "on its way, with no estimate yet"


async def test_runs_to_catch_up_are_part_of_the_estimate(airflow):
    details = DagDetails(catchup=True, start_date=NOW - DAY)
    add_hourly(airflow, "sales", *GREEN, max_active_runs=1, next_run=due(NOW - 2 * HOUR), details=details)
    start(airflow, "sales", 4 * MINUTE)
    answer = await eta(airflow, "sales")
    assert (answer.json["backlog"], finish_of(answer)) == (3, (36 * MINUTE, 36 * MINUTE))


async def test_a_failure_upstream_names_its_owner_and_quotes_no_log(airflow, snapshot):
    add_hourly(airflow, "orders", "success", "failed", owners=("ingest-team",))
    airflow.add_sensor("sales", "orders")
    answer = await eta(airflow, "sales")
    assert (answer.json["blocker"]["dag_id"], finish_of(answer)) == ("orders", None)
    assert "currency" not in answer.words + str(answer.json)
    assert answer.words == snapshot


async def test_a_newer_run_under_way_supersedes_a_failure(airflow):
    add_hourly(airflow, "sales", "success", "failed")
    assert (await eta(airflow, "sales")).json["state"] == "blocked"
    start(airflow, "sales", MINUTE)
    assert (await eta(airflow, "sales")).json["state"] == "in-progress"


async def test_a_task_that_will_retry_is_a_delay(airflow):
    add_hourly(airflow, "sales", *GREEN)
    start(airflow, "sales", MINUTE, state="up_for_retry", log=BUG, max_tries=2)
    answer = await eta(airflow, "sales")
    assert answer.json["state"] == "delayed"
    assert "try again by itself" in answer.words


async def test_a_green_run_that_hides_a_failure_or_has_no_tasks_is_not_good(airflow):
    add_hourly(airflow, "sales", "success")
    airflow.add_task(airflow.add_run("sales", start=NOW - 30 * MINUTE), "load", "failed", log=BUG)
    airflow.add_run("sales", start=NOW - 20 * MINUTE)
    answer = await eta(airflow, "sales")
    assert answer.json["last_good"] == NOW - 50 * MINUTE
    assert answer.json["state"] != "up-to-date"


async def test_a_pause_and_a_dead_scheduler_block(airflow):
    add_hourly(airflow, "off", *GREEN, is_paused=True)
    add_hourly(airflow, "sales", *GREEN)
    assert (await eta(airflow, "off")).json["summary"] == "no estimate until off is switched back on"
    airflow.unhealthy.add("scheduler")
    assert (await eta(airflow, "sales")).json["summary"] == "no estimate until Airflow is fixed"


async def test_a_consumer_is_ready_after_its_producer(airflow):
    add_hourly(airflow, "orders", *GREEN)
    add_consumer(airflow, "orders")
    assert finish_of(await eta(airflow, "board")) == (75 * MINUTE, 75 * MINUTE)


@pytest.mark.parametrize("typed", ["s3://orders", "s3://orders/", "RAW", "`raw`"])
async def test_an_asset_is_answered_from_its_producer_and_its_own_last_update(airflow, typed):
    add_hourly(airflow, "orders", *GREEN)
    add_consumer(airflow, "orders")
    airflow.asset_events[1] = [AssetEvent(when=NOW - 7 * MINUTE, dag_id="orders")]
    answer = (await eta(airflow, typed)).json
    assert (answer["dag_id"], answer["last_good"]) == ("orders", NOW - 7 * MINUTE)


async def test_an_asset_that_nothing_produces_gets_no_estimate(airflow):
    airflow.assets.append(Asset(uri="s3://drop", name="drop", asset_id=1))
    assert "no pipeline in this Airflow produces it" in (await eta(airflow, "s3://drop")).words


@pytest.mark.parametrize("typed", ["revenue dashboard", "for the Revenue-Dashboard?", "“revenue dashboard”"])
async def test_the_worst_source_speaks_for_an_alias(airflow, typed):
    add_hourly(airflow, "sales", *GREEN)
    add_hourly(airflow, "orders", "success", "failed")
    answer = (await eta(airflow, typed, ALIASES)).json
    assert (answer["name"], answer["source"], answer["state"]) == ("Revenue dashboard", "orders", "blocked")
    assert [each["state"] for each in answer["other_sources"]] == ["up-to-date"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "Which data.*Revenue dashboard"),
        ("revenue dashbord", "Did you mean Revenue dashboard"),
        ("slaes", "Near.* sales"),
        ("s3://nothing", "no asset with the URI"),
        ("revenue dashboard", "orders"),
    ],
)
async def test_a_name_that_leads_nowhere_gets_a_clear_message(airflow, typed, message):
    add_hourly(airflow, "sales")
    with pytest.raises(UserError, match=message):
        await eta(airflow, typed, ALIASES)


async def test_an_asset_in_two_deployments_has_to_be_chosen():
    airflows = {"prod": Scenery(), "test": Scenery()}
    for each in airflows.values():
        each.assets.append(Asset(uri="s3://drop", name="drop", asset_id=1))
    with pytest.raises(UserError, match="prod/s3://drop, test/s3://drop"):
        await eta(airflows, "s3://drop")
    assert (await eta(airflows, "test/s3://drop")).json["name"] == "test/drop"


def test_two_spellings_of_one_alias_are_refused():
    with pytest.raises(ValidationError, match="the same name"):
        ReportSettings(aliases={"the sales": "a", "Sales": "b"})


async def test_a_retried_run_is_timed_with_the_work_done_before_the_retry(airflow):
    add_hourly(airflow, "sales", tasks=["extract", "load"])
    first = NOW - 3 * HOUR
    run = airflow.add_run("sales", run_after=first, start=NOW - HOUR, took=MINUTE)
    airflow.add_task(run, "extract", start=first, end=first + 23 * MINUTE)
    airflow.add_task(run, "load")
    assert "takes about 24 min" in (await eta(airflow, "sales")).words
    airflow.add_task(airflow.add_run("sales", "running", took=20 * MINUTE), "extract", "running")
    answer = await eta(airflow, "sales")
    assert (answer.json["state"], finish_of(answer)) == ("in-progress", (4 * MINUTE, 4 * MINUTE))


async def test_a_run_that_is_only_a_little_slower_than_the_others_is_not_late(airflow):
    add_hourly(airflow, "sales", "success")
    start(airflow, "sales", 11 * MINUTE)
    assert (await eta(airflow, "sales")).json["state"] == "in-progress"


async def test_an_empty_run_times_nothing_and_blames_no_schedule(airflow):
    airflow.add_dag("sales", tasks=["load"], details=DagDetails(start_date=NOW))
    airflow.add_run("sales", run_type="manual", logical_date=NOW - DAY, took=MINUTE / 1000)
    answer = await eta(airflow, "sales")
    assert (answer.json["based_on_runs"], answer.json["last_good"]) == (0, None)
    assert "had a run that did nothing" in answer.words
    assert "schedule" not in answer.words


async def test_runs_that_only_skipped_neither_time_the_work_nor_hide_the_last_good_one(airflow):
    add_hourly(airflow, "sales")
    for hours in range(12, 0, -1):
        state, took = ("success", 10 * MINUTE) if hours > 6 else ("skipped", MINUTE / 10)
        airflow.add_task(
            airflow.add_run("sales", start=NOW - hours * HOUR, took=took), "load", state, try_number=1
        )
    answer = await eta(airflow, "sales")
    assert (answer.json["state"], answer.json["data_date"]) == ("blocked", NOW - 7 * HOUR)
    assert "takes about 10 min, going by the last 6 runs" in answer.words


async def test_a_past_date_under_way_does_not_supersede_a_failure(airflow):
    add_hourly(airflow, "sales", "success", "failed")
    run = airflow.add_run("sales", "running", run_type="manual", logical_date=NOW - 3 * DAY)
    airflow.add_task(run, "load", "running")
    assert (await eta(airflow, "sales")).json["state"] == "blocked"
