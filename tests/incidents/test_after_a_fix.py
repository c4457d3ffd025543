"""What an incident says once a fix, or a hand in Airflow, has touched its runs."""

from datetime import timedelta

import pytest

from bot.core.ports import Place
from tests.fixes.world import RESET, World
from tests.incidents import harness as shifts
from tests.incidents.harness import OPERATOR
from tests.support.runtime import RecordingConversation, settle

PRIVATE = Place("D0PRIVATE")


@pytest.fixture
def airflow(clock, monkeypatch):
    world = World(clock, "3.3.2")
    world.add_pipeline("sales")
    monkeypatch.setattr(shifts, "MayDoAnything", lambda: world)
    return world


async def apply(shift, line, place=PRIVATE):
    command, rest = shift.router.command_in(line)
    asking = RecordingConversation(OPERATOR, rest, place=place)
    await command.handler(asking)
    form = asking.forms[-1]
    await shift.router.handler_for(form.action)(RecordingConversation(OPERATOR, form.value, place=place))
    await settle(shift.runtime)


async def work(shift, rounds=3):
    for _ in range(rounds):
        shift.airflow.work()
        await shift.passes(steps=1, seconds=31)


async def failed(shift, run_id="nightly"):
    shift.runtime.clock.advance(minutes=2)
    shift.airflow.add_past_run("sales", "failed", run_id=run_id)
    await shift.polls()
    return shift.posts(shifts.ALERTS)[0]


async def test_a_fix_asked_for_elsewhere_is_said_in_the_alerts_thread(start, database_url):
    shift = await start(database_url=database_url)
    post = await failed(shift)
    await apply(shift, "retry sales nightly")
    assert shift.thread(post) == [f"⏳ Retry on sales, confirmed by {OPERATOR}: under way."]
    await work(shift)
    assert shift.thread(post) == [f"✅ Retry on sales, confirmed by {OPERATOR}: done.", "🟢 sales: recovered"]


async def test_a_fix_asked_for_on_the_alert_is_said_there_once(shift):
    post = await failed(shift)
    await apply(shift, "retry sales nightly", Place(shifts.ALERTS, str(shift.chat.sent.index(post))))
    (said,) = shift.thread(post)
    assert "retried" in said


async def test_mark_success_is_no_recovery(shift):
    await failed(shift)
    await apply(shift, "mark-success sales nightly load")
    await work(shift)
    (alert,) = shift.alerts(shifts.ALERTS)
    assert alert.startswith(f"⚪ sales: marked as a success by {OPERATOR}, with the work not done\n")


async def test_a_success_set_in_airflow_mends_no_earlier_run(shift, airflow):
    await failed(shift, "monday")
    await failed(shift, "tuesday")
    airflow.change(airflow.task_instances["sales", "tuesday", "load", -1], state="success")
    airflow.change(airflow.runs["sales", "tuesday"], state="success")
    await shift.passes(steps=2, minutes=12)
    assert shift.alerts()[0].startswith("🟠")

    shift.rerun(airflow.task_instances["sales", "monday", "load", -1])
    await shift.polls()
    assert shift.alerts()[0].startswith("⚪ sales: recovered, except for 1 run marked as a success\n")


@pytest.mark.parametrize("state", ["success", "failed"])
async def test_a_hung_task_that_is_marked_has_not_recovered(shift, airflow, clock, state):
    for days in (3, 2, 1):
        airflow.add_past_run("sales", "success", run_id=f"old{days}", start=clock() - timedelta(days=days))
    run = airflow.add_run("sales", "running", "nightly", start=clock() - timedelta(hours=3))
    airflow.add_task(
        run, "extract", "running", log="[2026-03-02T07:00:01.000+0000] {job.py:3} INFO - Connecting"
    )
    await shift.passes(steps=2, minutes=2)
    await apply(shift, f"mark-{state} sales nightly extract")
    airflow.change(run, state="success", end=clock())
    await shift.polls()
    assert shift.alerts(shifts.ALERTS)[0].startswith(
        f"⚪ sales: marked as {'failed' if state == 'failed' else 'a success'} by"
    )


@pytest.mark.parametrize("line", ["trigger sales", "backfill sales 2026-02-20 2026-02-20"])
async def test_a_run_that_the_bot_started_is_listed_when_it_fails(shift, airflow, line):
    airflow.log_for = lambda _run, task_id: RESET if task_id == "load" else None
    await apply(shift, line)
    await work(shift)
    assert not shift.alerts(shifts.ALERTS)
    assert "1 incident is open" in await shift.type("incidents")
    assert "[Retry" in await shift.type("incidents 1")

    airflow.add_past_run("sales", "failed", log=RESET)
    await shift.polls()
    (alert,) = shift.alerts(shifts.ALERTS)
    assert "2 runs have failed" in alert
