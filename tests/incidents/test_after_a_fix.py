"""What an incident says once a fix, or a hand in Airflow, has touched its runs."""

from datetime import timedelta

import pytest

from bot.airflow.queries import ListEvents
from bot.core.ports import Place
from tests.fixes.world import RESET, World
from tests.incidents import harness
from tests.incidents.harness import OPERATOR
from tests.support.runtime import RecordingConversation, settle

PRIVATE = Place("D0PRIVATE")


@pytest.fixture
def airflow(clock, monkeypatch):
    world = World(clock, "3.3.2")
    world.add_pipeline("sales")
    monkeypatch.setattr(harness, "MayDoAnything", lambda: world)
    return world


async def apply(bot, line, place=PRIVATE):
    command, rest = bot.router.command_in(line)
    asking = RecordingConversation(OPERATOR, rest, place=place)
    await command.handler(asking)
    form = asking.forms[-1]
    await bot.router.handler_for(form.action)(RecordingConversation(OPERATOR, form.value, place=place))
    await settle(bot.service)


async def work(bot, rounds=3):
    for _ in range(rounds):
        bot.airflow.work()
        await bot.passes(steps=1, seconds=31)


async def failed(bot, run_id="nightly"):
    bot.service.clock.advance(minutes=2)
    bot.airflow.add_past_run("sales", "failed", run_id=run_id)
    await bot.polls()
    return bot.posts(harness.ALERTS)[0]


async def test_a_fix_asked_for_elsewhere_is_said_in_the_alerts_thread(start, database_url):
    bot = await start(database_url=database_url)
    post = await failed(bot)
    await apply(bot, "retry sales nightly")
    assert bot.thread(post) == [f"⏳ Retry on sales, confirmed by {OPERATOR}: under way."]
    await work(bot)
    assert bot.thread(post) == [f"✅ Retry on sales, confirmed by {OPERATOR}: done.", "🟢 sales: recovered"]


async def test_a_fix_asked_for_on_the_alert_is_said_there_once(bot):
    post = await failed(bot)
    await apply(bot, "retry sales nightly", Place(harness.ALERTS, str(bot.chat.sent.index(post))))
    (said,) = bot.thread(post)
    assert "retried" in said


async def test_mark_success_is_no_recovery(bot):
    await failed(bot)
    await apply(bot, "mark-success sales nightly load")
    await work(bot)
    (alert,) = bot.alerts(harness.ALERTS)
    assert alert.startswith(f"⚪ sales: marked as a success by {OPERATOR}, with the work not done\n")


async def test_a_success_set_in_airflow_mends_no_earlier_run(bot, airflow):
    await failed(bot, "monday")
    await failed(bot, "tuesday")
    airflow.change(airflow.task_instances["sales", "tuesday", "load", -1], state="success")
    airflow.change(airflow.runs["sales", "tuesday"], state="success")
    await bot.passes(steps=2, minutes=12)
    assert bot.alerts()[0].startswith("🟠")

    bot.rerun(airflow.task_instances["sales", "monday", "load", -1])
    await bot.polls()
    assert bot.alerts()[0].startswith("⚪ sales: recovered, except for 1 run marked as a success\n")


async def hangs(bot):
    airflow, now = bot.airflow, bot.service.clock()
    for days in (3, 2, 1):
        airflow.add_past_run("sales", "success", run_id=f"old{days}", start=now - timedelta(days=days))
    run = airflow.add_run("sales", "running", "nightly", start=now - timedelta(hours=3))
    task = airflow.add_task(
        run, "extract", "running", log="[2026-03-02T07:00:01.000+0000] {job.py:3} INFO - Connecting"
    )
    await bot.passes(steps=2, minutes=2)
    return run, task


@pytest.mark.parametrize("run_goes_on", [False, True])
@pytest.mark.parametrize(
    ("event", "task_id", "extra", "outcome"),
    [
        ("patch_task_instance", "extract", '{"new_state": "success"}', "⚪ sales: marked as a success, with"),
        ("patch_dag_run", None, '{"state": "success"}', "⚪ sales: marked as a success, with"),
        ("patch_task_instance", "publish", '{"new_state": "success"}', "🟢 sales: recovered"),
        ("patch_dag_run", None, '{"note": "a success at last"}', "🟢 sales: recovered"),
    ],
)
async def test_a_hung_task_marked_in_airflow(
    bot, airflow, clock, run_goes_on, event, task_id, extra, outcome
):
    run, task = await hangs(bot)
    airflow.add_event(event, run, task_id=task_id, extra=extra)
    airflow.change(task, state="success", end=clock())
    if run_goes_on:
        airflow.add_task(run, "load", "running", start=clock())
    else:
        airflow.change(run, state="success", end=clock())
    await bot.passes(steps=2, minutes=6)
    assert bot.alerts(harness.ALERTS)[0].startswith(outcome)


@pytest.mark.parametrize(
    ("last_line", "outcome"),
    [
        ("Still connecting", "⚪ sales: marked as a success"),
        ("Marking task as SUCCESS.", "🟢 sales: recovered"),
    ],
)
async def test_without_the_event_log_the_tasks_log_shows_a_mark(bot, airflow, clock, last_line, outcome):
    airflow.forbidden.add(ListEvents)
    run, task = await hangs(bot)
    key = next(key for key in airflow.logs if key[1:3] == ("nightly", "extract"))
    airflow.logs[key] += f"\n[2026-03-02T10:04:00.000+0000] {{taskinstance.py:3}} INFO - {last_line}"
    airflow.change(task, state="success", end=clock())
    airflow.change(run, state="success", end=clock())
    await bot.passes(steps=2, minutes=6)
    assert bot.alerts(harness.ALERTS)[0].startswith(outcome)


@pytest.mark.parametrize("state", ["success", "failed"])
async def test_a_hung_task_that_is_marked_has_not_recovered(bot, airflow, clock, state):
    run, _ = await hangs(bot)
    await apply(bot, f"mark-{state} sales nightly extract")
    airflow.change(run, state="success", end=clock())
    await bot.polls()
    assert bot.alerts(harness.ALERTS)[0].startswith(
        f"⚪ sales: marked as {'failed' if state == 'failed' else 'a success'} by"
    )


@pytest.mark.parametrize("line", ["trigger sales", "backfill sales 2026-02-20 2026-02-20"])
async def test_a_run_that_the_bot_started_is_listed_when_it_fails(bot, airflow, line):
    airflow.log_for = lambda _run, task_id: RESET if task_id == "load" else None
    await apply(bot, line)
    await work(bot)
    assert not bot.alerts(harness.ALERTS)
    assert "1 incident is open" in await bot.type("incidents")
    assert "[Retry" in await bot.type("incidents 1")

    airflow.add_past_run("sales", "failed", log=RESET)
    await bot.polls()
    (alert,) = bot.alerts(harness.ALERTS)
    assert "2 runs have failed" in alert
