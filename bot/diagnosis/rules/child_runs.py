"""A task that triggers a run of another DAG, and waits for it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetDag, GetRun, ListDags, ListRuns
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower, chained, is_unfollowed
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import SUB_DAG, starts_a_run
from bot.diagnosis.history import length
from bot.diagnosis.naming import misspelt_as, run_name, task_fix, task_name, task_subject
from bot.diagnosis.queries import known_runs, log_of, log_text, need_outline
from bot.diagnosis.rules.ids import PAUSED
from bot.evidence.answers import side_by_side

MOST_CHILDREN_FOLLOWED = 5
TRIGGERS_WITHIN = timedelta(minutes=1)

_NAMES_THE_RUN = re.compile(
    r"Waiting for dag run to complete.*? run_id=(\S+)|Waiting for \S+ on (.{1,250}?) to become allowed"
    r"|failed with failed states .* for run_ids \['([^']+)'"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d [\d:.]+[+-]\d\d:\d\d")
_CHILD_FAILED = ("failed with failed state", "DagRun finished with failed state")
_RUN_EXISTS = ("DagRunAlreadyExists", "Dag Run already exists")
_NOTHING_TO_RESET = re.compile(r"API_SERVER_ERROR: .{0,200}Dag run with run_id: \S+ not found")


def child_run(evidence: Evidence, task: TaskInstance) -> Run | None:
    """The run that the task's latest try started."""
    if task.operator == SUB_DAG:
        return _run_called(evidence, f"{task.dag_id}.{task.task_id}", str(task.logical_date))
    dag_id = task.external_dag_id
    if not (task.triggers_a_run and dag_id and task.start):
        return None
    evidence.while_reading([log_of(task)], [partial(need_outline, evidence, dag_id)])
    text, runs, start = log_text(evidence, task), known_runs(evidence, dag_id), task.start
    if named := ["".join(groups) for groups in _NAMES_THE_RUN.findall(text)]:
        return _run_called(evidence, dag_id, named[-1])
    if any(words in text for words in _RUN_EXISTS):
        return None
    # A deferred task's log names no run, and a running one's may not be readable.
    timely = [
        run
        for run in runs
        if run.run_type in ("manual", "triggered")
        if any(
            when and timedelta() <= when - start < TRIGGERS_WITHIN
            for when in (run.run_after, run.logical_date)
        )
    ]
    return timely[0] if len(timely) == 1 else None


def _run_called(evidence: Evidence, dag_id: str, name: str) -> Run | None:
    """`name` is the run's id, or on Airflow 2 its logical date."""
    for run in known_runs(evidence, dag_id):
        if name in (run.run_id, str(run.logical_date)):
            return run
    if not _DATE.fullmatch(name):
        return evidence.get(GetRun(dag_id, name))
    with suppress(ValueError):
        date = datetime.fromisoformat(name)
        return next(iter(evidence.items(ListRuns(dag_id=dag_id, logical_from=date, logical_to=date))), None)
    return None


def explain_children(
    evidence: Evidence, under_way: Sequence[TaskInstance], follower: Follower
) -> list[Finding]:
    waiting = [each for each in under_way if starts_a_run(each) and each.state in ("running", "deferred")]
    followed = sorted(waiting, key=lambda each: each.start or evidence.now)[:MOST_CHILDREN_FOLLOWED]
    if more := len(waiting) - len(followed):
        evidence.skip(f"{counted(more, 'more triggered run')}, so one that is held up may be missed")
    return list(filter(None, side_by_side(partial(_held_up, evidence, each, follower) for each in followed)))


