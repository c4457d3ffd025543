"""Alerts and deadlines go by what a run achieved. The DAGs are those recorded from a real Airflow."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.airflow.model import NextRun, Task
from bot.airflow.queries import GetLog, ListEvents, ListTaskInstances
from bot.diagnosis.recording import from_json
from tests.diagnosis.test_outcomes import outcome_in
from tests.diagnosis.test_replay import file_of
from tests.incidents.harness import BUG, LIBRARY
from tests.support.runtime import buttons_of

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
CRITICAL = '[alerts]\ncritical_dags = ["sales"]\n'
DEADLINE = '[[alerts.deadlines]]\ndag = "sales"\nby = "10:20"\n'
SENSING = (Task(task_id="wait", operator="FileSensor", downstream=("load",)), Task(task_id="load"))


def replays(airflow, name, major=3, **fields):
    """The scene's run has just ended again, in the DAG `sales`."""
    outcome = outcome_in(major, name)
    answers = from_json(file_of(major, f"outcomes_{name}").read_bytes(), LIBRARY)[1].answers
    logs = {query.task_id: log.text for query, log in answers.items() if isinstance(query, GetLog)}
    airflow.add_dag("sales", tasks=list(outcome.graph.tasks.values()))
    run = airflow.add_run("sales", outcome.run.state, took=timedelta(seconds=20), **fields)
    for each in outcome.instances:
        log = logs.get(each.task_id, BUG if each.state == "failed" else None)
        airflow.add_task(run, each.task_id, each.state, try_number=each.try_number, log=log)
    for query, page in answers.items():
        for event in page.items if isinstance(query, ListEvents) else ():
            airflow.add_event(event.name, run, task_id=event.task_id, extra=event.extra)
    return run


def senses(airflow, *, found, ago=timedelta()):
    if "sales" not in airflow.dags:
        airflow.add_dag("sales", tasks=SENSING)
    run = airflow.add_run("sales", start=airflow.now() - ago - MINUTE / 3, took=MINUTE / 3)
    airflow.add_task(run, "wait", "success" if found else "skipped", try_number=1)
    airflow.add_task(run, "load", "success" if found else "skipped")


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("teardown_fails", "🟠 sales: the clean-up delete_cluster failed"),
        ("fallback", "🔵 sales: fetch_live failed, and read_snapshot did the work"),
        ("watcher", "🔴 sales: load failed"),
        ("fail_fast", "🔴 sales: load failed"),
        ("notified", "🔴 sales: load failed"),
        ("fallback_fails", "🔴 sales: "),
        ("bad_join", "🔴 sales: the run is green, but join and publish were skipped by accident"),
    ],
)
async def test_one_alert_that_is_critical_only_if_data_is_missing(start, airflow, name, headline):
    bot = await start(CRITICAL)
    await bot.polls()
    replays(airflow, name)
    await bot.passes(minutes=10, steps=10)
    (alert,) = bot.alerts()
    assert alert.startswith(headline)
    retries = [each for each in buttons_of(bot.posts()[0].message) if "Retry" in each.label]
    assert bool(retries) == (name not in ("fallback", "bad_join"))


@pytest.mark.parametrize(
    "name",
    ["good_join", "watcher_idle", "fallback_idle", "nothing_new", "gave_up", "only_markers", "swallowed"],
)
async def test_no_alert_for_a_healthy_look_alike(bot, airflow, name):
    replays(airflow, name)
    await bot.passes(minutes=10, steps=10)
    assert not bot.chat.sent


async def test_a_failed_fallback_is_over_once_it_is_not_needed(bot, airflow):
    replays(airflow, "fallback_fails")
    await bot.passes(minutes=2)
    replays(airflow, "fallback_idle")
    await bot.passes(minutes=2)
    assert "Nothing is open" in await bot.type("incidents")


async def test_a_past_date_that_succeeds_is_no_recovery(bot, airflow):
    airflow.add_failure("sales", BUG)
    await bot.passes(minutes=2)
    (before,) = bot.alerts()
    old = airflow.add_run("sales", run_type="manual", logical_date=airflow.now() - 30 * DAY)
    airflow.add_task(old, "load")
    await bot.passes(minutes=2)
    assert bot.alerts() == [before]


