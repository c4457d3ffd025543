"""Stop a hung task and run it again."""

from dataclasses import replace

from bot.airflow.changes import ChosenTask, Clear
from bot.airflow.model import Run, TaskInstance
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks, runs
from bot.fixes.action import Plan, StepResult
from bot.fixes.actions.clearing import Clearing
from bot.fixes.actions.mark_failed import MarkFailed
from bot.fixes.actions.retry import Retry
from bot.fixes.context import FixContext
from bot.fixes.model import Step
from bot.fixes.stopping import TIME_TO_STOP


class Restart(Clearing):
    """Before 3.1, Airflow cannot clear a running task. There it is marked failed, then retried."""

    id = "restart"
    label = "Restart task"
    verb = "restart {}"
    did = "restarted {}"
    example = "my_dag [run] [task]"
    purpose = "stop a hung task and run it again"

    _stop = MarkFailed()

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        return await runs.resolve_one_task(context, fix, runs.STARTED, "running task")

    async def choose(self, context: FixContext, fix: Fix, run: Run) -> Clear:
        task = await runs.only_task(context, fix, runs.STARTED, "running task")
        chosen = (ChosenTask(task.task_id, task.map_index),)
        return Clear(run.dag_id, run.run_id, chosen, only_failed=False, downstream=False)

    def describe(self, context: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        names = runs.task_names(tasks, most=10)
        return say("{} in {}", names, context.name(fix.dag_id)), [
            say("{} will be stopped, then run from the start.", names)
        ]

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        task = await runs.only_task(context, fix, runs.STARTED, "running task")
        if (await context.capabilities()).clear_running_task:
            return await super().plan(context, fix)
        await runs.refuse_never_retry(context, fix.dag_id, (task.task_id,))
        what, changes = self.describe(context, fix, [task])
        how = say("On this Airflow I mark it failed, and retry it once its process has ended.")
        code = (await commits.of_run(context, await context.run(fix))).lines()
        retry = replace(fix, remedy=Retry.id, arguments={})
        basis = (await self._stop.plan(context, fix)).basis
        return Plan(
            what=what, changes=(*changes, how, *code), basis=basis, before={"stop_first": True}, then=(retry,)
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        task = await runs.only_task(context, fix, runs.STARTED, "running task")
        work = say(" in {}", context.now - task.start) if task.start else ""
        return [
            *await risks.will_not_start(context, fix),
            say(
                "What it has written{} is not undone. On a frozen worker, the old process may live on.", work
            ),
            *risks.remote_jobs([task]),
        ]

    async def send(self, writer: Writer, step: Step) -> None:
        await (self._stop.send(writer, step) if "stop_first" in step.before else super().send(writer, step))

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        if "stop_first" in step.before:
            return await self._stop.is_applied(context, step)
        return await super().is_applied(context, step)

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if "stop_first" not in step.before:
            return await super().verify(context, step)
        has_stopped = step.sent_at is not None and context.now - step.sent_at >= TIME_TO_STOP
        return StepResult(
            "worked" if has_stopped else "applied", say("It is marked failed, and I retry it next.")
        )

    def fails_tasks(self, step: Step) -> bool:
        return "stop_first" in step.before
