"""Unpause a DAG, showing the runs that will start."""

from bot.airflow.model import NextRun
from bot.airflow.queries import GetDetails
from bot.airflow.writer import Writer
from bot.core.text import Text, counted, dated, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.timetable import started_by_unpause
from bot.fixes.action import FixAction, Plan, Verdict
from bot.fixes.actions.pause import active_runs
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step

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
    is_instant = True

    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        dag = await site.dag(fix)
        if not dag.is_paused:
            raise NotApplicableError(f"{site.name(fix.dag_id)} is not paused.")
        starting = await _starting(site, fix)
        changes = [_describe(starting)]
        if not starting and dag.next_run.run_after and dag.next_run.run_after > site.now:
            changes.append(say("The next run is due {}.", dag.next_run.run_after))
        if active := await active_runs(site, fix):
            changes.append(say("{} that the pause held up will go on.", counted(active, "run")))
        details = await site.glance(GetDetails(dag.dag_id))
        # The number of missed runs grows with every tick, so the preview rests on what decides it.
        basis = {"schedule": dag.schedule.summary, "catchup": details and details.catchup}
        return Plan(what=site.name(fix.dag_id), changes=tuple(changes), basis=basis)

    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        dag, risks = await site.dag(fix), []
        runs = len(await _starting(site, fix) or ()) + await active_runs(site, fix)
        if (at_once := min(runs, dag.max_active_runs or runs)) > 1:
            risks.append(
                say("Up to {} runs will work at the same time, which can overload what they share.", at_once)
            )
        if dag.is_stale or dag.has_import_errors:
            risks.append(say("The DAG's file does not parse now, so nothing will run until it does."))
        return risks

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.set_paused(step.fix.dag_id or "", False)

    async def has_landed(self, site: FixContext, step: Step) -> bool:
        return not (await site.dag(step.fix)).is_paused

    async def verify(self, site: FixContext, step: Step) -> Verdict:
        if await self.has_landed(site, step):
            return Verdict("worked", say("It is no longer paused."))
        return Verdict("failed", say("Airflow accepted, but the DAG is paused. Something paused it again."))


async def _starting(site: FixContext, fix: Fix) -> list[NextRun] | None:
    dag = await site.dag(fix)
    details = await site.glance(GetDetails(dag.dag_id))
    return started_by_unpause(dag, details, site.now, _MOST_COUNTED) if details else None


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
