"""What several reports read."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from bot.airflow.model import AssetCondition, Dag, DagDetails, Run
from bot.airflow.queries import GetDag, GetDetails, ListArrivedAssets, ListRuns, ListTasks
from bot.core.errors import UserError
from bot.diagnosis import timetable
from bot.diagnosis.asset_conditions import resolved, unmet
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.history import is_suspiciously_instant, lateness, length
from bot.diagnosis.outcomes.runs import graph_of
from bot.diagnosis.queries import tasks_in
from bot.diagnosis.why import why
from bot.evidence.answers import side_by_side

RUNS_REMEMBERED = 20

_RUNS_LOOKED_INTO = 4


def required_dag(evidence: Evidence, dag_id: str) -> Dag:
    if dag := evidence.get(GetDag(dag_id)):
        return dag
    problem = evidence.problem(GetDag(dag_id))
    if problem and problem.reason != "missing":
        raise UserError(f"I could not read the DAG {dag_id}: {problem.detail}.")
    finding = why(evidence, dag_id).findings[0].limited_to("none")
    raise UserError(" ".join([f"{dag_id}: {finding.summary}.", *map(str, finding.evidence)]))


def details_of(evidence: Evidence, dag_id: str) -> DagDetails | None:
    evidence.need(GetDetails(dag_id), ListTasks(dag_id))
    details = evidence.get(GetDetails(dag_id))
    return details and timetable.with_task_dates(details, evidence.get(ListTasks(dag_id)) or ())


def awaited_assets(evidence: Evidence, dag_id: str, details: DagDetails | None) -> AssetCondition | None:
    """What is left of the DAG's asset condition, as `why` gives it."""
    if details is None or details.assets is None:
        return None
    arrived = evidence.get(ListArrivedAssets(dag_id)) or ()
    return unmet(resolved(evidence, dag_id, details.assets)[0] if arrived else details.assets, arrived)


def green_runs_query(dag_id: str) -> ListRuns:
    return ListRuns(dag_id=dag_id, states=("success",), limit=RUNS_REMEMBERED)


def green_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """Newest first."""
    return sorted(evidence.items(green_runs_query(dag_id)), key=lambda run: run.run_after, reverse=True)


def timed_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """The green runs whose length shows how long the work takes, newest first.

    A short one may have been idle or a retry. To save requests, the tasks of only a few are read.
    """
    runs = green_runs(evidence, dag_id)
    runs = [run for run in runs if not is_suspiciously_instant(run)] or runs
    taken = {run: length(run, evidence.now) for run in runs}
    longest = max(taken.values(), default=timedelta())
    doubtful = [run for run in runs if taken[run] < longest / 2 or _may_be_partial(run, taken[run])]
    doubtful = sorted(doubtful, key=taken.__getitem__)[:_RUNS_LOOKED_INTO]
    whole = side_by_side(partial(_full_run, evidence, run) for run in doubtful)
    corrected = dict(zip(doubtful, whole, strict=True))
    # Others that were as brief as an idle run are taken to be idle too.
    idle = [
        taken[run] for run, each in corrected.items() if each is None and not _is_like(taken[run], longest)
    ]
    is_empty = bool(doubtful) and not any(whole) and all(map(is_suspiciously_instant, runs))
    kept = (run for run in runs if run in corrected or not any(_is_like(each, taken[run]) for each in idle))
    return [] if is_empty else list(filter(None, (corrected.get(run, run) for run in kept)))


def _is_like(shorter: timedelta, longer: timedelta) -> bool:
    return longer <= 2 * shorter


def _may_be_partial(run: Run, taken: timedelta) -> bool:
    """A clear moves a run's start. Airflow 2 does not say when a manual run was first due."""
    return run.run_type != "scheduled" or lateness(run) > taken / 10 or is_suspiciously_instant(run)


def _full_run(evidence: Evidence, run: Run) -> Run | None:
    """With its start moved back by the work done before a retry. None if it did no work."""
    evidence.need(ListTasks(run.dag_id), tasks_in(run, "success"))
    page, graph = evidence.get(tasks_in(run, "success")), graph_of(evidence, run.dag_id)
    if page is None or run.start is None:
        return run
    has_worked = any(graph.is_work(each.task_id) for each in page.items) or page.truncated
    if not page.items or (any(map(graph.is_work, graph.tasks)) and not has_worked):
        return None
    before = [
        (each.start, each.end) for each in page.items if each.start and each.end and each.end < run.start
    ]
    if not before:
        return run
    starts, ends = zip(*before, strict=True)
    return replace(run, start=run.start - (max(ends) - min(starts)))
