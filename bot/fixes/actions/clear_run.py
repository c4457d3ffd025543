"""Run a finished run again, green tasks too: all of it, or chosen tasks."""

from bot.airflow.changes import ChosenTask, Clear
from bot.airflow.model import ACTIVE_RUN_STATES, Run, TaskInstance
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes import risks, runs
from bot.fixes.actions.clearing import Clearing
from bot.fixes.context import FixContext, NotApplicableError


class ClearRun(Clearing):
    id = "clear-run"
    label = "Clear run"
    verb = "clear {}"
    did = "cleared {}"
    example = "my_dag [run] [task]"
    purpose = "run a whole run again, green tasks too"
    phrases = r"clear(?: (.*))?"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        return await runs.resolve_run(context, fix, ("success", "failed"), "finished run")

    async def choose(self, context: FixContext, fix: Fix, run: Run) -> Clear:
        if run.state in ACTIVE_RUN_STATES:
            raise NotApplicableError(
                f"The run {run.run_id} of {context.name(fix.dag_id)} is still {run.state}, "
                "and a clear would kill its tasks. Use restart for one task, or mark-failed first."
            )
        if fix.task_id:
            return Clear(
                run.dag_id, run.run_id, (ChosenTask(fix.task_id, runs.index_of(fix)),), only_failed=False
            )
        named = set(fix.arguments.get("tasks", "").split())
        if named:
            # What never ran for want of these must follow, or the run cannot end green.
            downstream = await risks.downstream_of(context, run.dag_id, named)
            named |= downstream & {task.task_id for task in await context.tasks(run, "upstream_failed")}
        chosen = tuple(map(ChosenTask, sorted(named)))
        return Clear(run.dag_id, run.run_id, chosen, only_failed=False, downstream=False)

    def describe(self, context: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        part = say("`{}` and its downstream", fix.task_id) if fix.task_id else "a whole run"
        change = say("{} will run again: {}.", counted(len(tasks), "task"), runs.task_names(tasks, most=10))
        return say("{} in {}", part, context.name(fix.dag_id)), [change]

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        green = [task for task in await self.cleared(context, fix) if task.state == "success"]
        twice = say("{} already succeeded, so any rows, mail or payments come twice.", runs.task_names(green))
        return [
            *await risks.will_not_start(context, fix),
            *([twice] if green else ()),
            *await risks.out_of_order(context, await context.run(fix)),
        ]
