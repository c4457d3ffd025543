"""Goes through the list of DAGs a few pages at a time, for problems that no run shows."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import Dag, Event, Run, TaskInstance
from bot.airflow.queries import MARKS, GetRun, ListDags, ListEvents, ListTaskInstances
from bot.core.clock import Clock
from bot.deployments.fleet import Deployment
from bot.detection.candidates import CRITICAL, Candidate, Candidates
from bot.detection.changes.keeper import Keeper
from bot.detection.conditions import FILES
from bot.detection.deadlines import late_runs, passed_deadlines
from bot.detection.fallback import contained
from bot.detection.poll import FIRST_LOOK_BACK
from bot.detection.poll_state import PollStates
from bot.detection.reading import OVERLAP, read_or_fail
from bot.diagnosis.history import due_time, is_overdue, typical
from bot.diagnosis.outcomes.deadlines import deadlines_in
from bot.evidence.query import Unreadable
from bot.incidents.alert import CandidateKind
from bot.incidents.dag_metadata import DagCache, stored_dags
from bot.incidents.tables import KnownDag, PollState, locked, occurrences
from bot.settings.alerts import Deadline
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.schema import update

DAG_SCAN_JOB = "sweep"
DAGS_PER_SCAN = 500
MOST_SKIPS = 500
MOVING_START = "moving start"
ASSET_WAIT = timedelta(hours=1)

_REASONS: tuple[CandidateKind, ...] = ("vanished", "paused", "late", "assets")


@dataclass(frozen=True)
class DagScan:
    settings: Settings
    clock: Clock
    database: Database
    states: PollStates
    dags: DagCache
    copies: Keeper

    async def run(self, job: Job) -> datetime | None:
        if (found := await self.states.get(job.key)) is None:
            return None
        deployment, state = found
        again = self.clock() + self.settings.alerts.sweep_every
        if state.failing_since:
            return again
        page = await read_or_fail(
            deployment, ListDags(offset=state.sweep_offset, limit=DAGS_PER_SCAN), "DAGs"
        )
        reached = state.sweep_offset + len(page.items)
        is_through = reached >= page.total or not page.items
        async with locked(self.database, deployment.name) as transaction:
            await self._store(transaction, deployment, state, page.items)
            await update(
                transaction,
                state,
                sweep_offset=0 if is_through else reached,
                swept_once=state.swept_once or is_through,
            )
        await self._find_skips(deployment, state)
        with contained("copying DAG files"):
            await self.copies.refresh(deployment, state, page.items)
        return again

    async def _find_skips(self, deployment: Deployment, state: PollState) -> None:
        """A run that skips its work looks like any green run, so this takes a list of its own."""
        now = deployment.reader.now()
        since = max(min(state.skips_read_at or now - FIRST_LOOK_BACK, now) - OVERLAP, now - FIRST_LOOK_BACK)
        if state.green_at is None or state.green_at < since:
            return
        query = ListTaskInstances(states=("skipped",), updated_since=since, limit=MOST_SKIPS)
        if isinstance(page := await deployment.reader.read(query), Unreadable):
            return
        latest = {each.dag_id: each for each in sorted(page.items, key=lambda each: each.end or now)}
        polled_since = now - (self.clock() - state.started_at)
        skipped = [each for each in latest.values() if (each.end or now) >= polled_since]
        marks = await self._marks(deployment, max(since, polled_since))
        late = await self._maybe_late(deployment, [*skipped, *(marks or ())])
        async with locked(self.database, deployment.name) as transaction:
            candidates = Candidates(
                transaction, deployment.name, self.clock(), self.settings.alerts.look_after
            )
            for is_old in (True, False):
                its = [each for each in latest.values() if ((each.end or now) < polled_since) == is_old]
                found = [Candidate("skips", each.dag_id, detail=each.run_id) for each in its]
                await candidates.add(found, inherited=is_old)
            await candidates.add(late, inherited=False)
            await update(transaction, state, skips_read_at=since + OVERLAP if marks is None else now)

    def _deadlines_of_runs(self, deployment: Deployment) -> list[Deadline]:
        return [each for each in deadlines_in(self.settings.alerts, deployment.name) if each.within]

    async def _marks(self, deployment: Deployment, since: datetime) -> Sequence[Event] | None:
        """The states that were set by hand, if a deadline needs them. None if they must be read again."""
        if not self._deadlines_of_runs(deployment):
            return ()
        page = await deployment.reader.read(ListEvents(names=MARKS, since=since, limit=MOST_SKIPS))
        if isinstance(page, Unreadable):
            return None if page.reason == "failed" else ()
        return page.items

    async def _maybe_late(
        self, deployment: Deployment, signs: Sequence[TaskInstance | Event]
    ) -> list[Candidate]:
        """A run that ended in good time still misses its deadline if its work was skipped or marked done."""
        alerts, deadlines = self.settings.alerts, self._deadlines_of_runs(deployment)
        if not deadlines:
            return []
        doubtful = {(each.dag_id, each.run_id) for each in signs if each.dag_id and each.run_id}
        dags = await self.dags.get(deployment, {dag_id for dag_id, _ in doubtful})
        reads = (
            deployment.reader.read(GetRun(dag_id, run_id))
            for dag_id, run_id in doubtful
            if any(each.covers(dag_id, dags[dag_id].tags, dags[dag_id].owners) for each in deadlines)
        )
        runs = [run for run in await asyncio.gather(*reads) if isinstance(run, Run)]
        return list(set(late_runs(alerts, deployment.name, runs, dags, deployment.reader.now())))

    async def _store(
        self, transaction: Transaction, deployment: Deployment, state: PollState, dags: Sequence[Dag]
    ) -> None:
        name, dag_ids = deployment.name, [dag.dag_id for dag in dags]
        before = await stored_dags(transaction, name, dag_ids)
        red = sa.select(occurrences.c.dag_id).filter_by(deployment=name, kind="failure", state="open")
        failing = set(await transaction.scalars(red.distinct()))
        files = sa.select(occurrences.c.subject).filter_by(deployment=name, scope=FILES)
        broken = set(await transaction.scalars(files))
        # A DAG that was dropped as its file was mended keeps Airflow's mark of an import error.
        seen = [
            replace(dag, has_import_errors=False) if dag.is_stale and dag.file not in broken else dag
            for dag in dags
        ]
        found = list(self._candidates_among(seen, before, failing, deployment.reader.now()))
        candidates = Candidates(transaction, name, self.clock(), self.settings.alerts.look_after)
        await candidates.add(found, inherited=not state.swept_once)
        scopes = {each.scope for each in found}
        await candidates.calm(
            [row for row in await candidates.known(_REASONS, dag_ids) if row.scope not in scopes]
        )
        passed = list(passed_deadlines(self.settings.alerts, name, dags, self.clock()))
        for is_old in (True, False):
            its = dict.fromkeys(each for due, each in passed if (due < state.started_at) == is_old)
            await candidates.add(list(its), inherited=is_old)
        await self.dags.store(transaction, name, dags, scanned=True)

    def _candidates_among(
        self, dags: Sequence[Dag], before: dict[str, KnownDag], failing: set[str], now: datetime
    ) -> Iterator[Candidate]:
        settings = self.settings.diagnosis
        usual_age = typical(now - dag.last_parsed for dag in dags if dag.last_parsed and not dag.is_stale)
        patience = settings.stalled_after + 3 * (usual_age or timedelta())
        for dag in dags:
            known = before.get(dag.dag_id)
            is_critical = self.settings.alerts.is_critical(dag.dag_id, dag.tags, dag.owners)
            if dag.is_paused and is_critical and not dag.is_stale:
                is_due = (due_time(dag) or now) < now
                yield Candidate("paused", dag.dag_id, detail=f"{CRITICAL} and due" if is_due else CRITICAL)
            elif dag.is_paused and dag.dag_id in failing:  # Airflow can pause a DAG that keeps failing
                yield Candidate("paused", dag.dag_id)
            elif dag.is_paused or dag.has_import_errors:
                continue
            elif _is_no_longer_parsed(dag, known, now, patience):
                yield Candidate("vanished", dag.dag_id, detail=str(dag.last_parsed))
            elif is_overdue(dag, now, settings.late_after):
                yield Candidate("late", dag.dag_id, detail=str(due_time(dag)))
            elif known and known.due_at and now < known.due_at < (due_time(dag) or now):
                yield Candidate("late", dag.dag_id, detail=MOVING_START)
            elif dag.schedule.kind == "assets" and not dag.is_stale:
                yield Candidate("assets", dag.dag_id, wait=ASSET_WAIT)


def _is_no_longer_parsed(dag: Dag, known: KnownDag | None, now: datetime, patience: timedelta) -> bool:
    """Airflow also keeps the DAGs that were removed years ago."""
    age = now - (dag.last_parsed or now)
    if dag.is_stale:
        return bool(known and known.was_parsed) or (dag.last_parsed is not None and age < FIRST_LOOK_BACK)
    return age > patience
