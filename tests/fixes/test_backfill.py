import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from bot.airflow.changes import Backfill
from bot.airflow.model import DagDetails, NextRun, Schedule, Task
from bot.core.errors import UserError
from bot.fixes.backfill.progress import progress_message
from bot.fixes.tables import fix_requests
from tests.fixes.harness import ANA, BEN, GUEST
from tests.fixes.world import DAY, RESET, log_of
from tests.support.runtime import buttons_of, words_of

TEN_DAYS = "backfill sales 2026-01-01 2026-01-10"
OUT_OF_MEMORY = log_of("MemoryError")
NO_INPUT = log_of("FileNotFoundError: [Errno 2] No such file or directory: '/data/scores.csv'")
both_versions = pytest.mark.parametrize("version", ["3.3.2", "2.11.2"])


def january(day):
    return datetime(2026, 1, day, tzinfo=UTC)


def days(world, *states):
    return sorted(
        run.logical_date.day for run in world.runs.values() if run.state in (states or (run.state,))
    )


def fail_on(world, *failing, log=RESET, task="load"):
    world.log_for = lambda run, task_id: log if task_id == task and run.logical_date.day in failing else None


def labels(app):
    return [button.label for button in buttons_of(app.message)]


@pytest.fixture
def sales(start):
    async def open_with(toml="", version="2.11.2", **fields):
        app = await start(toml, version=version)
        app.world.add_pipeline("sales", **fields)
        return app

    return open_with


async def test_the_preview_gives_the_runs_the_estimate_and_the_shape(sales, snapshot):
    tasks = [
        Task(task_id="wait", operator="S3KeySensor", downstream=("load",)),
        Task(task_id="load", pool="warehouse", depends_on_past=True, downstream=("publish",)),
        Task(task_id="publish"),
    ]
    app = await sales(tasks=tasks)
    for day, state in ((3, "success"), (4, "failed"), (20, "success")):
        run = app.world.add_past_run("sales", state, date=january(day), took=timedelta(minutes=25))
        for task, minutes in zip(app.world.of_run("sales", run.run_id), (5, 19, 1), strict=True):
            app.world.change(task, end=run.start + timedelta(minutes=minutes))
    app.world.add_past_run("sales", "running", ("running",), date=january(5))
    app.world.add_past_run("sales", "failed", date=january(1) - DAY)
    assert words_of(await app.ask(TEN_DAYS)) == snapshot


@both_versions
async def test_it_makes_what_is_missing_retries_what_failed_and_leaves_the_rest(sales, version):
    app = await sales(version=version)
    green = app.world.add_past_run("sales", "success", date=january(3))
    app.world.add_past_run("sales", "failed", date=january(4))
    app.world.add_past_run("sales", "failed", ("success", "skipped", "none"), date=january(5))
    for task in app.world.task_instances.values():
        if task.state == "skipped":
            app.world.change(task, end=None)

    await app.apply(TEN_DAYS, 900)

    assert days(app.world) == days(app.world, "success") == list(range(1, 11))
    assert app.world.runs["sales", green.run_id] == green
    made = [run for run in app.world.runs.values() if run.run_type != "scheduled"]
    assert {run.run_type for run in made} == {"manual"}
    assert {run.interval_end - run.logical_date for run in made} == {DAY}
    assert app.world.most_active <= 4
    assert len(app.chat.top_level) == 1
    assert "9 of 9\n9 succeeded" in app.said


@both_versions
@pytest.mark.parametrize("limit", [1, 2, 5])
async def test_it_never_has_more_runs_active_than_the_dag_allows(sales, version, limit):
    app = await sales(version=version, max_active_runs=limit)
    others = [
        app.world.add_past_run("sales", "running", ("running",), date=january(20 + each))
        for each in range(limit)
    ]
    await app.apply("backfill sales 2026-01-01 2026-01-04", 60)
    assert "the DAG has as many active runs as it allows" in app.said
    assert app.world.writes == []

    app.world.change(others[0], state="success")
    await app.wait(900)
    assert days(app.world, "success") == [1, 2, 3, 4, 20]
    assert app.world.most_active == limit


