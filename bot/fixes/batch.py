"""What bulk retries and backfills share: progress, stopping, and Pause, Resume and Cancel."""

from abc import abstractmethod

from bot.core.blocks import Block, Button, Message, Note, Paragraph
from bot.core.errors import UserError
from bot.core.text import Text, counted, join, person, say
from bot.fixes.buttons import CONTROL
from bot.fixes.context import NotApplicableError
from bot.fixes.model import HALTED, IN_FLIGHT, OPEN, WENT_WRONG, FixRequest, RequestState, Step, in_state
from bot.fixes.procedure import Procedure
from bot.fixes.store import find_requests, steps_of
from bot.fixes.tables import fix_requests
from bot.store.database import Transaction

BAR_WIDTH = 12
ICONS = {"running": "⏳", "paused": "⏸️", "stopped": "🛑", "cancelled": "🚫", "worked": "✅", "failed": "❌"}

# For each button: the states that it applies in, the state that it sets, and what the message then says.
_CONTROLS: dict[str, tuple[tuple[RequestState, ...], RequestState, str]] = {
    "pause": (("running",), "paused", "Paused by {}. Runs that have begun will finish."),
    "resume": (HALTED, "running", "Resumed by {}."),
    "cancel": (OPEN, "cancelled", "Cancelled by {}. Runs that had begun were left to finish."),
}


class Batch(Procedure):
    """A request with a step for each of many runs."""

    @abstractmethod
    def title(self, request: FixRequest) -> Text: ...

    def current(self, steps: list[Step]) -> list[Step]:
        """The latest step for each run."""
        return steps

    async def authorize_control(self, user: str, request: FixRequest, steps: list[Step]) -> None:
        await self.authorize(user, request.deployment, request.fix)

    async def to_replace(self, user: str, scope: str) -> tuple[list[str], tuple[Block, ...]]:
        """The tokens of the paused or stopped requests that a new one would cancel, and a warning."""
        column, tokens, warnings = fix_requests.c, [], []
        async with self.store.transaction() as transaction:
            others = await find_requests(transaction, column.scope == scope, column.state.in_(OPEN))
            found = [(other, await steps_of(transaction, other)) for other in others]
        for other, steps in found:
            if other.state == "running":
                raise NotApplicableError(
                    f"{self.title(other)} is under way. Let it finish, or cancel it first."
                )
            await self.authorize_control(user, other, steps)
            tokens.append(other.token)
            warnings.append(
                say(
                    "⚠️ *This cancels another.* {}, started by {}, is {} with {} not started. "
                    "To keep it, close this form and resume it.",
                    self.title(other),
                    other.confirmer,
                    other.state,
                    counted(len(in_state(steps, "waiting")), "run"),
                )
            )
        return tokens, tuple(map(Paragraph, warnings))

    async def stop(self, request: FixRequest, reason: Text) -> None:
        async with self.store.transaction() as transaction:
            if await self.store.change_request(
                transaction, request, ("running",), state="stopped", remark=reason
            ):
                await self.store.show(transaction, request)
                await self._announce(
                    transaction, request, say("🛑 {} stopped. {}", self.title(request), reason)
                )

    async def conclude(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        steps = self.current(steps)
        if request.state == "cancelled":
            await self.store.end(transaction, request, "cancelled", request.remark)
            return
        has_worked = in_state(steps, "worked", "expected") and not in_state(steps, *WENT_WRONG)
        state: RequestState = "worked" if has_worked else "failed"
        if await self.store.end(transaction, request, state, Text()):
            await self._announce(
                transaction,
                request,
                say("{} {} has ended: {}.", ICONS[state], self.title(request), state_counts(steps)),
            )

    async def control(self, user: str, request: FixRequest, verb: str) -> None:
        starting, state, template = _CONTROLS[verb]
        values = {"state": state, "remark": say(template, person(user))}
        async with self.store.transaction() as transaction:
            if not await self.store.change_request(transaction, request, starting, **values):
                now = "over" if request.ended_at else request.state
                raise UserError(f"{self.title(request)} is {now} already.")
            if verb == "resume":
                resumed = {"resumed_at": self.store.clock().isoformat()}
                await self.store.remember(transaction, request, resumed)
            await self.store.wake(transaction, request)

    async def _announce(self, transaction: Transaction, request: FixRequest, news: Text) -> None:
        await self.store.announce(transaction, request, Message(news, (started_by(request),)))


def started_by(request: FixRequest) -> Note:
    return Note(say("Started by {}", request.confirmer))


def ended_since_resume(request: FixRequest, steps: list[Step]) -> list[Step]:
    """Oldest first. Whoever resumed has seen the earlier failures, so those do not stop it again."""
    since = request.remembered_time("resumed_at")
    ended = [step for step in steps if step.ended_at and (since is None or step.ended_at > since)]
    return sorted(ended, key=lambda step: step.ended_at or request.asked_at)


def state_counts(steps: list[Step]) -> Text:
    counts = (
        (in_state(steps, "worked"), "succeeded"),
        (in_state(steps, "failed"), "failed"),
        (in_state(steps, "refused"), "refused by Airflow"),
        (in_state(steps, "expected"), "failed as expected"),
        (in_state(steps, "unknown"), "unknown"),
        (in_state(steps, "skipped"), "skipped"),
        (in_state(steps, "applied", "recovering"), "running"),
        (in_state(steps, "sending"), "not confirmed by Airflow"),
        (in_state(steps, "waiting"), "not started"),
    )
    return join(f"{len(found):,} {word}" for found, word in counts if found)


def progress(steps: list[Step]) -> Paragraph:
    done = len(steps) - len(in_state(steps, "waiting", *IN_FLIGHT))
    filled = BAR_WIDTH * done // len(steps)
    bar = "▰" * filled + "▱" * (BAR_WIDTH - filled)
    return Paragraph(say("{} {} of {}\n{}", bar, f"{done:,}", f"{len(steps):,}", state_counts(steps)))


def delay_notice(request: FixRequest, steps: list[Step]) -> tuple[Block, ...]:
    """Why a write is in doubt, or has not been sent."""
    pending = in_state(steps, "sending") + (in_state(steps, "waiting") if request.state == "running" else [])
    return tuple(Paragraph(step.remark) for step in pending if step.remark)[:1]


def control_buttons(request: FixRequest, steps: list[Step]) -> tuple[Button, ...]:
    verbs = [verb for verb, (starting, _, _) in _CONTROLS.items() if request.state in starting]
    if not in_state(steps, "waiting"):
        return ()
    return tuple(control_button(request, verb) for verb in verbs)


def control_button(request: FixRequest, verb: str) -> Button:
    return Button(verb.capitalize(), f"{CONTROL}:{verb}", f"{verb} {request.token}")


def first_few(lines: list[Text], most: int = 5) -> list[Text]:
    return [*lines[:most], *([say("…and {} more.", len(lines) - most)] if len(lines) > most else ())]
