"""The base of the fixes that clear tasks, so that they run again."""

from abc import abstractmethod
from dataclasses import replace

from pydantic import TypeAdapter

from bot.airflow.changes import Clear
from bot.airflow.model import ACTIVE_RUN_STATES, Run, TaskInstance
from bot.airflow.queries import GetTaskInstance
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes import commits, runs
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step
from bot.fixes.stopping import still_stopping

_JUST_CLEARED = ("none", "scheduled", "queued", "restarting")
_SAMPLE_FIELDS = ("task_id", "map_index", "state", "try_number", "max_tries")
_STOPPING = "The old process of {} may still be stopping. I wait for that first, for under 2 minutes."
_stored_clear = TypeAdapter(Clear)


class Clearing(FixAction):
    right = "clear"

    @abstractmethod
    async def choose(self, context: FixContext, fix: Fix, run: Run) -> Clear:
        """What to ask Airflow to clear."""

    @abstractmethod
    def describe(self, context: FixContext, fix: Fix, tasks: list[TaskInstance]) -> tuple[Text, list[Text]]:
        """The plan's `what` and `changes`, given the tasks that Airflow would clear."""

    async def cleared(self, context: FixContext, fix: Fix) -> list[TaskInstance]:
        return await context.preview_clear(await self.choose(context, fix, await context.run(fix)))

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        run = await context.run(fix)
        if run.run_type == "backfill" and not (await context.capabilities()).backfills:
            raise NotApplicableError(
                f"{run.run_id} was made by Airflow 2's backfill command, and the scheduler ignores "
                "such runs. Use `airflow dags backfill --rerun-failed-tasks`."
            )
        tasks = await self.cleared(context, fix)
        if not tasks:
            raise NotApplicableError(
                f"The run {run.run_id} of {context.name(fix.dag_id)} has no tasks to run again."
            )
        await runs.refuse_never_retry(
            context, fix.dag_id, (task.task_id for task in tasks if task.try_number)
        )
        what, changes = self.describe(context, fix, tasks)
        code = await commits.of_run(context, run)
        # Always stated, as Airflow's default depends on its settings.
        clear = replace(
            await self.choose(context, fix, run), latest_version=code.moves(fix) if code.own else None
        )
        stopping = await still_stopping(context, run, tasks)
        # Tasks that only wait for these may come and go while the scheduler catches up.
        main = [task for task in tasks if task.state != "upstream_failed"] or tasks
        sample = max(main, key=lambda task: task.try_number)
        return Plan(
            what=what,
            changes=(*changes, *code.lines()),
            basis={runs.task_name(task): [task.state, task.try_number, task.max_tries] for task in main},
            before={
                "clear": _stored_clear.dump_python(clear, mode="json"),
                "commit": code.to_run(fix),
                "cleared": [runs.task_name(task) for task in tasks],
                "main": [runs.task_name(task) for task in main],
                "witness": [getattr(sample, name) for name in _SAMPLE_FIELDS],
                "run_ended": run.end and run.end.isoformat(),
            },
            inputs=code.choice(),
            wait=say(_STOPPING, runs.task_names(stopping)) if stopping else None,
        )

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.clear(_stored_clear.validate_python(step.before["clear"]))

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        """Checks one of the tasks, as a clear is all or nothing."""
        run = await context.run(step.fix)
        task_id, map_index, state, try_number, max_tries = step.before["witness"]
        task = await context.read(
            GetTaskInstance(run.dag_id, run.run_id, task_id, map_index), f"the task {task_id}"
        )
        if task.max_tries > max_tries or (task.state != state and task.state in _JUST_CLEARED):
            return True
        if state in ("failed", "success") and task.try_number > try_number:
            return True  # the new code may allow fewer retries, so `max_tries` need not grow
        was_reopened = bool(step.before["run_ended"]) and run.state in ACTIVE_RUN_STATES
        return not try_number and (was_reopened or task.try_number > 0)

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        run = await context.run(step.fix)
        others = await context.tasks(run, *RED, *runs.UNFINISHED, "skipped")
        cleared, main = set(step.before["cleared"]), set(step.before["main"])
        failed = [task for task in others if task.state == "failed"]
        if ours := [task for task in failed if runs.task_name(task) in cleared]:
            again = " again" if all(task.try_number > 1 for task in ours) else ""
            return StepResult("failed", say("{} failed{}.", runs.task_names(ours), again))
        unsuccessful = [task for task in others if runs.task_name(task) in main]
        if run.state in ACTIVE_RUN_STATES:
            if unsuccessful:
                return await runs.still_going(context, step.fix)
            return StepResult("recovering", say("That part succeeded, and the rest of the run goes on."))
        if run.state == "success":
            hidden = say(", but {} is still failed", runs.task_names(failed)) if failed else ""
            return StepResult("worked", say("The run is green{}.", hidden))
        if not failed:
            return StepResult("failed", runs.CUT_SHORT)
        if unsuccessful:
            return StepResult("failed", say("The run failed in {}.", runs.task_names(failed)))
        return StepResult(
            "worked", say("That part succeeded, but the run is red for {}.", runs.task_names(failed))
        )
