"""Tasks that are ready, and wait for a pool, a concurrency limit or a worker."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetDag, GetServer, ListPools
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import names, run_subject
from bot.diagnosis.queries import tasks_in
from bot.diagnosis.rules.deadlock import held_by_waiters
from bot.diagnosis.rules.pods import explain_waiting_pod
from bot.diagnosis.rules.pools import explain_pool, explain_unseen_pool
from bot.diagnosis.rules.queues import executor_for, queue_queries, with_its_queue
from bot.diagnosis.rules.slot_wait import (
    AT_WORK,
    Wait,
    at_work,
    behind_holder,
    dependencies_of,
    held_by,
    wait_of,
)

DEFAULT_PARALLELISM = 32
SEVERAL_SCHEDULER_LOOPS = timedelta(seconds=30)


def explain_slots(
    evidence: Evidence, run: Run, ready: Sequence[TaskInstance], follower: Follower
) -> Finding | None:
    """`ready` holds the run's scheduled and queued tasks."""
    scheduled = sorted((each for each in ready if each.state == "scheduled"), key=_in_order)
    overdue = evidence.now - evidence.settings.queued_after
    queued = sorted((each for each in ready if each.state == "queued"), key=_in_order)
    if scheduled:
        evidence.need(ListPools(), AT_WORK, dependencies_of(scheduled[0]))
        for pool in dict.fromkeys(each.pool for each in scheduled):
            in_pool = [each for each in scheduled if each.pool == pool]
            if finding := explain_pool(wait_of(evidence, run, in_pool), follower):
                return finding
        wait = wait_of(evidence, run, scheduled)
        return (
            _dag_limit(wait, follower)
            or _global_limit(wait)
            or explain_unseen_pool(wait)
            or _unseen_limit(wait)
            or _left_scheduled(wait)
        )
    is_limit_known = evidence.rule_config.limits.parallelism
    if queued and is_limit_known and (full := _global_limit(wait_of(evidence, run, queued))):
        return full
    unclaimed = [each for each in queued if each.queued_at and each.queued_at < overdue]
    if unclaimed:
        return _unclaimed(wait_of(evidence, run, unclaimed))
    return None


def _unclaimed(wait: Wait) -> Finding:
    evidence, task = wait.evidence, wait.task
    queries = (AT_WORK, *queue_queries(task, wait.since))
    evidence.while_reading(queries, [lambda: explain_waiting_pod(evidence, task, is_in_a_pod=False)])
    is_in_a_pod = executor_for(evidence, task, wait.since) == "kubernetes"
    if pod := explain_waiting_pod(evidence, task, is_in_a_pod=is_in_a_pod):
        waiting = wait.finding(pod.cause, pod.confidence, Text(), *pod.evidence)
        return replace(pod, evidence=waiting.evidence, since=waiting.since, alertable=waiting.alertable)
    return _global_limit(wait) or _no_worker(wait, is_in_a_pod=is_in_a_pod)


def _in_order(instance: TaskInstance) -> tuple[str, int]:
    return instance.task_id, instance.map_index


def _dag_limit(wait: Wait, follower: Follower) -> Finding | None:
    evidence, run = wait.evidence, wait.run
    dag, server = evidence.get(GetDag(run.dag_id)), evidence.get(GetServer())
    is_per_run = server is not None and server.major >= 3
    in_dag = [each for each in at_work(evidence) if each.dag_id == run.dag_id]
    counted_in = [each for each in in_dag if each.run_id == run.run_id or not is_per_run]
    refusals = {each.name for each in evidence.get(dependencies_of(wait.task)) or ()}
    cap = dag.max_active_tasks if dag else None
    if "Task Concurrency" in refusals:
        limit, holders = (
            "max_active_tis_per_dag",
            [each for each in in_dag if each.task_id == wait.task.task_id],
        )
        summary = say("waits: as many copies of it are running as `max_active_tis_per_dag` allows")
    elif cap and (len(counted_in) >= cap or "Task Instance Slots Available" in refusals):
        limit, holders = "max_active_tasks", counted_in
        summary = say("waits: the DAG has reached `max_active_tasks={}`", cap)
    else:
        return None
    if wait.is_by_design(holders):
        return None
    taken = _places_taken(evidence, holders)
    finding = wait.finding("concurrency-limit", "high", summary, taken if holders else Text())
    finding = replace(finding, facts={"limit": limit})
    idle = held_by_waiters(finding, wait, holders, say("a place under `{}`", limit))
    if idle and idle.cause != finding.cause:
        return idle
    return chained(idle or finding, behind_holder(evidence, holders, follower))


