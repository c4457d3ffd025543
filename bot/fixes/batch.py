"""What bulk retries and backfills share: progress, stopping, and Pause, Resume and Cancel."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime

from bot.access.rights import DeniedError
from bot.core.blocks import Block, Button, Message, Note, Paragraph
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, counted, join, person, say
from bot.fixes import store
from bot.fixes.context import NotApplicableError
from bot.fixes.model import IN_FLIGHT, OPEN, WENT_WRONG, Order, OrderState, Step, among
from bot.fixes.procedure import Procedure
from bot.store.database import Transaction

STEER = "steer"
BAR_WIDTH = 12
ICONS = {"running": "⏳", "paused": "⏸️", "stopped": "🛑", "cancelled": "🚫", "worked": "✅", "failed": "❌"}

_MOVES: dict[str, tuple[tuple[OrderState, ...], OrderState, str]] = {
    "pause": (("running",), "paused", "Paused by {}. Runs that have begun will finish."),
    "resume": (("paused", "stopped"), "running", "Resumed by {}."),
    "cancel": (OPEN, "cancelled", "Cancelled by {}. Runs that had begun were left to finish."),
}


@dataclass
class Batch(Procedure):
    @abstractmethod
    def title(self, order: Order) -> Text: ...

    def current(self, steps: list[Step]) -> list[Step]:
        """The step that stands for each run."""
        return steps

    async def authorize_steering(self, user: str, order: Order, steps: list[Step]) -> None:
        await self.authorize(user, order.deployment, order.fix)

    async def to_replace(self, user: str, scope: str) -> tuple[list[str], tuple[Block, ...]]:
        """The tokens of the paused or stopped orders that a new one would cancel, and a warning of that."""
        column, tokens, warnings = store.orders.c, [], []
        async with self.journal.runtime.database.transaction() as transaction:
            rivals = await store.find_orders(transaction, column.scope == scope, column.state.in_(OPEN))
            found = [(rival, await store.steps_of(transaction, rival)) for rival in rivals]
        for rival, steps in found:
            if rival.state == "running":
                raise NotApplicableError(
                    f"{self.title(rival)} is under way. Let it finish, or cancel it first."
                )
            await self.authorize_steering(user, rival, steps)
            tokens.append(rival.token)
            warnings.append(
                say(
                    "⚠️ *This cancels another.* {}, started by {}, is {} with {} not started. "
                    "To keep it, close this form and resume it.",
                    self.title(rival),
                    person(rival.confirmed_by or ""),
                    rival.state,
                    counted(len(among(steps, "waiting")), "run"),
                )
            )
        return tokens, tuple(map(Paragraph, warnings))

    async def stop(self, order: Order, reason: Text) -> None:
        async with self.journal.runtime.database.transaction() as transaction:
            if await store.change_order(transaction, order, ("running",), state="stopped", remark=reason):
                await self.journal.show(transaction, order)
                await self._announce(transaction, order, say("🛑 {} stopped. {}", self.title(order), reason))

    async def conclude(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        steps = self.current(steps)
        if order.state == "cancelled":
            await self.journal.end(transaction, order, "cancelled", order.remark)
            return
        has_worked = among(steps, "worked", "expected") and not among(steps, *WENT_WRONG)
        state: OrderState = "worked" if has_worked else "failed"
        if await self.journal.end(transaction, order, state, Text()):
            await self._announce(
                transaction, order, say("{} {} has ended: {}.", ICONS[state], self.title(order), tally(steps))
            )

    async def steer(self, conversation: Conversation, order: Order, steps: list[Step], verb: str) -> None:
        """These change what the bot sends next and nothing in Airflow, so they need no preview."""
        runtime, user = self.journal.runtime, conversation.user
        starting, state, remark = _MOVES[verb]
        fix = replace(order.fix, remedy=f"{verb} {order.fix.remedy}")
        try:
            await self.authorize_steering(user, order, steps)
        except DeniedError as denial:
            await self.journal.record(
                user, conversation.place, order.deployment, fix, order.what, denial.text
            )
            await conversation.reply(Message(say("🔒 {}", denial.text)))
            return
        async with runtime.database.transaction() as transaction:
            if not await store.change_order(
                transaction, order, starting, state=state, remark=say(remark, person(user))
            ):
                raise UserError(
                    f"{self.title(order)} is {'over' if order.ended_at else order.state} already."
                )
            if verb == "resume":
                await store.remember(transaction, order, {"resumed_at": runtime.clock().isoformat()})
            await self.journal.wake(transaction, order)
        await self.journal.record(user, conversation.place, order.deployment, fix, order.what)

    async def _announce(self, transaction: Transaction, order: Order, news: Text) -> None:
        credit = Note(say("Started by {}", person(order.confirmed_by or "")))
        await self.journal.announce(transaction, order, Message(news, (credit,)))


def last_start(order: Order) -> datetime:
    """Failures from before this have been seen by whoever resumed."""
    return (
        datetime.fromisoformat(order.memory["resumed_at"]) if "resumed_at" in order.memory else order.asked_at
    )


def ended_since_start(order: Order, steps: list[Step]) -> list[Step]:
    since = last_start(order) if "resumed_at" in order.memory else None
    ended = [step for step in steps if step.ended_at and (since is None or step.ended_at > since)]
    return sorted(ended, key=lambda step: step.ended_at or order.asked_at)


def tally(steps: list[Step]) -> Text:
    counts = (
        (among(steps, "worked"), "succeeded"),
        (among(steps, "failed"), "failed"),
        (among(steps, "refused"), "refused by Airflow"),
        (among(steps, "expected"), "failed as expected"),
        (among(steps, "unknown"), "unknown"),
        (among(steps, "skipped"), "skipped"),
        (among(steps, "applied", "recovering"), "running"),
        (among(steps, "sending"), "not confirmed by Airflow"),
        (among(steps, "waiting"), "not started"),
    )
    return join(f"{len(found):,} {word}" for found, word in counts if found)


def progress(steps: list[Step]) -> Paragraph:
    done = len(steps) - len(among(steps, "waiting", *IN_FLIGHT))
    filled = BAR_WIDTH * done // len(steps)
    bar = "▰" * filled + "▱" * (BAR_WIDTH - filled)
    return Paragraph(say("{} {} of {}\n{}", bar, f"{done:,}", f"{len(steps):,}", tally(steps)))


def hold_up(order: Order, steps: list[Step]) -> tuple[Block, ...]:
    """Why a write is in doubt, or has not been sent."""
    pending = among(steps, "sending") + (among(steps, "waiting") if order.state == "running" else [])
    return tuple(Paragraph(step.remark) for step in pending if step.remark)[:1]


def steering(order: Order, steps: list[Step]) -> tuple[Button, ...]:
    verbs = [verb for verb, (starting, _, _) in _MOVES.items() if order.state in starting]
    if not among(steps, "waiting"):
        return ()
    return tuple(Button(verb.capitalize(), f"{STEER}:{verb}", f"{verb} {order.token}") for verb in verbs)


def first_few(lines: list[Text], most: int = 5) -> list[Text]:
    return [*lines[:most], *([say("…and {} more.", len(lines) - most)] if len(lines) > most else ())]