@pytest.mark.parametrize("limit", [1, 16])
async def test_new_runs_are_of_a_kind_that_airflow_itself_holds_to_the_limit(sales, limit):
    app = await sales(version="3.3.2", max_active_runs=limit)
    await app.apply("backfill sales 2026-01-01 2026-01-02")
    assert [write[0] for write in app.world.writes] == ["trigger", "trigger"]


@pytest.mark.parametrize("since", ["before the preview", "after the confirmation"])
async def test_a_dag_that_allows_no_manual_runs_is_backfilled_through_airflows_api(sales, since):
    app = await sales(version="3.3.2", allows_manual_runs=since != "before the preview")
    form = await app.ask("backfill sales 2026-01-01 2026-01-06")
    assert ("does not count these runs" in words_of(form)) == (since == "before the preview")
    assert await app.submit(form) is None
    app.world.change(app.world.dags["sales"], allows_manual_runs=False)
    await app.wait(900)
    assert {write[0] for write in app.world.writes} == {"create_backfill"}
    assert days(app.world, "success") == [1, 2, 3, 4, 5, 6]
    assert "6 of 6\n6 succeeded" in app.said


async def test_one_that_0_1_0_began_through_airflows_api_ends_with_manual_runs(sales):
    app = await sales(version="3.3.2", allows_manual_runs=False)
    await app.apply(TEN_DAYS, 0)
    assert [write[0] for write in app.world.writes] == ["create_backfill"]
    async with app.runtime.database.transaction() as transaction:
        memory = await transaction.scalar(sa.select(fix_requests.c.memory))
        stored = {name: memory[name] for name in memory.keys() - {"is_uncounted", "replaces"}}
        await transaction.execute(fix_requests.update().values(memory=stored | {"method": "api"}))
    app.world.change(app.world.dags["sales"], allows_manual_runs=True)

    await app.wait(900)
    assert [write[0] for write in app.world.writes] == ["create_backfill", *["trigger"] * 6]
    assert days(app.world) == days(app.world, "success") == list(range(1, 11))
    assert "10 of 10\n10 succeeded" in app.said


def custom_timetable(world, next_run_in):
    due = NextRun(run_after=world.now() + next_run_in)
    world.change(world.dags["sales"], schedule=Schedule(kind="other"), next_run=due)


async def test_a_batch_of_airflows_leaves_a_place_for_the_next_scheduled_run(sales):
    app = await sales(version="3.3.2", max_active_runs=5)
    custom_timetable(app.world, next_run_in=timedelta(minutes=30))
    app.world.add_past_run("sales", "running", ("running",), date=january(20))
    await app.apply(TEN_DAYS, 900)
    assert [plan.max_active_runs for _, plan in app.world.writes] == [3, 3, 3, 1]


@pytest.mark.parametrize("needs", ["a new run", "a retry"])
async def test_a_run_that_airflow_does_not_count_waits_for_a_gap_in_the_schedule(sales, needs):
    app = await sales(version="3.3.2", max_active_runs=1)
    app.world.add_past_run("sales", "success", date=january(20), took=timedelta(hours=8))
    if needs == "a retry":
        app.world.add_past_run("sales", "failed", date=january(1), run_type="backfill")
    else:
        custom_timetable(app.world, next_run_in=timedelta(hours=14))
    await app.apply("backfill sales 2026-01-01 2026-01-01")
    assert "the DAG's last place is kept for its run due" in app.said
    assert app.world.writes == []

    app.world.change(app.world.dags["sales"], next_run=NextRun(run_after=app.clock() + DAY))
    await app.wait()
    assert "1 succeeded" in app.said


async def test_uncounted_runs_that_fit_in_no_gap_are_refused(sales):
    app = await sales(version="3.3.2", max_active_runs=1)
    app.world.add_past_run("sales", "success", date=january(20), took=timedelta(hours=13))
    app.world.add_past_run("sales", "failed", date=january(1), run_type="backfill")
    form = await app.ask(TEN_DAYS)
    assert "allows one run at a time" in words_of(form)
    assert not form.submit


