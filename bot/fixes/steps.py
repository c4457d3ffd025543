"""Takes a step through re-check, the one write, and verification. This is where "at most once" is kept."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import structlog

from bot.airflow.changes import OutcomeUnknownError, ServerError, WriteRefusedError
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.fixes import store
from bot.fixes.action import Verdict
from bot.fixes.actions import ACTIONS
from bot.fixes.context import FixContext, FixContexts, NotApplicableError
from bot.fixes.journal import Journal
from bot.fixes.model import Order, Step
from bot.store.database import Transaction

LONGEST_DOUBT = timedelta(minutes=3)
LONGEST_WATCH = timedelta(days=2)
MOST_ATTEMPTS = 5
FIRST_PAUSE = timedelta(seconds=10)  # before the second attempt; it doubles after each

NO_ANSWER = say("Airflow gave no clear answer. I will not send it again, and am checking whether it arrived.")
_NEVER_SEEN = say(
    "I cannot tell whether Airflow got it: it gave no answer, and shows no sign of it. "
    "I did not send it again."
)

log = structlog.get_logger()


class ChangedError(UserError):
    """What was previewed no longer holds."""


@dataclass(frozen=True)
class Stepper:
    sites: FixContexts
    journal: Journal

    async def turn_of(self, target: str) -> int:
        async with self.journal.runtime.database.transaction() as transaction:
            return await store.next_turn(transaction, target)

    async def recheck(self, site: FixContext, step: Step) -> Step:
        """`site` must not have read anything yet: the turn has to be older than what is seen in Airflow."""
        turn = await self.turn_of(step.target)
        if step.previewed_turn not in (None, turn):
            raise ChangedError("Another fix was applied to it after the preview.")
        plan = await ACTIONS[step.fix.remedy].plan(site, step.fix)
        if step.basis not in (None, plan.basis):
            raise ChangedError("It changed in Airflow after the preview.")
        before = (
            plan.before | {"attempts": step.before.get("attempts", 0)} | ({"held": True} if plan.wait else {})
        )
        return replace(step, turn=turn, basis=plan.basis, before=before, remark=plan.wait or Text())

    async def claim(self, transaction: Transaction, order: Order, steps: Sequence[Step]) -> None:
        """Once this is committed, the steps are sent by the caller alone, and only once."""
        if not await store.change_order(transaction, order, ("running",), state="running"):
            raise ChangedError("It was paused or cancelled.")
        for step in steps:
            if not await store.take_turn(transaction, step, self.journal.runtime.clock()):
                raise ChangedError("Another fix is being applied to it.")

    async def send(
        self, order: Order, steps: Sequence[Step], write: Callable[[], Awaitable[object]]
    ) -> Verdict:
        found: dict[str, str] = {}
        try:
            await write()
            verdict = Verdict("applied")
        except WriteRefusedError as refusal:
            verdict = Verdict("refused", say("{} Nothing was changed.", refusal))
            if refusal.reason == "unreachable":
                for step in steps:
                    await self._did_not_arrive(order, step, say("{}", refusal))
                return verdict
        except ServerError as error:
            checking = say("{}. I am checking whether it made the change.", error.answer)
            verdict, found = Verdict("sending", checking), {"error": error.answer}
        except OutcomeUnknownError:
            verdict = Verdict("sending", NO_ANSWER)
        for step in steps:
            values = {"remark": verdict.remark, "before": step.before | found}
            await self.journal.move(order, step, "sending", verdict.state, **values)
        return verdict

    async def start(self, order: Order, step: Step) -> bool:
        """Send a waiting step, or skip it if it no longer applies. False when it takes no place in flight."""
        site, said = self.sites.look_at(step.deployment), step.remark
        try:
            step = await self.recheck(site, step)
        except (ChangedError, NotApplicableError) as reason:
            await self.skip(order, step, say("{}", reason))
            return False
        if step.is_held:
            if step.remark != said:
                await self.journal.move(order, step, "waiting", "waiting", remark=step.remark)
            return True
        return await self.start_together(
            order, [step], lambda: ACTIONS[step.fix.remedy].send(site.writer, step)
        )

    async def start_together(
        self, order: Order, steps: Sequence[Step], write: Callable[[], Awaitable[object]]
    ) -> bool:
        steps = [
            replace(each, before=each.before | {"attempts": each.before["attempts"] + 1}) for each in steps
        ]
        try:
            async with self.journal.runtime.database.transaction() as transaction:
                await self.claim(transaction, order, steps)
        except ChangedError:
            return False  # they keep waiting, and are checked anew next time
        await self.send(order, steps, write)
        return True

    async def skip(self, order: Order, step: Step, reason: Text) -> None:
        await self.journal.move(order, step, "waiting", "skipped", remark=reason)

    async def watch(self, order: Order, step: Step) -> None:
        """Look once at a step that is in flight."""
        assert step.sent_at
        age = self.journal.runtime.clock() - step.sent_at
        try:
            verdict = await self._look(step, age)
        except NotApplicableError as error:
            verdict = Verdict("unknown", say("I cannot tell how it ended. {}", error))
        except UserError as error:
            log.info("cannot look at a fix just now", error=str(error))
            verdict = Verdict(step.state, say("Airflow does not answer, so I cannot see how it is going."))
        if verdict.state == "refused":
            await self._did_not_arrive(order, step, verdict.remark)
            return
        if verdict.state in ("sending", "applied", "recovering") and age > LONGEST_WATCH:
            verdict = Verdict("unknown", say("I saw no end in {}, and have stopped watching.", LONGEST_WATCH))
        fix = replace(step.fix, run_id=verdict.run_id or step.fix.run_id)
        noted = step.noted or (
            verdict.state not in ("sending", "unknown") and await self._note(order, replace(step, fix=fix))
        )
        if (verdict.state, verdict.remark, fix, noted) != (step.state, step.remark, step.fix, step.noted):
            await self.journal.move(
                order, step, step.state, verdict.state, remark=verdict.remark, fix=fix, noted=noted
            )

    async def _look(self, step: Step, age: timedelta) -> Verdict:
        remedy, site = ACTIONS[step.fix.remedy], self.sites.look_at(step.deployment)
        if step.state == "sending" and not await remedy.has_landed(site, step):
            if remedy.shows_at_once and (error := step.before.get("error")):
                return Verdict("refused", say("{}.", error))
            return Verdict("unknown", _NEVER_SEEN) if age > LONGEST_DOUBT else Verdict("sending", NO_ANSWER)
        # Read anew, or the verdict could rest on a run as it was just before the write arrived.
        return await remedy.verify(self.sites.look_at(step.deployment), step)

    async def _did_not_arrive(self, order: Order, step: Step, why: Text) -> None:
        """Only when that is certain. The step waits again, and is re-checked before its next attempt.

        One that was sent as it was confirmed has no attempts counted: its person is there to decide.
        """
        attempts = step.before.get("attempts", 0)
        if not 0 < attempts < MOST_ATTEMPTS:
            tried = say(" I tried {} times.", attempts) if attempts else ""
            remark = say("{} Nothing was changed.{}", why, tried)
            await self.journal.move(order, step, "sending", "refused", remark=remark)
            return
        due = self.journal.runtime.clock() + FIRST_PAUSE * 2 ** (attempts - 1)
        await self.journal.move(
            order,
            step,
            "sending",
            "waiting",
            turn=None,
            sent_at=None,
            before={"attempts": attempts, "resend_at": due.isoformat()},
            remark=say("{} That request changed nothing, so I will send it again.", why),
        )

    async def _note(self, order: Order, step: Step) -> bool:
        """Name the person on the run. False when it is worth trying again."""
        fix, user = step.fix, step.fix.arguments.get("confirmed_by") or order.confirmed_by
        if not (fix.dag_id and fix.run_id and user and step.sent_at):
            return True
        name = await self.journal.runtime.directory.name_of(user)
        deed = order.fix.remedy + (f" of {fix.task_id}" if fix.task_id else "")
        line = f"{step.sent_at:%Y-%m-%d %H:%M} UTC: {deed}, confirmed by {name} (dagmedic)"
        try:
            await self.sites.look_at(step.deployment).writer.add_run_note(fix.dag_id, fix.run_id, line)
        except UserError as error:
            log.info("no note was added to the run", error=str(error))
            return isinstance(error, WriteRefusedError) and error.reason != "unreachable"
        return True
