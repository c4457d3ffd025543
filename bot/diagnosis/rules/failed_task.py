"""Why one task failed: its log, weighed against Airflow's events and the task's history."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bot.airflow.model import UNMAPPED, Run, TaskInstance
from bot.airflow.queries import GetDetails, GetRun, GetServer, ListTasks
from bot.core.text import Text, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.changes.compare import need_for_changes
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.history import length
from bot.diagnosis.logs import LogVerdict, dbt
from bot.diagnosis.logs.finding import finding_from_log
from bot.diagnosis.naming import note_on, run_name, task_fix, task_name, task_subject
from bot.diagnosis.queries import (
    compiled_sql_of,
    endings_in,
    is_log_arriving,
    is_log_pending,
    is_log_whole,
    log_of,
    task_history,
    verdict_on,
)
from bot.diagnosis.rules.component_logs import ending_query, read_ending, with_ending
from bot.diagnosis.rules.executors import executor_of
from bot.diagnosis.rules.lost_task import ENDED_FROM_OUTSIDE, explain_lost_task
from bot.diagnosis.rules.new_task import explain_new_task
from bot.diagnosis.rules.pending_retry import while_retrying
from bot.diagnosis.rules.pods import pods_of_failure, with_pods
from bot.diagnosis.rules.retry_outlook import with_retry_outlook
from bot.diagnosis.rules.run_input import explain_run_input
from bot.diagnosis.rules.sensor_wait import time_waited, with_wait
from bot.diagnosis.rules.what_changed import with_changes
from bot.evidence.answers import side_by_side


def explain_failure(
    evidence: Evidence, instance: TaskInstance, run: Run | None = None, failed_indexes: int = 1
) -> Finding:
    """Reads one log. With several `failed_indexes` of a mapped task, the retry is for them all."""
    _need_all(evidence, instance, run)
    run = run or evidence.get(GetRun(instance.dag_id, instance.run_id))
    # The changes are looked up with a placeholder, so that their reads share a wave with the cause's.
    placeholder = _unknown(instance, Text())
    finding, _ = side_by_side(
        [
            lambda: _cause_in_run(evidence, instance, run),
            lambda: with_changes(evidence, placeholder, instance),
        ]
    )
    executor = executor_of(instance)
    is_settled = finding.confidence == "high" and finding.cause != "log-missing"
    finding = replace(
        finding,
        since=instance.end,
        facts={"executor": executor, **finding.facts} if executor else finding.facts,
        fixes=finding.fixes or _fixes(instance, failed_indexes),
        log_pending=finding.log_pending or (not is_settled and is_log_pending(evidence, instance)),
    )
    if finding.cause == "new-task-old-date":
        return finding
    notes = note_on(instance) or note_on(run)
    finding = replace(finding, evidence=(_when(evidence, instance, run), *notes, *finding.evidence))
    finding = with_changes(evidence, with_retry_outlook(evidence, finding, instance), instance)
    return while_retrying(evidence, finding, instance) if instance.state == "up_for_retry" else finding


def _need_all(evidence: Evidence, instance: TaskInstance, run: Run | None) -> None:
    dag_id = instance.dag_id
    steps: list[Callable[[], None]] = [
        lambda: evidence.need(GetServer(), GetDetails(dag_id), ListTasks(dag_id)),
        lambda: evidence.need(log_of(instance), endings_in(dag_id, instance.run_id)),
        lambda: evidence.need(task_history(evidence, instance)),
        lambda: evidence.need(sql) if (sql := compiled_sql_of(instance)) else None,
        lambda: need_for_changes(evidence, instance),
        lambda: None if run else evidence.need(GetRun(dag_id, instance.run_id)),
    ]
    side_by_side(steps)


def _cause_in_run(evidence: Evidence, instance: TaskInstance, run: Run | None) -> Finding:
    finding = with_wait(evidence, _with_other_sources(evidence, instance), instance)
    if run is None:
        return finding
    return (
        explain_run_input(evidence, run, instance, finding)
        or explain_new_task(evidence, run, instance, finding)
        or finding
    )


def _with_other_sources(evidence: Evidence, instance: TaskInstance) -> Finding:
    """Every optional source is asked in the wave in which Airflow is asked its last questions."""
    verdict = verdict_on(evidence, instance)
    cause = partial(_cause, evidence, instance, verdict)
    pods = partial(pods_of_failure, evidence, instance, verdict)
    lines = ending_query(evidence, instance, verdict)
    steps: list[Callable[[], Any]] = [cause, pods, partial(read_ending, evidence, lines)]
    finding, its_pods, _ = side_by_side(steps)
    return with_ending(evidence, with_pods(finding, instance, verdict, its_pods), instance, lines)


def _cause(evidence: Evidence, instance: TaskInstance, verdict: LogVerdict | None) -> Finding:
    if lost := explain_lost_task(evidence, instance, verdict):
        return lost
    if verdict is None:
        return _unknown(instance, say("Its log could not be read."))
    says_why = verdict.ending == "failure" and verdict.confidence == "high"
    if is_log_arriving(evidence, instance) and not says_why:
        return _log_not_in_yet(instance, verdict)
    is_whole = is_log_whole(evidence, instance)
    if verdict.cause is None or verdict.ending == "cut-off":
        return replace(_unknown(instance, _no_error(verdict, is_whole)), excerpt="\n".join(verdict.excerpt))
    finding = _from_log(instance, verdict, is_whole)
    return replace(finding, excerpt=_dbt_sql(evidence, instance, verdict) or finding.excerpt)


def _dbt_sql(evidence: Evidence, instance: TaskInstance, verdict: LogVerdict) -> str | None:
    query = compiled_sql_of(instance)
    if query is None or verdict.dbt_node is None:
        return None
    return dbt.sql_excerpt(verdict.dbt_node, evidence.get(query) or "")


def plain_failure(evidence: Evidence, instance: TaskInstance) -> Finding | None:
    """From the log alone, if it ends in the task's own exception and leads to no other DAG."""
    verdict = verdict_on(evidence, instance)
    if verdict is None or verdict.ending != "failure" or verdict.awaited or not verdict.exception_type:
        return None
    if verdict.cause in ENDED_FROM_OUTSIDE:
        return None
    return _from_log(instance, verdict, is_log_whole(evidence, instance))