async def test_it_stops_after_repeated_failures_and_retry_failed_carries_on(sales, snapshot):
    app = await sales(max_active_runs=1)
    fail_on(app.world, 1, 3, 4, 5)
    await app.apply(TEN_DAYS, 900)
    assert days(app.world) == [1, 2, 3, 4, 5]
    assert "\n\n".join([app.said, *app.thread]) == snapshot

    fail_on(app.world)
    assert "You are not allowed" in words_of(await app.click(app.message, "Retry failed", GUEST))
    progress = app.chat.top_level[0]
    forms = [await app.click(progress.message, "Retry failed") for _ in range(2)]
    await asyncio.gather(*(app.submit(form) for form in forms))
    await app.wait(1500)
    assert days(app.world, "success") == list(range(1, 11))
    assert len(app.world.writes) == 14
    assert words_of(progress.message).startswith("✅")


@both_versions
async def test_retry_failed_makes_a_run_whose_request_never_arrived(sales, version):
    app = await sales(version=version)
    app.world.fault = "lost"
    await app.apply("backfill sales 2026-01-01 2026-01-02", 400)
    await app.submit(await app.click(app.message, "Retry failed"))
    await app.wait()
    assert days(app.world, "success") == [1, 2]


async def test_pause_resume_and_cancel(sales):
    app = await sales(max_active_runs=2)
    await app.apply(TEN_DAYS, 30)
    assert labels(app) == ["Pause", "Cancel"]
    assert "You are not allowed" in words_of(await app.click(app.message, "Pause", GUEST))
    stale = app.message
    await app.click(stale, "Pause", BEN)
    await app.wait()
    assert (days(app.world, "success"), labels(app)) == ([1, 2], ["Resume", "Cancel"])
    assert f"Paused by {BEN}" in app.said
    with pytest.raises(UserError, match="is paused already"):
        await app.click(stale, "Pause")

    await app.click(app.message, "Resume")
    await app.wait(30)
    assert "About 4 min left, 2 at a time" in app.said
    await app.click(app.message, "Cancel")
    await app.wait()
    assert (days(app.world), days(app.world, "success"), labels(app)) == (
        [1, 2, 3, 4],
        [1, 2, 3, 4],
        [],
    )
    assert [entry.request.fix.remedy for entry in await app.audit()][-2:] == [
        "resume backfill",
        "cancel backfill",
    ]


async def test_one_dag_has_one_backfill_at_a_time(sales):
    app = await sales()
    await app.apply(TEN_DAYS, 30)
    assert "is under way" in words_of(await app.ask("backfill sales 2026-02-01 2026-02-02"))


async def paused_by_ben(app):
    await app.submit(await app.ask(TEN_DAYS, BEN), BEN)
    await app.wait(30)
    await app.click(app.message, "Pause", BEN)
    await app.wait()
    return app.chat.top_level[0]


async def test_replacing_a_paused_backfill_is_previewed_and_its_owner_is_told(sales):
    app = await sales()
    theirs = await paused_by_ben(app)
    form = await app.ask("backfill sales 2026-02-01 2026-02-02")
    assert (
        "This cancels another. The backfill of sales, 2026-01-01 to 2026-01-10, "
        f"started by {BEN}, is paused with 6 runs not started."
    ) in words_of(form)
    await app.submit(form)
    await app.wait()
    [notice] = app.chat.thread_of(theirs)
    assert f"{BEN}, this is cancelled. {ANA} started a new one" in words_of(notice.message)
    assert "2 succeeded" in app.said


async def test_a_backfill_that_the_preview_did_not_name_as_paused_is_never_cancelled(sales):
    app = await sales()
    early = await app.ask("backfill sales 2026-02-01 2026-02-02")
    theirs = await paused_by_ben(app)
    again = await app.submit(early)
    assert "Nothing was changed" in words_of(again)
    await app.click(theirs.message, "Resume", BEN)
    assert "Nothing was changed" in words_of(await app.submit(again))
    await app.wait(900)
    assert "10 succeeded" in words_of(theirs.message)


async def test_it_waits_for_someone_elses_backfill(sales):
    app = await sales(version="3.3.2")
    custom_timetable(app.world, next_run_in=DAY)
    app.world.backfills.append(Backfill(first=january(20), last=january(20)))
    theirs = app.world.add_past_run("sales", "running", ("running",), date=january(20), run_type="backfill")
    await app.apply("backfill sales 2026-01-01 2026-01-02", 60)
    assert "Waiting for another backfill" in app.said
    app.world.change(theirs, state="success")
    await app.wait()
    assert "2 succeeded" in app.said


