import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.airflow.changes import Backfill
from bot.airflow.model import DagDetails, NextRun, Schedule, Task
from bot.core.errors import UserError
from bot.fixes.backfill.progress import progress_message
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


def labels(bench):
    return [button.label for button in buttons_of(bench.message)]


@pytest.fixture
def sales(start):
    async def open_with(toml="", version="2.11.2", **fields):
        bench = await start(toml, version=version)
        bench.world.add_pipeline("sales", **fields)
        return bench

    return open_with


async def test_the_preview_gives_the_runs_the_estimate_and_the_shape(sales, snapshot):
    tasks = [
        Task(task_id="wait", operator="S3KeySensor", downstream=("load",)),
        Task(task_id="load", pool="warehouse", depends_on_past=True, downstream=("publish",)),
        Task(task_id="publish"),
    ]
    bench = await sales(tasks=tasks)
    for day, state in ((3, "success"), (4, "failed"), (20, "success")):
        run = bench.world.add_past_run("sales", state, date=january(day), took=timedelta(minutes=25))
        for task, minutes in zip(bench.world.of_run("sales", run.run_id), (5, 19, 1), strict=True):
            bench.world.change(task, end=run.start + timedelta(minutes=minutes))
    bench.world.add_past_run("sales", "running", ("running",), date=january(5))
    bench.world.add_past_run("sales", "failed", date=january(1) - DAY)
    assert words_of(await bench.ask(TEN_DAYS)) == snapshot


@both_versions
async def test_it_makes_what_is_missing_retries_what_failed_and_leaves_the_rest(sales, version):
    bench = await sales(version=version)
    green = bench.world.add_past_run("sales", "success", date=january(3))
    bench.world.add_past_run("sales", "failed", date=january(4))
    bench.world.add_past_run("sales", "failed", ("success", "skipped", "none"), date=january(5))
    for task in bench.world.task_instances.values():
        if task.state == "skipped":
            bench.world.change(task, end=None)

    await bench.apply(TEN_DAYS, 900)

    assert days(bench.world) == days(bench.world, "success") == list(range(1, 11))
    assert bench.world.runs["sales", green.run_id] == green
    made = [run for run in bench.world.runs.values() if run.run_type != "scheduled"]
    assert {run.run_type for run in made} == {"manual"}
    assert {run.interval_end - run.logical_date for run in made} == {DAY}
    assert bench.world.most_active <= 4
    assert len(bench.chat.top_level) == 1
    assert "9 of 9\n9 succeeded" in bench.said


@both_versions
@pytest.mark.parametrize("limit", [1, 2, 5])
async def test_it_never_has_more_runs_active_than_the_dag_allows(sales, version, limit):
    bench = await sales(version=version, max_active_runs=limit)
    others = [
        bench.world.add_past_run("sales", "running", ("running",), date=january(20 + each))
        for each in range(limit)
    ]
    await bench.apply("backfill sales 2026-01-01 2026-01-04", 60)
    assert "the DAG has as many active runs as it allows" in bench.said
    assert bench.world.writes == []

    bench.world.change(others[0], state="success")
    await bench.wait(900)
    assert days(bench.world, "success") == [1, 2, 3, 4, 20]
    assert bench.world.most_active == limit


@pytest.mark.parametrize("limit", [1, 16])
async def test_new_runs_are_of_a_kind_that_airflow_itself_holds_to_the_limit(sales, limit):
    bench = await sales(version="3.3.2", max_active_runs=limit)
    await bench.apply("backfill sales 2026-01-01 2026-01-02")
    assert [write[0] for write in bench.world.writes] == ["trigger", "trigger"]


def custom_timetable(world, next_run_in):
    due = NextRun(run_after=world.now() + next_run_in)
    world.change(world.dags["sales"], schedule=Schedule(kind="other"), next_run=due)


async def test_a_batch_of_airflows_leaves_a_place_for_the_next_scheduled_run(sales):
    bench = await sales(version="3.3.2", max_active_runs=5)
    custom_timetable(bench.world, next_run_in=timedelta(minutes=30))
    bench.world.add_past_run("sales", "running", ("running",), date=january(20))
    await bench.apply(TEN_DAYS, 900)
    assert [plan.max_active_runs for _, plan in bench.world.writes] == [3, 3, 3, 1]


