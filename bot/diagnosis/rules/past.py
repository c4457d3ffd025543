"""A task that `depends_on_past` holds back."""

from collections.abc import Collection
from functools import partial

from bot.airflow.model import UNDER_WAY_STATES, Run, Task, TaskInstance
from bot.core.text import counted, say
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import parents_of
from bot.diagnosis.history import is_finished
from bot.diagnosis.naming import run_name, task_name, task_subject
from bot.diagnosis.queries import every_task_in, known_runs, tasks_of
from bot.diagnosis.rules.ids import DEPENDS_ON_PAST
from bot.diagnosis.rules.slot_wait import dependencies_of


def explain_past(evidence: Evidence, run: Run, follower: Follower, only: Collection[str]) -> Finding | None:
    held = _next_in_line(evidence, run, only)
    if held is None:
        return None
    instance, task = held
    earlier = [each for each in known_runs(evidence, run.dag_id) if each.data_date < run.data_date]
    earlier.sort(key=lambda each: each.data_date)
    # Runs that are merely blocked too lie between this one and the one that began it.
    candidates = [
        *[each for each in earlier if is_finished(each)][-1:],
        *[each for each in earlier if not is_finished(each)][:1],
    ]
    awaited = [task.task_id, *(task.downstream if task.wait_for_downstream else ())]
    query = dependencies_of(instance)
    behind = evidence.while_reading(
        [query], (partial(follower.behind_run, each, awaited) for each in candidates)
    )
    reasons = evidence.get(query)
    if reasons is not None and not any(each.name == "Previous Dagrun State" for each in reasons):
        return None
    blocker, root = next(
        ((each, found) for each, found in zip(candidates, behind, strict=True) if found), (None, None)
    )
    if root is None and (reasons is None or any(not is_finished(each) for each in earlier)):
        return None  # the run before is simply still at work
    setting = "wait_for_downstream" if task.wait_for_downstream else "depends_on_past"
    blocked = sum(not is_finished(each) and each != blocker for each in known_runs(evidence, run.dag_id))
    at = root.subject.task_id if root else None
    is_behind_a_child = task.wait_for_downstream and at in task.downstream
    needed = say("`{}`", at) if is_behind_a_child else say("it")
    finding = Finding(
        cause=DEPENDS_ON_PAST,
        subject=task_subject(instance),
        confidence="medium" if reasons is None else "high",
        retry="futile",
        summary=say("{} cannot start until {} has succeeded in an earlier run", task_name(instance), needed),
        evidence=(
            say(
                "It has `{}`, and {}has not succeeded in {}.",
                setting,
                say("`{}` ", at) if is_behind_a_child else "",
                run_name(blocker) if blocker else "the run before",
            ),
            say("{} behind that one.", counted(blocked, "run waits", "runs wait")),
        ),
        since=run.start,
    )
    return chained(finding, root, *([run_name(blocker)] if blocker else []))


def _next_in_line(evidence: Evidence, run: Run, only: Collection[str]) -> tuple[TaskInstance, Task] | None:
    """A task that depends on the past, and that nothing in its own run holds back."""
    tasks = tasks_of(evidence, run.dag_id)
    parents = parents_of(tasks)
    if not any(task.waits_for_the_past for task in tasks.values()):
        return None
    unstarted = every_task_in(evidence, run, "none")
    others = (*every_task_in(evidence, run, *UNDER_WAY_STATES), *every_task_in(evidence, run, "failed"))
    unfinished = {each.task_id for each in (*unstarted, *others)}
    for each in sorted(unstarted, key=lambda one: (one.task_id, one.map_index)):
        task = tasks.get(each.task_id)
        is_next = unfinished.isdisjoint(parents.get(each.task_id, ())) and (not only or each.task_id in only)
        if task and is_next and task.waits_for_the_past:
            return each, task
    return None