def _unseen_limit(wait: Wait) -> Finding | None:
    """Before 2.10, the API shows neither `max_active_tis_per_dag` nor that it has been reached."""
    evidence, task = wait.evidence, wait.task
    if not evidence.problem(dependencies_of(task)) or wait.waited <= SEVERAL_SCHEDULER_LOOPS:
        return None
    copies = [
        each for each in at_work(evidence) if (each.dag_id, each.task_id) == (task.dag_id, task.task_id)
    ]
    if not copies or wait.is_by_design(copies):
        return None
    finding = wait.finding(
        "concurrency-limit",
        "low",
        say("waits while other copies of it run, as if `max_active_tis_per_dag` were reached"),
        _places_taken(evidence, copies),
    )
    return replace(finding, alertable=False, facts={"limit": "max_active_tis_per_dag"})


def _left_scheduled(wait: Wait) -> Finding | None:
    """The scheduler queues a ready task within seconds, so a longer wait is trouble even with no reason."""
    evidence, run, task = wait.evidence, wait.run, wait.task
    patience = evidence.settings.queued_after
    own = [each for each in at_work(evidence) if (each.dag_id, each.run_id) == (run.dag_id, run.run_id)]
    if wait.waited <= patience or wait.is_by_design(own):
        return None
    green = evidence.get(tasks_in(run, "success"))
    if task.start or task.end or green is None or green.truncated:
        # Back from a retry's delay or a trigger, or after a task not listed, it may have only just got here.
        unchanged = replace(tasks_in(run, "scheduled"), updated_before=evidence.now - patience, limit=1)
        if not evidence.total(unchanged):
            return None
    unmet = [each.name for each in evidence.get(dependencies_of(task)) or ()]
    finding = wait.finding(
        "unknown",
        "low",
        say("is scheduled and has not been queued, and the evidence does not say why"),
        say("Airflow lists these conditions as not met: {}.", names(unmet))
        if unmet
        else say("Nothing points to a pause, a dead scheduler, a full pool or a limit."),
    )
    step = say("Look for `{}` in the scheduler's log, which says why it passes a task over.", task.task_id)
    return replace(finding, subject=run_subject(run), next_step=step)


def _global_limit(wait: Wait) -> Finding | None:
    evidence = wait.evidence
    known = evidence.rule_config.limits.parallelism
    holders = [each for each in at_work(evidence) if each.state == "running" or wait.task.state != "queued"]
    busy = len(holders) + evidence.total(AT_WORK) - len(at_work(evidence))
    is_waiting_long = wait.waited > evidence.settings.queued_after
    if busy < (known or DEFAULT_PARALLELISM) or not (known or is_waiting_long) or wait.is_by_design(holders):
        return None
    assumed = "" if known else ", assuming the default"
    finding = wait.finding(
        "concurrency-limit",
        "high" if known else "medium",
        say("waits: Airflow is running as many tasks as `parallelism` allows"),
        say(
            "{} places are taken{} The limit is {}{}.",
            busy,
            held_by(evidence, holders),
            known or DEFAULT_PARALLELISM,
            assumed,
        ),
    )
    finding = replace(finding, facts={"limit": "parallelism"})
    return held_by_waiters(finding, wait, holders, say("a place under `parallelism`")) or finding


def _no_worker(wait: Wait, *, is_in_a_pod: bool) -> Finding:
    evidence = wait.evidence
    running = [
        each for each in at_work(evidence) if each.state == "running" and each.queue == wait.task.queue
    ]
    is_passed_over = any(each.queued_at and each.queued_at > wait.since for each in running)
    if running and not is_passed_over and not is_in_a_pod:
        taken = _places_taken(evidence, running)
        finding = wait.finding(
            "concurrency-limit", "medium", say("waits: all workers seem to be busy"), taken
        )
        return replace(finding, facts={"limit": "parallelism"})
    finding = wait.finding("stuck-queued", "medium", say("is queued, and no worker has taken it"))
    return with_its_queue(evidence, replace(finding, retry="unclear"), wait.task, wait.since)


def _places_taken(evidence: Evidence, holders: Sequence[TaskInstance]) -> Text:
    return say("{} taken{}", counted(len(holders), "place is", "places are"), held_by(evidence, holders))
