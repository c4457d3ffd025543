"""What a fix declares. Rights, confirmation, "at most once" and the audit are done for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from bot.airflow.changes import Right
from bot.airflow.model import Capabilities
from bot.airflow.writer import Writer
from bot.core.blocks import Choice, TextInput
from bot.core.errors import UserError
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.fixes.context import FixContext
from bot.fixes.model import FixRequest, Json, Step, StepState, TargetedFix
from bot.fixes.parsing import CommandLine
from bot.fixes.store import FixStore
from bot.settings.fix_ids import FixId
from bot.store.database import Transaction


@dataclass(frozen=True, kw_only=True)
class Plan:
    what: Text  # the object of the verb: "`load` in `prod/sales`"
    changes: tuple[Text, ...]
    basis: Json  # the precondition: the fix is applied only while this is as it was at the preview
    before: Json = field(default_factory=dict)  # stored with the step, for `send`, `is_applied` and `verify`
    inputs: tuple[TextInput | Choice, ...] = ()  # the form's fields, whose values join the fix's arguments
    then: tuple[Fix, ...] = ()  # further steps, each taken once the one before has worked
    wait: Text | None = None  # why the write must not be sent yet


@dataclass(frozen=True)
class StepResult:
    state: StepState
    remark: Text = field(default_factory=Text)
    run_id: str | None = None  # set when Airflow named the run


class TypedFix:
    """A fix that has a command of its own."""

    id: ClassVar[FixId]
    example: ClassVar[str]  # what follows the command's name
    purpose: ClassVar[str]  # its line in help
    phrases: ClassVar[str | None] = None  # a regular expression for other ways to say it; see Command
    acts_on: ClassVar[Literal["run", "dag", "pool"]] = "run"
    # What may follow the name of the DAG or pool. For dates, a reason or slots, override `parse`.
    takes: ClassVar[Literal["run-and-task", "run", "dates", "reason", "slots", "nothing"]] = "run-and-task"

    @classmethod
    async def parse(cls, line: CommandLine) -> TargetedFix:
        if cls.takes in ("run-and-task", "run"):
            context, fix = await line.run_and_task()
            return context.target(replace(fix, task_id=None, map_index=None) if cls.takes == "run" else fix)
        context, fix = await line.dag()
        if line.rest:
            raise UserError(line.usage)
        return context.target(fix)


class FixAction(TypedFix, ABC):
    """A fix that makes one write to Airflow."""

    label: ClassVar[str]  # of its button and form
    verb: ClassVar[str]  # "mark {} failed", where the plan's `what` fills the gap
    did: ClassVar[str]  # the same in the past tense
    right: ClassVar[Right]  # what the bot's Airflow login needs
    is_instant: ClassVar[bool] = False  # its outcome is known at once, so it posts one message only
    is_visible_at_once: ClassVar[bool] = True  # `is_applied` sees the write as soon as Airflow has stored it
    starts_run: ClassVar[bool] = False  # its message reports that run's failure, in place of an alert
    marks: ClassVar[Literal["success", "failed"] | None] = None  # the state that it sets by hand

    def is_possible(self, capabilities: Capabilities) -> bool:
        return True

    def target(self, fix: Fix) -> str:
        """What it writes to. Writes to one target take turns, and each voids the earlier previews."""
        return f"run/{fix.dag_id}/{fix.run_id}" if self.acts_on == "run" else f"{self.right}/{fix.dag_id}"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        """Fills in what the person left open, such as which run."""
        return fix

    @abstractmethod
    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        """What would change now. Raises NotApplicableError, with the reason, when nothing should."""

    @abstractmethod
    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        """What could go wrong. Only the preview asks, so it may be slow."""

    async def alternative(self, context: FixContext, fix: Fix) -> tuple[str, Fix] | None:
        """Another fix that avoids one of the risks, with the label of the preview's button for it."""
        return None

    def validate(self, fix: Fix) -> None:
        """Raises UserError if a value from the form is not valid."""
        return

    @abstractmethod
    async def send(self, writer: Writer, step: Step) -> None:
        """Makes exactly one write, from what the plan left in the step."""

    @abstractmethod
    async def is_applied(self, context: FixContext, step: Step) -> bool:
        """Whether Airflow's state shows the write. Asked when the write got no clear answer."""

    @abstractmethod
    async def verify(self, context: FixContext, step: Step) -> StepResult:
        """How it is going. Polled after the write until the state is final."""

    def fails_tasks(self, step: Step) -> bool:
        """Whether the write itself fails tasks. Those failures raise no alert."""
        return self.marks == "failed"

    async def after_success(
        self, store: FixStore, transaction: Transaction, request: FixRequest, fix: Fix
    ) -> None:
        """Stores what must be tracked afterwards, in the transaction that ends the request."""
        return
