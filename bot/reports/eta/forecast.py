"""When a DAG's next data should be ready, going by its own past runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from bot.airflow.model import ACTIVE_RUN_STATES, UNMAPPED, AssetCondition, Dag, DagDetails, Run
from bot.airflow.queries import GetDag, ListArrivedAssets, ListAssets, ListTaskInstances
from bot.diagnosis import timetable
from bot.diagnosis.asset_conditions import leaves, resolved, unmet
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.history import green_lengths
from bot.diagnosis.outcomes.runs import without_old_dates
from bot.diagnosis.queries import known_runs, need_outline, tasks_in
from bot.evidence.answers import side_by_side
from bot.reports.common import awaited_assets, details_of, green_runs_query, timed_runs

_MOST_MILESTONES = 3
_MOST_PRODUCERS = 4
_DEEPEST = 2
_LEEWAY = timedelta(minutes=1)


@dataclass(frozen=True)
class Window:
    earliest: datetime
    latest: datetime


@dataclass(frozen=True, kw_only=True)
class Forecast:
    stage: Literal["running", "overrunning", "waiting", "scheduled", "after-inputs", "unscheduled"]
    start: datetime | None = None  # when the run began, or is due to
    finish: Window | None = None
    usual: tuple[timedelta, timedelta] | None = None
    based_on: int = 0
    awaited: AssetCondition | None = None  # what is left of the condition that starts it
    backlog: int = 0  # further runs that must finish before the data is current


def unfinished_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """The unfinished runs that bring new data, oldest first."""
    runs = [
        run
        for run in without_old_dates(known_runs(evidence, dag_id))
        if run.state in ACTIVE_RUN_STATES and max(run.run_after, run.data_date) <= evidence.now
    ]
    return sorted(runs, key=lambda run: run.run_after)


def forecast(evidence: Evidence, dag: Dag, depth: int = 0) -> Forecast:
    evidence.while_reading([green_runs_query(dag.dag_id)], [partial(need_outline, evidence, dag.dag_id)])
    details = details_of(evidence, dag.dag_id) or DagDetails()
    past, current = timed_runs(evidence, dag.dag_id), unfinished_runs(evidence, dag.dag_id)
    usual = _usual(green_lengths(past))
    known = partial(Forecast, usual=usual, based_on=len(past))
    missed = (timetable.missed(dag, details, evidence.now) or 0) if details.catchup else 0
    if running := [run for run in current if run.state == "running" and run.start]:
        finish = _finish_of(evidence, running[-1], past)
        stage: Literal["running", "overrunning"] = "overrunning" if past and not finish else "running"
        backlog = len(current) - len(running) + missed
        return _with_backlog(known(stage=stage, start=running[-1].start, finish=finish), dag, backlog)
    reported = timetable.reported_next(dag)
    due = current[0].run_after if current else reported and reported.run_after
    if due and due <= evidence.now:
        waiting = known(stage="waiting", start=due, finish=_after(Window(evidence.now, evidence.now), usual))
        return _with_backlog(waiting, dag, max(len(current) + missed - 1, 0))
    if due:
        return known(stage="scheduled", start=due, finish=_after(Window(due, due), usual))
    if details.assets or dag.schedule.kind == "assets":
        awaited = awaited_assets(evidence, dag.dag_id, details)
        inputs = _inputs_ready(evidence, dag, details.assets, depth) if details.assets else None
        return known(stage="after-inputs", finish=_after(inputs, usual), awaited=awaited)
    return known(stage="unscheduled")


def _usual(lengths: Sequence[timedelta]) -> tuple[timedelta, timedelta] | None:
    """The range without its fastest and slowest tenth."""
    ordered, trimmed = sorted(lengths), len(lengths) // 10
    return (ordered[trimmed], ordered[-1 - trimmed]) if ordered else None


def _after(start: Window | None, usual: tuple[timedelta, timedelta] | None, times: int = 1) -> Window | None:
    return (
        Window(start.earliest + times * usual[0], start.latest + times * usual[1])
        if start and usual
        else None
    )


def _with_backlog(first: Forecast, dag: Dag, backlog: int) -> Forecast:
    rounds = math.ceil(backlog / (dag.max_active_runs or 1))
    return replace(first, finish=_after(first.finish, first.usual, rounds), backlog=backlog)


def _finish_of(evidence: Evidence, run: Run, past: Sequence[Run]) -> Window | None:
    """Estimates from the past runs that took longer than this one has so far."""
    finishes = _finishes_by_task(evidence, run, past) or [
        (run.start or run.run_after) + taken for taken in green_lengths(past)
    ]
    remaining = _usual([finish - evidence.now for finish in finishes if finish > evidence.now])
    if remaining or not finishes:
        return _after(Window(evidence.now, evidence.now), remaining)
    # Of a few past runs, even the longest is often beaten by a normal one.
    latest = max(finishes) + max(green_lengths(past), default=timedelta()) / 4 + _LEEWAY
    return Window(evidence.now, latest) if latest > evidence.now else None


def _finishes_by_task(evidence: Evidence, run: Run, past: Sequence[Run]) -> list[datetime]:
    """Measures from the tasks now running, which stays right after a late start, a retry or a clear."""
    running = evidence.items(tasks_in(run, "running"))
    begun = {each.task_id: each.start for each in running if each.start and each.map_index == UNMAPPED}
    since = min((each.start for each in past if each.start), default=None)
    histories = {
        task_id: ListTaskInstances(
            dag_id=run.dag_id, task_id=task_id, states=("success",), started_since=since
        )
        for task_id in sorted(begun)[: _MOST_MILESTONES if since else 0]
    }
    evidence.need(*histories.values())
    spans = {each.run_id: (each.start, each.end) for each in past if each.start and each.end}
    finishes: dict[str, datetime] = {}
    for task_id, query in histories.items():
        for earlier in evidence.items(query):
            if earlier.start and (span := spans.get(earlier.run_id)):
                # Its run may have stood failed for hours before someone retried a later task.
                finish = begun[task_id] + (span[1] - max(earlier.start, span[0]))
                finishes[earlier.run_id] = max(finish, finishes.get(earlier.run_id, finish))
    # A sample of the history would give a range that is too narrow.
    return list(finishes.values()) if 2 * len(finishes) >= len(past) else []


def _inputs_ready(evidence: Evidence, dag: Dag, condition: AssetCondition, depth: int) -> Window | None:
    if depth >= _DEEPEST:
        return None
    evidence.need(ListArrivedAssets(dag.dag_id), ListAssets(dag_id=dag.dag_id))
    arrived = evidence.get(ListArrivedAssets(dag.dag_id))
    if arrived is None:
        return None
    condition, assets = resolved(evidence, dag.dag_id, condition)
    left = unmet(condition, arrived)
    lacking = {each.uri for each in leaves(left)} if left else set()
    makers = {
        asset.uri: [dag_id for dag_id, _ in asset.producers]
        for asset in assets.values()
        if asset.uri in lacking
    }
    dag_ids = sorted({dag_id for each in makers.values() for dag_id in each})[:_MOST_PRODUCERS]
    steps = (partial(_producer_finish, evidence, dag_id, depth + 1) for dag_id in dag_ids)
    finishes = dict(zip(dag_ids, side_by_side(steps), strict=True))

    def ready(part: AssetCondition) -> Window | None:
        if part.uri is None:
            return _combined([ready(each) for each in part.parts], part.needs)
        if part.uri in arrived:
            return Window(evidence.now, evidence.now)
        return _combined([finishes.get(dag_id) for dag_id in makers.get(part.uri, ())], "any")

    return ready(condition)


def _producer_finish(evidence: Evidence, dag_id: str, depth: int) -> Window | None:
    producer = evidence.get(GetDag(dag_id))
    if producer is None or producer.is_paused or producer.fails_to_parse:
        return None
    return forecast(evidence, producer, depth).finish


def _combined(windows: Sequence[Window | None], needs: Literal["all", "any"]) -> Window | None:
    known = [window for window in windows if window]
    if not known or (needs == "all" and len(known) < len(windows)):
        return None
    pick = max if needs == "all" else min
    return Window(pick(each.earliest for each in known), pick(each.latest for each in known))
