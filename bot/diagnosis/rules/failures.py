"""The failed tasks of one run."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from bot.airflow.model import UNDER_WAY_STATES, Run, TaskInstance
from bot.airflow.queries import GetTaskInstance, ListTaskInstances
from bot.core.text import say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.chains import Follower, chained, is_unfollowed
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import names
from bot.diagnosis.outcomes.runs import ended_in, outcome_at_best, outcome_of
from bot.diagnosis.queries import log_of, tasks_in, verdict_on, widened
from bot.diagnosis.rules.child_runs import explain_failed_trigger
from bot.diagnosis.rules.fail_fast import forced_in, without_the_stopped
from bot.diagnosis.rules.failed_task import explain_failure
from bot.diagnosis.rules.failure_in_run import explain_masked_failure, in_its_run
from bot.diagnosis.rules.mapped import by_error, sample_of, with_indexes
from bot.diagnosis.rules.overload import OVERLOAD_SYMPTOMS, explain_overload
from bot.diagnosis.rules.sensors import explain_awaited
from bot.diagnosis.scopes import asked_index, is_asked_about
from bot.evidence.answers import side_by_side
from bot.evidence.query import Query

MOST_LOGS_PER_RUN = 3


def explain_failures(
    evidence: Evidence, run: Run, follower: Follower, only: Collection[str]
) -> list[Finding]:
    """A finding for each failed task, earliest first, since later failures often follow from it."""
    groups = _failed_tasks(evidence, run, only)
    if not groups:
        return []
    at_best = outcome_at_best(evidence, run)
    harmless = {*at_best.covered_by, *at_best.failed_teardowns}
    groups = [group for group in groups if group[0].task_id not in at_best.echoes]
    groups.sort(key=lambda group: group[0].task_id in harmless)
    steps = [partial(_explain, evidence, run, group, follower) for group in groups[:MOST_LOGS_PER_RUN]]
    # A task that `fail_fast` stopped has no end time. Asking now saves a wave.
    was_cut = len(groups) > 1 and any(each.state == "failed" and not each.end for each, *_ in groups)
    soon_needed: list[Query[object]] = [
        *(ended_in(run) if harmless else []),
        *([forced_in(run)] if was_cut else []),
    ]
    found = evidence.while_reading(soon_needed, steps)
    outcome = outcome_of(evidence, run)
    findings = [
        finding
        for group, (first, *rest) in zip(groups, found, strict=False)
        for finding in (in_its_run(outcome, group[0].task_id, first), *rest)
    ]
    findings = without_the_stopped(evidence, run, findings)
    if unread := [group[0].task_id for group in groups[MOST_LOGS_PER_RUN:]]:
        others = say("Also failed, with logs not read: {}.", names(unread))
        findings[0] = findings[0].with_evidence(others)
    if findings and run.state == "success" and groups[0][0].task_id in outcome.real_failures:
        return [explain_masked_failure(evidence, outcome, groups[0][0], findings[0]), *findings]
    return findings


def _failed_list(evidence: Evidence, run: Run) -> ListTaskInstances:
    """The first page is enough when all of the failures are map indexes of the task on it."""
    first = tasks_in(run, "failed")
    page = evidence.get(first)
    task_ids = {each.task_id for each in evidence.items(first)}
    if page and page.truncated and len(task_ids) == 1 and _count(evidence, run, *task_ids) == page.total:
        return first
    return widened(evidence, first)


def _count(evidence: Evidence, run: Run, task_id: str) -> int:
    return evidence.total(replace(tasks_in(run, "failed"), task_id=task_id, limit=1))


def _failed_tasks(evidence: Evidence, run: Run, only: Collection[str]) -> list[list[TaskInstance]]:
    failed = list(evidence.items(_failed_list(evidence, run)))
    if run.state == "running":
        failed += [
            each for each in evidence.items(tasks_in(run, *UNDER_WAY_STATES)) if each.state == "up_for_retry"
        ]
    if (
        (page := evidence.get(_failed_list(evidence, run)))
        and page.truncated
        and (asked := asked_index(only))
    ):
        one = evidence.get(GetTaskInstance(run.dag_id, run.run_id, *asked))
        failed += [one] if one and one.state == "failed" and one not in failed else []
    by_task = defaultdict(list)
    for each in sorted(
        failed, key=lambda one: (one.state != "failed", one.end or evidence.now, one.map_index)
    ):
        if is_asked_about(each, only):
            by_task[each.task_id].append(each)
    return list(by_task.values())


def _explain(evidence: Evidence, run: Run, group: list[TaskInstance], follower: Follower) -> list[Finding]:
    instance = group[0]
    page, indexes = evidence.get(_failed_list(evidence, run)), len(group)
    if page and page.truncated and indexes > 1:
        indexes = max(indexes, _count(evidence, run, instance.task_id))
    explain = partial(_explain_one, evidence, run, indexes=indexes, follower=follower)
    evidence.while_reading(map(log_of, sample_of(group)), [partial(explain, instance)])
    alike = by_error(evidence, group)
    found = side_by_side(partial(explain, each[0]) for each in alike)
    leads = with_indexes([each[0] for each in found], alike, indexes)
    return [*leads, *(finding for each in found for finding in each[1:])]


def _explain_one(
    evidence: Evidence, run: Run, instance: TaskInstance, *, indexes: int, follower: Follower
) -> list[Finding]:
    steps: list[Callable[[], Finding | None]] = [
        lambda: explain_failure(evidence, instance, run, indexes),
        lambda: _behind(evidence, instance, follower),
    ]
    failure, behind = side_by_side(steps)
    assert failure is not None
    if behind is None or is_unfollowed(behind):
        return [failure]
    if behind.cause == "triggered-run-failed":
        is_final = instance.state == "failed"
        return [
            behind if is_final else replace(behind, fixes=(behind.root or failure).fixes, alertable=False)
        ]
    if behind.cause == "overload":
        return [failure, behind] if failure.cause in OVERLOAD_SYMPTOMS else [failure]
    if behind.cause == "waits-for-missing-run":
        return [replace(behind, fixes=(*behind.fixes, *failure.fixes), alertable=failure.alertable), failure]
    if behind.root is None:
        return [
            replace(
                failure,
                evidence=(*failure.evidence, *behind.evidence),
                retry=behind.retry,
                retry_reason=behind.retry_reason,
                next_step=behind.next_step,
                chain=behind.chain,
            )
        ]
    if failure.cause == UNKNOWN:
        failure = replace(failure, cause=behind.cause, confidence=behind.confidence)
    return [replace(chained(failure, behind.root, keep_fixes=True), chain=behind.chain, retry="futile")]


def _behind(evidence: Evidence, instance: TaskInstance, follower: Follower) -> Finding | None:
    if instance.triggers_a_run:
        return explain_failed_trigger(evidence, instance, follower)
    verdict = verdict_on(evidence, instance)
    if verdict and verdict.cause in OVERLOAD_SYMPTOMS:
        return explain_overload(evidence, instance)
    if verdict and (verdict.awaited or instance.external_dag_id):
        return explain_awaited(evidence, instance, follower)
    return None
