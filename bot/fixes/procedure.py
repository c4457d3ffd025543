"""What differs between a single fix, a bulk retry and a backfill on their way from preview to end."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.access.rights import Rights
from bot.core.blocks import Block, Bullets, Choice, Message, Paragraph, TextInput
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes.context import FixContexts
from bot.fixes.journal import Journal
from bot.fixes.model import IN_FLIGHT, Json, Order, Step, among
from bot.fixes.steps import Stepper
from bot.store.database import Transaction

Inputs = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, kw_only=True)
class Proposal:
    fix: Fix
    what: Text
    blocks: tuple[Block | TextInput | Choice, ...]
    steps: tuple[Step, ...]
    scope: str | None = None
    memory: Json = field(default_factory=dict)


@dataclass
class Procedure(ABC):
    sites: FixContexts
    rights: Rights
    journal: Journal
    stepper: Stepper

    @abstractmethod
    def label(self, fix: Fix) -> str:
        """The title of its form."""

    def right_for(self, fix: Fix) -> str:
        return fix.remedy

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        await self.rights.require_right(user, self.right_for(fix), self.sites.look_at(deployment), fix.dag_id)

    @abstractmethod
    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal: ...

    @abstractmethod
    async def recheck(self, user: str, order: Order, steps: list[Step], inputs: Inputs) -> list[Step]:
        """The steps to take. Raises ChangedError when the preview no longer holds."""

    async def begin(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        """Part of the transaction that uses up the confirmation."""
        await self.journal.wake(transaction, order)

    async def after_confirming(self, order: Order, steps: list[Step]) -> Text | None:
        """Returns what to tell the person at once, if anything."""
        return None

    async def advance(self, order: Order, steps: list[Step]) -> None:
        """Start the steps whose time has come."""
        return

    def is_settled(self, steps: list[Step]) -> bool:
        """Whether nothing that was started needs another look."""
        return not among(steps, *IN_FLIGHT)

    @abstractmethod
    async def conclude(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        """End the order, now that nothing of it is left to do."""

    @abstractmethod
    async def draw(self, order: Order, steps: list[Step]) -> Message: ...


def section(heading: str, lines: Sequence[Text]) -> tuple[Block, ...]:
    return (Paragraph(say("*{}*", heading)), Bullets(tuple(lines))) if lines else ()
