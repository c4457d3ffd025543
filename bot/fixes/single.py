"""One fix, applied as soon as it is confirmed."""

from dataclasses import replace
from datetime import timedelta

from bot.core.blocks import Block, Message, Note, Paragraph
from bot.core.text import Text, person, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, pauses, runs
from bot.fixes.actions import ACTIONS
from bot.fixes.context import NotApplicableError
from bot.fixes.model import IN_FLIGHT, REACHED_AIRFLOW, Order, OrderState, Step, among
from bot.fixes.procedure import Inputs, Procedure, Proposal, section
from bot.fixes.steps import ChangedError
from bot.store.database import Transaction

# If the process dies while it sends, the order's job finds out what happened after this long.
SENDING_TIME = timedelta(seconds=30)

_ICONS = {"running": "⏳", "worked": "✅", "failed": "❌", "unknown": "❓"}
_OUTCOMES = {"worked": "It worked", "failed": "It did not work", "unknown": "Outcome unknown"}


class Single(Procedure):
    def label(self, fix: Fix) -> str:
        return ACTIONS[fix.remedy].label

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        """A pool is shared, so a right to the DAG whose alert offered the button is not enough."""
        is_shared = ACTIONS[fix.remedy].acts_on == "pool"
        await super().authorize(user, deployment, replace(fix, dag_id=None) if is_shared else fix)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        remedy, site = ACTIONS[fix.remedy], self.sites.look_at(deployment)
        if not remedy.is_possible(await site.capabilities()):
            raise NotApplicableError(f"This version of Airflow has no way to {remedy.purpose}.")
        await site.require_login_right(remedy.right, fix.dag_id)
        fix = await remedy.aim(site, fix)
        target = f"{deployment}/{remedy.target(fix)}"
        turn = await self.stepper.turn_of(target)
        site = self.sites.look_at(deployment)
        plan = await remedy.plan(site, fix)
        first = Step(deployment=deployment, fix=fix, target=target, previewed_turn=turn, basis=plan.basis)
        blocks = (
            Paragraph(say("*{}*", say(remedy.verb[0].upper() + remedy.verb[1:], plan.what))),
            *([Note(say("Run {}", runs.run_link(site, fix)))] if remedy.acts_on == "run" else ()),
            *section("What will change", [*plan.changes, *([plan.wait] if plan.wait else ())]),
            *section("Risks", await remedy.risks(site, fix)),
            *plan.inputs,
        )
        later = (Step(deployment=deployment, fix=each, target=target) for each in plan.then)
        memory = {"inputs": [each.name for each in plan.inputs], "commit": plan.before.get("commit")}
        return Proposal(fix=fix, what=plan.what, blocks=blocks, steps=(first, *later), memory=memory)

    async def recheck(self, user: str, order: Order, steps: list[Step], inputs: Inputs) -> list[Step]:
        mask = self.journal.runtime.masker.mask
        typed = {
            name: mask(" ".join(" ".join(inputs[name]).split()))
            for name in order.memory["inputs"]
            if name in inputs
        }
        fix = replace(steps[0].fix, arguments=steps[0].fix.arguments | typed)
        ACTIONS[fix.remedy].accept(fix)
        try:
            first = await self.stepper.recheck(
                self.sites.look_at(order.deployment), replace(steps[0], fix=fix)
            )
        except NotApplicableError as error:
            raise ChangedError("It changed in Airflow after the preview.") from error
        if not commits.is_as_previewed(first, order.memory.get("commit")):
            raise ChangedError("The code that it would run changed after the preview.")
        return [first, *steps[1:]]

    async def begin(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        if steps[0].is_held:
            await self.journal.wake(transaction, order)
            return
        await self.stepper.claim(transaction, order, steps[:1])
        await self.journal.wake(transaction, order, after=SENDING_TIME)

    async def after_confirming(self, order: Order, steps: list[Step]) -> Text | None:
        writer, step = self.sites.look_at(order.deployment).writer, steps[0]
        if step.is_held:
            return None
        verdict = await self.stepper.send(order, [step], lambda: ACTIONS[step.fix.remedy].send(writer, step))
        async with self.journal.runtime.database.transaction() as transaction:
            await self.journal.wake(transaction, order)
        return verdict.remark or None

    async def advance(self, order: Order, steps: list[Step]) -> None:
        waiting = among(steps, "waiting")
        if waiting and not among(steps, *IN_FLIGHT):
            if len(among(steps, "worked")) + len(waiting) == len(steps):
                await self.stepper.start(order, waiting[0])
            else:
                await self.stepper.skip(order, waiting[0], Text())

    async def conclude(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        decisive = next((step for step in steps if step.state != "worked"), steps[-1])
        state: OrderState = "worked" if decisive.state == "worked" else "failed"
        state = "unknown" if decisive.state == "unknown" else state
        if not await self.journal.end(transaction, order, state, decisive.remark):
            return
        if state == "worked":
            await pauses.keep_track(transaction, self.journal.runtime, order, decisive.fix)
        if _is_announced(order, steps):
            asked = say(ACTIONS[order.fix.remedy].verb, order.what)
            who = say(" (asked for by {})", person(order.confirmed_by or ""))
            headline = say("{} *{}.* {}", _ICONS[state], _OUTCOMES[state], decisive.remark)
            await self.journal.announce(
                transaction, order, Message(headline, (Note(say("Fix: {}{}", asked, who)),))
            )

    async def draw(self, order: Order, steps: list[Step]) -> Message:
        remedy, who = ACTIONS[order.fix.remedy], person(order.confirmed_by or "")
        is_done = steps[-1].state in REACHED_AIRFLOW
        deed = say(remedy.did, order.what) if is_done else say("asked me to " + remedy.verb, order.what)
        blocks: list[Block] = []
        is_said_below = order.ended_at and order.place.thread and _is_announced(order, steps)
        remark = order.remark or next((step.remark for step in reversed(steps) if step.remark), None)
        if remark and not is_said_below:
            blocks.append(Paragraph(remark))
        if order.fix.run_id and (is_done or remedy.acts_on == "run"):
            blocks.append(Note(say("Run {}", runs.run_link(self.sites.look_at(order.deployment), order.fix))))
        return Message(say("{} {} {}", _ICONS[order.state], who, deed), tuple(blocks))


def _is_announced(order: Order, steps: list[Step]) -> bool:
    """An outcome that is known at once needs no second message."""
    is_at_once = steps[0].state == "refused" or (
        ACTIONS[order.fix.remedy].is_instant and steps[0].state != "unknown"
    )
    return not is_at_once