@both_versions
async def test_depends_on_past_means_one_at_a_time_and_no_run_after_a_failed_one(sales, version):
    app = await sales(version=version, tasks=[Task(task_id="load", depends_on_past=True)])
    fail_on(app.world, 2)
    await app.apply("backfill sales 2026-01-01 2026-01-04")
    await app.click(app.message, "Resume")
    await app.wait()
    assert (days(app.world), app.world.most_active) == ([1, 2], 1)
    assert "the next needs its success" in app.said

    app.world.change(app.world.runs["sales", "dagmedic__2026-01-02T00:00:00+00:00"], state="success")
    await app.click(app.message, "Resume")
    await app.wait()
    assert days(app.world, "success") == [1, 2, 3, 4]


async def test_it_slows_down_when_tasks_die_and_speeds_up_again(sales):
    app = await sales()
    fail_on(app.world, 1, 2, log=OUT_OF_MEMORY)
    await app.apply("backfill sales 2026-01-01 2026-01-31", 90)
    assert "2 at a time, down from 4 because tasks died" in app.said
    assert days(app.world, "queued", "running") == [5, 6]
    app.world.most_active = 0
    await app.wait(1200)
    assert app.world.most_active == 4


async def test_it_slows_down_when_nothing_gets_scheduled(sales):
    app = await sales()
    app.world.is_working = False
    await app.apply(TEN_DAYS, 420)
    assert "2 at a time, down from 4 because tasks sat unscheduled" in app.said
    assert "No task has started in 4 runs" in app.said
    app.world.is_working = True
    await app.wait(90)
    assert "No task has started" not in app.said
    assert days(app.world, "queued", "running") == [5, 6]


async def test_a_hanging_task_is_reported_once_with_a_restart(sales):
    app = await sales(version="3.3.2")
    app.world.add_past_run("sales", "success", date=january(20))
    assert await app.submit(await app.ask("backfill sales 2026-01-01 2026-01-01")) is None
    await app.runtime.jobs.settle()
    [run] = [run for run in app.world.runs.values() if run.state == "queued"]
    app.world.add_task(app.world.change(run, state="running", start=app.clock()), "extract", "running")
    await app.wait(1800, every=300)

    [notice] = app.chat.thread_of(app.chat.top_level[0])
    assert "extract has been running since" in words_of(notice.message)
    await app.submit(await app.click(notice.message, "Restart task"))
    await app.wait()
    assert "1 succeeded" in words_of(app.chat.top_level[0].message)


@pytest.mark.parametrize("stall", [{"is_paused": True}, {"has_import_errors": True}, "down"])
async def test_it_waits_out_a_pause_a_broken_deploy_or_an_outage(sales, stall):
    app = await sales(max_active_runs=1)
    await app.apply("backfill sales 2026-01-01 2026-01-03", 30)
    dag = app.world.dags["sales"]
    app.world.down = stall == "down"
    app.world.change(dag, **({} if app.world.down else stall))
    await app.wait(600)
    assert days(app.world) == [1]
    app.world.down = False
    app.world.put(dag)
    app.restart()
    await app.wait(600)
    assert "3 succeeded" in app.said


@pytest.mark.parametrize(
    ("policy", "tally", "green"),
    [
        ("expect", "4 failed as expected", 1),
        ("mark-success", "4 succeeded", 5),
        ("fail", "3 failed, 1 not", 1),
    ],
)
async def test_failures_of_a_task_newer_than_the_date(sales, policy, tally, green):
    tasks = [
        Task(task_id="load", start_date=january(1), downstream=("score",)),
        Task(task_id="score", start_date=january(15), downstream=("publish",)),
        Task(task_id="publish", start_date=january(1)),
    ]
    app = await sales(f'fixes.backfill.new_task_failures = "{policy}"', tasks=tasks, max_active_runs=1)
    app.world.add_past_run("sales", "success", date=january(20))
    fail_on(app.world, 1, 2, 3, 4, log=NO_INPUT, task="score")
    await app.apply("backfill sales 2026-01-01 2026-01-04", 900)
    assert tally in app.said
    assert len(days(app.world, "success")) == green


