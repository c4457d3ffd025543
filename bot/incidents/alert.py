"""One piece of trouble on its way into an incident."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding

# The first two are over once they have happened. The others last until their check no longer sees them.
Kind = Literal[
    "failure",
    "empty",
    "file",
    "health",
    "stall",
    "overlap",
    "late",
    "assets",
    "paused",
    "vanished",
    "deadline",
]

stored_finding = TypeAdapter(Finding)


@dataclass(frozen=True)
class Presumption:
    """Where a failure is taken to belong, without its log having been read."""

    incident_id: int | None
    cause: str


@dataclass(frozen=True, kw_only=True)
class Alert:
    key: str
    kind: Kind
    finding: Finding
    happened_at: datetime
    subject: str
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = -1
    try_number: int | None = None
    operator: str = ""
    scope: str | None = None
    inherited: bool = False
    evidence: Evidence | None = None
    presumption: Presumption | None = None
    unread: bool = False
    shared_thing: str | None = None  # groups it with others when the finding names nothing
    incident_id: int | None = None  # the incident that it corrects, and stays in

    @property
    def cause(self) -> str:
        return self.presumption.cause if self.presumption else self.finding.cause


def key_of(*parts: object) -> str:
    # No id in Airflow may hold a line end, so different parts never make the same key.
    return "\n".join(str(part) for part in parts)
