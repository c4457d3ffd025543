"""What the poll's lists of runs and tasks make suspicious."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import combinations

from bot.airflow.model import Page, Run, TaskInstance
from bot.detection.candidates import Candidate
from bot.diagnosis.graph import is_sensor
from bot.diagnosis.history import is_suspiciously_instant, length, overlaps, share_time

WORKING = "working"
WAITING = "waiting"
_PAIRS_TRIED = 20


def long_active(active: Sequence[Run], now: datetime, look_after: timedelta) -> list[Run]:
    """Of a DAG's queued runs only the oldest counts: the others wait for the same thing."""
    old = [run for run in active if now - (run.start or run.queued_at or run.run_after) >= look_after]
    queued: dict[str, Run] = {}
    for run in sorted(old, key=lambda run: run.run_after):
        if run.state == "queued" and run.run_type != "backfill" and run.run_after <= now:
            queued.setdefault(run.dag_id, run)
    return [*(run for run in old if run.state == "running"), *queued.values()]


def stalls(
    runs: Sequence[Run], under_way: Page[TaskInstance] | None, now: datetime, hung_after: timedelta
) -> Iterator[Candidate]:
    """A run with every task at work can only be hung, which takes time and is cheap to rule out."""
    tasks = defaultdict(list)
    for task in under_way.items if under_way and not under_way.truncated else ():
        tasks[task.dag_id, task.run_id].append(task)
    for run in runs:
        its = tasks[run.dag_id, run.run_id]
        if its and all(task.state == "running" and not is_sensor(task) for task in its):
            longest = max(length(task, now) for task in its)
            yield Candidate("stall", run.dag_id, run.run_id, WORKING, max(hung_after - longest, timedelta()))
        else:
            yield Candidate("stall", run.dag_id, run.run_id, WAITING)


def overlapping(runs: Sequence[Run], now: datetime) -> Iterator[Candidate]:
    by_dag = defaultdict(list)
    for run in {(run.dag_id, run.run_id): run for run in runs if run.start}.values():
        by_dag[run.dag_id].append(run)
    for dag_id, its in by_dag.items():
        pairs = combinations(its[:_PAIRS_TRIED], 2)
        with_a_backfill = (pair for pair in pairs if "backfill" in (pair[0].run_type, pair[1].run_type))
        if overlaps(its, now) or any(share_time(*pair, now) for pair in with_a_backfill):
            yield Candidate("overlap", dag_id)


def instant(finished: Sequence[Run]) -> Iterator[Candidate]:
    """The end tells a run from an earlier one with the same id."""
    for run in filter(is_suspiciously_instant, finished):
        yield Candidate("empty", run.dag_id, run.run_id, detail=str(run.end))
