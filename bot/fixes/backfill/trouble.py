"""What goes wrong during a backfill: why its runs fail, and which of its tasks wait or hang."""

from dataclasses import dataclass
from datetime import timedelta

from bot.airflow.model import ACTIVE_RUN_STATES, TaskInstance
from bot.airflow.queries import ListTaskInstances
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Order, Step
from bot.fixes.runs import UNFINISHED

NEW_TASK = "new-task-old-date"
# Ways to fail that too many runs at once can bring about.
DEATHS = frozenset(
    (
        "zombie",
        "out-of-memory",
        "sigterm",
        "pod-evicted",
        "pod-start-failure",
        "stuck-queued",
        "executor-state-mismatch",
        "log-missing",
        "metadata-db",
        "rate-limit",
    )
)
LONGEST_WAIT = timedelta(minutes=5)
SHORTEST_HANG = timedelta(minutes=15)
UNTIMED_HANG = timedelta(hours=2)
_LOGS_READ = 3


@dataclass(frozen=True)
class Autopsy:
    causes: tuple[str, ...]
    failed: tuple[TaskInstance, ...]

    @property
    def is_expected(self) -> bool:
        """Only when every failed task was read, and each is newer than the date."""
        return set(self.causes) == {NEW_TASK} and len({task.task_id for task in self.failed}) <= _LOGS_READ


async def autopsy(site: FixContext, step: Step) -> Autopsy | None:
    """None while the run goes on, since more of it may fail."""
    try:
        run = await site.run(step.fix)
        failed = await site.tasks(run, "failed")
    except NotApplicableError:
        return Autopsy((), ())
    if run.state in ACTIVE_RUN_STATES and failed:
        return None
    one_per_task = list({task.task_id: task for task in reversed(failed)}.values())
    findings = [await site.cause_of(task) for task in one_per_task[-_LOGS_READ:]]
    return Autopsy(tuple(each.cause if each else "unknown" for each in findings), tuple(failed))


async def unfinished_tasks(
    site: FixContext, order: Order, in_flight: list[Step]
) -> list[TaskInstance] | None:
    """None when they cannot all be read."""
    if not in_flight:
        return []
    states = await site.known_states(state for state in UNFINISHED if state != "none")
    page = await site.glance(ListTaskInstances(dag_id=order.fix.dag_id, states=states, limit=500))
    ours = {step.fix.run_id for step in in_flight}
    return [task for task in page.items if task.run_id in ours] if page and not page.truncated else None


def idle_runs(in_flight: list[Step], tasks: list[TaskInstance]) -> list[str]:
    """Those in which no task works. Each is named with its waiting tasks, so that progress renames it."""
    waiting = {step.fix.run_id: set[str]() for step in in_flight if step.fix.run_id}
    for task in tasks:
        waiting[task.run_id].add(task.task_id)
    busy = {task.run_id for task in tasks if task.state not in ("scheduled", "queued")}
    return [" ".join((run_id, *sorted(names))) for run_id, names in waiting.items() if run_id not in busy]


def hanging(site: FixContext, order: Order, tasks: list[TaskInstance]) -> TaskInstance | None:
    def is_overdue(task: TaskInstance) -> bool:
        usual = order.memory["task_seconds"].get(task.task_id)
        limit = UNTIMED_HANG if usual is None else max(SHORTEST_HANG, 3 * timedelta(seconds=usual))
        return task.state == "running" and task.start is not None and site.now - task.start > limit

    return next(filter(is_overdue, tasks), None)
