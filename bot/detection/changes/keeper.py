"""Keeps the copies fresh, with the few requests that each DAG scan can spare."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag, GetPresentSource, GetServer, ListEdits, ListProviders
from bot.deployments.copies import LastRead, keep, last_reads
from bot.deployments.fleet import Deployment
from bot.detection.changes.follow_up import schedule_follow_ups
from bot.diagnosis.changes.compare import versions_text
from bot.diagnosis.changes.copies import VERSIONS, Copy, copy_of, file_of
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Excerpts
from bot.evidence.query import Unreadable
from bot.incidents.dag_metadata import dags_in_files, stored_dags
from bot.incidents.tables import PollState, known_dags, occurrences
from bot.store.database import Database, Transaction
from bot.store.jobs import Jobs
from bot.store.schema import update

REQUESTS_PER_SCAN = 10  # with the scan's own, which are at most half of them
DAGS_PER_REQUEST = 100
VERSIONS_EVERY = timedelta(minutes=10)
FRESH_FOR = timedelta(hours=1)  # a file that was read within this time waits behind those that were not
LARGEST_FILE = 2**20  # of a larger one, only a digest is kept


@dataclass(frozen=True)
class Keeper:
    database: Database
    jobs: Jobs
    excerpts: Excerpts

    async def refresh(self, deployment: Deployment, state: PollState, dags: Sequence[Dag]) -> None:
        """`dags` are those that the scan has just read."""
        name, now = deployment.name, deployment.reader.now()
        budget = REQUESTS_PER_SCAN - max(1, -(-len(dags) // DAGS_PER_REQUEST))
        dags = [dag for dag in dags if not dag.is_stale and not dag.has_import_errors]
        red = sa.select(occurrences.c.dag_id).filter_by(deployment=name, kind="failure", state="open")
        async with self.database.transaction() as transaction:
            failing = set(await transaction.scalars(red.distinct()))
            reads = await last_reads(transaction, name, {VERSIONS, *map(file_of, dags)})
            known = await stored_dags(transaction, name, [dag.dag_id for dag in dags])
        if failing:
            budget -= 1
            await self._watch_edits(deployment, state, failing)
        if VERSIONS not in reads or now - reads[VERSIONS].last_seen >= VERSIONS_EVERY:
            budget -= 1
            await self._read_versions(deployment)
        ran = {dag_id: dag.ran_at for dag_id, dag in known.items() if dag.ran_at}
        for dag in list(_in_turn(dags, reads, ran, failing, now, most_failing=budget // 2))[:budget]:
            text = await deployment.reader.read(GetPresentSource(dag.dag_id, dag.file_token))
            # A file that this login may not read must not take its turn again at once.
            if isinstance(text, Unreadable) and text.reason in ("failed", "skipped"):
                continue
            copy = copy_of("" if isinstance(text, Unreadable) else text, deployment.reader.now(), dag)
            await self._keep(deployment, dag, copy)

    async def keep_from(self, deployment: Deployment, evidence: Evidence) -> None:
        """Keeps the text that a diagnosis has read anyway, which is the nearest to what failed."""
        for query, text in evidence.answers.items():
            if isinstance(query, GetPresentSource) and isinstance(text, str):
                dag = evidence.get(GetDag(query.dag_id))
                if dag and not dag.has_import_errors:
                    await self._keep(deployment, dag, copy_of(text, evidence.now, dag), is_diagnosed=True)

    async def _keep(
        self, deployment: Deployment, dag: Dag, copy: Copy, *, is_diagnosed: bool = False
    ) -> None:
        excerpts: Excerpts = self.excerpts if len(copy.text or "") <= LARGEST_FILE else "none"
        async with self.database.transaction() as transaction:
            if await keep(transaction, deployment.name, file_of(dag), copy, excerpts):
                in_file = await dags_in_files(transaction, deployment.name, [dag.file])
                dag_ids = [each.dag_id for each in in_file if not is_diagnosed or each.dag_id != dag.dag_id]
                await schedule_follow_ups(self.jobs, transaction, deployment.name, dag_ids)

    async def _read_versions(self, deployment: Deployment) -> None:
        server = await deployment.reader.read(GetServer())
        providers = await deployment.reader.read(ListProviders())
        if not isinstance(server, Unreadable):
            text = versions_text(server.version, {} if isinstance(providers, Unreadable) else providers)
            async with self.database.transaction() as transaction:
                copy = copy_of(text, deployment.reader.now())
                await keep(transaction, deployment.name, VERSIONS, copy, "masked")

    async def _watch_edits(self, deployment: Deployment, state: PollState, failing: Collection[str]) -> None:
        now = deployment.reader.now()
        page = await deployment.reader.read(ListEdits(min(state.edits_read_at or state.started_at, now)))
        if isinstance(page, Unreadable):
            return
        async with self.database.transaction() as transaction:
            if edits := [each for each in page.items if each.kind != "pool"]:
                await schedule_follow_ups(self.jobs, transaction, deployment.name, failing, edits)
            await update(transaction, state, edits_read_at=now)


async def note_runs(transaction: Transaction, deployment: str, runs: Sequence[Run]) -> None:
    """Remembers when each DAG last ran, from the runs that the poll has seen end."""
    ended = {run.dag_id: run.end for run in sorted(runs, key=lambda run: run.end or run.run_after) if run.end}
    if ended:
        column, at = known_dags.c, sa.bindparam("at", type_=known_dags.c.ran_at.type)
        change = known_dags.update().where(
            column.deployment == deployment, column.dag_id == sa.bindparam("id")
        )
        await transaction.execute(
            change.where(column.ran_at.is_(None) | (column.ran_at < at)).values(ran_at=at),
            [{"id": dag_id, "at": end} for dag_id, end in sorted(ended.items())],
        )


def _in_turn(
    dags: Sequence[Dag],
    reads: dict[str, LastRead],
    ran: dict[str, datetime],
    failing: Collection[str],
    now: datetime,
    most_failing: int,
) -> Iterator[Dag]:
    """One DAG for each file that may have changed: failing ones first, then those that ran last."""
    long_ago = now - timedelta(days=36_500)

    def read_at(dag: Dag) -> datetime:
        return read.last_seen if (read := reads.get(file_of(dag))) else long_ago

    def may_have_changed(dag: Dag) -> bool:
        if (read := reads.get(file_of(dag))) is None:
            return True
        if dag.bundle_version:
            return dag.bundle_version != read.last_commit
        # A folder gives no sign of an edit, and only the text around a run is of any use.
        is_wanted = dag.dag_id in failing or ran.get(dag.dag_id, long_ago) > read.last_seen
        return is_wanted and (dag.last_parsed or now) > read.last_seen

    due = [dag for dag in dags if may_have_changed(dag)]
    red = list({file_of(dag): dag for dag in sorted(due, key=read_at) if dag.dag_id in failing}.values())
    due.sort(
        key=lambda dag: (now - read_at(dag) < FRESH_FOR, now - ran.get(dag.dag_id, long_ago), dag.is_paused)
    )
    files: set[str] = set()
    for dag in (*red[:most_failing], *(each for each in due if each.dag_id not in failing), *red):
        if file_of(dag) not in files:
            files.add(file_of(dag))
            yield dag
