"""A backfill's preview: what it will do, how long that will take, and the risks."""

from collections import Counter
from datetime import timedelta

from bot.airflow.model import ACTIVE_RUN_STATES
from bot.airflow.queries import ListRuns
from bot.core.blocks import Block, Choice
from bot.core.text import Text, code, counted, join, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.graph import is_sensor, with_downstream
from bot.fixes import commits, risks
from bot.fixes.actions.clear_run import ClearRun
from bot.fixes.actions.retry import Retry
from bot.fixes.backfill.history import UsualTimes
from bot.fixes.backfill.pacing import time_for
from bot.fixes.backfill.progress import date_of
from bot.fixes.backfill.selection import Selection
from bot.fixes.context import FixContext
from bot.fixes.own_failures import starts_run
from bot.fixes.procedure import section

_NEW_TASKS = {
    "expect": "A task newer than a run's date may fail on it. That counts as expected.",
    "mark-success": "A task newer than a run's date may fail on it. I then mark it as a success.",
    "fail": "",
}


async def preview_blocks(
    context: FixContext, fix: Fix, selection: Selection, usual: UsualTimes
) -> tuple[Block | Choice, ...]:
    codes = [await commits.of_run(context, run) for run in selection.reruns]
    return (
        *section("What will change", [*_changes(context, selection, usual), *commits.lines_for_many(codes)]),
        *section("Its shape", [*_longest_tasks(selection, usual), *_constraints(selection)]),
        *section("Risks", [*await risks.will_not_start(context, fix), *await _risks(context, selection)]),
        *commits.choice_for_many(codes),
    )


def run_time(selection: Selection, usual: UsualTimes) -> timedelta | None:
    if selection.chosen and usual.tasks:
        return sum((usual.tasks.get(task_id, timedelta()) for task_id in selection.chosen), timedelta())
    return usual.run


def _changes(context: FixContext, selection: Selection, usual: UsualTimes) -> list[Text]:
    kinds = Counter(step.fix.remedy for step in selection.steps)
    changes = []
    if new := [date_of(step) for step in selection.steps if starts_run(step.fix)]:
        dates = say("{} to {}", new[0], new[-1]) if len(new) > 1 else say("{}", new[0])
        changes.append(say("*{}*, dated {}.", counted(len(new), "new run"), dates))
    if selection.chosen:
        verb = "runs" if len(selection.chosen) == 1 else "run"
        names, runs = listing(map(code, selection.chosen), 10), counted(kinds[ClearRun.id], "existing run")
        changes.append(say("{} {} again in *{}*. No run is created.", names, verb, runs))
    elif kinds[ClearRun.id]:
        changes.append(say("*{}* will run again, green tasks too.", counted(kinds[ClearRun.id], "run")))
    if kinds[Retry.id]:
        changes.append(say("In *{}*, what failed runs again.", counted(kinds[Retry.id], "failed run")))
    if green := not kinds[ClearRun.id] and sum(run.state == "success" for run in selection.existing):
        changes.append(say("Left alone: {}. To run those again, add `--all`.", counted(green, "green run")))
    if active := sum(run.state in ACTIVE_RUN_STATES for run in selection.existing):
        changes.append(say("Left alone: {} under way.", counted(active, "run")))
    failures = 1 if selection.is_serial else context.settings.backfill.stop_after_failures
    stop = "at the first failure" if failures == 1 else f"after {failures} failures in a row"
    changes.append(say("Oldest first, {} at a time. I stop {}.", selection.at_once, stop))
    if (each := run_time(selection, usual)) is None:
        return [*changes, say("I cannot say how long it will take: the DAG has no timed green run.")]
    in_batches = selection.method != "dated" and bool(new)
    total = time_for(len(selection.steps), selection.at_once, each, in_batches=in_batches)
    return [*changes, say("It should take about *{}*, as one run takes {}.", total, each)]


def _longest_tasks(selection: Selection, usual: UsualTimes) -> list[Text]:
    known = selection.chosen or [task.task_id for task in selection.tasks]
    tasks = {task_id: length for task_id, length in usual.tasks.items() if task_id in known}
    total = sum(tasks.values(), timedelta())
    shares = [
        say("`{}` {} ({}%)", task_id, length, round(100 * length / total))
        for task_id, length in list(tasks.items())[:3]
        if length >= max(timedelta(seconds=1), total / 10)
    ]
    return [say("The time goes to {}.", join(shares))] if shares else []


def _constraints(selection: Selection) -> list[Text]:
    lines = []
    if past := [task.task_id for task in selection.tasks if task.waits_for_the_past]:
        lines.append(
            say("Each run needs the one before: `depends_on_past` is set on {}.", listing(map(code, past)))
        )
    else:
        lines.append(say("No task is set to wait for the run before."))
    if limit := selection.dag.max_active_runs:
        lines.append(say("The DAG allows {} at once, scheduled ones included.", counted(limit, "run")))
    if pools := sorted({task.pool for task in selection.tasks} - {"default_pool"}):
        lines.append(say("Its runs share slots in {}.", listing(map(code, pools))))
    if sensors := [task.task_id for task in selection.tasks if is_sensor(task)]:
        lines.append(say("Old dates may lack the inputs that {} looks for.", listing(map(code, sensors))))
    return lines


async def _risks(context: FixContext, selection: Selection) -> list[Text]:
    found = []
    newest = await context.items(ListRuns(dag_id=selection.dag.dag_id, states=("success",), limit=25))
    first = selection.steps[0].logical_date
    rerun = {step.fix.run_id for step in selection.steps}
    green = [run for run in newest if run.run_id not in rerun]
    if first and any(run.data_date > first for run in green):
        found.append(
            say(
                "Later dates have already run. A DAG that keeps a checkpoint or overwrites a table "
                "may skip rows, or replace new data with old."
            )
        )
    if any(step.fix.remedy == ClearRun.id for step in selection.steps):
        found.append(say("Tasks that already succeeded run again, so any rows, mail or payments come twice."))
    graph = {task.task_id: task for task in selection.tasks}
    if stale := sorted(with_downstream(graph, selection.chosen) - set(selection.chosen)):
        found.append(say("Downstream, {} will not run again where it has run.", listing(map(code, stale))))
    if selection.is_serial:
        found += await _blocker(context, selection)
    if selection.is_uncounted and selection.dag.max_active_runs:
        found.append(
            say(
                "Airflow does not count these runs against the DAG's limit, so I keep a place for the "
                "next scheduled run. A run that someone triggers meanwhile can still pass the limit."
            )
        )
    if not selection.chosen and (policy := _NEW_TASKS[context.settings.backfill.new_task_failures]):
        found.append(say("Old dates run today's code. {}", policy))
    return found


async def _blocker(context: FixContext, selection: Selection) -> list[Text]:
    first = selection.steps[0].logical_date
    assert first
    query = ListRuns(dag_id=selection.dag.dag_id, logical_to=first - timedelta(seconds=1))
    before = max(await context.items(query), key=lambda run: run.logical_date or first, default=None)
    if before is None or before.state == "success":
        return []
    return [say("The run before, `{}`, is {}, so the first may wait for it.", before.run_id, before.state)]
