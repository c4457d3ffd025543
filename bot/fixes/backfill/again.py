"""A backfill's Retry failed. It is previewed and confirmed like any fix, and then rejoins the backfill."""

from dataclasses import replace

from bot.core.blocks import Message, Paragraph
from bot.core.text import Text, counted, person, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks, store
from bot.fixes.actions.trigger import run_id_for
from bot.fixes.backfill import pacing
from bot.fixes.backfill.extent import rerun, runs_dated, step_for
from bot.fixes.backfill.procedure import BACKFILL
from bot.fixes.backfill.progress import line_about
from bot.fixes.batch import first_few
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import OPEN, WENT_WRONG, Order, Step, among
from bot.fixes.procedure import Inputs, Procedure, Proposal, section
from bot.fixes.steps import ChangedError
from bot.store.database import Transaction, lock


class RetryFailed(Procedure):
    def label(self, fix: Fix) -> str:
        return "Retry failed"

    def right_for(self, fix: Fix) -> str:
        return BACKFILL

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        site, loaded = self.sites.look_at(deployment), await self.journal.load(fix.arguments["backfill"])
        if not loaded or loaded[0].state == "cancelled":
            raise NotApplicableError("That backfill was cancelled, or is no longer stored. Start a new one.")
        backfill, steps = loaded
        failed = among(pacing.latest_by_date(steps), *WENT_WRONG)
        again, codes = await _what_they_need(site, failed)
        if not again:
            raise NotApplicableError("None of this backfill's runs is failed now.")
        changes = [say("What failed runs again, at the backfill's pace.")]
        if backfill.state != "running" and (waiting := among(steps, "waiting")):
            changes.append(say("The backfill then goes on with the {} left.", counted(len(waiting), "run")))
        dates = {step.logical_date for step in again}
        lines = [line_about(site, step) for step in failed if step.logical_date in dates]
        unchanged = say("Unless the cause is fixed or has passed, they will fail again.")
        what = say("{} of {}", counted(len(again), "failed run"), backfill.what)
        blocks = (
            Paragraph(say("*Retry {}*", what)),
            *section("What will change", [*changes, *commits.lines_for_many(codes)]),
            *section("What failed", first_few(lines, 10)),
            *section("Risks", [*await risks.will_not_start(site, fix), unchanged]),
            *commits.choice_for_many(codes),
        )
        memory = {"retries": backfill.memory.get("retries", 0)}
        return Proposal(fix=fix, what=what, blocks=blocks, steps=again, memory=memory)

    async def recheck(self, user: str, order: Order, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Each run is re-checked at its turn."""
        return commits.as_chosen(steps, inputs)

    async def begin(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        now, token = self.journal.runtime.clock(), order.fix.arguments["backfill"]
        found = await store.get_order(transaction, token)
        await lock(transaction, found.scope if found and found.scope else token)
        reopened = {"state": "running", "ended_at": None, "remark": Text()}
        if not (found and await store.change_order(transaction, found, (*OPEN, "failed"), **reopened)):
            raise ChangedError("The backfill is over.")
        backfill = await store.get_order(transaction, token) or found
        if backfill.memory.get("retries", 0) != order.memory["retries"]:
            raise ChangedError("Someone else retried them just before.")
        if any(rival.state in OPEN for rival in await store.rivals_of(transaction, backfill)):
            raise ChangedError("Another backfill of this DAG is under way.")
        by = {"confirmed_by": order.confirmed_by or ""}
        signed = [replace(step, fix=replace(step.fix, arguments=step.fix.arguments | by)) for step in steps]
        await store.keep_only(transaction, order, [])
        await store.add_steps(transaction, backfill, signed)
        memory = {"retries": order.memory["retries"] + 1, "resumed_at": now.isoformat()}
        await store.remember(transaction, backfill, memory)
        await self.journal.wake(transaction, backfill)
        await self.journal.wake(transaction, order)

    async def conclude(self, transaction: Transaction, order: Order, steps: list[Step]) -> None:
        await self.journal.end(transaction, order, "handed-over", say("The backfill reports how they end."))

    async def draw(self, order: Order, steps: list[Step]) -> Message:
        return Message(say("🔁 {} asked me to retry {}", person(order.confirmed_by or ""), order.what))


async def _what_they_need(
    site: FixContext, failed: list[Step]
) -> tuple[tuple[Step, ...], list[commits.Commits]]:
    """Going by Airflow's state now: a run that was never made is made, and a failed one is retried."""
    by_date = {step.logical_date: step.fix for step in failed if step.logical_date}
    if not by_date:
        return (), []
    existing = await runs_dated(site, failed[0].fix.dag_id or "", min(by_date), max(by_date))
    states = {step.logical_date: step.state for step in failed}
    needed = {}
    for date, fix in by_date.items():
        run = existing.get(date)
        if run is None and fix.remedy == "trigger":
            needed[date] = replace(fix, run_id=run_id_for(date))
        elif run and fix.remedy == "clear-run" and states[date] == "refused":
            needed[date] = fix
        elif run and (run.state == "failed" or (run.state == "success" and states[date] == "failed")):
            needed[date] = rerun("retry", run)  # a green run can hold a failed task
    codes = [await commits.of_run(site, existing[date]) for date in needed if date in existing]
    return tuple(step_for(site, date, fix) for date, fix in needed.items()), codes
