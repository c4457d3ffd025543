"""A request is a fix that a person asked for, and its steps are the writes to Airflow."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from bot.core.ports import Place
from bot.core.text import Text, person
from bot.diagnosis.findings import Fix

Json = dict[str, Any]

RequestState = Literal[
    "previewed",
    "refused",
    "running",
    "paused",  # by a person
    "stopped",  # by failures; like `paused`, it can be resumed
    "cancelled",
    "handed-over",  # its steps joined another request
    "worked",
    "failed",
    "unknown",
]
StepState = Literal[
    "waiting",
    "sending",  # stored before the request leaves, and kept until it is known whether it arrived
    "applied",
    "recovering",  # what had failed has succeeded, and the rest of the run goes on
    "worked",
    "failed",
    "expected",  # a backfill's run failed only in tasks that are newer than its date
    "refused",
    "skipped",
    "unknown",
]
HALTED: tuple[RequestState, ...] = ("paused", "stopped")
OPEN: tuple[RequestState, ...] = ("running", *HALTED)
IN_FLIGHT: tuple[StepState, ...] = ("sending", "applied", "recovering")
WENT_WRONG: tuple[StepState, ...] = ("failed", "refused", "unknown")
REACHED_AIRFLOW: tuple[StepState, ...] = ("applied", "recovering", "worked", "failed", "expected")


@dataclass(frozen=True)
class Requester:
    user: str
    place: Place  # where the fix's progress is posted


@dataclass(frozen=True)
class TargetedFix:
    deployment: str
    fix: Fix


@dataclass(frozen=True, kw_only=True)
class FixRequest:
    id: int = 0
    token: str = field(default_factory=secrets.token_urlsafe)  # the secret that confirms it
    deployment: str
    fix: Fix
    what: Text  # the object of the fix's verb: "`load` in `prod/sales`"
    preview: str = ""
    scope: str | None = None  # of the requests that share one, only one runs at a time
    state: RequestState = "previewed"
    remark: Text = field(default_factory=Text)
    memory: Json = field(default_factory=dict)  # what its procedure keeps between polls
    place: Place
    asked_by: str
    asked_at: datetime
    confirmed_by: str | None = None
    confirmed_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def confirmer(self) -> Text:
        return person(self.confirmed_by or "")

    def remembered_time(self, name: str) -> datetime | None:
        return datetime.fromisoformat(self.memory[name]) if name in self.memory else None


@dataclass(frozen=True, kw_only=True)
class Step:
    id: int = 0
    order_id: int = 0
    deployment: str
    fix: Fix
    logical_date: datetime | None = None  # set in a backfill, whose runs may have no id yet
    target: str  # what it writes to, such as one run
    previewed_turn: int | None = None  # how many writes the target had seen at the preview
    turn: int | None = None  # its number among the target's writes; unique, and taken when sending
    basis: Json | None = None  # what the preview relied on
    before: Json = field(default_factory=dict)  # how things stood just before sending
    state: StepState = "waiting"
    remark: Text = field(default_factory=Text)
    noted: bool = False  # the run's note in Airflow says who confirmed it
    sent_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def is_held(self) -> bool:
        """Its latest re-check found that it must not be sent just yet."""
        return "held" in self.before

    def with_arguments(self, arguments: dict[str, str]) -> "Step":
        return replace(self, fix=replace(self.fix, arguments=self.fix.arguments | arguments))

    def is_backing_off(self, now: datetime) -> bool:
        """Its write did not arrive, and the pause before the next attempt is not over."""
        due = self.before.get("resend_at")
        return self.state == "waiting" and due is not None and now < datetime.fromisoformat(due)

    @property
    def needs_diagnosis(self) -> bool:
        """Whether it is a backfill's failed run whose cause is not read yet."""
        return self.logical_date is not None and self.state == "failed" and "causes" not in self.before

    @property
    def is_unfinished(self) -> bool:
        """Whether it was sent, and needs another check."""
        return self.state in IN_FLIGHT or self.needs_diagnosis


def in_state(steps: Iterable[Step], *states: StepState) -> list[Step]:
    return [step for step in steps if step.state in states]
