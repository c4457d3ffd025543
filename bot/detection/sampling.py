"""Decides which logs to read. In a storm, reading them all would overload Airflow and add nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import UNMAPPED
from bot.detection.failures import Failure
from bot.diagnosis.rules.mapped import MOST_INDEXES_READ
from bot.incidents.alert import Presumption
from bot.incidents.lifecycle import FREED
from bot.incidents.tables import BRIEF, BriefOccurrence, occurrences
from bot.store.database import Transaction
from bot.store.schema import fetch

WINDOW = timedelta(minutes=5)
SAMPLE = 30  # logs in a window, after which a storm's failures are presumed
MOST_LOGS = 45  # the rest is kept for failures that look unlike the storm
READ_AT_ONCE = 8
STORM_SHARE = 0.6


@dataclass
class Plan:
    """A failure that is in none of these lists waits for the next round."""

    to_read: list[Failure] = field(default_factory=list)
    presumed: list[tuple[Failure, Presumption]] = field(default_factory=list)
    unread: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Storm:
    """The incident that most of the recent logs belong to."""

    members: Sequence[BriefOccurrence]

    @property
    def presumption(self) -> Presumption:
        ((cause, _),) = Counter(row.cause for row in self.members).most_common(1)
        return Presumption(self.members[0].incident_id, cause)

    def resembles(self, failure: Failure) -> bool:
        if failure.task is None or failure.task.operator not in {row.operator for row in self.members}:
            return False
        names = {row.task_id for row in self.members}
        return failure.task.task_id in names or len(names) > len(self.members) / 2


async def plan_for(
    transaction: Transaction, deployment: str, batch: Sequence[Failure], now: datetime
) -> Plan:
    filed = sa.select(*BRIEF).filter_by(deployment=deployment, kind="failure")
    # The window also reaches ahead, since the clock may have gone back.
    filed = filed.where(occurrences.c.filed_at.between(now - WINDOW, now + WINDOW))
    # A repeat whose log has not arrived is presumed, but asking for it has used up a sample.
    was_asked = (occurrences.c.basis == "read") | occurrences.c.finding["log_pending"].as_boolean()
    lately = filed.filter_by(inherited=batch[0].inherited).where(was_asked)
    of_these_runs = filed.where(
        occurrences.c.basis != "unread",
        # An index of a run that was deleted says nothing about the run that has taken its id.
        ~occurrences.c.key.contains(FREED),
        occurrences.c.ending.is_distinct_from("deleted"),
        occurrences.c.map_index != UNMAPPED,
        occurrences.c.dag_id.in_({failure.failed.dag_id for failure in batch}),
        occurrences.c.run_id.in_({failure.failed.run_id for failure in batch}),
    )
    recent = await fetch(transaction, BriefOccurrence, lately)
    return _plan(batch, recent, await fetch(transaction, BriefOccurrence, of_these_runs))


def _plan(
    batch: Sequence[Failure], recent: Sequence[BriefOccurrence], read_indexes: Sequence[BriefOccurrence]
) -> Plan:
    siblings = _representatives(read_indexes)
    storm = _storm_in(recent)
    plan = Plan()
    being_read: set[object] = set()
    for failure in batch:
        task = failure.task
        task_try = (task.dag_id, task.run_id, task.task_id, task.try_number) if task else failure.key
        allowed = SAMPLE if storm and storm.resembles(failure) else MOST_LOGS
        if isinstance(task_try, tuple) and (sibling := siblings.get(task_try)):
            plan.presumed.append((failure, Presumption(sibling.incident_id, sibling.cause)))
        elif len(recent) + len(plan.to_read) < allowed:
            if len(plan.to_read) < READ_AT_ONCE and task_try not in being_read:
                being_read.add(task_try)
                plan.to_read.append(failure)
        elif storm and len(recent) >= allowed:
            plan.presumed.append((failure, storm.presumption))
        elif not plan.to_read:
            plan.unread.append(failure)
    return plan


def _representatives(read_indexes: Sequence[BriefOccurrence]) -> dict[object, BriefOccurrence]:
    """For each mapped task of which enough was read, an index of its commonest alert, if it has one."""
    by_try: dict[object, list[BriefOccurrence]] = {}
    for row in read_indexes:
        by_try.setdefault((row.dag_id, row.run_id, row.task_id, row.try_number), []).append(row)
    return {task_try: _commonest(rows) for task_try, rows in by_try.items() if len(rows) >= MOST_INDEXES_READ}


def _commonest(rows: Sequence[BriefOccurrence]) -> BriefOccurrence:
    alerted = Counter(row.incident_id for row in rows if row.incident_id)
    return max(rows, key=lambda row: alerted[row.incident_id or 0])


def _storm_in(recent: Sequence[BriefOccurrence]) -> Storm | None:
    # Ignored failures make no storm: nothing may be silenced on a presumption.
    counts = Counter(row.incident_id for row in recent if row.incident_id)
    for incident_id, count in counts.most_common(1):
        if count >= max(READ_AT_ONCE, STORM_SHARE * len(recent)):
            return Storm([row for row in recent if row.incident_id == incident_id])
    return None
