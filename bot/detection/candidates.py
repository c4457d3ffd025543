"""DAGs and runs that may be in trouble. Each is evaluated less often while it stays the same."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations
from typing import get_args

import sqlalchemy as sa

from bot.airflow.model import Run, TaskInstance
from bot.diagnosis.graph import only_waits
from bot.diagnosis.history import is_suspiciously_instant, length, overlaps, share_time
from bot.evidence.query import Page
from bot.incidents.alert import CandidateKind, key_of
from bot.incidents.tables import StoredCandidate, candidates, occurrences
from bot.store.database import Transaction, upsert
from bot.store.schema import fetch, update

CALM = "calm"  # the detail of one that has an alert, but no longer shows in the lists
CRITICAL = "critical"  # begins the detail of a paused DAG that must not miss a run
WORKING = "working"
WAITING = "waiting"
EVENTS = ("empty", "retry")  # evaluated once each time that they happen
_PAIRS_TRIED = 20


@dataclass(frozen=True)
class Candidate:
    reason: CandidateKind
    dag_id: str
    run_id: str = ""  # or whatever else tells two of one DAG apart
    detail: str = ""  # a change in it brings the next evaluation forward
    wait: timedelta = timedelta()

    @property
    def scope(self) -> str:
        return key_of(self.reason, self.dag_id, self.run_id)


def run_id_of(candidate: StoredCandidate) -> str:
    return candidate.scope.split("\n", 2)[2]


@dataclass(frozen=True)
class Candidates:
    """One deployment's stored candidates. The transaction must hold its lock."""

    transaction: Transaction
    deployment: str
    now: datetime
    look_after: timedelta

    async def known(
        self, reasons: Collection[CandidateKind], dag_ids: Collection[str] | None = None
    ) -> list[StoredCandidate]:
        query = candidates.select().filter_by(deployment=self.deployment)
        query = query.where(candidates.c.reason.in_(reasons))
        if dag_ids is not None:
            query = query.where(candidates.c.dag_id.in_(dag_ids))
        return await fetch(self.transaction, StoredCandidate, query)

    async def alerted(self) -> set[str]:
        """The scopes of those that have an alert."""
        query = sa.select(occurrences.c.scope).filter_by(deployment=self.deployment)
        return set(await self.transaction.scalars(query.where(occurrences.c.scope.is_not(None))))

    async def add(self, found: Sequence[Candidate], *, inherited: bool) -> None:
        if not found:
            return
        rows = await self.known({each.reason for each in found}, {each.dag_id for each in found})
        known, alerted = {row.scope: row for row in rows}, await self.alerted()
        new = []
        for each in found:
            row = known.get(each.scope)
            if row is None:
                new.append(self._row(each) | {"inherited": inherited and not each.wait})
            elif row.detail != each.detail and (row.not_before or each.reason in EVENTS):
                await self._hasten(row, each.detail, is_alerted=row.scope in alerted)
            elif row.not_before and not row.wanted:
                await update(self.transaction, row, wanted=True)
        if new:
            await self.transaction.execute(upsert(self.transaction, candidates).on_conflict_do_nothing(), new)

    async def calm(self, rows: Sequence[StoredCandidate]) -> None:
        """These no longer show in the lists. One that has an alert is evaluated again, to end it."""
        alerted = await self.alerted() if rows else set()
        for row in rows:
            if row.scope in alerted and row.detail != CALM:
                await self._hasten(row, CALM, is_alerted=True)
            elif row.scope not in alerted and row.wanted and row.looked_at:
                await update(self.transaction, row, wanted=False)

    async def move_back(self, step: timedelta) -> None:
        """Keeps each wait as long as it was, after the clock has gone back."""
        for row in await self.known(get_args(CandidateKind)):
            if row.not_before:
                looked_at = row.looked_at and row.looked_at - step
                await update(self.transaction, row, not_before=row.not_before - step, looked_at=looked_at)

    async def drop(self, scopes: Collection[str]) -> None:
        await self.transaction.execute(
            candidates.delete().filter_by(deployment=self.deployment).where(candidates.c.scope.in_(scopes))
        )

    def _row(self, candidate: Candidate) -> dict[str, object]:
        return {
            "deployment": self.deployment,
            "scope": candidate.scope,
            "reason": candidate.reason,
            "dag_id": candidate.dag_id,
            "detail": candidate.detail,
            "wanted": True,
            "not_before": self.now + candidate.wait,
            "looks": 0,
        }

    async def _hasten(self, row: StoredCandidate, detail: str, *, is_alerted: bool) -> None:
        due = self.now if is_alerted or not row.not_before else (row.looked_at or self.now) + self.look_after
        due = min(row.not_before or due, due)
        await update(self.transaction, row, wanted=True, looks=0, not_before=due, detail=detail)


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
    """A run whose tasks are all running can only be hung, so it is not evaluated before `hung_after`."""
    tasks = defaultdict(list)
    for task in under_way.items if under_way and not under_way.truncated else ():
        tasks[task.dag_id, task.run_id].append(task)
    for run in runs:
        its = tasks[run.dag_id, run.run_id]
        if its and all(task.state == "running" and not only_waits(task) for task in its):
            longest = max(length(task, now) for task in its)
            yield Candidate("stall", run.dag_id, run.run_id, WORKING, max(hung_after - longest, timedelta()))
        else:
            yield Candidate("stall", run.dag_id, run.run_id, WAITING)


def overlapping_runs(runs: Sequence[Run], now: datetime) -> Iterator[Candidate]:
    by_dag = defaultdict(list)
    for run in {(run.dag_id, run.run_id): run for run in runs if run.start}.values():
        by_dag[run.dag_id].append(run)
    for dag_id, its in by_dag.items():
        pairs = combinations(its[:_PAIRS_TRIED], 2)
        with_a_backfill = (pair for pair in pairs if "backfill" in (pair[0].run_type, pair[1].run_type))
        if overlaps(its, now) or any(share_time(*pair, now) for pair in with_a_backfill):
            yield Candidate("overlap", dag_id)


def retries(waiting: Sequence[TaskInstance]) -> list[Candidate]:
    """One for each task that waits for its next try. What waits for another DAG has its cause there."""
    latest = {
        (task.dag_id, key_of(task.run_id, task.task_id)): f"{task.try_number} {task.end}"
        for task in sorted(waiting, key=lambda task: (task.try_number, -task.map_index))
        if not task.external_dag_id
    }
    return [Candidate("retry", *place, detail=detail) for place, detail in latest.items()]


def empty_runs(finished: Sequence[Run]) -> Iterator[Candidate]:
    """Runs that ended at once. The detail tells a run from an earlier one with the same id."""
    for run in filter(is_suspiciously_instant, finished):
        yield Candidate("empty", run.dag_id, run.run_id, detail=str(run.end))
