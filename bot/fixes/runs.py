"""Finds the run and the tasks that a fix is meant for, names them, and follows a run to its end."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from bot.airflow.model import ACTIVE_RUN_STATES, UNMAPPED, Run, TaskInstance, indexed_name
from bot.airflow.queries import ListRuns
from bot.core.text import Text, code, link, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.outcomes.wording import shortfall
from bot.fixes.action import StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.settings.fields import matches_any

STARTED = ("queued", "running", "deferred", "awaiting_input")
UNFINISHED = ("none", "scheduled", *STARTED, "restarting", "up_for_retry", "up_for_reschedule")
CUT_SHORT = say("The run failed with no failed task: it timed out, or someone stopped it.")
_RUNS_SEARCHED = 5


async def latest_runs(context: FixContext, dag_id: str | None, *states: str) -> tuple[Run, ...]:
    query = ListRuns(dag_id=dag_id, states=states, limit=_RUNS_SEARCHED)
    return (await context.runs(query)).items


async def resolve_run(context: FixContext, fix: Fix, states: Sequence[str], kind: str) -> Fix:
    """Unless a run is named, chooses the newest in those states."""
    if fix.run_id:
        return fix
    if runs := await latest_runs(context, fix.dag_id, *states):
        return replace(fix, run_id=runs[0].run_id)
    raise NotApplicableError(f"{context.name(fix.dag_id)} has no {kind}.")


async def resolve_run_with_tasks(context: FixContext, fix: Fix, states: Sequence[str], kind: str) -> Fix:
    """Unless a run is named, chooses the newest with tasks in those states, even a green one."""
    if fix.run_id:
        return fix
    newest = (await latest_runs(context, fix.dag_id))[:1]
    for run in (*newest, *await latest_runs(context, fix.dag_id, "failed", *ACTIVE_RUN_STATES)):
        if await chosen_tasks(context, fix, run, *states):
            return replace(fix, run_id=run.run_id)
    named = f" called {fix.task_id}" if fix.task_id else ""
    raise NotApplicableError(
        f"The latest runs of {context.name(fix.dag_id)} have no {kind}{named}. For an older run, add its id."
    )


async def chosen_tasks(context: FixContext, fix: Fix, run: Run, *states: str) -> list[TaskInstance]:
    tasks = await context.tasks(run, *states, task_id=fix.task_id)
    return [task for task in tasks if index_of(fix) in (UNMAPPED, task.map_index)]


async def resolve_one_task(context: FixContext, fix: Fix, states: Sequence[str], kind: str) -> Fix:
    """Chooses the run and its one task in those states. Refuses when there are several."""
    fix = await resolve_run_with_tasks(context, fix, states, kind)
    tasks = await chosen_tasks(context, fix, await context.run(fix), *states)
    if len(tasks) > 1:
        names = listing((task_name(task) for task in tasks), most=5)
        raise NotApplicableError(f"Name one task after the DAG: {names}.")
    return replace(fix, task_id=tasks[0].task_id, map_index=tasks[0].map_index) if tasks else fix


async def only_task(context: FixContext, fix: Fix, states: Sequence[str], kind: str) -> TaskInstance:
    run = await context.run(fix)
    tasks = await chosen_tasks(context, fix, run) if fix.task_id else []
    if len(tasks) != 1:
        named = f" called {fix.task_id}" if fix.task_id else ""
        raise NotApplicableError(f"The run {run.run_id} of {context.name(fix.dag_id)} has no {kind}{named}.")
    if tasks[0].state not in states:
        raise NotApplicableError(
            f"{task_name(tasks[0])} in {context.name(fix.dag_id)} is not a {kind}: "
            f"its state is {tasks[0].state}."
        )
    return tasks[0]


async def refuse_never_retry(context: FixContext, dag_id: str | None, task_ids: Iterable[str]) -> None:
    rules = context.settings.never_retry
    tags = await context.tags(dag_id, rules)
    for task_id in task_ids:
        for rule in rules:
            if rule.covers(context.deployment.name, dag_id, tags) and matches_any(task_id, rule.tasks):
                raise NotApplicableError(
                    f"{task_id} in {context.name(dag_id)} must never run twice (fixes.never_retry): "
                    f"{rule.reason}"
                )


def index_of(fix: Fix) -> int:
    return UNMAPPED if fix.map_index is None else fix.map_index


def task_name(task: TaskInstance) -> str:
    return indexed_name(task.task_id, task.map_index)


def task_names(tasks: Iterable[TaskInstance], most: int = 3) -> Text:
    """The indexes of a mapped task are named when few, and counted when many."""
    names = []
    ordered = sorted(tasks, key=lambda task: (task.task_id, task.map_index))
    for task_id, same in groupby(ordered, key=lambda task: task.task_id):
        indexes = [task.map_index for task in same]
        if len(indexes) > 4:
            names.append(say("`{}` ({} indexes)", task_id, f"{len(indexes):,}"))
        else:
            names.append(code(task_id if indexes == [UNMAPPED] else f"{task_id}{indexes}"))
    return listing(names, most)


def run_link(context: FixContext, fix: Fix) -> Text:
    return link(fix.run_id or "", context.deployment.links.run(fix.dag_id or "", fix.run_id or ""))


async def follow_run(context: FixContext, fix: Fix) -> StepResult:
    run = await context.run(fix)
    if run.state in ACTIVE_RUN_STATES:
        return await still_going(context, fix)
    failed = await context.tasks(run, "failed")
    if run.state != "success":
        return StepResult("failed", say("The run failed in {}.", task_names(failed)) if failed else CUT_SHORT)
    if failed:
        is_there = (await context.outcome(run)).delivered
        though = ", and its data is there, though" if is_there else ", but"
        return StepResult(
            "worked" if is_there else "failed",
            say("The run is green{} {} failed.", though, task_names(failed)),
        )
    outcome = await context.outcome(run)
    if outcome.kind == "empty":
        return StepResult("failed", say("The run is green, but it had no tasks: check their `start_date`."))
    if outcome.kind in ("idle", "skipped-by-accident"):  # running it again would skip the same
        return StepResult("worked", say("The run {}.", shortfall(outcome)))
    return StepResult("worked", say("The run is green."))


async def still_going(context: FixContext, fix: Fix) -> StepResult:
    if (await context.dag(fix)).is_paused:
        return StepResult("applied", say("The DAG is paused, so nothing runs until it is unpaused."))
    return StepResult("applied", say("I will report how it ends."))
