"""What is stored about incidents and their detection. Some tables keep an older name than their model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from bot.core.severity import Severity
from bot.incidents.alert import CandidateKind, Kind
from bot.store.database import Database, Transaction, lock
from bot.store.schema import Record, columns_of, fetch

State = Literal[
    "open",
    "owed",  # no longer firing, but its run has not been rerun or waived
    "done",
    "ignored",  # expected, or routed nowhere; stored so that it is not diagnosed again
]
PENDING: tuple[State, ...] = ("open", "owed")

# Whether its own log was read, it is presumed to be like one that was, or nothing is known.
Basis = Literal["read", "presumed", "unread"]

Ending = Literal[
    "rerun",
    "later-run",
    "cleared",
    "deleted",
    "unlogged",  # only a log showed it, and no longer does
    "resolved",
    "expected",
    "unexpected",  # an Expected was taken back
    "superseded",
    "corrected",  # `ended_by` is then the number of the incident that it moved to
    "marked-success",
    "marked-failed",
]

_INCIDENT = "incidents.id"


class Incident(Record):
    __tablename__ = "incidents"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    deployment: Mapped[str]
    cause: Mapped[str]
    kind_key: Mapped[str]
    is_burst: Mapped[bool]  # grouped only to avoid flooding the channel
    evidence: Mapped[Any] = mapped_column(sa.JSON, nullable=True)  # a recording of the first diagnosis
    opened_at: Mapped[datetime] = mapped_column(index=True)
    grew_at: Mapped[datetime]
    closed_at: Mapped[datetime | None] = mapped_column(index=True)
    episode: Mapped[int]  # rises each time it reopens
    acknowledged_by: Mapped[str | None]
    snoozed_by: Mapped[str | None]
    snoozed_until: Mapped[datetime | None]


class Occurrence(Record):
    """An alert that has been filed."""

    __tablename__ = "occurrences"
    __table_args__ = (sa.UniqueConstraint("deployment", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    deployment: Mapped[str]
    key: Mapped[str]
    incident_id: Mapped[int | None] = mapped_column(sa.ForeignKey(_INCIDENT, ondelete="CASCADE"), index=True)
    kind: Mapped[Kind]
    scope: Mapped[str | None] = mapped_column(index=True)  # the check that still sees a lasting condition
    subject: Mapped[str]  # the DAG, file or component
    dag_id: Mapped[str | None] = mapped_column(index=True)
    run_id: Mapped[str | None]
    task_id: Mapped[str | None]
    map_index: Mapped[int]
    try_number: Mapped[int | None]
    operator: Mapped[str]
    cause: Mapped[str]
    severity: Mapped[Severity]
    finding: Mapped[Any] = mapped_column(sa.JSON, nullable=False)  # read it with `stored_finding`
    not_checked: Mapped[list[str]] = mapped_column(sa.JSON)
    basis: Mapped[Basis]
    own_key: Mapped[str | None] = mapped_column(index=True)
    run_key: Mapped[str | None] = mapped_column(index=True)
    shared_key: Mapped[str | None] = mapped_column(index=True)
    change_key: Mapped[str | None] = mapped_column(index=True)
    inherited: Mapped[bool]  # it was already wrong when the bot first started
    from_older_release: Mapped[bool]  # whose rules may have given it another cause
    owes_a_run: Mapped[bool]
    state: Mapped[State] = mapped_column(index=True)
    happened_at: Mapped[datetime]
    filed_at: Mapped[datetime] = mapped_column(index=True)
    ending: Mapped[Ending | None]
    ended_at: Mapped[datetime | None]
    ended_by: Mapped[str | None]
    waived_by: Mapped[str | None]
    note: Mapped[str | None]  # what a person said had mended it


@dataclass(frozen=True)
class BriefOccurrence:
    """An occurrence without its diagnosis, for where there may be thousands."""

    id: int
    incident_id: int | None
    kind: Kind
    state: State
    cause: str
    dag_id: str | None
    run_id: str | None
    task_id: str | None
    map_index: int
    try_number: int | None
    operator: str
    happened_at: datetime
    filed_at: datetime


class Receiver(Record):
    """A channel or webhook that gets one subject of an incident, and what it was last told."""

    __tablename__ = "audiences"
    __table_args__ = (
        sa.UniqueConstraint("incident_id", "channel", "mode", "subject"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[int] = mapped_column(sa.ForeignKey(_INCIDENT, ondelete="CASCADE"))
    channel: Mapped[str]
    mode: Mapped[str]  # alert, digest or webhook
    subject: Mapped[str]
    dag_id: Mapped[str | None]
    mentions: Mapped[list[str]] = mapped_column(sa.JSON)
    log_text: Mapped[bool | None]
    quiet_hours: Mapped[list[str] | None] = mapped_column(sa.JSON)
    inherited: Mapped[bool]  # no alert, because the startup summary or a fix's message reports it
    told: Mapped[bool]
    in_trouble: Mapped[bool] = mapped_column(server_default=sa.false())  # as last announced
    held: Mapped[bool] = mapped_column(server_default=sa.false())  # firing under a mute or in quiet hours
    reminded: Mapped[bool] = mapped_column(server_default=sa.false())
    episode: Mapped[int] = mapped_column(server_default="1")  # as this channel counts them


class WebhookEvent(Record):
    """The last event that a webhook accepted for an incident."""

    __tablename__ = "pages"

    incident_id: Mapped[int] = mapped_column(sa.ForeignKey(_INCIDENT, ondelete="CASCADE"), primary_key=True)
    webhook: Mapped[str] = mapped_column(primary_key=True)
    event: Mapped[str]


class Mute(Record):
    """A pattern that is muted until a time, or one cause that is expected of one DAG for good."""

    __tablename__ = "mutes"

    id: Mapped[int] = mapped_column(primary_key=True)
    deployment: Mapped[str | None]
    pattern: Mapped[str]
    cause: Mapped[str | None]
    until: Mapped[datetime | None]
    author: Mapped[str]
    reason: Mapped[str]
    created_at: Mapped[datetime]


class Feedback(Record):
    __tablename__ = "feedback"
    __table_args__ = (sa.UniqueConstraint("incident_id", "author"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[int]
    deployment: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[datetime]
    right_cause: Mapped[str]
    note: Mapped[str]
    finding: Mapped[Any] = mapped_column(sa.JSON, nullable=False)
    evidence: Mapped[Any] = mapped_column(sa.JSON, nullable=True)


class KnownDag(Record):
    """A DAG's tags and owners, kept so that routing a storm does not ask Airflow for each."""

    __tablename__ = "profiles"

    deployment: Mapped[str] = mapped_column(primary_key=True)
    dag_id: Mapped[str] = mapped_column(primary_key=True)
    file: Mapped[str]
    tags: Mapped[list[str]] = mapped_column(sa.JSON)
    owners: Mapped[list[str]] = mapped_column(sa.JSON)
    read_at: Mapped[datetime]
    was_parsed: Mapped[bool | None]  # as of the last DAG scan
    due_at: Mapped[datetime | None]  # likewise
    ran_at: Mapped[datetime | None]  # when the poll last saw one of its runs end