@pytest.mark.parametrize("needs", ["a new run", "a retry"])
async def test_a_run_that_airflow_does_not_count_waits_for_a_gap_in_the_schedule(sales, needs):
    bench = await sales(version="3.3.2", max_active_runs=1)
    bench.world.add_past_run("sales", "success", date=january(20), took=timedelta(hours=8))
    if needs == "a retry":
        bench.world.add_past_run("sales", "failed", date=january(1), run_type="backfill")
    else:
        custom_timetable(bench.world, next_run_in=timedelta(hours=14))
    await bench.apply("backfill sales 2026-01-01 2026-01-01")
    assert "the DAG's last place is kept for its run due" in bench.said
    assert bench.world.writes == []

    bench.world.change(bench.world.dags["sales"], next_run=NextRun(run_after=bench.clock() + DAY))
    await bench.wait()
    assert "1 succeeded" in bench.said


async def test_uncounted_runs_that_fit_in_no_gap_are_refused(sales):
    bench = await sales(version="3.3.2", max_active_runs=1)
    bench.world.add_past_run("sales", "success", date=january(20), took=timedelta(hours=13))
    bench.world.add_past_run("sales", "failed", date=january(1), run_type="backfill")
    form = await bench.ask(TEN_DAYS)
    assert "allows one run at a time" in words_of(form)
    assert not form.submit


async def test_it_stops_after_repeated_failures_and_retry_failed_carries_on(sales, snapshot):
    bench = await sales(max_active_runs=1)
    fail_on(bench.world, 1, 3, 4, 5)
    await bench.apply(TEN_DAYS, 900)
    assert days(bench.world) == [1, 2, 3, 4, 5]
    assert "\n\n".join([bench.said, *bench.thread]) == snapshot

    fail_on(bench.world)
    assert "You are not allowed" in words_of(await bench.click(bench.message, "Retry failed", GUEST))
    progress = bench.chat.top_level[0]
    forms = [await bench.click(progress.message, "Retry failed") for _ in range(2)]
    await asyncio.gather(*(bench.submit(form) for form in forms))
    await bench.wait(1500)
    assert days(bench.world, "success") == list(range(1, 11))
    assert len(bench.world.writes) == 14
    assert words_of(progress.message).startswith("✅")


@both_versions
async def test_retry_failed_makes_a_run_whose_request_never_arrived(sales, version):
    bench = await sales(version=version)
    bench.world.fault = "lost"
    await bench.apply("backfill sales 2026-01-01 2026-01-02", 400)
    await bench.submit(await bench.click(bench.message, "Retry failed"))
    await bench.wait()
    assert days(bench.world, "success") == [1, 2]


async def test_pause_resume_and_cancel(sales):
    bench = await sales(max_active_runs=2)
    await bench.apply(TEN_DAYS, 30)
    assert labels(bench) == ["Pause", "Cancel"]
    assert "You are not allowed" in words_of(await bench.click(bench.message, "Pause", GUEST))
    stale = bench.message
    await bench.click(stale, "Pause", BEN)
    await bench.wait()
    assert (days(bench.world, "success"), labels(bench)) == ([1, 2], ["Resume", "Cancel"])
    assert f"Paused by {BEN}" in bench.said
    with pytest.raises(UserError, match="is paused already"):
        await bench.click(stale, "Pause")

    await bench.click(bench.message, "Resume")
    await bench.wait(30)
    assert "About 4 min left, 2 at a time" in bench.said
    await bench.click(bench.message, "Cancel")
    await bench.wait()
    assert (days(bench.world), days(bench.world, "success"), labels(bench)) == (
        [1, 2, 3, 4],
        [1, 2, 3, 4],
        [],
    )
    assert [entry.order.fix.remedy for entry in await bench.audit()][-2:] == [
        "resume backfill",
        "cancel backfill",
    ]


async def test_one_dag_has_one_backfill_at_a_time(sales):
    bench = await sales()
    await bench.apply(TEN_DAYS, 30)
    assert "is under way" in words_of(await bench.ask("backfill sales 2026-02-01 2026-02-02"))


async def paused_by_ben(bench):
    await bench.submit(await bench.ask(TEN_DAYS, BEN), BEN)
    await bench.wait(30)
    await bench.click(bench.message, "Pause", BEN)
    await bench.wait()
    return bench.chat.top_level[0]


