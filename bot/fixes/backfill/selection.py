"""Selects the dates that a backfill covers, and what each of them needs."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from bot.airflow.changes import BackfillPlan, WriteRefusedError
from bot.airflow.model import ACTIVE_RUN_STATES, Dag, DagDetails, NextRun, Run, Task
from bot.airflow.queries import ListRuns, ListTasks
from bot.core.errors import UserError
from bot.diagnosis.findings import Fix
from bot.diagnosis.timetable import is_computable, period, reported_next, runs_between
from bot.fixes import runs
from bot.fixes.actions.clear_run import ClearRun
from bot.fixes.actions.retry import Retry
from bot.fixes.actions.trigger import dated_run, parsed_dag, require_data_intervals, run_id_for
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step
from bot.parsing.dates import parse_span

MOST_RUNS = 2500

# How missing runs are made. Airflow holds manual runs ("dated") to the DAG's limit, but not the runs of
# its own backfills ("api-only"), so those are only for a timetable that Airflow alone can work out, or a DAG
# that allows no manual runs.
Method = Literal["api-only", "dated"]


@dataclass(frozen=True, kw_only=True)
class Selection:
    dag: Dag
    details: DagDetails
    tasks: tuple[Task, ...]
    chosen: tuple[str, ...]  # tasks to run again in existing runs; empty for whole runs
    dates: tuple[datetime, ...]
    existing: tuple[Run, ...]
    steps: tuple[Step, ...]  # oldest first
    method: Method
    at_once: int
    is_serial: bool  # a run needs the success of the one before

    @property
    def reruns(self) -> list[Run]:
        again = {step.fix.run_id for step in self.steps}
        return [run for run in self.existing if run.run_id in again]

    @property
    def is_uncounted(self) -> bool:
        """Whether it has runs that the scheduler leaves out when it applies `max_active_runs`."""
        return self.method == "api-only" or any(run.run_type == "backfill" for run in self.reruns)


async def select_runs(context: FixContext, fix: Fix) -> Selection:
    dag, details = await parsed_dag(context, fix)
    first = parse_span(fix.arguments["from"], details.timezone)[0]
    last = parse_span(fix.arguments["to"], details.timezone)[1]
    if first > last:
        raise UserError(f"The first date is after the last. Write {fix.arguments['to']} first.")
    tasks = await context.read(ListTasks(dag.dag_id), f"the tasks of {context.name(dag.dag_id)}")
    chosen = tuple(fix.arguments.get("tasks", "").split())
    existing = await runs_dated(context, dag.dag_id, first, last)
    scheduled, method = ([], "dated") if chosen else await _scheduled(context, dag, details, first, last)
    scheduled = _uncovered(dag, scheduled, existing)
    planned = {run.logical_date: dated_run(dag.dag_id, run) for run in scheduled if run.logical_date}
    existing = {
        date: run for date, run in existing.items() if date in planned or chosen or _is_on_schedule(run)
    }
    fixes = planned | {date: _again(run, fix) for date, run in existing.items()}
    is_serial = any(task.waits_for_the_past for task in tasks)
    wanted = context.settings.backfill.runs_at_once
    limit = dag.max_active_runs or wanted
    return Selection(
        dag=dag,
        details=details,
        tasks=tasks,
        chosen=chosen,
        dates=tuple(sorted(fixes)),
        existing=tuple(existing.values()),
        steps=tuple(step_for(context, date, each) for date, each in sorted(fixes.items()) if each),
        method=method,
        at_once=1 if is_serial else min(wanted, limit),
        is_serial=is_serial,
    )


def step_for(context: FixContext, date: datetime, fix: Fix) -> Step:
    name = context.deployment.name
    return Step(deployment=name, fix=fix, logical_date=date, target=f"{name}/run/{fix.dag_id}/{fix.run_id}")


def rerun(fix_id: str, run: Run, **arguments: str) -> Fix:
    """A fix for an existing run. It notes the run's end, so one that ran again since is left alone."""
    ended = {"ended": run.end.isoformat() if run.end else ""}
    return Fix(remedy=fix_id, dag_id=run.dag_id, run_id=run.run_id, arguments=arguments | ended)


