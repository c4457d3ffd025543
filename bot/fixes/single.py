"""The procedure for a FixAction, which is sent as soon as it is confirmed."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from bot.core.blocks import Block, Buttons, Message, Note, Paragraph
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, runs
from bot.fixes.action import FixAction
from bot.fixes.buttons import fix_button
from bot.fixes.context import NotApplicableError
from bot.fixes.executor import ChangedError, FixExecutor
from bot.fixes.model import IN_FLIGHT, REACHED_AIRFLOW, FixRequest, RequestState, Step, in_state
from bot.fixes.procedure import Inputs, Procedure, Proposal, section
from bot.fixes.rights import FixRights
from bot.store.database import Transaction

# If the process dies while it sends, the request's job finds out what happened after this long.
SENDING_TIME = timedelta(seconds=30)

_ICONS = {"running": "⏳", "worked": "✅", "failed": "❌", "unknown": "❓"}
_OUTCOMES = {"worked": "It worked", "failed": "It did not work", "unknown": "Outcome unknown"}


class Single(Procedure):
    def __init__(
        self, executor: FixExecutor, rights: FixRights, action: FixAction, mask: Callable[[str], str]
    ) -> None:
        super().__init__(executor, rights)
        self.action, self.label, self.permission = action, action.label, (action.id,)
        self._mask = mask

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        # A pool is shared, so a right to the DAG whose alert offered the button is not enough.
        is_shared = self.action.acts_on == "pool"
        await super().authorize(user, deployment, replace(fix, dag_id=None) if is_shared else fix)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        action, context = self.action, self.contexts.new(deployment)
        if not action.is_possible(await context.capabilities()):
            raise NotApplicableError(f"This version of Airflow has no way to {action.purpose}.")
        await context.require_login_right(action.right, fix.dag_id)
        fix = await action.resolve(context, fix)
        first, plan, context = await self.executor.plan(deployment, fix)
        other = await action.alternative(context, fix)
        blocks = (
            Paragraph(say("*{}*", say(action.verb[0].upper() + action.verb[1:], plan.what))),
            *([Note(say("Run {}", runs.run_link(context, fix)))] if action.acts_on == "run" else ()),
            *section("What will change", [*plan.changes, *([plan.wait] if plan.wait else ())]),
            *section("Risks", await action.risks(context, fix)),
            *([Buttons((fix_button(other[0], deployment, other[1]),))] if other else ()),
            *plan.inputs,
        )
        later = (Step(deployment=deployment, fix=each, target=first.target) for each in plan.then)
        memory = {"inputs": [each.name for each in plan.inputs], "commit": plan.before.get("commit")}
        return Proposal(fix=fix, what=plan.what, blocks=blocks, steps=(first, *later), memory=memory)

    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        typed = {
            name: self._mask(" ".join(inputs[name]).strip())
            for name in request.memory["inputs"]
            if name in inputs
        }
        fix = replace(steps[0].fix, arguments=steps[0].fix.arguments | typed)
        self.action.validate(fix)
        try:
            first = await self.executor.recheck(replace(steps[0], fix=fix))
        except NotApplicableError as error:
            raise ChangedError("It changed in Airflow after the preview.") from error
        if not commits.is_as_previewed(first, request.memory.get("commit")):
            raise ChangedError("The code that it would run changed after the preview.")
        return [first, *steps[1:]]

    async def begin(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        if steps[0].is_held:
            await self.store.wake(transaction, request)
            return
        await self.executor.claim(transaction, request, steps[:1])
        await self.store.wake(transaction, request, after=SENDING_TIME)

    async def after_confirming(self, request: FixRequest, steps: list[Step]) -> Text | None:
        if steps[0].is_held:
            return None
        result = await self.executor.send(request, steps[:1])
        async with self.store.transaction() as transaction:
            await self.store.wake(transaction, request)
        return result.remark or None

    async def advance(self, request: FixRequest, steps: list[Step]) -> None:
        waiting = in_state(steps, "waiting")
        if waiting and not in_state(steps, *IN_FLIGHT):
            if len(in_state(steps, "worked")) + len(waiting) == len(steps):
                await self.executor.start(request, waiting[0])
            else:
                await self.executor.skip(request, waiting[0], Text())

    async def conclude(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        decisive = next((step for step in steps if step.state != "worked"), steps[-1])
        state: RequestState = "worked" if decisive.state == "worked" else "failed"
        state = "unknown" if decisive.state == "unknown" else state
        if not await self.store.end(transaction, request, state, decisive.remark):
            return
        if state == "worked":
            await self.action.after_success(self.store, transaction, request, decisive.fix)
        if self._is_announced(steps):
            asked = say(self.action.verb, request.what)
            who = say(" (asked for by {})", request.confirmer)
            headline = say("{} *{}.* {}", _ICONS[state], _OUTCOMES[state], decisive.remark)
            await self.store.announce(
                transaction, request, Message(headline, (Note(say("Fix: {}{}", asked, who)),))
            )

    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        action, who = self.action, request.confirmer
        is_done = steps[-1].state in REACHED_AIRFLOW
        summary = (
            say(action.did, request.what) if is_done else say("asked me to " + action.verb, request.what)
        )
        blocks: list[Block] = []
        is_said_below = request.ended_at and request.place.thread and self._is_announced(steps)
        remark = request.remark or next((step.remark for step in reversed(steps) if step.remark), None)
        if remark and not is_said_below:
            blocks.append(Paragraph(remark))
        if request.fix.run_id and (is_done or action.acts_on == "run"):
            blocks.append(
                Note(say("Run {}", runs.run_link(self.contexts.new(request.deployment), request.fix)))
            )
        return Message(say("{} {} {}", _ICONS[request.state], who, summary), tuple(blocks))

    def _is_announced(self, steps: list[Step]) -> bool:
        """Whether the outcome gets a message of its own. One that is known at once needs none."""
        return steps[0].state != "refused" and (steps[0].state == "unknown" or not self.action.is_instant)
