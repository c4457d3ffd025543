"""Starts a backfill's next runs: as one batch of Airflow's own, or one by one."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from bot.airflow.changes import BackfillPlan, WriteRefusedError
from bot.core.text import Text, say
from bot.fixes import runs
from bot.fixes.actions.trigger import run_id_for
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Order, Step
from bot.fixes.steps import ChangedError, Stepper

_MOST_LOOKED_AT = 60  # in one go, when one after another turns out to need nothing


@dataclass(frozen=True)
class Launcher:
    stepper: Stepper
    order: Order

    async def launch(self, waiting: list[Step], room: int) -> Text:
        """Returns what holds it up, if that is worth saying."""
        waiting = waiting[:_MOST_LOOKED_AT]
        while waiting and room > 0:
            if waiting[0].fix.remedy == "trigger" and self.order.memory["method"] == "api-only":
                new = takewhile(lambda step: step.fix.remedy == "trigger", waiting[:room])
                return await self._batch(list(new))
            room -= await self._one(waiting.pop(0))
        return Text()

    def _site(self) -> FixContext:
        return self.stepper.sites.look_at(self.order.deployment)

    async def _one(self, step: Step) -> bool:
        if "ended" in step.fix.arguments:
            site = self._site()
            try:
                run = await site.run(step.fix)
                if (run.end.isoformat() if run.end else "") != step.fix.arguments["ended"]:
                    raise NotApplicableError("Someone ran it again after the preview.")
                if step.fix.remedy == "retry" and not await site.tasks(run, *runs.RED):
                    step = replace(step, fix=replace(step.fix, remedy="resume"))
            except NotApplicableError as reason:
                await self.stepper.skip(self.order, step, say("{}", reason))
                return False
        return await self.stepper.start(self.order, step)

    async def _batch(self, steps: list[Step]) -> Text:
        writer, dag_id = self._site().writer, self.order.fix.dag_id or ""
        if active := [each for each in await writer.list_backfills(dag_id) if not each.completed]:
            is_ours = active[0].first.isoformat() == self.order.memory.get("batch")
            return Text() if is_ours else say("Waiting for another backfill of this DAG to end in Airflow.")
        ready = [checked for step in steps if (checked := await self._recheck(step))]
        dates = tuple(step.logical_date for step in ready if step.logical_date)
        if not dates:
            return Text()
        plan = BackfillPlan(dag_id, dates[0], dates[-1], len(dates))
        if self.order.memory["is_serial"]:  # Airflow insists, though this date has no run to reprocess
            plan = replace(plan, reprocess="failed")
        if await self._dates_in(plan) != dates:
            for step in ready:
                await self.stepper.skip(self.order, step, say("Airflow no longer offers these dates."))
            return Text()
        await self.stepper.journal.remember(self.order, batch=dates[0].isoformat())
        unnamed = [
            replace(step, fix=replace(step.fix, run_id=None), before=step.before | {"batch": True})
            for step in ready
        ]
        await self.stepper.start_together(self.order, unnamed, lambda: writer.create_backfill(plan))
        return Text()

    async def _recheck(self, step: Step) -> Step | None:
        assert step.logical_date
        step = replace(step, fix=replace(step.fix, run_id=run_id_for(step.logical_date)))
        try:
            return await self.stepper.recheck(self._site(), step)
        except (ChangedError, NotApplicableError) as reason:
            await self.stepper.skip(self.order, step, say("{}", reason))
            return None

    async def _dates_in(self, plan: BackfillPlan) -> tuple[datetime, ...]:
        try:
            return await self._site().writer.preview_backfill(plan)
        except WriteRefusedError as refusal:
            if refusal.reason == "unreachable":
                raise
            return ()
