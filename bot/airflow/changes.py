"""The writer's arguments, results and errors."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.airflow.model import UNMAPPED
from bot.core.errors import UserError

Right = Literal["pause", "clear", "mark", "trigger", "pool", "reparse", "note", "backfill"]
Verdict = Literal["allowed", "denied", "untested"]
Refusal = Literal["forbidden", "missing", "conflict", "invalid", "unsupported", "unreachable"]

LONGEST_NOTE = 1000


class WriteRefusedError(UserError):
    """Nothing changed: Airflow said no, or the request never left."""

    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class OutcomeUnknownError(UserError):
    """The request may have been applied. Only Airflow's state can tell; never send it again blindly."""


class ServerError(OutcomeUnknownError):
    """Airflow itself answered with an error. It has finished with the request, so its state now is final."""

    def __init__(self, message: str, answer: str) -> None:
        super().__init__(message)
        self.answer = answer


CONF_PLACEHOLDER = "FILL IN"  # stands for a value that a person must give


@dataclass(frozen=True)
class ChosenTask:
    task_id: str
    map_index: int = UNMAPPED  # of a mapped task, UNMAPPED chooses every index


@dataclass(frozen=True)
class Clear:
    """Tasks of one run to run again. With no `tasks`, the whole run is considered."""

    dag_id: str
    run_id: str
    tasks: tuple[ChosenTask, ...] = ()
    only_failed: bool = True  # failed and upstream_failed
    downstream: bool = True
    latest_version: bool | None = None  # None leaves it to the DAG; Airflow 2 always runs the latest code


@dataclass(frozen=True)
class Trigger:
    dag_id: str
    run_id: str  # chosen by the caller, so that a repeat is a conflict and not a second run
    logical_date: datetime | None = None
    interval: tuple[datetime, datetime] | None = None
    conf: dict[str, object] | None = None


@dataclass(frozen=True)
class BackfillPlan:
    dag_id: str
    first: datetime
    last: datetime  # inclusive
    max_active_runs: int  # Airflow obeys this instead of the DAG's own limit
    reprocess: Literal["none", "failed", "completed"] = "none"


@dataclass(frozen=True, kw_only=True)
class Backfill:
    first: datetime
    last: datetime
    completed: datetime | None = None
