"""The current state of an incident, as a whole or as one channel sees it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from bot.core.severity import Severity
from bot.diagnosis.findings import Finding
from bot.incidents.alert import Kind, stored_finding
from bot.incidents.routing import SEVERITIES
from bot.incidents.tables import (
    PENDING,
    Basis,
    Ending,
    Incident,
    Occurrence,
    Receiver,
    State,
    incidents,
    occurrences,
    receivers,
)
from bot.store.database import Transaction
from bot.store.schema import columns_of, fetch


@dataclass(frozen=True, kw_only=True)
class _Alike:
    subject: str
    dag_id: str | None
    run_id: str | None
    task_id: str | None
    kind: Kind
    cause: str
    severity: Severity
    state: State
    basis: Basis
    ending: Ending | None
    ended_by: str | None
    waived_by: str | None


@dataclass(frozen=True, kw_only=True)
class Line(_Alike):
    """Occurrences that are shown as one, such as the failed map indexes of a task."""

    times: int
    indexes: int
    newest: int  # the highest id among them
    first_at: datetime
    last_at: datetime
    ended_at: datetime  # or when it last happened, while it is open


@dataclass(frozen=True)
class IncidentView:
    incident: Incident
    receivers: Sequence[Receiver]  # empty in the view of the whole incident
    lines: Sequence[Line]
    lead: Occurrence  # the one whose diagnosis is shown
    finding: Finding  # that diagnosis
    muted: int = 0  # how many more of this channel's subjects are firing, and left out by a mute

    @property
    def reference(self) -> str:
        """What a button carries, to act on the same view."""
        return ".".join(map(str, (self.incident.id, *(each.id for each in self.receivers[:1]))))

    @property
    def as_shown(self) -> str:
        """The reference for a button with no preview, which must not act on newer occurrences."""
        return f"{self.reference}@{max(line.newest for line in self.lines)}"

    @property
    def episode(self) -> int:
        return max((each.episode for each in self.receivers), default=self.incident.episode)

    @property
    def open(self) -> list[Line]:
        return self.in_state("open")

    @property
    def subjects(self) -> list[str]:
        return subjects_of(self.lines)

    @property
    def owed_runs(self) -> list[tuple[str, str]]:
        return runs_of(self.in_state("owed"))

    @property
    def severity(self) -> Severity:
        return min((line.severity for line in self.open or self.lines), key=SEVERITIES.index)

    @property
    def began_at(self) -> datetime:
        return min(line.first_at for line in self.lines)

    @property
    def last_to_end(self) -> Line:
        return max(self.lines, key=end_order)

    @property
    def mentions(self) -> list[str]:
        return mentions_of(self.receivers)

    @property
    def covers(self) -> sa.ColumnElement[bool]:
        return _covered(self.incident.id, {each.subject for each in self.receivers})

    def in_state(self, *states: State) -> list[Line]:
        return [line for line in self.lines if line.state in states]


def end_order(line: Line) -> tuple[datetime, bool]:
    return line.ended_at, line.ending != "superseded"


def subjects_of(lines: Iterable[Line]) -> list[str]:
    return list(dict.fromkeys(line.subject for line in lines))


def runs_of(lines: Iterable[Line]) -> list[tuple[str, str]]:
    """The DAG and run of each failure."""
    return list(dict.fromkeys((e.subject, e.run_id) for e in lines if e.kind == "failure" and e.run_id))


def mentions_of(some: Iterable[Receiver]) -> list[str]:
    return list(dict.fromkeys(mention for receiver in some for mention in receiver.mentions))


async def view_of(
    transaction: Transaction, incident_id: int, seen_by: Sequence[Receiver] = ()
) -> IncidentView | None:
    column, alike = occurrences.c, columns_of(_Alike, occurrences)
    query = (
        sa.select(
            *alike,
            sa.func.count().label("times"),
            sa.func.count(column.map_index.distinct()).label("indexes"),
            sa.func.max(column.id).label("newest"),
            sa.func.min(column.happened_at).label("first_at"),
            sa.func.max(column.happened_at).label("last_at"),
            sa.func.max(sa.func.coalesce(column.ended_at, column.happened_at)).label("ended_at"),
        )
        .where(_covered(incident_id, {each.subject for each in seen_by}))
        .group_by(*alike)
        .order_by(sa.func.min(column.id))
    )
    lines = await fetch(transaction, Line, query)
    found = await fetch(transaction, Incident, incidents.select().filter_by(id=incident_id))
    if not (lines and found):
        return None
    lead, finding = await lead_among(transaction, incident_id, subjects_of(lines))
    return IncidentView(found[0], seen_by, lines, lead, finding)


async def lead_among(
    transaction: Transaction, incident_id: int, subjects: Collection[str]
) -> tuple[Occurrence, Finding]:
    """One DAG shows its latest failure, which the fix buttons aim at. Several keep their first example."""
    column = occurrences.c
    age = column.happened_at.desc() if len(subjects) == 1 else column.id
    best = (column.state != "open", column.basis != "read", column.kind != "failure", age, column.id)
    query = occurrences.select().where(_covered(incident_id, subjects)).order_by(*best).limit(1)
    (lead,) = await fetch(transaction, Occurrence, query)
    return lead, stored_finding.validate_python(lead.finding)


async def view_for(
    transaction: Transaction, incident_id: int, channel: str, mode: str
) -> IncidentView | None:
    """Only what that channel or webhook has been told of."""
    query = receivers.select().filter_by(incident_id=incident_id, channel=channel, mode=mode)
    found = await fetch(transaction, Receiver, query.order_by(receivers.c.id))
    told = [each for each in found if each.told]
    view = await view_of(transaction, incident_id, told) if told else None
    return view and replace(view, muted=sum(each.held and not each.told for each in found))


async def view_by_reference(transaction: Transaction, reference: str) -> IncidentView | None:
    numbers = reference.split(".")
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return None
    if len(numbers) == 1:
        return await view_of(transaction, int(reference))
    channel = await transaction.scalar(sa.select(receivers.c.channel).filter_by(id=int(numbers[1])))
    return await view_for(transaction, int(numbers[0]), channel, "alert") if channel else None


async def views_where(transaction: Transaction, *which: sa.ColumnElement[bool]) -> list[IncidentView]:
    """One for each incident of the matching receivers, with those receivers' subjects alone."""
    query = sa.select(receivers).join(incidents).where(*which).order_by(receivers.c.id)
    by_incident: dict[int, list[Receiver]] = {}
    for receiver in await fetch(transaction, Receiver, query):
        by_incident.setdefault(receiver.incident_id, []).append(receiver)
    return list(filter(None, [await view_of(transaction, *pair) for pair in by_incident.items()]))


def is_unfinished() -> sa.ColumnElement[bool]:
    """Selects incidents that are open, or still owe a run."""
    return incidents.c.id.in_(sa.select(occurrences.c.incident_id).where(occurrences.c.state.in_(PENDING)))


def _covered(incident_id: int, subjects: Collection[str]) -> sa.ColumnElement[bool]:
    is_its = occurrences.c.incident_id == incident_id
    return is_its & occurrences.c.subject.in_(subjects) if subjects else is_its
