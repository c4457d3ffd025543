"""What differs between a single fix, a bulk retry and a backfill, from the preview to the end."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.core.blocks import Block, Bullets, Choice, Message, Paragraph, TextInput
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes.executor import FixExecutor
from bot.fixes.model import FixRequest, Json, Step
from bot.fixes.rights import FixRights, Permission
from bot.store.database import Transaction

Inputs = Mapping[str, tuple[str, ...]]  # a form's values, by the input's name


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A preview, and what is stored with it."""

    fix: Fix
    what: Text
    blocks: tuple[Block | TextInput | Choice, ...]
    steps: tuple[Step, ...]
    scope: str | None = None
    memory: Json = field(default_factory=dict)


class Procedure(ABC):
    label: str  # the title of its form
    permission: Permission

    def __init__(self, executor: FixExecutor, rights: FixRights) -> None:
        self.executor = executor
        self.store = executor.store
        self.contexts = executor.contexts
        self.rights = rights

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        await self.rights.require_right(user, self.permission, self.contexts.new(deployment), fix.dag_id)

    @abstractmethod
    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal: ...

    @abstractmethod
    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        """The steps to take, at the confirmation. Raises ChangedError when the preview no longer holds."""

    async def begin(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        """Runs in the transaction that uses the confirmation."""
        await self.store.wake(transaction, request)

    async def after_confirming(self, request: FixRequest, steps: list[Step]) -> Text | None:
        """Runs once that is committed. Returns a warning for the person, if any."""
        return None

    async def advance(self, request: FixRequest, steps: list[Step]) -> None:
        """Starts the steps that are due."""
        return

    @abstractmethod
    async def conclude(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        """Ends the request, once it has nothing left to do."""

    @abstractmethod
    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        """The message that shows the request's progress."""


def section(heading: str, lines: Sequence[Text]) -> tuple[Block, ...]:
    return (Paragraph(say("*{}*", heading)), Bullets(tuple(lines))) if lines else ()
