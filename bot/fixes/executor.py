"""Carries confirmed requests to their end, and makes each write to Airflow at most once.

A step is stored as "sending" before its write leaves, and is sent again only when the write certainly did
not arrive. All state is in the store, so any replica can carry on.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import structlog

from bot.airflow.changes import OutcomeUnknownError, ServerError, WriteRefusedError
from bot.core.blocks import Message
from bot.core.errors import UserError
from bot.core.ports import Directory
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes.action import Plan, StepResult
from bot.fixes.actions import ACTIONS
from bot.fixes.context import FixContext, FixContexts, NotApplicableError
from bot.fixes.model import IN_FLIGHT, FixRequest, Step, in_state
from bot.fixes.store import FIX_MESSAGE, FixStore, get_request, steps_of
from bot.store.database import Transaction
from bot.store.jobs import Job
from bot.store.outbox import TRIES, outbox

if TYPE_CHECKING:
    from bot.fixes.procedure import Procedure

SHORTEST_POLL = timedelta(seconds=3)
LONGEST_POLL = timedelta(seconds=30)
POLL_PER_STEP = timedelta(milliseconds=6)  # each poll reads all the steps
TIME_TO_APPEAR = timedelta(seconds=10)
LONGEST_DOUBT = timedelta(minutes=3)
LONGEST_WATCH = timedelta(days=2)
MOST_ATTEMPTS = 5
FIRST_BACKOFF = timedelta(seconds=10)  # doubles after each attempt

NO_ANSWER = say("Airflow gave no clear answer. I will not send it again, and am checking whether it arrived.")
_NEVER_SEEN = say(
    "I cannot tell whether Airflow got it: it gave no answer, and shows no sign of it. "
    "I did not send it again."
)

Write = Callable[[], Awaitable[object]]

log = structlog.get_logger()


class ChangedError(UserError):
    """What was previewed no longer holds."""


@dataclass(frozen=True)
class FixExecutor:
    store: FixStore
    contexts: FixContexts
    directory: Directory
    procedures: dict[str, "Procedure"] = field(default_factory=dict)  # by fix id

    async def run(self, job: Job) -> datetime | None:
        """A request's job: checks the steps in flight, starts the next, and ends it when none is left."""
        loaded = await self.store.load(job.key)
        if loaded is None or loaded[0].ended_at:
            return None
        request, steps = loaded
        procedure = self.procedures[request.fix.remedy]
        for step in in_state(steps, *IN_FLIGHT):
            await self._watch(request, step)
        if reason := procedure.rights.why_off(procedure.permission):
            for step in in_state(steps, "waiting"):
                await self.skip(request, step, reason)
        request, steps = await self.store.load(job.key) or loaded
        if not any(step.is_backing_off(self.store.clock()) for step in steps):
            await procedure.advance(request, steps)
        async with self.store.transaction() as transaction:
            await self.store.remember(transaction, request, {})  # locks it, so no step is added meanwhile
            request = await get_request(transaction, job.key) or request
            steps = await steps_of(transaction, request)
            if not any(step.is_unfinished for step in steps):
                if request.state == "cancelled" or not in_state(steps, "waiting"):
                    await procedure.conclude(transaction, request, steps)
                    return None
                if request.state != "running":
                    return None
        return _next_poll(steps, self.store.clock())

    async def render(self, token: str, _channel: str) -> Message | None:
        """The request's message as things stand, for the outbox."""
        loaded = await self.store.load(token)
        return loaded and self.procedures[loaded[0].fix.remedy].render(*loaded)

    async def copy_if_unseen(self, job: Job) -> datetime | None:
        """A job: sends the message directly to a person who typed the fix where the bot may not post."""
        async with self.store.transaction() as transaction:
            request = await get_request(transaction, job.key)
            ours = outbox.select().filter_by(kind=FIX_MESSAGE, key=job.key)
            entry = (await transaction.execute(ours)).first()
            if not (request and entry) or request.place.thread or (entry.message_id and not entry.refusal):
                return None
            if not entry.refusal and entry.failures < TRIES:
                return self.store.clock() + TIME_TO_APPEAR
            await self.store.remember(transaction, request, {"copy_to": request.confirmed_by})
            await self.store.show(transaction, request)
        return None

    async def plan(self, deployment: str, fix: Fix) -> tuple[Step, Plan, FixContext]:
        """A step to preview, its plan, and the context that the plan was read in."""
        target = f"{deployment}/{ACTIONS[fix.remedy].target(fix)}"
        turn, plan, context = await self._read(Step(deployment=deployment, fix=fix, target=target))
        step = Step(deployment=deployment, fix=fix, target=target, previewed_turn=turn, basis=plan.basis)
        return step, plan, context

    async def recheck(self, step: Step) -> Step:
        """The step, ready to send. Raises ChangedError when its preview no longer holds."""
        turn, plan, _ = await self._read(step)
        if step.basis not in (None, plan.basis):
            raise ChangedError("It changed in Airflow after the preview.")
        held = {"held": True} if plan.wait else {}
        before = plan.before | {"attempts": step.before.get("attempts", 0)} | held
        return replace(step, turn=turn, basis=plan.basis, before=before, remark=plan.wait or Text())

    async def recheck_or_skip(self, request: FixRequest, step: Step) -> Step | None:
        try:
            return await self.recheck(step)
        except (ChangedError, NotApplicableError) as reason:
            await self.skip(request, step, reason)
            return None

    async def start(self, request: FixRequest, step: Step) -> bool:
        """Sends a waiting step, or skips it if it no longer applies. True if it is sent or held."""
        if (checked := await self.recheck_or_skip(request, step)) is None:
            return False
        if not checked.is_held:
            return await self.start_together(request, [checked])
        if checked.remark != step.remark:
            await self.store.move(request, checked, "waiting", "waiting", remark=checked.remark)
        return True

    async def start_together(
        self, request: FixRequest, steps: Sequence[Step], write: Write | None = None
    ) -> bool:
        """Claims re-checked steps, and sends them as one write."""
        steps = [
            replace(each, before=each.before | {"attempts": each.before["attempts"] + 1}) for each in steps
        ]
        try:
            async with self.store.transaction() as transaction:
                await self.claim(transaction, request, steps)
        except ChangedError:
            return False  # they keep waiting, and are re-checked next time
        await self.send(request, steps, write)
        return True

    async def claim(self, transaction: Transaction, request: FixRequest, steps: Sequence[Step]) -> None:
        """Marks the steps as being sent. Once that is committed, the caller alone sends them, once."""
        if not await self.store.change_request(transaction, request, ("running",), state="running"):
            raise ChangedError("It was paused or cancelled.")
        for step in steps:
            if not await self.store.take_turn(transaction, step):
                raise ChangedError("Another fix is being applied to it.")

    async def send(
        self, request: FixRequest, steps: Sequence[Step], write: Write | None = None
    ) -> StepResult:
        """Makes the write of claimed steps, by default the first step's own, and stores Airflow's answer."""
        first, found = steps[0], {}
        writer = self.contexts.new(first.deployment).writer
        try:
            await (write() if write else ACTIONS[first.fix.remedy].send(writer, first))
            result = StepResult("applied")
        except WriteRefusedError as refusal:
            result = StepResult("refused", say("{} Nothing was changed.", refusal))
            if refusal.reason == "unreachable":
                for step in steps:
                    await self._did_not_arrive(request, step, say("{}", refusal))
                return result
        except ServerError as error:
            checking = say("{}. I am checking whether it made the change.", error.answer)
            result, found = StepResult("sending", checking), {"error": error.answer}
        except OutcomeUnknownError:
            result = StepResult("sending", NO_ANSWER)
        for step in steps:
            values = {"remark": result.remark, "before": step.before | found}
            await self.store.move(request, step, "sending", result.state, **values)
        return result

    async def skip(self, request: FixRequest, step: Step, reason: Text | str | UserError) -> None:
        remark = reason if isinstance(reason, Text) else say("{}", reason)
        await self.store.move(request, step, "waiting", "skipped", remark=remark)

    async def _read(self, step: Step) -> tuple[int, Plan, FixContext]:
        # The turn is read before Airflow, so that a write between the two makes the turn out of date.
        turn = await self.store.next_turn(step.target)
        if step.previewed_turn not in (None, turn):
            raise ChangedError("Another fix was applied to it after the preview.")
        context = self.contexts.new(step.deployment)
        return turn, await ACTIONS[step.fix.remedy].plan(context, step.fix), context

    async def _watch(self, request: FixRequest, step: Step) -> None:
        """Checks once on a step that is in flight, and stores what has changed."""
        assert step.sent_at
        age = self.store.clock() - step.sent_at
        try:
            result = await self._verify(step, age)
        except NotApplicableError as error:
            result = StepResult("unknown", say("I cannot tell how it ended. {}", error))
        except UserError as error:
            log.info("cannot look at a fix just now", error=str(error))
            result = StepResult(step.state, say("Airflow does not answer, so I cannot see how it is going."))
        if result.state == "refused":
            await self._did_not_arrive(request, step, result.remark)
            return
        if result.state in IN_FLIGHT and age > LONGEST_WATCH:
            result = StepResult(
                "unknown", say("I saw no end in {}, and have stopped watching.", LONGEST_WATCH)
            )
        fix = replace(step.fix, run_id=result.run_id or step.fix.run_id)
        noted = step.noted or (
            result.state not in ("sending", "unknown") and await self._note(request, replace(step, fix=fix))
        )
        if (result.state, result.remark, fix, noted) != (step.state, step.remark, step.fix, step.noted):
            await self.store.move(
                request, step, step.state, result.state, remark=result.remark, fix=fix, noted=noted
            )

    async def _verify(self, step: Step, age: timedelta) -> StepResult:
        action = ACTIONS[step.fix.remedy]
        if step.state == "sending" and not await action.is_applied(self.contexts.new(step.deployment), step):
            if action.is_visible_at_once and (error := step.before.get("error")):
                return StepResult("refused", say("{}.", error))
            if age > LONGEST_DOUBT:
                return StepResult("unknown", _NEVER_SEEN)
            return StepResult("sending", NO_ANSWER)
        # A new context, or the result could rest on the run as it was just before the write arrived.
        return await action.verify(self.contexts.new(step.deployment), step)

    async def _did_not_arrive(self, request: FixRequest, step: Step, why: Text) -> None:
        """Puts back a step whose write certainly changed nothing, to be re-checked and sent again.

        A step that was sent at its confirmation has no attempts counted, and is not sent again: the person
        is there to decide.
        """
        attempts = step.before.get("attempts", 0)
        if not 0 < attempts < MOST_ATTEMPTS:
            tried = say(" I tried {} times.", attempts) if attempts else ""
            remark = say("{} Nothing was changed.{}", why, tried)
            await self.store.move(request, step, "sending", "refused", remark=remark)
            return
        due = self.store.clock() + FIRST_BACKOFF * 2 ** (attempts - 1)
        before = {"attempts": attempts, "resend_at": due.isoformat()}
        remark = say("{} That request changed nothing, so I will send it again.", why)
        await self.store.move(
            request, step, "sending", "waiting", turn=None, sent_at=None, before=before, remark=remark
        )

    async def _note(self, request: FixRequest, step: Step) -> bool:
        """Adds who confirmed the fix to the run's note. False when it is worth trying again."""
        fix, user = step.fix, step.fix.arguments.get("confirmed_by") or request.confirmed_by
        if not (fix.dag_id and fix.run_id and user and step.sent_at):
            return True
        name = await self.directory.name_of(user)
        what = request.fix.remedy + (f" of {fix.task_id}" if fix.task_id else "")
        line = f"{step.sent_at:%Y-%m-%d %H:%M} UTC: {what}, confirmed by {name} (dagmedic)"
        try:
            await self.contexts.new(step.deployment).writer.add_run_note(fix.dag_id, fix.run_id, line)
        except UserError as error:
            log.info("no note was added to the run", error=str(error))
            return isinstance(error, WriteRefusedError) and error.reason != "unreachable"
        return True


def _next_poll(steps: list[Step], now: datetime) -> datetime:
    """Soon after a write, and later as the wait or the number of steps grows."""
    latest = max((step.sent_at for step in steps if step.sent_at), default=now - 3 * LONGEST_POLL)
    return now + min(LONGEST_POLL, max(SHORTEST_POLL, (now - latest) / 10, len(steps) * POLL_PER_STEP))
