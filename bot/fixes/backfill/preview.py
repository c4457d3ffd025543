"""What a backfill will do, how long it will take, and what shapes that."""

from collections import Counter
from datetime import timedelta

from bot.airflow.model import ACTIVE_RUN_STATES
from bot.airflow.queries import ListRuns
from bot.core.blocks import Block, Choice
from bot.core.text import Text, code, counted, join, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.graph import is_sensor, with_downstream
from bot.fixes import commits, risks
from bot.fixes.backfill.extent import Extent
from bot.fixes.backfill.history import Usual
from bot.fixes.backfill.pacing import time_for
from bot.fixes.backfill.progress import date_of
from bot.fixes.context import FixContext
from bot.fixes.procedure import section

_NEW_TASKS = {
    "expect": "A task newer than a run's date may fail on it. That counts as expected.",
    "mark-success": "A task newer than a run's date may fail on it. I then mark it as a success.",
    "fail": "",
}


async def preview_blocks(
    site: FixContext, fix: Fix, extent: Extent, usual: Usual
) -> tuple[Block | Choice, ...]:
    codes = [await commits.of_run(site, run) for run in extent.reruns]
    return (
        *section("What will change", [*_changes(site, extent, usual), *commits.lines_for_many(codes)]),
        *section("Its shape", [*_time_takers(extent, usual), *_ties(extent)]),
        *section("Risks", [*await risks.will_not_start(site, fix), *await _risks(site, extent)]),
        *commits.choice_for_many(codes),
    )


def run_time(extent: Extent, usual: Usual) -> timedelta | None:
    if extent.chosen and usual.tasks:
        return sum((usual.tasks.get(task_id, timedelta()) for task_id in extent.chosen), timedelta())
    return usual.run


def _changes(site: FixContext, extent: Extent, usual: Usual) -> list[Text]:
    kinds = Counter(step.fix.remedy for step in extent.steps)
    changes = []
    if new := [date_of(step) for step in extent.steps if step.fix.remedy == "trigger"]:
        dates = say("{} to {}", new[0], new[-1]) if len(new) > 1 else say("{}", new[0])
        changes.append(say("*{}*, dated {}.", counted(len(new), "new run"), dates))
    if extent.chosen:
        verb = "runs" if len(extent.chosen) == 1 else "run"
        names, runs = listing(map(code, extent.chosen), 10), counted(kinds["clear-run"], "existing run")
        changes.append(say("{} {} again in *{}*. No run is created.", names, verb, runs))
    elif kinds["clear-run"]:
        changes.append(say("*{}* will run again, green tasks too.", counted(kinds["clear-run"], "run")))
    if kinds["retry"]:
        changes.append(say("In *{}*, what failed runs again.", counted(kinds["retry"], "failed run")))
    if green := not kinds["clear-run"] and sum(run.state == "success" for run in extent.existing):
        changes.append(say("Left alone: {}. To run those again, add `--all`.", counted(green, "green run")))
    if active := sum(run.state in ACTIVE_RUN_STATES for run in extent.existing):
        changes.append(say("Left alone: {} under way.", counted(active, "run")))
    failures = 1 if extent.is_serial else site.settings.backfill.stop_after_failures
    stop = "at the first failure" if failures == 1 else f"after {failures} failures in a row"
    changes.append(say("Oldest first, {} at a time. I stop {}.", extent.at_once, stop))
    if (each := run_time(extent, usual)) is None:
        return [*changes, say("I cannot say how long it will take: the DAG has no timed green run.")]
    in_batches = extent.method != "dated" and bool(new)
    total = time_for(len(extent.steps), extent.at_once, each, in_batches=in_batches)
    return [*changes, say("It should take about *{}*, as one run takes {}.", total, each)]


def _time_takers(extent: Extent, usual: Usual) -> list[Text]:
    known = extent.chosen or [task.task_id for task in extent.tasks]
    tasks = {task_id: length for task_id, length in usual.tasks.items() if task_id in known}
    total = sum(tasks.values(), timedelta())
    shares = [
        say("`{}` {} ({}%)", task_id, length, round(100 * length / total))
        for task_id, length in list(tasks.items())[:3]
        if length >= max(timedelta(seconds=1), total / 10)
    ]
    return [say("The time goes to {}.", join(shares))] if shares else []


def _ties(extent: Extent) -> list[Text]:
    ties = []
    if past := [task.task_id for task in extent.tasks if task.depends_on_past or task.wait_for_downstream]:
        ties.append(
            say("Each run needs the one before: `depends_on_past` is set on {}.", listing(map(code, past)))
        )
    else:
        ties.append(say("No task is set to wait for the run before."))
    if limit := extent.dag.max_active_runs:
        ties.append(say("The DAG allows {} at once, scheduled ones included.", counted(limit, "run")))
    if pools := sorted({task.pool for task in extent.tasks} - {"default_pool"}):
        ties.append(say("Its runs share slots in {}.", listing(map(code, pools))))
    if sensors := [task.task_id for task in extent.tasks if is_sensor(task)]:
        ties.append(say("Old dates may lack the inputs that {} looks for.", listing(map(code, sensors))))
    return ties


async def _risks(site: FixContext, extent: Extent) -> list[Text]:
    found = []
    newest = await site.glance(ListRuns(dag_id=extent.dag.dag_id, states=("success",), limit=25))
    first = extent.steps[0].logical_date
    rerun = {step.fix.run_id for step in extent.steps}
    green = [run for run in (newest.items if newest else ()) if run.run_id not in rerun]
    if first and any((run.logical_date or run.run_after) > first for run in green):
        found.append(
            say(
                "Later dates have already run. A DAG that keeps a checkpoint or overwrites a table "
                "may skip rows, or replace new data with old."
            )
        )
    if any(step.fix.remedy == "clear-run" for step in extent.steps):
        found.append(say("Tasks that already succeeded run again, so any rows, mail or payments come twice."))
    graph = {task.task_id: task for task in extent.tasks}
    if stale := sorted(with_downstream(graph, extent.chosen) - set(extent.chosen)):
        found.append(say("Downstream, {} will not run again where it has run.", listing(map(code, stale))))
    if extent.is_serial:
        found += await _blocker(site, extent)
    if extent.is_uncounted and extent.dag.max_active_runs:
        found.append(
            say(
                "Airflow does not count these runs against the DAG's limit, so I keep a place for the "
                "next scheduled run. A run that someone triggers meanwhile can still pass the limit."
            )
        )
    if not extent.chosen and (policy := _NEW_TASKS[site.settings.backfill.new_task_failures]):
        found.append(say("Old dates run today's code. {}", policy))
    return found


async def _blocker(site: FixContext, extent: Extent) -> list[Text]:
    first = extent.steps[0].logical_date
    assert first
    query = ListRuns(dag_id=extent.dag.dag_id, logical_to=first - timedelta(seconds=1))
    page = await site.glance(query)
    before = max(page.items if page else (), key=lambda run: run.logical_date or first, default=None)
    if before is None or before.state == "success":
        return []
    return [say("The run before, `{}`, is {}, so the first may wait for it.", before.run_id, before.state)]