async def test_replacing_a_paused_backfill_is_previewed_and_its_owner_is_told(sales):
    bench = await sales()
    theirs = await paused_by_ben(bench)
    form = await bench.ask("backfill sales 2026-02-01 2026-02-02")
    assert (
        "This cancels another. The backfill of sales, 2026-01-01 to 2026-01-10, "
        f"started by {BEN}, is paused with 6 runs not started."
    ) in words_of(form)
    await bench.submit(form)
    await bench.wait()
    [notice] = bench.chat.thread_of(theirs)
    assert f"{BEN}, this is cancelled. {ANA} started a new one" in words_of(notice.message)
    assert "2 succeeded" in bench.said


async def test_a_backfill_that_the_preview_did_not_name_as_paused_is_never_cancelled(sales):
    bench = await sales()
    early = await bench.ask("backfill sales 2026-02-01 2026-02-02")
    theirs = await paused_by_ben(bench)
    again = await bench.submit(early)
    assert "Nothing was changed" in words_of(again)
    await bench.click(theirs.message, "Resume", BEN)
    assert "Nothing was changed" in words_of(await bench.submit(again))
    await bench.wait(900)
    assert "10 succeeded" in words_of(theirs.message)


async def test_it_waits_for_someone_elses_backfill(sales):
    bench = await sales(version="3.3.2")
    custom_timetable(bench.world, next_run_in=DAY)
    bench.world.backfills.append(Backfill(first=january(20), last=january(20)))
    theirs = bench.world.add_past_run("sales", "running", ("running",), date=january(20), run_type="backfill")
    await bench.apply("backfill sales 2026-01-01 2026-01-02", 60)
    assert "Waiting for another backfill" in bench.said
    bench.world.change(theirs, state="success")
    await bench.wait()
    assert "2 succeeded" in bench.said


@both_versions
async def test_depends_on_past_means_one_at_a_time_and_no_run_after_a_failed_one(sales, version):
    bench = await sales(version=version, tasks=[Task(task_id="load", depends_on_past=True)])
    fail_on(bench.world, 2)
    await bench.apply("backfill sales 2026-01-01 2026-01-04")
    await bench.click(bench.message, "Resume")
    await bench.wait()
    assert (days(bench.world), bench.world.most_active) == ([1, 2], 1)
    assert "the next needs its success" in bench.said

    bench.world.change(bench.world.runs["sales", "dagmedic__2026-01-02T00:00:00+00:00"], state="success")
    await bench.click(bench.message, "Resume")
    await bench.wait()
    assert days(bench.world, "success") == [1, 2, 3, 4]


async def test_it_slows_down_when_tasks_die_and_speeds_up_again(sales):
    bench = await sales()
    fail_on(bench.world, 1, 2, log=OUT_OF_MEMORY)
    await bench.apply("backfill sales 2026-01-01 2026-01-31", 90)
    assert "2 at a time, down from 4 because tasks died" in bench.said
    assert days(bench.world, "queued", "running") == [5, 6]
    bench.world.most_active = 0
    await bench.wait(1200)
    assert bench.world.most_active == 4


async def test_it_slows_down_when_nothing_gets_scheduled(sales):
    bench = await sales()
    bench.world.is_working = False
    await bench.apply(TEN_DAYS, 420)
    assert "2 at a time, down from 4 because tasks sat unscheduled" in bench.said
    assert "No task has started in 4 runs" in bench.said
    bench.world.is_working = True
    await bench.wait(90)
    assert "No task has started" not in bench.said
    assert days(bench.world, "queued", "running") == [5, 6]


async def test_a_hanging_task_is_reported_once_with_a_restart(sales):
    bench = await sales(version="3.3.2")
    bench.world.add_past_run("sales", "success", date=january(20))
    assert await bench.submit(await bench.ask("backfill sales 2026-01-01 2026-01-01")) is None
    await bench.runtime.jobs.settle()
    [run] = [run for run in bench.world.runs.values() if run.state == "queued"]
    bench.world.add_task(bench.world.change(run, state="running", start=bench.clock()), "extract", "running")
    await bench.wait(1800, every=300)

    [notice] = bench.chat.thread_of(bench.chat.top_level[0])
    assert "extract has been running since" in words_of(notice.message)
    await bench.submit(await bench.click(notice.message, "Restart task"))
    await bench.wait()
    assert "1 succeeded" in words_of(bench.chat.top_level[0].message)


