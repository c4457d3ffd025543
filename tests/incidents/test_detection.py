"""What the poll and the DAG scan find with no callback, and what that costs."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from bot.airflow.model import Asset, AssetCondition, Component, DagDetails, NextRun, Schedule
from bot.airflow.queries import GetHealth, ListBrokenFiles, ListDags, LoginError
from bot.detection import reading
from bot.detection.callbacks import FailureHint
from tests.incidents.harness import BUG, OTHER_BUG, REFUSED, import_trace, open_bot

MINUTE = timedelta(minutes=1)


async def test_a_healthy_fleet_is_never_mentioned(start, airflow):
    for number in range(20):
        airflow.add_task(airflow.add_run(f"dag_{number}"), "load")
    airflow.add_dag("retired", is_stale=True, last_parsed=airflow.now() - timedelta(days=400))
    bot = await start()
    await bot.passes(hours=2)
    assert not bot.chat.sent


@pytest.mark.parametrize("dags", [100, 3000])
async def test_a_quiet_poll_asks_the_same_few_questions_whatever_the_fleet(start, airflow, dags):
    for number in range(dags):
        airflow.add_dag(f"dag_{number:04}")
    bot = await start('[alerts]\nsweep_every = "1d"')
    for number in range(100):
        airflow.add_task(airflow.add_run(f"dag_{number:04}", "running", took=6 * MINUTE), "load", "running")
    airflow.asked.clear()
    await bot.polls()
    assert len(airflow.asked) == 6


async def test_a_run_that_fails_with_no_failed_task(bot, airflow):
    airflow.add_dag("orders", details=DagDetails(run_timeout=5 * MINUTE))
    airflow.add_task(
        airflow.add_run("orders", "failed", took=5 * MINUTE), "load", "skipped", try_number=1, end=None
    )
    await bot.passes(minutes=2)
    (alert,) = bot.alerts()
    assert "dagrun_timeout" in alert


async def test_an_empty_run_is_found_and_a_quick_one_is_not(bot, airflow):
    airflow.add_dag(
        "export", tasks=["load"], details=DagDetails(start_date=airflow.now() + timedelta(days=3))
    )
    airflow.add_run("export", took=timedelta())
    airflow.add_task(airflow.add_run("marker", took=timedelta()), "done")
    await bot.passes(minutes=2)
    (alert,) = bot.alerts()
    assert "export: a green run did nothing" in alert

    bot.succeeds("export")
    await bot.polls()
    assert bot.alerts()[0].startswith("🟢 export: recovered\n")


async def test_overlap_is_found_and_closes_when_the_code_fix_arrives(bot, airflow, clock):
    dag = airflow.add_dag("scan", every=15 * MINUTE, tasks=["load"])
    for age in (50, 35):
        airflow.add_task(airflow.add_run("scan", start=clock() - age * MINUTE, took=25 * MINUTE), "load")
    tasks = [
        airflow.add_task(airflow.add_run("scan", "running", start=clock() - age * MINUTE), "load", "running")
        for age in (20, 5)
    ]
    await bot.polls()
    (alert,) = bot.alerts()
    assert "scan: runs overlap" in alert
    assert len(bot.chat.pictures) == 1

    airflow.change(dag, max_active_runs=1)
    for task in tasks:
        airflow.change(task, state="success", end=clock())
        airflow.change(airflow.runs["scan", task.run_id], state="success", end=clock())
    await bot.passes(minutes=6)
    assert bot.alerts()[0].startswith("🟢 scan: recovered")


async def hang(bot):
    airflow, now = bot.airflow, bot.service.clock()
    for age in (3, 2, 1):
        airflow.add_task(airflow.add_run("orders", start=now - timedelta(hours=age)), "load")
    log = f"[{now.isoformat(timespec='milliseconds')}] {{job.py:4}} INFO - working\n"
    return airflow.add_task(airflow.add_run("orders", "running", start=now), "load", "running", log=log)


async def test_a_hung_task_is_found_and_closes_when_its_run_ends(bot, airflow):
    task = await hang(bot)
    await bot.passes(minutes=12)
    assert not bot.alerts()
    await bot.passes(minutes=8)
    assert "looks hung" in bot.alerts()[0]

    bot.rerun(task)
    await bot.polls()
    (alert,) = bot.alerts()
    assert alert.startswith("🟢 orders: recovered")


async def test_a_hang_that_ends_in_a_failure_is_not_called_recovered(bot):
    task = await hang(bot)
    await bot.passes(steps=8, minutes=20)
    bot.rerun(task, "failed", BUG)
    await bot.polls()
    hung, failed = bot.alerts()
    assert "not recovered" in hung
    assert "KeyError" in failed


async def test_tasks_that_wait_for_a_missing_pool(bot, airflow):
    for dag_id in ("orders", "refunds"):
        airflow.add_task(airflow.add_run(dag_id, "running"), "load", "scheduled", pool="gone")
    await bot.passes(minutes=7)
    (alert,) = bot.alerts()
    assert "2 DAGs: a task's pool does not exist" in alert


async def test_a_run_that_should_have_started(bot, airflow, clock):
    bot.succeeds("orders")
    dag = airflow.add_dag(
        "orders", every=60 * MINUTE, tasks=["load"], next_run=NextRun(run_after=clock() + MINUTE)
    )
    await bot.passes(minutes=4)
    assert not bot.alerts()
    await bot.passes(minutes=6)
    assert "overdue" in bot.alerts()[0]

    airflow.change(dag, next_run=NextRun(run_after=clock() + 60 * MINUTE))
    bot.succeeds("orders")
    await bot.passes(minutes=2)
    (alert,) = bot.alerts()
    assert alert.startswith("🟢")


async def test_the_dag_scan_reaches_a_vanished_dag_500_at_a_time(start, airflow, clock):
    for number in range(1200):
        last = airflow.add_dag(f"dag_{number:04}")
    bot = await start()
    await bot.passes(steps=2, minutes=2)
    assert [query.offset for query in airflow.asked if isinstance(query, ListDags)] == [0, 500, 1000]

    airflow.change(last, is_stale=True, last_parsed=clock())
    await bot.passes(steps=4, minutes=4)
    (alert,) = bot.alerts()
    assert "dag_1199: Airflow no longer parses" in alert

    airflow.change(last, is_stale=False, last_parsed=None)
    await bot.passes(steps=4, minutes=4)
    assert bot.alerts()[0].startswith("🟢")


async def test_a_dag_that_airflow_pauses_joins_the_failure_behind_it(bot, airflow):
    airflow.add_failure("orders", BUG)
    dag = airflow.change(airflow.dags["orders"], is_paused=True)
    airflow.add_event("paused", dag, owner="scheduler")
    await bot.passes(minutes=4)
    (post,) = bot.posts()
    assert "Airflow has paused" in bot.alerts()[0]
    assert "paused" in bot.thread(post)[0]


async def test_looks_keep_to_their_budget(start, airflow):
    bot = await start("[alerts]\nlook_budget = 40")
    for number in range(60):
        run = airflow.add_run(f"dag_{number:02}", "running", took=6 * MINUTE)
        airflow.add_task(run, "wait", "up_for_reschedule", operator="FileSensor")
    airflow.asked.clear()
    await bot.passes(steps=10, minutes=5)
    about_one_dag = [query for query in airflow.asked if getattr(query, "dag_id", None)]
    assert 40 < len(about_one_dag) <= 6 * 40
    assert not bot.alerts()


async def test_a_deadline_is_kept_in_its_own_zone(start, airflow, clock):
    airflow.add_task(airflow.add_run("report", start=clock() - timedelta(hours=25)), "load")
    airflow.add_task(airflow.add_run("punctual", start=clock() - timedelta(hours=25)), "load")
    deadline = '[[alerts.deadlines]]\ndag = "{}"\nby = "11:30"\ntimezone = "Europe/Berlin"\n'
    bot = await start(deadline.format("report") + deadline.format("punctual"))
    bot.succeeds("punctual")
    task = airflow.add_task(airflow.add_run("report", "running"), "load", "running")
    await bot.passes(minutes=28)
    assert not bot.alerts()

    await bot.passes(minutes=4)
    (alert,) = bot.alerts()
    assert "🔴 report: it had not succeeded by its deadline, 2026-03-02 10:30 UTC" in alert
    assert "is still running" in alert

    bot.rerun(task)
    await bot.passes(minutes=1)
    assert bot.alerts()[0].startswith("🟢")


async def test_a_deadline_applies_only_on_its_days(start, airflow):
    airflow.add_dag("report")
    bot = await start('[[alerts.deadlines]]\ndag = "report"\nby = "10:05"\ndays = "tue, wed"')
    await bot.passes(minutes=10)
    assert not bot.alerts()
    await bot.passes(days=1)
    await bot.polls()
    assert "No run has been created" in bot.alerts()[0]


async def test_a_dead_scheduler_is_one_alert_and_explains_the_stalls(bot, airflow, clock):
    for number in range(5):
        airflow.add_run(f"dag_{number}", "queued")
    airflow.canned[GetHealth] = (Component(name="scheduler", healthy=False, last_heartbeat=clock()),)
    await bot.polls()
    assert not bot.alerts(), "one missed heartbeat is not an outage"
    await bot.passes(minutes=40)
    (alert,) = bot.alerts()
    assert "scheduler is down" in alert


@pytest.mark.parametrize(
    ("error", "said"),
    [(True, "its API cannot be read"), (LoginError("Wrong password."), "it refuses my login")],
)
async def test_an_unreachable_airflow_is_one_alert_and_nothing_is_missed(bot, airflow, error, said):
    airflow.down = error
    await bot.polls()
    assert not bot.alerts()
    airflow.add_failure("orders", BUG)
    await bot.passes(minutes=30)
    (alert,) = bot.alerts()
    assert said in alert
    assert (await bot.service.polls.lag())["default"] > 30 * MINUTE

    airflow.down = False
    await bot.polls()
    outage, failure = bot.alerts()
    assert outage.startswith("🟢 Airflow: recovered")
    assert "KeyError" in failure
    assert (await bot.service.polls.lag())["default"] < MINUTE


async def test_a_login_that_may_not_read_import_errors_still_finds_failures(bot, airflow):
    airflow.forbidden.add(ListBrokenFiles)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert len(bot.alerts()) == 1


async def test_after_downtime_it_catches_up_in_slices(bot, start, airflow, clock, monkeypatch):
    monkeypatch.setattr(reading, "SLICE", 5)
    for _ in range(24):
        clock.advance(hours=1)
        airflow.add_failure("orders", BUG)
    bot = await start()
    await bot.polls()
    (alert,) = bot.alerts()
    assert "24 runs have failed" in alert


@pytest.mark.parametrize("skew", [-3, 3])
async def test_the_cursor_is_on_airflows_clock(start, airflow, clock, skew):
    airflow.now = lambda: clock() + timedelta(hours=skew)
    bot = await start()
    await bot.polls()
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "KeyError" in alert


async def test_a_change_committed_after_the_poll_that_its_stamp_precedes(bot, airflow, clock):
    await bot.polls()
    airflow.now = lambda: clock() - timedelta(seconds=40)
    airflow.add_failure("orders", BUG)
    airflow.now = clock
    await bot.passes(seconds=60)
    assert "orders" in bot.alerts()[0]


async def test_a_first_start_posts_one_summary(start, airflow, clock):
    old = airflow.add_failure("ancient", BUG)
    clock.advance(days=30)
    airflow.put(replace(old, hostname="touched"))
    for dag_id, log in (("orders", BUG), ("refunds", OTHER_BUG), ("mart", REFUSED), ("mended", BUG)):
        airflow.add_failure(dag_id, log)
    airflow.break_file("broken.py", import_trace("broken.py", "SyntaxError: invalid syntax"))
    airflow.add_dag("gone", is_stale=True, last_parsed=clock())
    clock.advance(minutes=10)
    airflow.add_task(airflow.add_run("mended"), "load")
    bot = await start()
    await bot.passes(minutes=2)

    (summary,) = bot.alerts()
    assert "5 things were already wrong" in summary
    assert all(name in summary for name in ("orders", "refunds", "mart", "broken.py", "gone"))
    assert "mended: 1 run" in summary
    assert ["broken.py" in line for line in summary.splitlines() if "for at least" in line] == [True]
    assert "ancient" not in summary

    bot = await start()
    await bot.passes(minutes=2)
    assert len(bot.alerts()) == 1
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert "2 runs have failed" in bot.alerts()[1]


async def test_a_callback_makes_news_of_what_the_first_poll_took_for_old(start, airflow, clock):
    task = airflow.add_failure("orders", BUG)
    clock.advance(seconds=2)
    bot = await start()
    await bot.callback(task)
    await bot.passes(minutes=1)
    (alert,) = bot.alerts()
    assert "KeyError" in alert


async def test_a_start_date_that_moves_is_found_though_no_run_is_ever_overdue(bot, airflow, clock):
    for _ in range(4):
        parsed = clock() + timedelta(microseconds=5)
        upcoming = NextRun(
            interval_start=parsed, interval_end=parsed + 60 * MINUTE, run_after=parsed + 60 * MINUTE
        )
        airflow.add_dag(
            "orders",
            every=60 * MINUTE,
            tasks=["load"],
            details=DagDetails(start_date=parsed),
            next_run=upcoming,
        )
        await bot.passes(steps=1, minutes=1)
    (alert,) = bot.alerts()
    assert "start_date" in alert


async def test_a_catchup_flood(bot, airflow, clock):
    oldest = clock() - timedelta(days=5)
    details = DagDetails(start_date=oldest - 60 * MINUTE, catchup=True)
    upcoming = NextRun(logical_date=oldest, interval_start=oldest, interval_end=oldest, run_after=oldest)
    airflow.add_dag("orders", every=60 * MINUTE, tasks=["load"], details=details, next_run=upcoming)
    run = airflow.add_run("orders", "running", run_after=oldest - 60 * MINUTE, start=clock())
    airflow.add_task(run, "load", "running")
    await bot.passes(minutes=3)
    (alert,) = bot.alerts()
    assert "missed runs are being caught up" in alert


async def test_a_dag_that_has_waited_too_long_for_its_asset(start, airflow, clock):
    needs = DagDetails(assets=AssetCondition(uri="s3://orders"))
    airflow.add_dag("report", schedule=Schedule(kind="assets"), tasks=["load"], details=needs)
    airflow.assets.append(Asset(uri="s3://orders", name="orders", asset_id=1, consumers=("report",)))
    for hours in range(8, 0, -1):
        airflow.add_task(
            airflow.add_run("report", start=clock() - hours * 60 * MINUTE, run_type="asset"), "load"
        )
    bot = await start()
    await bot.passes(steps=12, hours=12)
    (alert,) = bot.alerts()
    assert "report: it waits for an update of s3://orders" in alert


async def test_two_replicas_share_one_poll_and_post_once(tmp_path, airflow, clock, chat, crashes, postgres):
    url = postgres.create_database("incident_replicas")
    replica = partial(open_bot, tmp_path, {"default": airflow}, clock, chat, database_url=url)
    async with replica() as one, replica() as other:
        airflow.asked.clear()
        tasks = [airflow.add_failure(f"mart_{number}", REFUSED) for number in range(6)]
        clock.advance(seconds=30)
        for task in tasks:
            await other.service.callbacks.report(
                FailureHint("default", task.dag_id, task.run_id, task.task_id)
            )
        for _ in range(8):
            await asyncio.gather(one.service.jobs.settle(), other.service.jobs.settle())
            clock.advance(seconds=1)
        assert airflow.count(ListBrokenFiles) == 1
        (alert,) = one.alerts()
        assert "6 DAGs" in alert
