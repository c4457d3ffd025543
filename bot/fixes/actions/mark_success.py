"""Record a task as done, so that the rest of its run goes on."""

from dataclasses import replace

from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes import commits, risks, runs
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext
from bot.fixes.model import Step

_STATES = ("failed", *(state for state in runs.UNFINISHED if state != "none"))
_KIND = "failed or running task"


class MarkSuccess(FixAction):
    id = "mark-success"
    label = "Mark success"
    verb = "mark {} as a success"
    did = "marked {} as a success"
    example = "my_dag [run] [task]"
    purpose = "treat a task as done, and let its run go on"
    phrases = r"mark (?:(.*) )??(?:as )?(?:a )?(?:success(?:ful)?|succeeded|done|green)"
    right = "mark"
    marks = "success"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        return await runs.resolve_one_task(context, fix, _STATES, _KIND)

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        task = await runs.only_task(context, fix, _STATES, _KIND)
        downstream = await risks.downstream_of(context, task.dag_id, {task.task_id})
        run = await context.run(fix)
        red = await context.tasks(run, *RED)
        released = [each for each in red if each.task_id in downstream]  # Airflow clears these by itself
        await runs.refuse_never_retry(
            context, fix.dag_id, (each.task_id for each in released if each.try_number)
        )
        stopped = "stopped and " if task.state in runs.STARTED else ""
        changes = [say("`{}` will be {}recorded as a success.", runs.task_name(task), stopped)]
        if released:
            changes.append(say("Then {}, downstream, will run.", runs.task_names(released, most=10)))
            if (code := await commits.of_run(context, run)).differ:
                changes += replace(code, obstacle=say("Only a retry or a clear can change that.")).lines()
        return Plan(
            what=say("`{}` in {}", runs.task_name(task), context.name(fix.dag_id)),
            changes=tuple(changes),
            basis={"failed": task.state == "failed", "try": task.try_number, "max_tries": task.max_tries},
            before={"stays_red": run.state == "failed" and not released},
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        task = await runs.only_task(context, fix, _STATES, _KIND)
        if any(run.state == "success" for _, run in await risks.child_runs(context, [task])):
            return await risks.will_not_start(context, fix)  # the run that it triggered has done its work
        return [
            say("Its work is not done. Whatever follows runs without its data, XComs and asset events."),
            *risks.remote_jobs([task] if task.state in runs.STARTED else []),
            *await risks.will_not_start(context, fix),
        ]

    async def send(self, writer: Writer, step: Step) -> None:
        fix, dag_id, run_id = step.fix, step.fix.dag_id or "", step.fix.run_id or ""
        await writer.mark_task(dag_id, run_id, fix.task_id or "", runs.index_of(fix), "success")

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        return bool(await runs.chosen_tasks(context, step.fix, await context.run(step.fix), "success"))

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if not await self.is_applied(context, step):
            return StepResult("failed", say("Airflow accepted, but does not show it as a success."))
        if (await context.run(step.fix)).state == "failed" and step.before["stays_red"]:
            return StepResult(
                "worked", say("The task is green. Nothing waited for it, so Airflow leaves the run red.")
            )
        return await runs.follow_run(context, step.fix)
