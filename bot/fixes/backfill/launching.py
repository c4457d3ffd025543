"""Starts a backfill's next runs: as one batch of Airflow's own, or one by one."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from bot.airflow.changes import BackfillPlan, WriteRefusedError
from bot.core.text import Text, say
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes.actions.resume import Resume
from bot.fixes.actions.retry import Retry
from bot.fixes.actions.trigger import run_id_for
from bot.fixes.context import NotApplicableError
from bot.fixes.executor import FixExecutor
from bot.fixes.model import FixRequest, Step
from bot.fixes.own_failures import starts_run

_MOST_CHECKED = 60  # in one poll, when step after step is skipped


@dataclass(frozen=True)
class Launcher:
    executor: FixExecutor
    request: FixRequest
    in_batches: bool  # new runs are made through Airflow's backfill API

    async def launch(self, waiting: list[Step], room: int) -> Text:
        """Starts up to `room` steps. Returns why it could not, if that is worth saying."""
        waiting = waiting[:_MOST_CHECKED]
        while waiting and room > 0:
            if starts_run(waiting[0].fix) and self.in_batches:
                new = takewhile(lambda step: starts_run(step.fix), waiting[:room])
                return await self._start_batch(list(new))
            room -= await self._start_one(waiting.pop(0))
        return Text()

    async def _start_one(self, step: Step) -> bool:
        if "ended" in step.fix.arguments:
            context = self.executor.contexts.new(self.request.deployment)
            try:
                run = await context.run(step.fix)
                if (run.end.isoformat() if run.end else "") != step.fix.arguments["ended"]:
                    raise NotApplicableError("Someone ran it again after the preview.")
                if step.fix.remedy == Retry.id and not await context.tasks(run, *RED):
                    step = replace(step, fix=replace(step.fix, remedy=Resume.id))
            except NotApplicableError as reason:
                await self.executor.skip(self.request, step, reason)
                return False
        return await self.executor.start(self.request, step)

    async def _start_batch(self, steps: list[Step]) -> Text:
        writer = self.executor.contexts.new(self.request.deployment).writer
        dag_id = self.request.fix.dag_id or ""
        if active := [each for each in await writer.list_backfills(dag_id) if not each.completed]:
            is_ours = active[0].first.isoformat() == self.request.memory.get("batch")
            return Text() if is_ours else say("Waiting for another backfill of this DAG to end in Airflow.")
        ready = [checked for step in steps if (checked := await self._recheck(step))]
        dates = tuple(step.logical_date for step in ready if step.logical_date)
        if not dates:
            return Text()
        plan = BackfillPlan(dag_id, dates[0], dates[-1], len(dates))
        if self.request.memory["is_serial"]:  # Airflow requires it with depends_on_past
            plan = replace(plan, reprocess="failed")
        if await self._dates_in(plan) != dates:
            for step in ready:
                await self.executor.skip(self.request, step, say("Airflow no longer offers these dates."))
            return Text()
        await self.executor.store.update(self.request, batch=dates[0].isoformat())
        unnamed = [
            replace(step, fix=replace(step.fix, run_id=None), before=step.before | {"batch": True})
            for step in ready
        ]
        await self.executor.start_together(self.request, unnamed, lambda: writer.create_backfill(plan))
        return Text()

    async def _recheck(self, step: Step) -> Step | None:
        assert step.logical_date
        step = replace(step, fix=replace(step.fix, run_id=run_id_for(step.logical_date)))
        return await self.executor.recheck_or_skip(self.request, step)

    async def _dates_in(self, plan: BackfillPlan) -> tuple[datetime, ...]:
        try:
            return await self.executor.contexts.new(self.request.deployment).writer.preview_backfill(plan)
        except WriteRefusedError as refusal:
            if refusal.reason == "unreachable":
                raise
            return ()
