"""An alert: one failure or condition with its diagnosis, before it is filed into an incident."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from pydantic import TypeAdapter

from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding

# Those that the rules evaluate, most urgent first.
CandidateKind = Literal[
    "deadline", "retry", "vanished", "empty", "overlap", "paused", "stall", "late", "assets", "skips"
]
# A failure and an empty run are events. The others are conditions, which last while a check sees them.
Kind = Literal["failure", "file", "health", CandidateKind]

stored_finding = TypeAdapter(Finding)


class About(Protocol):
    """Anything that has a subject: an alert, an occurrence or a receiver."""

    @property
    def subject(self) -> str: ...

    @property
    def dag_id(self) -> str | None: ...


@dataclass(frozen=True)
class Presumption:
    """Where a failure is taken to belong, without its log having been read."""

    incident_id: int | None  # None if it is like one that was ignored
    cause: str


@dataclass(frozen=True, kw_only=True)
class Alert:
    key: str  # the same for every report of the same event
    kind: Kind
    finding: Finding
    happened_at: datetime
    subject: str  # the DAG, file or component
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = -1
    try_number: int | None = None
    operator: str = ""
    scope: str | None = None  # the check that sees it, for a condition
    inherited: bool = False  # it was already wrong when the bot first started
    evidence: Evidence | None = None
    presumption: Presumption | None = None
    unread: bool = False
    also_dags: tuple[str, ...] = ()  # the other DAGs of a broken file, whose owners are told too
    shared_resource: str | None = None  # groups it with others when the finding names nothing
    incident_id: int | None = None  # the incident that it corrects, and stays in

    @property
    def cause(self) -> str:
        return self.presumption.cause if self.presumption else self.finding.cause


def key_of(*parts: object) -> str:
    # No id in Airflow may hold a line end, so different parts never make the same key.
    return "\n".join(str(part) for part in parts)
