"""A task that waits for a slot, and the tasks that hold the slots."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetRun, ListDependencies, ListTaskInstances
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Confidence, Finding
from bot.diagnosis.graph import parents_of
from bot.diagnosis.history import green_lengths, length
from bot.diagnosis.naming import names, run_name, task_name, task_subject
from bot.diagnosis.queries import SLOT_HOLDING_STATES, known_runs, need_outline, tasks_in, tasks_of, widened

AT_WORK = ListTaskInstances(states=SLOT_HOLDING_STATES)


@dataclass(frozen=True)
class Wait:
    """The first of a run's tasks that wait, and how many do."""

    evidence: Evidence
    run: Run
    task: TaskInstance
    count: int
    since: datetime
    widest: int  # the most slots that one of them needs in the first one's pool

    @property
    def waited(self) -> timedelta:
        return self.evidence.now - self.since

    def finding(self, cause: str, confidence: Confidence, summary: Text, *lines: Text) -> Finding:
        others = (
            f", as {counted(self.count - 1, 'other task does', 'other tasks do')}" if self.count > 1 else ""
        )
        return Finding(
            cause=cause,
            subject=task_subject(self.task),
            confidence=confidence,
            retry="futile",
            summary=say("{} {}", task_name(self.task), summary),
            evidence=(
                say("It has waited for {} in {}{}.", self.waited, run_name(self.run), others),
                *filter(None, lines),
            ),
            since=self.since,
            alertable=self.waited > self.evidence.settings.stalled_after,
        )

    def is_by_design(self, holders: Sequence[TaskInstance]) -> bool:
        """Whether the run only queues behind its own tasks, and is no slower than usual."""
        greens = green_lengths(known_runs(self.evidence, self.run.dag_id))
        is_own = all((each.dag_id, each.run_id) == (self.run.dag_id, self.run.run_id) for each in holders)
        return (
            bool(holders and greens) and is_own and length(self.run, self.evidence.now) <= 1.5 * max(greens)
        )


def at_work(evidence: Evidence) -> tuple[TaskInstance, ...]:
    """The tasks of every DAG that hold a slot."""
    return evidence.items(widened(evidence, AT_WORK))


def wait_of(evidence: Evidence, run: Run, waiting: Sequence[TaskInstance]) -> Wait:
    first = waiting[0]
    parents = parents_of(tasks_of(evidence, run.dag_id)).get(first.task_id, ())
    released = [each.end for each in evidence.items(tasks_in(run, "success")) if each.task_id in parents]
    moments = filter(None, (run.start, first.end, first.queued_at, *released))
    widest = max(each.pool_slots for each in waiting if each.pool == first.pool)
    return Wait(evidence, run, first, len(waiting), max(moments, default=run.run_after), widest)


def dependencies_of(task: TaskInstance) -> ListDependencies:
    return ListDependencies(task.dag_id, task.run_id, task.task_id, task.map_index)


def held_by(evidence: Evidence, holders: Sequence[TaskInstance]) -> Text:
    if not holders:
        return say(".")
    busiest = Counter(f"{each.dag_id}.{each.task_id}" for each in holders).most_common()
    longest = max(length(each, evidence.now) for each in holders)
    most = "up to " if len(holders) > 1 else ""
    return say(" by {}, for {}{} so far.", names(name for name, _ in busiest), most, longest)


def oldest_of(evidence: Evidence, holders: Sequence[TaskInstance]) -> TaskInstance | None:
    return max(holders, key=lambda each: length(each, evidence.now), default=None)


def behind_holder(evidence: Evidence, holders: Sequence[TaskInstance], follower: Follower) -> Finding | None:
    oldest = oldest_of(evidence, holders)
    if oldest is None or length(oldest, evidence.now) < evidence.settings.hung_margin:
        return None
    query = GetRun(oldest.dag_id, oldest.run_id)
    evidence.while_reading([query], [partial(need_outline, evidence, oldest.dag_id)])
    run = evidence.get(query)
    behind = follower.behind_run(run, [oldest.task_id]) if run else None
    return behind if behind and behind.subject == task_subject(oldest) else None
