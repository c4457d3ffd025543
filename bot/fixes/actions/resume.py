"""Carry on with a run that `dagrun_timeout` ended. No task of it is red, so a retry finds nothing."""

from bot.airflow.changes import ChosenTask, Clear
from bot.airflow.model import UNMAPPED, Run, TaskInstance
from bot.airflow.queries import GetDetails
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes import risks, runs
from bot.fixes.actions.clearing import Clearing
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.stopping import was_cut_off


class Resume(Clearing):
    id = "resume"
    label = "Resume run"
    verb = "resume {}"
    did = "resumed {}"
    example = "my_dag [run]"
    takes = "run"
    purpose = "carry on with a run that timed out"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        return await runs.resolve_run(context, fix, ("failed",), "failed run")

    async def choose(self, context: FixContext, fix: Fix, run: Run) -> Clear:
        unfinished = await context.tasks(run, "none", "skipped", *RED) if run.state == "failed" else []
        cut_off = [task for task in unfinished if task.state == "none" or was_cut_off(task, run)]
        if not cut_off:
            raise NotApplicableError(
                f"There is nothing to resume: the run {run.run_id} of {context.name(fix.dag_id)} "
                f"was not cut short, and its state is {run.state}."
                + (" Use retry." if run.state == "failed" else "")
            )
        by_index = (await context.capabilities()).clear_map_index
        chosen = dict.fromkeys(
            ChosenTask(task.task_id, task.map_index if by_index else UNMAPPED)
            for task in (*cut_off, *(task for task in unfinished if task.state in RED))
        )
        return Clear(run.dag_id, run.run_id, tuple(chosen), only_failed=False, downstream=False)

    def describe(self, context: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        changes = [
            say("{} will run from the start. The other tasks keep their results.", runs.task_names(tasks, 10))
        ]
        if green := [task for task in tasks if task.state == "success"]:
            changes.append(
                say(
                    "That includes {}, which succeeded: Airflow clears them together.", runs.task_names(green)
                )
            )
        return say("a run of {}", context.name(fix.dag_id)), changes

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        run = await context.run(fix)
        details = await context.try_read(GetDetails(run.dag_id))
        limit = details and details.run_timeout
        return [
            *await risks.will_not_start(context, fix),
            *(
                [say("The run gets another {}. If it needs more, it times out again.", limit)]
                if limit
                else ()
            ),
            *risks.remote_jobs(await self.cleared(context, fix)),
            *await risks.out_of_order(context, run),
        ]