def _held_up(evidence: Evidence, task: TaskInstance, follower: Follower) -> Finding | None:
    child = child_run(evidence, task)
    behind = follower.behind_run(child) if child and child.state != "success" else None
    if child is None or behind is None or is_unfollowed(behind):
        return None
    is_paused, waited = behind.cause == PAUSED, length(task, evidence.now)
    finding = Finding(
        cause="waiting-for-dag",
        subject=task_subject(task),
        confidence="high",
        retry="futile",
        summary=say(
            "{} waits for `{}`, which is {}",
            task_name(task),
            child.dag_id,
            "paused" if is_paused else "held up",
        ),
        evidence=(say("It started {} and has waited for {}.", run_name(child), waited),),
        facts={"awaited_dag": child.dag_id, "branch": "trigger"},
        since=task.start,
        alertable=is_paused
        or ((behind.root or behind).alertable and waited > evidence.settings.stalled_after),
    )
    return chained(finding, behind)


def explain_failed_trigger(evidence: Evidence, task: TaskInstance, follower: Follower) -> Finding | None:
    """None when the task failed for a reason of its own, which its log then gives."""
    dag_id = task.external_dag_id or ""
    child, text = child_run(evidence, task), log_text(evidence, task)
    if evidence.is_missing(GetDag(dag_id)):
        known = (each.dag_id for each in evidence.items(ListDags()) if not each.is_stale)
        near = misspelt_as(dag_id, known)
        return replace(
            _failure(task, say("it triggers `{}`, and Airflow has no such DAG", dag_id)),
            evidence=(say("The nearest name is `{}`.", near),) if near else (),
            next_step=say("Correct `trigger_dag_id`, or deploy `{}`. Then retry.", dag_id),
        )
    if any(words in text for words in _RUN_EXISTS):
        return replace(
            _failure(task, say("`{}` already has the run that it tried to start", dag_id)),
            retry_reason=say("It would ask for the same run id or logical date again."),
            next_step=say(
                "If that run has done the work, mark `{}` a success. "
                "To run it again each time, set `reset_dag_run=True` on the task.",
                task.task_id,
            ),
            fixes=(task_fix("mark-success", task),),
        )
    if _NOTHING_TO_RESET.search(text):
        return replace(
            _failure(task, say("`{}` already has a run for that logical date, under another id", dag_id)),
            evidence=(say("`reset_dag_run` looks for the run by the task's own run id, and found none."),),
            retry_reason=say("It would ask for the same logical date again."),
            next_step=say(
                "If that run has done the work, mark `{}` a success. "
                "Otherwise set its `trigger_run_id` to that run's id, or pass another `logical_date`.",
                task.task_id,
            ),
            fixes=(task_fix("mark-success", task),),
        )
    if child is None or (text and not any(words in text for words in _CHILD_FAILED)):
        return None
    failure = _failure(task, say("the run of `{}` that it triggered failed", dag_id))
    again = say("A retry of `{}` would run all of `{}` a second time.", task.task_id, dag_id)
    if child.state == "success":
        return replace(
            failure,
            summary=say("{} is still failed, though `{}` has since succeeded", task_name(task), dag_id),
            evidence=(say("It started {}, which failed and is now green.", run_name(child)),),
            retry="unclear",
            retry_reason=again,
            next_step=say("Mark `{}` a success, so that the run goes on from there.", task.task_id),
            fixes=(task_fix("mark-success", task),),
        )
    then = say("Once that run is green, mark `{}` a success. {}", task.task_id, again)
    if child.state != "failed":
        line = say("It started {}, which failed and is now running again.", run_name(child))
        return replace(failure, evidence=(line,), retry="unclear", next_step=then, fixes=())
    failure = replace(failure, evidence=(say("It started {}.", run_name(child)), then))
    behind = follower.behind_run(child)
    if behind is None or is_unfollowed(behind):
        return replace(failure, next_step=say("Ask why about `{}`.", dag_id), retry="unclear")
    return chained(failure, behind)


def _failure(task: TaskInstance, why: Text) -> Finding:
    return Finding(
        cause="triggered-run-failed",
        subject=task_subject(task),
        confidence="high",
        retry="futile",
        summary=say("{} failed: {}", task_name(task), why),
        fixes=(task_fix("retry", task),),
        facts={"awaited_dag": task.external_dag_id or ""},
        since=task.end,
    )