class QueuedFailure(Record):
    """A failure that Airflow has confirmed, waiting for triage."""

    __tablename__ = "failures"

    deployment: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    dag_id: Mapped[str]
    run_id: Mapped[str]
    failed: Mapped[Any] = mapped_column(sa.JSON, nullable=False)
    happened_at: Mapped[datetime]
    inherited: Mapped[bool]


class PollState(Record):
    """How far the poll and the DAG scan have got in a deployment."""

    __tablename__ = "watches"

    deployment: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[datetime]
    cursor: Mapped[datetime | None]  # on Airflow's clock
    polled_at: Mapped[datetime | None]
    failing_since: Mapped[datetime | None]
    sweep_offset: Mapped[int]
    swept_once: Mapped[bool]
    edits_read_at: Mapped[datetime | None]  # on Airflow's clock
    green_at: Mapped[datetime | None]  # when a run last succeeded, on Airflow's clock
    skips_read_at: Mapped[datetime | None]  # likewise


class StoredCandidate(Record):
    """A DAG or run that may be in trouble, and when the rules next evaluate it."""

    __tablename__ = "suspects"

    deployment: Mapped[str] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[CandidateKind]
    dag_id: Mapped[str]
    detail: Mapped[str]
    inherited: Mapped[bool]
    wanted: Mapped[bool]  # whether it is to be evaluated again
    not_before: Mapped[datetime | None]  # unset once the question is settled for good
    looks: Mapped[int]  # evaluations since it last changed
    looked_at: Mapped[datetime | None]


incidents = Incident.__table__
occurrences = Occurrence.__table__
receivers = Receiver.__table__
webhook_events = WebhookEvent.__table__
mutes = Mute.__table__
feedback = Feedback.__table__
known_dags = KnownDag.__table__
failures = QueuedFailure.__table__
poll_states = PollState.__table__
candidates = StoredCandidate.__table__

BRIEF = columns_of(BriefOccurrence, occurrences)


async def lock_incidents(transaction: Transaction, deployment: str) -> None:
    """Makes changes to one deployment's incidents take turns, across replicas."""
    await lock(transaction, f"incidents/{deployment}")


@asynccontextmanager
async def locked(database: Database, deployment: str) -> AsyncIterator[Transaction]:
    """A transaction that holds the deployment's lock."""
    async with database.transaction() as transaction:
        await lock_incidents(transaction, deployment)
        yield transaction


async def get_incident(transaction: Transaction, incident_id: int) -> Incident:
    (incident,) = await fetch(transaction, Incident, incidents.select().filter_by(id=incident_id))
    return incident
