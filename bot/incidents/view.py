"""How an incident stands, for everyone or for one channel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from bot.diagnosis.findings import Finding
from bot.incidents.alert import stored_finding
from bot.incidents.tables import Row, audiences, incidents, occurrences
from bot.notify.routing import SEVERITIES
from bot.settings.alerts import Severity
from bot.store.database import Transaction

_ALIKE = (
    *("subject", "dag_id", "run_id", "task_id", "kind", "cause", "severity"),
    *("state", "basis", "ending", "ended_by", "waived_by"),
)


@dataclass(frozen=True)
class IncidentView:
    """Each of `lines` stands for `times` occurrences, such as the failed map indexes of one task."""

    incident: Row
    audience: Sequence[Row]  # empty in the view of the whole incident
    lines: Sequence[Row]
    lead: Row  # the occurrence whose diagnosis is shown
    muted: int = 0  # how many more of this channel's subjects are in trouble, and left out by a mute

    @property
    def reference(self) -> str:
        """What a button carries, to act on the same view."""
        return ".".join(str(row.id) for row in (self.incident, *self.audience[:1]))

    @property
    def as_shown(self) -> str:
        """The reference for a button with no preview, which must not reach newer trouble."""
        return f"{self.reference}@{max(line.newest for line in self.lines)}"

    @property
    def episode(self) -> int:
        return max((row.episode for row in self.audience), default=int(self.incident.episode))

    @property
    def finding(self) -> Finding:
        return stored_finding.validate_python(self.lead.finding)

    @property
    def open(self) -> list[Row]:
        return self.in_state("open")

    @property
    def subjects(self) -> list[str]:
        return subjects_of(self.lines)

    @property
    def owed_runs(self) -> list[tuple[str, str]]:
        return runs_of(self.in_state("owed"))

    @property
    def severity(self) -> Severity:
        present = {line.severity for line in self.open or self.lines}
        return next(each for each in SEVERITIES if each in present)

    @property
    def began_at(self) -> datetime:
        first: datetime = min(line.first_at for line in self.lines)
        return first

    @property
    def last_to_end(self) -> Row:
        return max(self.lines, key=end_order)

    @property
    def mentions(self) -> list[str]:
        return list(dict.fromkeys(mention for row in self.audience for mention in row.mentions))

    @property
    def covers(self) -> sa.ColumnElement[bool]:
        return _covered(self.incident.id, self.audience)

    def in_state(self, *states: str) -> list[Row]:
        return [line for line in self.lines if line.state in states]


def end_order(line: Row) -> tuple[datetime, bool]:
    return line.ended_at, line.ending != "superseded"


def subjects_of(lines: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(line.subject for line in lines))


def runs_of(lines: Iterable[Row]) -> list[tuple[str, str]]:
    return list(dict.fromkeys((line.subject, line.run_id) for line in lines if line.kind == "failure"))


async def tally_of(
    transaction: Transaction, incident_id: int, audience: Sequence[Row] = ()
) -> IncidentView | None:
    incident = (await transaction.execute(incidents.select().filter_by(id=incident_id))).first()
    column, covered = occurrences.c, _covered(incident_id, audience)
    alike = [column[name] for name in _ALIKE]
    grouped = await transaction.execute(
        sa.select(
            *alike,
            sa.func.count().label("times"),
            sa.func.count(column.map_index.distinct()).label("indexes"),
            sa.func.max(column.id).label("newest"),
            sa.func.min(column.happened_at).label("first_at"),
            sa.func.max(column.happened_at).label("last_at"),
            sa.func.max(column.ended_at).label("ended_at"),
        )
        .where(covered)
        .group_by(*alike)
        .order_by(sa.func.min(column.id))
    )
    lines = grouped.all()
    if incident is None or not lines:
        return None
    # One DAG shows its latest failure, which the fix buttons aim at. Several keep their first example.
    age = column.happened_at.desc() if len(subjects_of(lines)) == 1 else column.id
    best = (column.state != "open", column.basis != "read", column.kind != "failure", age, column.id)
    lead = await transaction.execute(occurrences.select().where(covered).order_by(*best).limit(1))
    return IncidentView(incident, audience, lines, lead.one())


async def tally_for(
    transaction: Transaction, incident_id: int, channel: str, mode: str
) -> IncidentView | None:
    """Only what that channel or webhook has been told of."""
    query = audiences.select().filter_by(incident_id=incident_id, channel=channel, mode=mode)
    audience = (await transaction.execute(query.order_by(audiences.c.id))).all()
    told = [row for row in audience if row.told]
    tally = await tally_of(transaction, incident_id, told) if told else None
    return tally and replace(tally, muted=sum(row.held and not row.told for row in audience))


async def tally_by_reference(transaction: Transaction, reference: str) -> IncidentView | None:
    numbers = reference.split(".")
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return None
    if len(numbers) == 1:
        return await tally_of(transaction, int(reference))
    channel = await transaction.scalar(sa.select(audiences.c.channel).filter_by(id=int(numbers[1])))
    return await tally_for(transaction, int(numbers[0]), channel, "alert") if channel else None


async def tallies_where(transaction: Transaction, *which: sa.ColumnElement[bool]) -> list[IncidentView]:
    """One for each incident among the audiences picked, with those audiences' subjects alone."""
    query = sa.select(audiences).join(incidents).where(*which).order_by(audiences.c.id)
    by_incident: dict[int, list[Row]] = {}
    for row in await transaction.execute(query):
        by_incident.setdefault(row.incident_id, []).append(row)
    found = [await tally_of(transaction, *pair) for pair in by_incident.items()]
    return [tally for tally in found if tally]


def is_unfinished() -> sa.ColumnElement[bool]:
    """Of incidents: something is still wrong, or a run is still owed."""
    pending = sa.select(occurrences.c.incident_id).where(occurrences.c.state.in_(("open", "owed")))
    return incidents.c.id.in_(pending)


def _covered(incident_id: int, audience: Sequence[Row]) -> sa.ColumnElement[bool]:
    is_its = occurrences.c.incident_id == incident_id
    return is_its & occurrences.c.subject.in_({row.subject for row in audience}) if audience else is_its
