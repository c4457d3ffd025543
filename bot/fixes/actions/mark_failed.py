"""Stop a task, or a whole run, and record it as failed."""

from bot.airflow.model import ACTIVE_RUN_STATES
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes import risks, runs
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step

_KIND = "task that has yet to finish"


class MarkFailed(FixAction):
    id = "mark-failed"
    label = "Mark failed"
    verb = "mark {} failed"
    did = "marked {} failed"
    example = "my_dag [run] [task]"
    purpose = "stop a run, or one task"
    phrases = r"mark (?:(.*) )??(?:as )?failed|kill(?: (.*))?"
    right = "mark"
    marks = "failed"
    is_instant = True

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        if fix.task_id:
            return await runs.resolve_one_task(context, fix, runs.UNFINISHED, _KIND)
        return await runs.resolve_run(context, fix, ACTIVE_RUN_STATES, "active run")

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        if fix.task_id:
            task = await runs.only_task(context, fix, runs.UNFINISHED, _KIND)
            return Plan(
                what=say("`{}` in {}", runs.task_name(task), context.name(fix.dag_id)),
                changes=(
                    say("`{}` will be stopped, and will not use its retries.", runs.task_name(task)),
                    say("Tasks that need its success will not run."),
                ),
                basis={"try": task.try_number, "max_tries": task.max_tries},
            )
        run = await context.run(fix)
        if run.state not in ACTIVE_RUN_STATES:
            raise NotApplicableError(
                f"The run {run.run_id} of {context.name(fix.dag_id)} has already ended: {run.state}."
            )
        started = await context.tasks(run, *runs.STARTED)
        stopped = [say("{} will be stopped.", runs.task_names(started, most=10))] if started else []
        return Plan(
            what=say("a run of {}", context.name(fix.dag_id)),
            changes=(
                *stopped,
                say("Tasks that have not started will be skipped. Finished ones stay as they are."),
            ),
            basis={"started": run.start and run.start.isoformat()},
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        started = await runs.chosen_tasks(context, fix, await context.run(fix), *runs.STARTED)
        return [
            *([say("What {} has written is not undone.", runs.task_names(started))] if started else ()),
            *risks.remote_jobs(started),
            say("The run's data stays incomplete, and I raise no alert about it."),
        ]

    async def send(self, writer: Writer, step: Step) -> None:
        fix, dag_id, run_id = step.fix, step.fix.dag_id or "", step.fix.run_id or ""
        if fix.task_id:
            await writer.mark_task(dag_id, run_id, fix.task_id, runs.index_of(fix), "failed")
        else:
            await writer.mark_run(dag_id, run_id, "failed")

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        run = await context.run(step.fix)
        if step.fix.task_id:
            return bool(await runs.chosen_tasks(context, step.fix, run, "failed"))
        return run.state == "failed"

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if await self.is_applied(context, step):
            return StepResult("worked", say("Airflow shows it as failed."))
        return StepResult(
            "failed", say("Airflow accepted, but does not show it as failed. Something changed it again.")
        )
