"""Goes through the list of DAGs a few pages at a time, for what leaves no trace in runs."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import Dag
from bot.airflow.queries import ListDags
from bot.deployments.fleet import Deployment
from bot.detection.candidates import Candidate, Candidates, Reason
from bot.detection.deadlines import passed_deadlines
from bot.detection.poll import FIRST_LOOK_BACK, change_watch, watch_of
from bot.detection.reading import read_or_fail
from bot.diagnosis.history import due_time, is_overdue, typical
from bot.incidents.dag_metadata import remember
from bot.incidents.lifecycle import lock_incidents
from bot.incidents.tables import Row, occurrences, profiles
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

SWEEP_JOB = "sweep"
DAGS_PER_SWEEP = 500
MOVING_START = "moving start"
ASSET_WAIT = timedelta(hours=1)

_REASONS: tuple[Reason, ...] = ("vanished", "paused", "late", "assets")


class DagScan:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.jobs.register(SWEEP_JOB, self._sweep, at_once=max(1, len(runtime.fleet.deployments)))

    async def _sweep(self, job: Job) -> datetime | None:
        runtime = self._runtime
        if (found := await watch_of(runtime, job.key)) is None:
            return None
        deployment, watch = found
        again = runtime.clock() + runtime.settings.alerts.sweep_every
        if watch.failing_since:
            return again
        page = await read_or_fail(
            deployment, ListDags(offset=watch.sweep_offset, limit=DAGS_PER_SWEEP), "DAGs"
        )
        reached = watch.sweep_offset + len(page.items)
        is_through = reached >= page.total or not page.items
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            await self._take_in(transaction, deployment, watch, page.items)
            await change_watch(
                transaction,
                deployment,
                sweep_offset=0 if is_through else reached,
                swept_once=watch.swept_once or is_through,
            )
        return again

    async def _take_in(
        self, transaction: Transaction, deployment: Deployment, watch: Row, dags: Sequence[Dag]
    ) -> None:
        runtime, name = self._runtime, deployment.name
        dag_ids = [dag.dag_id for dag in dags]
        stored = profiles.select().filter_by(deployment=name).where(profiles.c.dag_id.in_(dag_ids))
        before = {row.dag_id: row for row in await transaction.execute(stored)}
        red = sa.select(occurrences.c.dag_id).filter_by(deployment=name, kind="failure", state="open")
        failing = set(await transaction.scalars(red.distinct()))
        suspicions = list(self._suspicions(dags, before, failing, deployment.reader.now()))
        suspects = Candidates(transaction, name, runtime.clock(), runtime.settings.alerts.look_after)
        await suspects.note(suspicions, inherited=not watch.swept_once)
        scopes = {each.scope for each in suspicions}
        await suspects.calm(
            [row for row in await suspects.known(_REASONS, dag_ids) if row.scope not in scopes]
        )
        for due, suspicion in passed_deadlines(runtime.settings.alerts, name, runtime.clock()):
            await suspects.note([suspicion], inherited=due < watch.started_at)
        await remember(runtime, transaction, name, dags, swept=True)

    def _suspicions(
        self, dags: Sequence[Dag], before: dict[str, Row], failing: set[str], now: datetime
    ) -> Iterator[Candidate]:
        settings = self._runtime.settings.diagnosis
        usual_age = typical(now - dag.last_parsed for dag in dags if dag.last_parsed and not dag.is_stale)
        patience = settings.stalled_after + 3 * (usual_age or timedelta())
        for dag in dags:
            known = before.get(dag.dag_id)
            if dag.is_paused and dag.dag_id in failing:  # Airflow can pause a DAG that keeps failing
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


def _is_no_longer_parsed(dag: Dag, known: Row | None, now: datetime, patience: timedelta) -> bool:
    """Airflow also keeps the DAGs that were removed years ago."""
    age = now - (dag.last_parsed or now)
    if dag.is_stale:
        return bool(known and known.was_parsed) or (dag.last_parsed is not None and age < FIRST_LOOK_BACK)
    return age > patience
