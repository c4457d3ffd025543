"""Reads a run's outcome, and finds the run with a DAG's latest data."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from bot.airflow.model import Run
from bot.airflow.queries import ListTaskInstances, ListTasks
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.history import is_finished
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.roles import TaskGraph
from bot.diagnosis.queries import every_task_in, tasks_in, tasks_of

RUNS_SEARCHED = 3


def graph_of(evidence: Evidence, dag_id: str) -> TaskGraph:
    return TaskGraph(tasks_of(evidence, dag_id))


def ended_in(run: Run) -> list[ListTaskInstances]:
    return [tasks_in(run, state) for state in ("success", "failed", "skipped")]


def outcome_at_best(evidence: Evidence, run: Run) -> Outcome:
    """From its failed tasks alone, as if all the others succeed where they may run."""
    failures = tasks_in(run, "failed")
    evidence.need(ListTasks(run.dag_id), failures)
    page = evidence.get(failures)
    return Outcome(
        run,
        graph_of(evidence, run.dag_id),
        evidence.items(failures),
        is_whole=False,
        has_unread_failures=page is not None and page.truncated,
    )


def outcome_of(evidence: Evidence, run: Run) -> Outcome:
    """A green run costs three lists. Any other costs one, unless some failure in it may be harmless."""
    if run.state != "success":
        at_best = outcome_at_best(evidence, run)
        if not at_best.covered_by and not at_best.failed_teardowns:
            return at_best
    return outcome_in_full(evidence, run)


def outcome_in_full(evidence: Evidence, run: Run) -> Outcome:
    lists = ended_in(run)
    evidence.need(ListTasks(run.dag_id), *lists)
    at_best = outcome_at_best(evidence, run)
    green = evidence.get(tasks_in(run, "success"))
    return replace(
        at_best,
        instances=(
            *at_best.instances,
            *evidence.items(tasks_in(run, "success")),
            *every_task_in(evidence, run, "skipped"),
        ),
        is_whole=green is not None and not green.truncated and not any(map(evidence.problem, lists)),
    )


def data_order(run: Run) -> tuple[datetime, datetime]:
    """Sorts runs by how new their data is. A past date that was triggered just now is still old."""
    return run.interval_end or run.data_date, run.data_date


def without_old_dates(runs: list[Run]) -> list[Run]:
    """A backfill, or a past date that someone triggered, brings no new data. `runs` are oldest first."""
    kept: list[Run] = []
    for run in runs:
        is_old = run.run_type == "manual" and any(data_order(run) < data_order(each) for each in kept)
        if run.run_type != "backfill" and not is_old:
            kept.append(run)
    return kept


def latest_finished(runs: Iterable[Run]) -> Run | None:
    """The finished run with the newest data."""
    return max(filter(is_finished, runs), key=data_order, default=None)


def last_words(runs: Iterable[Run]) -> list[Run]:
    """The finished runs that say how a DAG is today: the last to end, and the one with the latest data."""
    finished = sorted(filter(is_finished, runs), key=lambda run: run.end or run.run_after)
    return list(dict.fromkeys(filter(None, [*finished[-1:], latest_finished(finished)])))


def last_delivered(evidence: Evidence, runs: Iterable[Run]) -> Run | None:
    """The run with the newest data that is really there. It looks no further than a few runs back."""
    finished = sorted(filter(is_finished, runs), key=data_order, reverse=True)
    searched = [*finished[:1], *(run for run in finished[1:] if run.state == "success")][:RUNS_SEARCHED]
    return next((run for run in searched if outcome_of(evidence, run).delivered), None)