@pytest.mark.parametrize("stall", [{"is_paused": True}, {"has_import_errors": True}, "down"])
async def test_it_waits_out_a_pause_a_broken_deploy_or_an_outage(sales, stall):
    bench = await sales(max_active_runs=1)
    await bench.apply("backfill sales 2026-01-01 2026-01-03", 30)
    dag = bench.world.dags["sales"]
    bench.world.down = stall == "down"
    bench.world.change(dag, **({} if bench.world.down else stall))
    await bench.wait(600)
    assert days(bench.world) == [1]
    bench.world.down = False
    bench.world.put(dag)
    bench.restart()
    await bench.wait(600)
    assert "3 succeeded" in bench.said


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
    bench = await sales(f'fixes.backfill.new_task_failures = "{policy}"', tasks=tasks, max_active_runs=1)
    bench.world.add_past_run("sales", "success", date=january(20))
    fail_on(bench.world, 1, 2, 3, 4, log=NO_INPUT, task="score")
    await bench.apply("backfill sales 2026-01-01 2026-01-04", 900)
    assert tally in bench.said
    assert len(days(bench.world, "success")) == green


async def test_chosen_tasks_run_again_in_existing_runs_only(sales):
    bench = await sales(max_active_runs=1)
    runs = [bench.world.add_past_run("sales", "success", date=january(day)) for day in (1, 2, 4)]
    form = await bench.ask(f"{TEN_DAYS} LOAD")
    assert "publish will not run again" in words_of(form)
    await bench.submit(form)
    bench.world.change(runs[2], end=bench.clock())
    await bench.wait()
    assert [[task.try_number for task in bench.world.of_run("sales", run.run_id)] for run in runs] == [
        [1, 2, 1],
        [1, 2, 1],
        [1, 1, 1],
    ]
    assert "2026-01-04 00:00 UTC: Someone ran it again" in bench.said


async def test_all_reruns_green_runs_unless_a_task_must_never_run_twice(sales):
    bench = await sales('[[fixes.never_retry]]\ndags = "pay*"\ntasks = "publish"\nreason = "It pays."')
    for dag_id in ("sales", "payroll"):
        bench.world.add_past_run(dag_id, "success", date=january(1))
    assert "add --all" in words_of(await bench.ask("backfill sales 2026-01-01 2026-01-01"))
    assert "It pays." in words_of(await bench.ask("backfill payroll 2026-01-01 2026-01-01 --all"))
    await bench.apply("backfill sales 2026-01-01..2026-01-01 —all")
    assert {task.try_number for task in bench.world.task_instances.values() if task.dag_id == "sales"} == {2}


async def test_a_timetable_that_only_airflow_knows(sales):
    bench = await sales(version="3.3.2")
    bench.world.change(bench.world.dags["sales"], schedule=Schedule(kind="other"))
    await bench.apply("backfill sales 2026-01-01 2026-01-03")
    assert days(bench.world, "success") == [1, 2, 3]


async def test_a_drifting_timedelta_gets_steady_dates_and_no_second_run_for_a_day(sales):
    bench = await sales()
    now = bench.clock()
    drifting = NextRun(logical_date=now, interval_start=now, interval_end=now, run_after=now)
    bench.world.add_dag(
        "sales", every=DAY, tasks=["load"], next_run=drifting, details=DagDetails(start_date=january(1))
    )
    for date in (january(2) + timedelta(hours=7), january(20) + timedelta(hours=9)):
        bench.world.add_run("sales", logical_date=date, run_after=date)
    await bench.apply("backfill sales 2026-01-01 2026-01-03")
    assert [(write[1].logical_date.day, write[1].logical_date.hour) for write in bench.world.writes] == [
        (1, 9),
        (3, 9),
    ]


async def test_a_dag_past_its_end_date_is_dated_like_its_earlier_runs(sales):
    bench = await sales(next_run=NextRun(), details=DagDetails(start_date=january(1), end_date=january(3)))
    bench.world.add_past_run(
        "sales", "success", date=january(3), interval_start=january(3), interval_end=january(4)
    )
    await bench.apply(TEN_DAYS)
    assert [write[1].interval for write in bench.world.writes] == [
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
    bench = await sales()
    await bench.apply("backfill sales 2026-01-01 2026-01-02", 600)
    (entry,) = await bench.audit()
    said = words_of(progress_message(None, replace(entry.order, state="running"), entry.steps))
    assert "2 of 2" in said
    assert "left" not in said
