"""A backfill's Retry failed. It is previewed and confirmed like any fix, and then rejoins the backfill."""

from dataclasses import replace

from bot.core.blocks import Message, Paragraph
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks
from bot.fixes.actions.clear_run import ClearRun
from bot.fixes.actions.retry import Retry
from bot.fixes.actions.trigger import run_id_for
from bot.fixes.backfill import pacing
from bot.fixes.backfill.procedure import Backfill
from bot.fixes.backfill.progress import line_about
from bot.fixes.backfill.selection import rerun, runs_dated, step_for
from bot.fixes.batch import first_few
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.executor import ChangedError
from bot.fixes.model import OPEN, WENT_WRONG, FixRequest, Step, in_state
from bot.fixes.own_failures import starts_run
from bot.fixes.procedure import Inputs, Procedure, Proposal, section
from bot.fixes.store import get_request
from bot.store.database import Transaction, lock


class RetryFailed(Procedure):
    label = "Retry failed"
    permission = (Backfill.id,)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        context, loaded = self.contexts.new(deployment), await self.store.load(fix.arguments["backfill"])
        if not loaded or loaded[0].state == "cancelled":
            raise NotApplicableError("That backfill was cancelled, or is no longer stored. Start a new one.")
        backfill, steps = loaded
        failed = in_state(pacing.latest_by_date(steps), *WENT_WRONG)
        again, codes = await _steps_to_retry(context, failed)
        if not again:
            raise NotApplicableError("None of this backfill's runs is failed now.")
        changes = [say("What failed runs again, at the backfill's pace.")]
        if backfill.state != "running" and (waiting := in_state(steps, "waiting")):
            changes.append(say("The backfill then goes on with the {} left.", counted(len(waiting), "run")))
        dates = {step.logical_date for step in again}
        lines = [line_about(context, step) for step in failed if step.logical_date in dates]
        unchanged = say("Unless the cause is fixed or has passed, they will fail again.")
        what = say("{} of {}", counted(len(again), "failed run"), backfill.what)
        blocks = (
            Paragraph(say("*Retry {}*", what)),
            *section("What will change", [*changes, *commits.lines_for_many(codes)]),
            *section("What failed", first_few(lines, 10)),
            *section("Risks", [*await risks.will_not_start(context, fix), unchanged]),
            *commits.choice_for_many(codes),
        )
        memory = {"retries": backfill.memory.get("retries", 0)}
        return Proposal(fix=fix, what=what, blocks=blocks, steps=again, memory=memory)

    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Each run is re-checked at its turn."""
        return commits.as_chosen(steps, inputs)

    async def begin(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        now, token = self.store.clock(), request.fix.arguments["backfill"]
        found = await get_request(transaction, token)
        await lock(transaction, found.scope if found and found.scope else token)
        reopened = {"state": "running", "ended_at": None, "remark": Text()}
        if not (found and await self.store.change_request(transaction, found, (*OPEN, "failed"), **reopened)):
            raise ChangedError("The backfill is over.")
        backfill = await get_request(transaction, token) or found
        if backfill.memory.get("retries", 0) != request.memory["retries"]:
            raise ChangedError("Someone else retried them just before.")
        if any(other.state in OPEN for other in await self.store.overlapping(transaction, backfill)):
            raise ChangedError("Another backfill of this DAG is under way.")
        by = {"confirmed_by": request.confirmed_by or ""}
        signed = [step.with_arguments(by) for step in steps]
        await self.store.keep_only(transaction, request, [])
        await self.store.add_steps(transaction, backfill, signed)
        memory = {"retries": request.memory["retries"] + 1, "resumed_at": now.isoformat()}
        await self.store.remember(transaction, backfill, memory)
        await self.store.wake(transaction, backfill)
        await self.store.wake(transaction, request)

    async def conclude(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        await self.store.end(transaction, request, "handed-over", say("The backfill reports how they end."))

    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        return Message(say("🔁 {} asked me to retry {}", request.confirmer, request.what))


async def _steps_to_retry(
    context: FixContext, failed: list[Step]
) -> tuple[tuple[Step, ...], list[commits.Commits]]:
    """New steps by Airflow's state now: a run that was never made is made, and a failed one is retried."""
    by_date = {step.logical_date: step.fix for step in failed if step.logical_date}
    if not by_date:
        return (), []
    existing = await runs_dated(context, failed[0].fix.dag_id or "", min(by_date), max(by_date))
    states = {step.logical_date: step.state for step in failed}
    needed = {}
    for date, fix in by_date.items():
        run = existing.get(date)
        if run is None and starts_run(fix):
            needed[date] = replace(fix, run_id=run_id_for(date))
        elif run and fix.remedy == ClearRun.id and states[date] == "refused":
            needed[date] = fix
        elif run and (run.state == "failed" or (run.state == "success" and states[date] == "failed")):
            needed[date] = rerun(Retry.id, run)  # a green run can hold a failed task
    codes = [await commits.of_run(context, existing[date]) for date in needed if date in existing]
    return tuple(step_for(context, date, fix) for date, fix in needed.items()), codes