async def test_a_dag_that_stops_working_has_an_alert_until_it_works_again(bot, airflow):
    for hours in (3, 2, 1):
        senses(airflow, found=True, ago=hours * HOUR)
    for count in range(1, 31):
        senses(airflow, found=False)
        await bot.passes(minutes=6, steps=3)
        assert [alert[0] for alert in bot.alerts()] == ([] if count == 1 else ["🟠"])
    assert "runs are green, but skipped load" in bot.alerts()[0]
    senses(airflow, found=True)
    await bot.passes(minutes=2)
    assert bot.alerts()[0].startswith("🟢 sales: recovered")


async def test_a_dag_that_skips_every_weekend_has_none(bot, airflow):
    for days in range(20, -1, -1):
        senses(airflow, found=days % 7 > 1, ago=days * DAY)
    await bot.passes(minutes=10)
    assert not bot.chat.sent


async def test_skips_are_not_asked_for_while_no_run_succeeds(bot, airflow):
    airflow.add_dag("sales")
    await bot.passes(minutes=10, steps=10)
    assert not [
        each for each in airflow.asked if isinstance(each, ListTaskInstances) and "skipped" in each.states
    ]


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("gave_up", "is green, but wait_for_file and load were skipped"),
        ("notified", "is green, but load failed"),
        ("bad_join", "is green, but join and publish were skipped"),
        ("fallback", None),
        ("teardown_fails_the_run", None),
        ("good_join", None),
        ("nothing_new", None),
    ],
)
async def test_a_deadline_needs_work_done(start, airflow, name, state):
    senses(airflow, found=True, ago=23 * HOUR + 50 * MINUTE)
    bot = await start(DEADLINE)
    replays(airflow, name)
    await bot.passes(minutes=30, steps=6)
    missed = [alert for alert in bot.alerts() if "had not done its work by its deadline" in alert]
    assert [state in alert for alert in missed] == ([True] if state else [])
    assert not any("had not succeeded" in alert for alert in bot.alerts())


async def test_a_deadline_is_met_by_the_one_run_of_the_day_that_found_its_file(start, airflow):
    senses(airflow, found=True, ago=23 * HOUR + 50 * MINUTE)
    senses(airflow, found=True, ago=HOUR)
    bot = await start(DEADLINE)
    senses(airflow, found=False)
    await bot.passes(minutes=30, steps=6)
    assert not bot.chat.sent


async def test_a_past_date_meets_no_deadline(start, airflow):
    senses(airflow, found=True, ago=23 * HOUR + 50 * MINUTE)
    bot = await start(DEADLINE)
    airflow.add_failure("sales", BUG)
    await bot.passes(minutes=2)
    airflow.add_task(
        airflow.add_run("sales", run_type="manual", logical_date=airflow.now() - 30 * DAY), "load"
    )
    await bot.passes(minutes=30, steps=6)
    assert any("had not succeeded by its deadline" in alert for alert in bot.alerts())


@pytest.mark.parametrize(("toml", "alerts"), [(CRITICAL, 1), ("", 0)])
async def test_a_paused_critical_dag_has_an_alert_once_it_misses_a_run(start, airflow, toml, alerts):
    dag = airflow.add_dag("sales", every=HOUR, next_run=NextRun(run_after=airflow.now() + 30 * MINUTE))
    airflow.add_task(airflow.add_run("sales"), "load")
    bot = await start(toml)
    airflow.put(replace(dag, is_paused=True))
    airflow.add_event("patch_dag", dag, owner="maria", extra='{"is_paused": true}')
    await bot.passes(minutes=28, steps=7)
    assert not bot.chat.sent
    await bot.passes(minutes=8, steps=8)
    assert len(bot.alerts()) == alerts
    for alert in bot.alerts():
        assert "it is paused, and missed the run that was due at" in alert
        assert "maria paused it" in alert


@pytest.mark.parametrize(("found", "alerts"), [(True, 0), (False, 1)])
async def test_a_quick_run_that_skips_its_load_misses_a_deadline_within(start, airflow, found, alerts):
    bot = await start('[[alerts.deadlines]]\ndag = "sales"\nwithin = "15m"\n')
    await bot.passes(minutes=1)
    senses(airflow, found=found)
    await bot.passes(minutes=20, steps=20)
    assert ["had not done its work" in alert for alert in bot.alerts()] == [True] * alerts
