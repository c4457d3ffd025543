"""Run again what failed, and what was waiting for it."""

from bot.airflow.changes import ChosenTask, Clear
from bot.airflow.model import UNMAPPED, Run, TaskInstance
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.naming import task_fix
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes import risks, runs
from bot.fixes.actions.clearing import Clearing
from bot.fixes.context import FixContext, NotApplicableError


class Retry(Clearing):
    id = "retry"
    label = "Retry"
    verb = "retry {}"
    did = "retried {}"
    example = "my_dag [run] [task]"
    purpose = "run failed tasks again"
    phrases = r"re-?(?:run|try)(?: (.*))?|(?:try|run)(?: (.*))? again"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        return await runs.resolve_run_with_tasks(context, fix, ("failed",), "failed task")

    async def choose(self, context: FixContext, fix: Fix, run: Run) -> Clear:
        if not await runs.chosen_tasks(context, fix, run, *(("failed",) if fix.task_id else RED)):
            named = f" called {fix.task_id}" if fix.task_id else ""
            hint = " If it timed out, use resume." if run.state == "failed" and not fix.task_id else ""
            raise NotApplicableError(
                f"There is nothing to retry: the run {run.run_id} of {context.name(fix.dag_id)} "
                f"has no failed task{named}, and its state is {run.state}.{hint}"
            )
        if again := await _with_setups(context, fix, run):
            return Clear(run.dag_id, run.run_id, again, only_failed=False, downstream=False)
        chosen = (ChosenTask(fix.task_id, runs.index_of(fix)),) if fix.task_id else ()
        return Clear(run.dag_id, run.run_id, chosen)

    def describe(self, context: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        failed = [task for task in tasks if task.state == "failed"] or tasks
        changes = [say("{} will be cleared and run again.", runs.task_names(failed, most=10))]
        green = [task for task in tasks if task.state == "success" and task not in failed]
        if green:
            template = "So will {}, which succeeded: what a teardown has removed must be set up again."
            changes.append(say(template, runs.task_names(green, most=10)))
        if waiting := [task for task in tasks if task not in (*failed, *green)]:
            changes.append(say("Then {}, downstream, will run.", runs.task_names(waiting, most=10)))
        return say("{} in {}", runs.task_names(failed), context.name(fix.dag_id)), changes

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        run, tasks = await context.run(fix), await self.cleared(context, fix)
        outcome = await context.outcome(run)
        failed = [task for task in tasks if task.state == "failed" and task.task_id not in outcome.echoes]
        return [
            *await risks.will_not_start(context, fix),
            *risks.already_dealt_with(outcome, failed),
            *(await risks.of_the_failure(context, failed) if failed else ()),
            *await risks.out_of_order(context, run),
            *await risks.left_stale(
                context,
                run,
                [task for task in tasks if outcome.graph.role(task.task_id) != "setup" or task in failed],
            ),
        ]

    async def alternative(self, context: FixContext, fix: Fix) -> tuple[str, Fix] | None:
        failed = [task for task in await self.cleared(context, fix) if task.state == "failed"]
        done = [task for task, run in await risks.child_runs(context, failed) if run.state == "success"]
        return ("Go on without a second run", task_fix("mark-success", done[0])) if done else None


async def _with_setups(context: FixContext, fix: Fix, run: Run) -> tuple[ChosenTask, ...]:
    """All that must run again if a teardown has undone what a failed task needs. Otherwise nothing."""
    graph = (await context.outcome(run)).graph
    failed = await runs.chosen_tasks(context, fix, run, "failed")
    names = {task.task_id for task in failed}
    teardowns = {each for name in names for each in graph.teardowns_after(name)}
    if not teardowns:
        return ()
    ended = await context.tasks(run, "success", "failed", "upstream_failed")
    undone = {task.task_id for task in ended if task.task_id in teardowns and task.try_number}
    if not undone:
        return ()
    around = undone | {each for name in undone for each in graph.setups_of(name)}
    after = graph.after(*names)
    others = [
        task for task in ended if task.task_id in around or (task.task_id in after and task.state in RED)
    ]
    by_index = (await context.capabilities()).clear_map_index
    chosen = (
        ChosenTask(task.task_id, task.map_index if by_index else UNMAPPED) for task in (*failed, *others)
    )
    return tuple(dict.fromkeys(chosen))
