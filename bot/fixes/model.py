"""An order is what a person asked for; its steps are the writes to Airflow. Together they are the audit."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from bot.core.ports import Place
from bot.core.text import Text
from bot.diagnosis.findings import Fix

Json = dict[str, Any]

OrderState = Literal[
    "previewed",
    "refused",
    "running",
    "paused",  # by a person
    "stopped",  # by failures; like `paused`, it can be resumed
    "cancelled",
    "handed-over",  # its steps joined another order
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
HALTED: tuple[OrderState, ...] = ("paused", "stopped")
OPEN: tuple[OrderState, ...] = ("running", *HALTED)
IN_FLIGHT: tuple[StepState, ...] = ("sending", "applied", "recovering")
WENT_WRONG: tuple[StepState, ...] = ("failed", "refused", "unknown")
REACHED_AIRFLOW: tuple[StepState, ...] = ("applied", "recovering", "worked", "failed", "expected")


@dataclass(frozen=True, kw_only=True)
class Order:
    id: int = 0
    token: str = field(default_factory=secrets.token_urlsafe)  # what its form sends back
    deployment: str
    fix: Fix
    what: Text  # the object of the fix's verb: "`load` in `prod/sales`"
    preview: str = ""
    scope: str | None = None  # of the orders that share one, only one runs at a time
    state: OrderState = "previewed"
    remark: Text = field(default_factory=Text)
    memory: Json = field(default_factory=dict)  # its procedure's own
    place: Place
    asked_by: str
    asked_at: datetime
    confirmed_by: str | None = None
    confirmed_at: datetime | None = None
    ended_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    id: int = 0
    order_id: int = 0
    deployment: str
    fix: Fix
    logical_date: datetime | None = None  # set in a backfill, whose runs may have no id yet
    target: str
    previewed_turn: int | None = None  # how many writes the target had seen at the preview
    turn: int | None = None  # taken when sending; no two steps of a target get the same one
    basis: Json | None = None  # what the preview relied on
    before: Json = field(default_factory=dict)  # how things stood just before sending
    state: StepState = "waiting"
    remark: Text = field(default_factory=Text)
    noted: bool = False
    sent_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def is_held(self) -> bool:
        """Its latest re-check found that it must not be sent just yet."""
        return "held" in self.before

    def is_resting(self, now: datetime) -> bool:
        """Its write did not arrive, and the pause before the next attempt is not over."""
        due = self.before.get("resend_at")
        return self.state == "waiting" and due is not None and now < datetime.fromisoformat(due)

    @property
    def awaits_autopsy(self) -> bool:
        """A backfill reads why a run failed once all of that run has ended."""
        return self.logical_date is not None and self.state == "failed" and "causes" not in self.before


def among(steps: Iterable[Step], *states: StepState) -> list[Step]:
    return [step for step in steps if step.state in states]
