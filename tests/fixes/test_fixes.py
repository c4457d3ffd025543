"""What is particular to each fix: how it is typed, its risks, its refusals and its outcomes."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from bot.airflow.model import DagDetails, NextRun, Task
from bot.core.blocks import Button
from bot.core.errors import UserError
from bot.parsing.dates import parse_span
from tests.fixes.world import DAY, RESET, log_of
from tests.support.runtime import words_of

MARCH_1 = datetime(2026, 3, 1, tzinfo=UTC)


async def answer(app, line):
    try:
        return words_of(await app.ask(line))
    except UserError as error:
        return str(error)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("retry `SALES`", "Retry load in sales"),
        ("Retry sales load nightly", "Retry load in sales"),
        ("retry sales —run nightly --task=Load", "Retry load in sales"),
        ("retry http://airflow.test/dags/sales/runs/nightly/tasks/load", "Retry load in sales"),
        ("clear_run sales nightly load", "Clear load and its downstream in sales"),
        ("retry", "Write: /airflow retry my_dag"),
        ("retry sale", "Did you mean sales?"),
        ("retry sales laod", "has no task or run called laod"),
        ("retry sales nightly laod", "has no task called laod"),
        ("retry sales extract", "no failed task called extract"),
        ("resume sales", "was not cut short"),
        ("restart sales", "no running task"),
        ("mark-failed sales", "no active run"),
        ("unpause sales", "is not paused"),
        ("unpause sales now please", "Write: /airflow unpause my_dag"),
        ("trigger sales 2026-03-02", "not due until 2026-03-03"),
        ("trigger sales 1999-01-01", "would turn green without running a task"),
        ("resize-pool default_pool -1", "whole number from 0"),
        ("resize-pool default-pool 5", "there is a pool called default_pool"),
        ("backfill sales 2026-01-01", "Write: /airflow backfill my_dag"),
        ("backfill sales from 2026/1/1 to 31.01.2026", "31 new runs"),
        ("backfill sales --start-date 2026-01-01 --end-date 2026-01-02", "2 new runs"),
    ],
)
async def test_commands_as_people_type_them(app, line, expected):
    app.world.add_past_run("sales", "failed")
    assert expected in await answer(app, line)


@pytest.mark.parametrize("value", ["", "{}", '{"deployment":"default","fix":{"remedy":"teleport"}}'])
async def test_a_button_from_another_release_gets_a_message(app, value):
    with pytest.raises(UserError, match=r"cannot read that button|does not know that fix"):
        await app.click(Button("Retry", "fix:retry", value))


@pytest.mark.parametrize(
    ("typed", "zone", "first", "hours"),
    [
        ("2026-03-29", "Europe/Berlin", "2026-03-28T23:00", 23),
        ("20260301", "+05:30", "2026-02-28T18:30", 24),
        ("1-mar-2026", "UTC", "2026-03-01T00:00", 24),
        ("2026-03-01 6:00+01:00", "UTC", "2026-03-01T05:00", 0),
    ],
)
def test_a_date_is_a_day_in_the_dags_zone(typed, zone, first, hours):
    start, end = parse_span(typed, zone)
    assert (start.isoformat()[:16], round((end - start) / timedelta(hours=1))) == (first, hours)


@given(st.text("0123456789-/.:T +Zmar", max_size=26))
def test_any_text_is_a_date_or_gets_a_message(typed):
    try:
        first, last = parse_span(typed, "America/New_York")
    except UserError as error:
        assert "Write" in str(error)  # noqa: PT017 - most texts, but not all, are refused
    else:
        assert first <= last


async def test_a_retry_names_its_real_risks(app, snapshot):
    world = app.world
    world.add_pipeline("sales", is_paused=True, details=DagDetails(version=3, bundle_version="b" * 40))
    run = world.add_past_run(
        "sales",
        "failed",
        ("success", "failed", "success"),
        date=MARCH_1 - 3 * DAY,
        version=3,
        bundle_version="a" * 40,
    )
    dead = world.add_task(
        run, "load", "failed", log="", operator="DatabricksRunNowOperator", hostname="worker-2"
    )
    world.add_event("heartbeat timeout", dead, when=dead.end)
    world.add_past_run("sales", "success", date=MARCH_1 - DAY)
    form = await app.ask("retry sales")
    assert words_of(form) == snapshot

    await app.submit(form, code="original")
    await app.wait(60)
    assert world.writes[0][1].latest_version is False
    assert "The DAG is paused, so nothing runs" in app.said


async def test_a_retry_that_fails_again_says_so(app):
    app.world.add_past_run("sales", "failed", log=log_of("ModuleNotFoundError: No module named 'pandas'"))
    app.world.log_for = lambda *_: RESET
    assert "will probably fail again" in await answer(app, "retry sales")
    counter = ("dagmedic_fixes_total", {"remedy": "retry", "outcome": "failed"})
    before = REGISTRY.get_sample_value(*counter) or 0
    await app.apply("retry sales")
    assert app.thread[0].startswith("❌ It did not work. load failed again.")
    assert REGISTRY.get_sample_value(*counter) == before + 1


@pytest.mark.parametrize("line", ["retry sales", "clear-run sales", "restart sales busy"])
@pytest.mark.parametrize("version", ["3.3.2", "2.11.2"])
async def test_a_task_that_must_never_run_twice_is_refused_with_the_reason(start, line, version):
    app = await start(
        '[[fixes.never_retry]]\ntasks = "lo*"\nreason = "It sends the invoices."', version=version
    )
    app.world.add_past_run("sales", "running", ("success", "running"), run_id="busy")
    app.world.add_past_run("sales", "failed")
    assert "must never run twice (fixes.never_retry): It sends the invoices." in await answer(app, line)


async def test_a_task_that_waits_for_a_person_has_not_succeeded_and_can_be_stopped(app):
    run = app.world.add_past_run("sales", "failed")
    await app.submit(await app.ask("retry sales"))
    app.world.add_task(app.world.change(run, state="running"), "load", "awaiting_input", try_number=2)
    await app.wait(60)
    assert "I will report how it ends" in app.said
    assert "load will be stopped" in await answer(app, "mark-failed sales load")


async def test_one_map_index_is_retried_alone(app):
    app.world.add_pipeline("sales", tasks=[Task(task_id="load", is_mapped=True)])
    run = app.world.add_run("sales", "failed", "nightly")
    for index in range(3):
        app.world.add_task(run, "load", "failed", map_index=index)
    await app.apply("retry sales load[1]")
    assert [task.state for task in app.world.of_run("sales", "nightly")] == ["failed", "success", "failed"]
    assert "That part succeeded, but the run is red for load[0, 2]" in app.said


async def test_a_run_that_is_deleted_while_watched_ends_as_unknown(app):
    app.world.add_past_run("sales", "failed")
    await app.submit(await app.ask("retry sales"))
    app.world.runs.clear()
    await app.wait()
    assert app.thread[0].startswith("❓ Outcome unknown.")


async def test_airflow_down_at_the_confirmation_changes_nothing(app):
    app.world.add_past_run("sales", "failed")
    form = await app.ask("retry sales")
    app.world.down = True
    assert words_of(await app.submit(form)).count("Cannot reach Airflow") == 1
    assert app.world.writes == []


async def test_a_stop_raises_no_alert_of_its_own(app):
    app.world.add_past_run("sales", "running", ("success", "running"))
    await app.apply("mark-failed sales load", 30)
    assert await app.caused("sales", "nightly", task_id="load")
    assert not await app.caused("sales", "nightly", task_id="extract")


async def test_a_pause_warns_of_stalled_runs_and_reminds_once(app):
    for run_id in ("one", "two"):
        app.world.add_past_run("sales", "running", ("running",), run_id=run_id)
    assert "2 runs in flight will stall until it is unpaused, and they all resume together" in await answer(
        app, "pause sales"
    )
    await app.apply("pause sales vendor's feed is late", 60, remind="1h")
    assert [(each.dag_id, each.reason) for each in await app.paused_dags()] == [
        ("sales", "vendor's feed is late")
    ]
    await app.wait(3 * 3600, every=1800)
    assert len(app.chat.top_level) == 2
    assert "sales is still paused, after 1 h" in app.said

    await app.submit(await app.click(app.message, "Unpause"))
    await app.wait(60)
    assert await app.paused_dags() == []


async def test_a_dag_unpaused_in_airflow_gets_no_reminder(app):
    dag = app.world.add_pipeline("sales")
    await app.apply("pause sales", 60, remind="1h")
    app.world.put(dag)
    await app.wait(7200, every=1800)
    assert (len(app.chat.sent), await app.paused_dags()) == (1, [])


async def test_an_unpause_shows_the_flood(app):
    start = MARCH_1 - 59 * DAY
    missed = NextRun(
        logical_date=start, interval_start=start, interval_end=start + DAY, run_after=start + DAY
    )
    app.world.add_pipeline("sales", is_paused=True, next_run=missed, details=DagDetails(catchup=True))
    preview = await answer(app, "unpause sales")
    assert "60 missed runs will start, for 2026-01-01 00:00 UTC to 2026-03-01 00:00 UTC" in preview
    assert "Up to 16 runs will work at the same time" in preview


async def test_marking_a_running_task_has_not_worked_if_the_rest_of_the_run_fails(app):
    app.world.add_past_run("sales", "running", ("running", "none", "none"))
    app.world.log_for = lambda _run, task_id: RESET if task_id == "load" else None
    await app.apply("mark-success sales extract", 120)
    assert "It did not work" in str(app.thread)
