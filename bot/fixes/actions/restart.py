"""Stop a hung task and run it again."""

from bot.airflow.changes import ChosenTask, Clear
from bot.airflow.model import Run, TaskInstance
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks, runs
from bot.fixes.action import Plan, Verdict
from bot.fixes.actions.clearing import Clearing
from bot.fixes.actions.mark_failed import MarkFailed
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

    async def aim(self, site: FixContext, fix: Fix) -> Fix:
        return await runs.aim_at_only_task(site, fix, runs.STARTED, "running task")

    async def choose(self, site: FixContext, fix: Fix, run: Run) -> Clear:
        task = await runs.only_task(site, fix, runs.STARTED, "running task")
        chosen = (ChosenTask(task.task_id, task.map_index),)
        return Clear(run.dag_id, run.run_id, chosen, only_failed=False, downstream=False)

    def describe(self, site: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        names = runs.task_names(tasks, most=10)
        return say("{} in {}", names, site.name(fix.dag_id)), [
            say("{} will be stopped, then run from the start.", names)
        ]

    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        task = await runs.only_task(site, fix, runs.STARTED, "running task")
        if (await site.capabilities()).clear_running_task:
            return await super().plan(site, fix)
        await runs.refuse_never_retry(site, fix.dag_id, (task.task_id,))
        what, changes = self.describe(site, fix, [task])
        how = say("On this Airflow I mark it failed, and retry it once its process has ended.")
        code = (await commits.of_run(site, await site.run(fix))).lines()
        retry = Fix(
            remedy="retry",
            dag_id=task.dag_id,
            run_id=task.run_id,
            task_id=task.task_id,
            map_index=fix.map_index,
        )
        basis = (await self._stop.plan(site, fix)).basis
        return Plan(
            what=what, changes=(*changes, how, *code), basis=basis, before={"stop_first": True}, then=(retry,)
        )

    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        task = await runs.only_task(site, fix, runs.STARTED, "running task")
        work = say(" in {}", site.now - task.start) if task.start else ""
        return [
            *await risks.will_not_start(site, fix),
            say(
                "What it has written{} is not undone. On a frozen worker, the old process may live on.", work
            ),
            *risks.remote_jobs([task]),
        ]

    async def send(self, writer: Writer, step: Step) -> None:
        await (self._stop.send(writer, step) if "stop_first" in step.before else super().send(writer, step))

    async def has_landed(self, site: FixContext, step: Step) -> bool:
        if "stop_first" in step.before:
            return await self._stop.has_landed(site, step)
        return await super().has_landed(site, step)

    async def verify(self, site: FixContext, step: Step) -> Verdict:
        if "stop_first" not in step.before:
            return await super().verify(site, step)
        has_stopped = step.sent_at is not None and site.now - step.sent_at >= TIME_TO_STOP
        return Verdict(
            "worked" if has_stopped else "applied", say("It is marked failed, and I retry it next.")
        )
