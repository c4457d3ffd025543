"""Watches a backfill's runs: why they fail, and which of their tasks wait or hang."""

from dataclasses import dataclass
from datetime import timedelta

from bot.airflow.model import ACTIVE_RUN_STATES, TaskInstance
from bot.airflow.queries import ListTaskInstances
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.graph import one_per_task
from bot.diagnosis.rules.ids import NEW_TASK_OLD_DATE
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import FixRequest, Step
from bot.fixes.runs import UNFINISHED

LONGEST_WAIT = timedelta(minutes=5)
SHORTEST_HANG = timedelta(minutes=15)
UNTIMED_HANG = timedelta(hours=2)
_LOGS_READ = 3


@dataclass(frozen=True)
class RunFailure:
    causes: tuple[str, ...]
    failed: tuple[TaskInstance, ...]

    @property
    def is_expected(self) -> bool:
        """Only when every failed task was read, and each is newer than the date."""
        return (
            set(self.causes) == {NEW_TASK_OLD_DATE}
            and len({task.task_id for task in self.failed}) <= _LOGS_READ
        )


async def diagnose_run(context: FixContext, step: Step) -> RunFailure | None:
    """Why the step's run failed. None while it goes on, since more of it may fail."""
    try:
        run = await context.run(step.fix)
        failed = await context.tasks(run, "failed")
    except NotApplicableError:
        return RunFailure((), ())
    if run.state in ACTIVE_RUN_STATES and failed:
        return None
    findings = [await context.cause_of(task) for task in one_per_task(reversed(failed))[-_LOGS_READ:]]
    return RunFailure(tuple(each.cause if each else UNKNOWN for each in findings), tuple(failed))


async def unfinished_tasks(
    context: FixContext, request: FixRequest, in_flight: list[Step]
) -> list[TaskInstance] | None:
    """The unfinished tasks of these steps' runs, or None when they cannot all be read."""
    if not in_flight:
        return []
    states = await context.known_states(state for state in UNFINISHED if state != "none")
    page = await context.try_read(ListTaskInstances(dag_id=request.fix.dag_id, states=states, limit=500))
    ours = {step.fix.run_id for step in in_flight}
    return [task for task in page.items if task.run_id in ours] if page and not page.truncated else None


def idle_runs(in_flight: list[Step], tasks: list[TaskInstance]) -> list[str]:
    """A key for each run with no working task. It includes the waiting tasks, so progress changes it."""
    waiting = {step.fix.run_id: set[str]() for step in in_flight if step.fix.run_id}
    for task in tasks:
        waiting[task.run_id].add(task.task_id)
    busy = {task.run_id for task in tasks if task.state not in ("scheduled", "queued")}
    return [" ".join((run_id, *sorted(names))) for run_id, names in waiting.items() if run_id not in busy]


def hanging(context: FixContext, request: FixRequest, tasks: list[TaskInstance]) -> TaskInstance | None:
    def is_overdue(task: TaskInstance) -> bool:
        usual = request.memory["task_seconds"].get(task.task_id)
        limit = UNTIMED_HANG if usual is None else max(SHORTEST_HANG, 3 * timedelta(seconds=usual))
        return task.state == "running" and task.start is not None and context.now - task.start > limit

    return next(filter(is_overdue, tasks), None)
