"""Unpause a DAG, showing the runs that will start."""

from bot.airflow.model import NextRun
from bot.airflow.queries import GetDetails
from bot.airflow.writer import Writer
from bot.core.text import Text, counted, dated, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.timetable import started_by_unpause
from bot.fixes import pauses
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import FixRequest, Step
from bot.fixes.risks import DOES_NOT_PARSE
from bot.fixes.store import FixStore
from bot.store.database import Transaction

_MOST_COUNTED = 1000


class Unpause(FixAction):
    id = "unpause"
    label = "Unpause DAG"
    verb = "unpause {}"
    did = "unpaused {}"
    example = "my_dag"
    purpose = "unpause a DAG, after showing what will start"
    right = "pause"
    acts_on = "dag"
    takes = "nothing"
    is_instant = True

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        dag = await context.dag(fix)
        if not dag.is_paused:
            raise NotApplicableError(f"{context.name(fix.dag_id)} is not paused.")
        starting = await _starting(context, fix)
        changes = [_describe(starting)]
        if not starting and dag.next_run.run_after and dag.next_run.run_after > context.now:
            changes.append(say("The next run is due {}.", dag.next_run.run_after))
        if active := await context.count_active_runs(fix):
            changes.append(say("{} that the pause held up will go on.", counted(active, "run")))
        details = await context.try_read(GetDetails(dag.dag_id))
        # The number of missed runs grows with every tick, so the preview rests on what decides it.
        basis = {"schedule": dag.schedule.summary, "catchup": details and details.catchup}
        return Plan(what=context.name(fix.dag_id), changes=tuple(changes), basis=basis)

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        dag, risks = await context.dag(fix), []
        runs = len(await _starting(context, fix) or ()) + await context.count_active_runs(fix)
        if (at_once := min(runs, dag.max_active_runs or runs)) > 1:
            risks.append(
                say("Up to {} runs will work at the same time, which can overload what they share.", at_once)
            )
        if dag.fails_to_parse:
            risks.append(DOES_NOT_PARSE)
        return risks

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.set_paused(step.fix.dag_id or "", False)

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        return not (await context.dag(step.fix)).is_paused

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if await self.is_applied(context, step):
            return StepResult("worked", say("It is no longer paused."))
        return StepResult(
            "failed", say("Airflow accepted, but the DAG is paused. Something paused it again.")
        )

    async def after_success(
        self, store: FixStore, transaction: Transaction, request: FixRequest, fix: Fix
    ) -> None:
        await pauses.forget(transaction, request.deployment, fix.dag_id)


async def _starting(context: FixContext, fix: Fix) -> list[NextRun] | None:
    dag = await context.dag(fix)
    details = await context.try_read(GetDetails(dag.dag_id))
    return started_by_unpause(dag, details, context.now, _MOST_COUNTED) if details else None


def _describe(starting: list[NextRun] | None) -> Text:
    if starting is None:
        return say("I cannot work out this DAG's timetable: runs that it missed may start at once.")
    dates = [dated(run.logical_date) for run in starting if run.logical_date]
    if not dates:
        return say("A run will start at once." if starting else "No missed run will start.")
    if len(dates) <= 3:
        return say("{} will start at once, for {}.", counted(len(dates), "run"), listing(dates))
    if len(dates) >= _MOST_COUNTED:
        return say(
            "*At least {}* will start, from {} on, as `catchup` is on.",
            counted(len(dates), "missed run"),
            dates[0],
        )
    return say(
        "*{}* will start, for {} to {}, as `catchup` is on.",
        counted(len(dates), "missed run"),
        dates[0],
        dates[-1],
    )