def _from_log(instance: TaskInstance, verdict: LogVerdict, is_whole: bool) -> Finding:
    finding = finding_from_log(verdict, task_subject(instance))
    return replace(
        finding,
        summary=say("{} failed: {}", task_name(instance), finding.summary),
        confidence="medium" if finding.confidence == "high" and not is_whole else finding.confidence,
    )


def _log_not_in_yet(instance: TaskInstance, verdict: LogVerdict) -> Finding:
    seen = "Airflow finds no log for it yet" if verdict.ending == "no-log" else "Its log has no ending yet"
    return replace(
        _unknown(instance, say("{}. Remote log storage can lag by a few minutes.", seen)),
        summary=say("{} failed, and its log has not fully arrived", task_name(instance)),
        next_step=say("Ask again in a minute or two, before you retry it."),
        excerpt="\n".join(verdict.excerpt),
    )


def _no_error(verdict: LogVerdict, is_whole: bool) -> Text:
    if not is_whole:
        return say("The part of its log that was read holds no error.")
    if verdict.ending == "cut-off" and verdict.message:
        return say("Its log ends after the error below, and Airflow recorded nothing more about it.")
    if verdict.ending == "cut-off":
        return say("Its log just stops, yet Airflow recorded no missed heartbeat and no change by hand.")
    return say("Its log shows no failure, so its state was probably changed from outside.")


def _unknown(instance: TaskInstance, reason: Text) -> Finding:
    return unexplained(
        subject=task_subject(instance),
        summary=say("{} failed, and the evidence does not say why", task_name(instance)),
        evidence=(reason,),
    )


def _when(evidence: Evidence, instance: TaskInstance, run: Run | None) -> Text:
    where = run_name(run) if run else say("run `{}`", instance.run_id)
    ended = say(" at {}", instance.end) if instance.end else ""
    spent = time_waited(evidence, instance) or length(instance, evidence.now)
    took = say(" after {}", spent) if instance.start and instance.end else ""
    tries = instance.max_tries + 1
    attempt = f", on try {instance.try_number} of {tries}" if tries > 1 and instance.try_number else ""
    return say("It failed{}{}{} in {}{}.", ended, took, "," if ended else "", where, attempt)


def _fixes(instance: TaskInstance, failed_indexes: int) -> tuple[Fix, ...]:
    return (task_fix("retry", replace(instance, map_index=UNMAPPED) if failed_indexes > 1 else instance),)
