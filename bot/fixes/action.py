"""What every fix provides. The path from preview to audit is the same for all, and is not theirs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from bot.airflow.changes import Right
from bot.airflow.model import Capabilities
from bot.airflow.writer import Writer
from bot.core.blocks import Choice, TextInput
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.fixes.context import FixContext
from bot.fixes.model import Json, Step, StepState
from bot.settings.fix_ids import FixId


@dataclass(frozen=True, kw_only=True)
class Plan:
    what: Text  # the object of the verb: "`load` in `prod/sales`"
    changes: tuple[Text, ...]
    basis: Json  # the precondition: the fix is applied only while this is as it was at the preview
    before: Json = field(default_factory=dict)  # for `send`, `has_landed` and `verify`
    inputs: tuple[TextInput | Choice, ...] = ()  # their values join the fix's arguments
    then: tuple[Fix, ...] = ()  # further steps, each taken once the one before has worked
    wait: Text | None = None  # why the write must not be sent just yet


@dataclass(frozen=True)
class Verdict:
    state: StepState
    remark: Text = field(default_factory=Text)
    run_id: str | None = None  # when Airflow, and not the step, chose it


class FixAction(ABC):
    id: ClassVar[FixId]
    label: ClassVar[str]  # of its button and form
    verb: ClassVar[str]  # "mark {} failed", where the plan's `what` fills the gap
    did: ClassVar[str]
    example: ClassVar[str]
    purpose: ClassVar[str]
    right: ClassVar[Right]
    acts_on: ClassVar[Literal["run", "dag", "pool"]] = "run"
    is_instant: ClassVar[bool] = False  # its outcome is known at once, so one message tells all
    shows_at_once: ClassVar[bool] = True  # `has_landed` sees the write as soon as Airflow has stored it

    def is_possible(self, capabilities: Capabilities) -> bool:
        return True

    def target(self, fix: Fix) -> str:
        """Writes to one target take turns, and a preview is void once another has been made."""
        return f"run/{fix.dag_id}/{fix.run_id}" if self.acts_on == "run" else f"{self.right}/{fix.dag_id}"

    async def aim(self, site: FixContext, fix: Fix) -> Fix:
        """Fill in what the person left open, such as which run."""
        return fix

    @abstractmethod
    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        """What would change now. Raises NotApplicableError, with the reason, when nothing should."""

    @abstractmethod
    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        """Read for the preview alone, so it may be slow."""

    def accept(self, fix: Fix) -> None:
        """Raise UserError if what was typed into the form will not do."""
        return

    @abstractmethod
    async def send(self, writer: Writer, step: Step) -> None:
        """Make exactly one write, from what the plan left in the step."""

    @abstractmethod
    async def has_landed(self, site: FixContext, step: Step) -> bool:
        """Whether Airflow's state shows the write. Asked when it got no answer."""

    @abstractmethod
    async def verify(self, site: FixContext, step: Step) -> Verdict:
        """Asked again and again after the write, until the verdict is final."""