async def runs_dated(
    context: FixContext, dag_id: str, first: datetime, last: datetime
) -> dict[datetime, Run]:
    query = ListRuns(dag_id=dag_id, logical_from=first, logical_to=last, limit=MOST_RUNS)
    page = await context.runs(query)
    if page.truncated:
        raise _too_many()
    return {run.logical_date: run for run in page.items if run.logical_date}


def _again(run: Run, asked: Fix) -> Fix | None:
    if run.state in ACTIVE_RUN_STATES:
        return None
    if tasks := asked.arguments.get("tasks"):
        return rerun(ClearRun.id, run, tasks=tasks)
    if "all" in asked.arguments:
        return rerun(ClearRun.id, run)
    return rerun(Retry.id, run) if run.state == "failed" else None


async def _scheduled(
    context: FixContext, dag: Dag, details: DagDetails, first: datetime, last: datetime
) -> tuple[list[NextRun], Method]:
    """The schedule's runs that are already due."""
    if dag.schedule.kind in ("none", "once", "assets", "continuous"):
        raise NotApplicableError(
            f"{context.name(dag.dag_id)} does not run by the clock, so it has no dates to fill. "
            "Use trigger for one date, or name tasks to run again in its existing runs."
        )
    last = min(last, context.now)
    found = None
    if dag.allows_manual_runs:
        found = runs_between(await _anchored(context, dag, details), details, first, last, MOST_RUNS + 1)
    method: Method = "dated"
    if found is None:
        found, method = await _listed_by_airflow(context, dag, details, first, last), "api-only"
    else:
        await require_data_intervals(context)
    if len(found) > MOST_RUNS:
        raise _too_many()
    return [run for run in found if (run.run_after or first) <= context.now], method


async def _anchored(context: FixContext, dag: Dag, details: DagDetails) -> Dag:
    """The DAG with a run that its dates can be counted from.

    Past its end_date it has no next run, and without catchup a timedelta's next run moves with the clock.
    """
    drifts = dag.schedule.kind == "interval" and not details.catchup
    if is_computable(dag, details) and not drifts:
        return dag
    for run in await runs.latest_runs(context, dag.dag_id):
        if run.run_type in ("scheduled", "backfill"):
            sample = NextRun(
                logical_date=run.logical_date,
                interval_start=run.interval_start,
                interval_end=run.interval_end,
                run_after=run.run_after,
            )
            return replace(dag, next_run=sample)
    start, reported = details.start_date, reported_next(dag)
    if drifts and start and reported and reported.run_after and reported.logical_date:
        due = start + (reported.run_after - reported.logical_date)
        return replace(dag, next_run=NextRun(logical_date=start, interval_end=due, run_after=due))
    return dag


def _uncovered(dag: Dag, scheduled: list[NextRun], existing: dict[datetime, Run]) -> list[NextRun]:
    """The scheduled runs, less those that a run near their date covers: a timedelta shifts at a pause."""
    if not (gap := dag.schedule.interval):
        return scheduled
    dates = sorted(date for date, run in existing.items() if _is_on_schedule(run))
    return [
        run
        for run in scheduled
        if (date := run.logical_date)
        and (date in existing or bisect_left(dates, date - gap / 2) == bisect_left(dates, date + gap / 2))
    ]


def _is_on_schedule(run: Run) -> bool:
    """False for a run that someone started by hand, which is no part of a backfill."""
    return run.run_type != "manual" or run.run_id == run_id_for(run.data_date)


async def _listed_by_airflow(
    context: FixContext, dag: Dag, details: DagDetails, first: datetime, last: datetime
) -> list[NextRun]:
    if not (await context.capabilities()).backfills:
        raise NotApplicableError(
            f"I cannot work out the timetable of {context.name(dag.dag_id)}, and runs with wrong intervals "
            "would do harm. Use `airflow dags backfill`."
        )
    first, last = max(first, details.start_date or first), min(last, details.end_date or last)
    if first > last:
        return []
    if (gap := period(dag, details, context.now)) and (last - first) / gap > 2 * MOST_RUNS:
        raise _too_many()
    try:
        dates = await context.writer.preview_backfill(BackfillPlan(dag.dag_id, first, last, 1, "completed"))
    except WriteRefusedError as refusal:
        raise NotApplicableError(str(refusal)) from refusal
    return [NextRun(logical_date=date) for date in dates]


def _too_many() -> NotApplicableError:
    return NotApplicableError(f"That is more than {MOST_RUNS:,} runs. Split the dates.")
