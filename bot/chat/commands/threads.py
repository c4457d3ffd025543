"""What a thread is about: the alert, fix or shared answer that began it."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from bot.core.ports import Place
from bot.diagnosis.findings import Fix
from bot.fixes import store
from bot.fixes.journal import ORDER
from bot.incidents.tables import occurrences
from bot.incidents.view import IncidentView, tally_for
from bot.notify.messages import ALERT
from bot.notify.outbox.queue import outbox
from bot.parsing.recognition import Target
from bot.runtime import Runtime
from bot.store.memos import Memos, subject_memo


@dataclass(frozen=True)
class Thread:
    dags: tuple[Target, ...] = ()
    deployment: str | None = None
    incident: int | None = None
    pool: str | None = None
    others: tuple[str, ...] = ()  # an alert's subjects that are no DAG, such as a file or the scheduler


async def thread_at(runtime: Runtime, place: Place) -> Thread:
    if place.thread is None:
        return Thread()
    opening = sa.select(outbox.c.kind, outbox.c.key).filter_by(
        posted_channel=place.channel, message_id=place.thread
    )
    async with runtime.database.transaction() as transaction:
        kind, key = (await transaction.execute(opening)).first() or ("", "")
        number, _, channel = key.partition("/")
        if kind == ALERT and (tally := await tally_for(transaction, int(number), channel, "alert")):
            return _of_alert(runtime, tally)
        if kind == ORDER and (order := await store.get_order(transaction, key)):
            steps = [] if order.fix.dag_id else await store.steps_of(transaction, order)
            fixes = [(each.deployment, each.fix) for each in steps] or [(order.deployment, order.fix)]
            pool = order.fix.arguments.get("pool")
            return Thread(_targets(runtime, fixes), order.deployment or None, pool=pool)
    shared = await Memos(runtime.database, runtime.clock).get(subject_memo(place))
    return Thread(_targets(runtime, ((name, Fix(remedy="", dag_id=dag_id)) for name, dag_id in shared or ())))


async def dags_in_trouble(runtime: Runtime, most: int) -> tuple[Target, ...]:
    """Those of open incidents, the latest first."""
    column = occurrences.c
    latest = (
        sa.select(column.deployment, column.dag_id)
        .where(column.state == "open", column.dag_id.is_not(None), column.incident_id.is_not(None))
        .group_by(column.deployment, column.dag_id)
        .order_by(sa.func.max(column.id).desc())
        .limit(most)
    )
    async with runtime.database.transaction() as transaction:
        rows = await transaction.execute(latest)
    return _targets(runtime, ((row.deployment, Fix(remedy="", dag_id=row.dag_id)) for row in rows))


def _of_alert(runtime: Runtime, tally: IncidentView) -> Thread:
    deployment, finding = tally.incident.deployment, tally.finding
    lines = sorted(tally.open or tally.in_state("owed") or tally.lines, key=lambda line: line.last_at)
    latest_runs = {line.dag_id: line.run_id for line in lines}
    fixes = (
        (deployment, Fix(remedy="", dag_id=line.dag_id, run_id=line.run_id, task_id=line.task_id))
        for line in lines
        if line.run_id == latest_runs[line.dag_id]
    )
    others = tuple(dict.fromkeys(line.subject for line in lines if not line.dag_id))
    pool = (finding.root or finding).facts.get("pool")
    return Thread(_targets(runtime, fixes), deployment, tally.incident.id, pool, others)


def _targets(runtime: Runtime, fixes: Iterable[tuple[str, Fix]]) -> tuple[Target, ...]:
    """One for each DAG, which keeps a run or a task only where it has no other."""
    by_dag: dict[tuple[str, str], set[tuple[str | None, str | None]]] = {}
    for deployment, fix in fixes:
        if fix.dag_id:
            by_dag.setdefault((deployment, fix.dag_id), set()).add((fix.run_id, fix.task_id))
    targets = []
    for (name, dag_id), parts in by_dag.items():
        if home := runtime.fleet.find(name):
            run_id, task_id = next(iter(parts))
            targets.append(
                Target(
                    home.qualify(dag_id) if home.one_of_several else dag_id,
                    run_id if all(each == run_id for each, _ in parts) else None,
                    task_id if len(parts) == 1 else None,
                    home.name,
                )
            )
    return tuple(targets)
