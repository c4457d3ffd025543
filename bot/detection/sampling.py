"""Decides which logs to read. In a storm, reading them all would topple Airflow and tell nothing new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import UNMAPPED
from bot.detection.failures import FREED, Failure
from bot.incidents.alert import Presumption
from bot.incidents.tables import Row, occurrences
from bot.store.database import Transaction

WINDOW = timedelta(minutes=5)
SAMPLE = 30  # logs in a window, after which a storm's failures are presumed
MOST_LOGS = 45  # the rest is kept for failures that look unlike the storm
READ_AT_ONCE = 8
STORM_SHARE = 0.6
INDEXES_TO_IGNORE_A_TASK = 5


@dataclass
class Plan:
    """What is in none of these waits for the next round."""

    to_read: list[Failure] = field(default_factory=list)
    presumed: list[tuple[Failure, Presumption]] = field(default_factory=list)
    unread: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Storm:
    """The incident that most of the recent logs belong to."""

    members: Sequence[Row]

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
    read = sa.select(*(occurrences.c[name] for name in _COLUMNS)).filter_by(
        deployment=deployment, kind="failure", basis="read"
    )
    read = read.where(
        occurrences.c.filed_at.between(now - WINDOW, now + WINDOW)
    )  # the clock may have gone back
    lately = read.where(occurrences.c.inherited == batch[0].inherited)
    of_these_runs = read.where(
        # An index of a run that was deleted does not speak for the run that has taken its id.
        ~occurrences.c.key.contains(FREED),
        occurrences.c.ending.is_distinct_from("deleted"),
        occurrences.c.map_index != UNMAPPED,
        occurrences.c.dag_id.in_({failure.failed.dag_id for failure in batch}),
        occurrences.c.run_id.in_({failure.failed.run_id for failure in batch}),
    )
    recent = (await transaction.execute(lately)).all()
    return _plan(batch, recent, (await transaction.execute(of_these_runs)).all())


def _plan(batch: Sequence[Failure], recent: Sequence[Row], read_indexes: Sequence[Row]) -> Plan:
    siblings = _speaking_for_their_task(read_indexes)
    storm = _storm_in(recent)
    plan = Plan()
    being_read: set[object] = set()
    for failure in batch:
        task = failure.task
        family = (task.dag_id, task.run_id, task.task_id, task.try_number) if task else failure.key
        allowed = SAMPLE if storm and storm.resembles(failure) else MOST_LOGS
        if isinstance(family, tuple) and (sibling := siblings.get(family)):
            plan.presumed.append((failure, Presumption(sibling.incident_id, sibling.cause)))
        elif len(recent) + len(plan.to_read) < allowed:
            if len(plan.to_read) < READ_AT_ONCE and family not in being_read:
                being_read.add(family)
                plan.to_read.append(failure)
        elif storm and len(recent) >= allowed:
            plan.presumed.append((failure, storm.presumption))
        elif not plan.to_read:
            plan.unread.append(failure)
    return plan


def _speaking_for_their_task(read_indexes: Sequence[Row]) -> dict[object, Row]:
    """One map index that was alerted speaks for the rest. It takes several ignored ones to silence them."""
    ignored: Counter[object] = Counter()
    speakers: dict[object, Row] = {}
    for row in read_indexes:
        family = row.dag_id, row.run_id, row.task_id, row.try_number
        ignored[family] += not row.incident_id
        if row.incident_id:
            speakers[family] = row
        elif ignored[family] >= INDEXES_TO_IGNORE_A_TASK:
            speakers.setdefault(family, row)
    return speakers


def _storm_in(recent: Sequence[Row]) -> Storm | None:
    # Ignored failures make no storm: nothing may be silenced on a presumption.
    counts = Counter(row.incident_id for row in recent if row.incident_id)
    for incident_id, count in counts.most_common(1):
        if count >= max(READ_AT_ONCE, STORM_SHARE * len(recent)):
            return Storm([row for row in recent if row.incident_id == incident_id])
    return None


_COLUMNS = ("incident_id", "cause", "operator", "dag_id", "run_id", "task_id", "try_number")
