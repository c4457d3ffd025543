"""What a thread is about: the alert, fix or shared answer that began it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.core.ports import Place
from bot.deployments.fleet import Fleet
from bot.fixes import store
from bot.fixes.store import FIX_MESSAGE
from bot.incidents.tables import occurrences
from bot.incidents.view import IncidentView, view_for
from bot.notify.notifier import ALERT
from bot.parsing.recognition import Target
from bot.store.database import Database
from bot.store.memos import Memos, subject_memo
from bot.store.outbox import outbox


@dataclass(frozen=True)
class Thread:
    dags: tuple[Target, ...] = ()
    deployment: str | None = None
    incident: int | None = None
    pool: str | None = None
    others: tuple[str, ...] = ()  # an alert's subjects that are no DAG, such as a file or the scheduler


class _Row(NamedTuple):
    deployment: str
    dag_id: str | None
    run_id: str | None = None
    task_id: str | None = None


@dataclass(frozen=True)
class Threads:
    fleet: Fleet
    database: Database
    clock: Clock

    async def at(self, place: Place) -> Thread:
        if place.thread is None:
            return Thread()
        opening = sa.select(outbox.c.kind, outbox.c.key).filter_by(
            posted_channel=place.channel, message_id=place.thread
        )
        async with self.database.transaction() as transaction:
            kind, key = (await transaction.execute(opening)).first() or ("", "")
            number, _, channel = key.partition("/")
            if kind == ALERT and (view := await view_for(transaction, int(number), channel, "alert")):
                return self._of_alert(view)
            if kind == FIX_MESSAGE and (request := await store.get_request(transaction, key)):
                steps = [] if request.fix.dag_id else await store.steps_of(transaction, request)
                fixes = [(each.deployment, each.fix) for each in steps] or [(request.deployment, request.fix)]
                rows = (_Row(name, fix.dag_id, fix.run_id, fix.task_id) for name, fix in fixes)
                pool = request.fix.arguments.get("pool")
                return Thread(self._targets(rows), request.deployment or None, pool=pool)
        shared = await Memos(self.database, self.clock).get(subject_memo(place))
        return Thread(self._targets(_Row(*pair) for pair in shared or ()))

    async def dags_in_trouble(self, most: int) -> tuple[Target, ...]:
        """The DAGs of open incidents, the latest first."""
        column = occurrences.c
        latest = (
            sa.select(column.deployment, column.dag_id)
            .where(column.state == "open", column.dag_id.is_not(None), column.incident_id.is_not(None))
            .group_by(column.deployment, column.dag_id)
            .order_by(sa.func.max(column.id).desc())
            .limit(most)
        )
        async with self.database.transaction() as transaction:
            return self._targets(_Row(*row) for row in await transaction.execute(latest))

    def _of_alert(self, view: IncidentView) -> Thread:
        deployment, finding = view.incident.deployment, view.finding
        lines = sorted(view.open or view.in_state("owed") or view.lines, key=lambda line: line.last_at)
        latest_runs = {line.dag_id: line.run_id for line in lines}
        rows = (
            _Row(deployment, line.dag_id, line.run_id, line.task_id)
            for line in lines
            if line.run_id == latest_runs[line.dag_id]
        )
        others = tuple(dict.fromkeys(line.subject for line in lines if not line.dag_id))
        pool = (finding.root or finding).facts.get("pool")
        return Thread(self._targets(rows), deployment, view.incident.id, pool, others)

    def _targets(self, rows: Iterable[_Row]) -> tuple[Target, ...]:
        """One for each DAG. It has a run or a task only if all of that DAG's rows agree on it."""
        by_dag: dict[tuple[str, str], set[_Row]] = {}
        for row in rows:
            if row.dag_id:
                by_dag.setdefault((row.deployment, row.dag_id), set()).add(row)
        targets = []
        for (name, dag_id), alike in by_dag.items():
            if deployment := self.fleet.find(name):
                one = next(iter(alike))
                targets.append(
                    Target(
                        deployment.qualify(dag_id) if deployment.one_of_several else dag_id,
                        one.run_id if all(each.run_id == one.run_id for each in alike) else None,
                        one.task_id if len(alike) == 1 else None,
                        deployment.name,
                    )
                )
        return tuple(targets)