async def test_chosen_tasks_run_again_in_existing_runs_only(sales):
    app = await sales(max_active_runs=1)
    runs = [app.world.add_past_run("sales", "success", date=january(day)) for day in (1, 2, 4)]
    form = await app.ask(f"{TEN_DAYS} LOAD")
    assert "publish will not run again" in words_of(form)
    await app.submit(form)
    app.world.change(runs[2], end=app.clock())
    await app.wait()
    assert [[task.try_number for task in app.world.of_run("sales", run.run_id)] for run in runs] == [
        [1, 2, 1],
        [1, 2, 1],
        [1, 1, 1],
    ]
    assert "2026-01-04 00:00 UTC: Someone ran it again" in app.said


async def test_all_reruns_green_runs_unless_a_task_must_never_run_twice(sales):
    app = await sales('[[fixes.never_retry]]\ndags = "pay*"\ntasks = "publish"\nreason = "It pays."')
    for dag_id in ("sales", "payroll"):
        app.world.add_past_run(dag_id, "success", date=january(1))
    assert "add --all" in words_of(await app.ask("backfill sales 2026-01-01 2026-01-01"))
    assert "It pays." in words_of(await app.ask("backfill payroll 2026-01-01 2026-01-01 --all"))
    await app.apply("backfill sales 2026-01-01..2026-01-01 —all")
    assert {task.try_number for task in app.world.task_instances.values() if task.dag_id == "sales"} == {2}


async def test_a_timetable_that_only_airflow_knows(sales):
    app = await sales(version="3.3.2")
    app.world.change(app.world.dags["sales"], schedule=Schedule(kind="other"))
    await app.apply("backfill sales 2026-01-01 2026-01-03")
    assert days(app.world, "success") == [1, 2, 3]


async def test_a_drifting_timedelta_gets_steady_dates_and_no_second_run_for_a_day(sales):
    app = await sales()
    now = app.clock()
    drifting = NextRun(logical_date=now, interval_start=now, interval_end=now, run_after=now)
    app.world.add_dag(
        "sales", every=DAY, tasks=["load"], next_run=drifting, details=DagDetails(start_date=january(1))
    )
    for date in (january(2) + timedelta(hours=7), january(20) + timedelta(hours=9)):
        app.world.add_run("sales", logical_date=date, run_after=date)
    await app.apply("backfill sales 2026-01-01 2026-01-03")
    assert [(write[1].logical_date.day, write[1].logical_date.hour) for write in app.world.writes] == [
        (1, 9),
        (3, 9),
    ]


async def test_a_dag_past_its_end_date_is_dated_like_its_earlier_runs(sales):
    app = await sales(next_run=NextRun(), details=DagDetails(start_date=january(1), end_date=january(3)))
    app.world.add_past_run(
        "sales", "success", date=january(3), interval_start=january(3), interval_end=january(4)
    )
    await app.apply(TEN_DAYS)
    assert [write[1].interval for write in app.world.writes] == [
        (january(1), january(2)),
        (january(2), january(3)),
    ]


@pytest.mark.parametrize(
    ("dates", "fields", "answer"),
    [
        ("01/02/2026 2026-02-10", {}, "ambiguous. Write 2026-02-01 or 2026-01-02"),
        ("2026-02-30 2026-03-01", {}, "not a date that I can read"),
        ("2026-02-10 2026-02-01", {}, "The first date is after the last"),
        ("2027-01-01 2027-01-05", {}, "no run due for those dates"),
        ("2016-01-01 2026-01-01", {}, "more than 2,500 runs"),
        ("2026-01-01 2026-01-05 load", {}, "no finished run"),
        ("2026-01-01 2026-01-05", {"cron": None}, "does not run by the clock"),
        ("2026-01-01 2026-01-05", {"schedule": Schedule(kind="other")}, "cannot work out the timetable"),
        ("2026-01-01 2026-01-05", {"has_import_errors": True}, "does not parse"),
    ],
)
async def test_what_cannot_be_backfilled_is_refused_with_the_reason(sales, dates, fields, answer):
    form = await (await sales(**fields)).ask(f"backfill sales {dates}")
    assert answer in words_of(form)
    assert not form.submit


async def test_no_time_is_said_to_be_left_between_the_last_runs_end_and_the_backfills(sales):
    app = await sales()
    await app.apply("backfill sales 2026-01-01 2026-01-02", 600)
    (entry,) = await app.audit()
    said = words_of(progress_message(None, replace(entry.request, state="running"), entry.steps))
    assert "2 of 2" in said
    assert "left" not in said
