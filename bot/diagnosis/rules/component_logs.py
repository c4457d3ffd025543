"""What the scheduler's and the workers' logs say of a lost task."""

import re
from dataclasses import replace
from datetime import timedelta

from bot.airflow.model import TaskInstance
from bot.airflow.queries import GetServer
from bot.component_logs.queries import Ending, GetEnding, Tie
from bot.component_logs.sharing import SHIPPING_TAKES
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Resource
from bot.diagnosis.logs import LogVerdict, read_log
from bot.diagnosis.logs.finding import finding_from_log
from bot.diagnosis.naming import task_name
from bot.diagnosis.queries import HEARTBEAT_TIMEOUT, STATE_MISMATCH
from bot.diagnosis.rules.executors import executor_of
from bot.diagnosis.rules.heartbeat import DEFAULT_HEARTBEAT_TIMEOUT
from bot.diagnosis.rules.ids import ZOMBIE
from bot.diagnosis.rules.lost_task import ENDED_FROM_OUTSIDE, event_about, mark_on, try_began

_NOTICED_WITHIN = timedelta(minutes=1)
_LONGEST_LINE = 300

# These say that the task was lost, and not why.
_UNSETTLED = (*ENDED_FROM_OUTSIDE, "executor-state-mismatch")
_TIES: dict[Tie, str] = {
    "id": "by id",
    "task and time": "by its DAG, task and time",
    "host and time": "by host and time",
}
_PREFIX_AND_TRAILER = re.compile(
    r"^\[?\d{4}-\d\d-\d\d[^\]]*\](?: \{\S+\} \w+ -)? ?| \[[\w.]+\]( loc=\S+)?$|, \w+: None\b"
)


def ending_query(evidence: Evidence, task: TaskInstance, verdict: LogVerdict | None) -> GetEnding | None:
    """None when the task's own log has the cause, or a person failed it."""
    if (verdict and verdict.cause not in _UNSETTLED) or mark_on(evidence, task, verdict):
        return None
    timeout = event_about(evidence, task, HEARTBEAT_TIMEOUT)
    mismatch = event_about(evidence, task, STATE_MISMATCH)
    if verdict and verdict.ending == "failure" and verdict.cause == "unknown" and not (timeout or mismatch):
        return None
    began = try_began(task)
    until = max(filter(None, (task.end, *(each.when for each in (timeout, mismatch) if each))), default=None)
    if began is None or until is None:
        return None
    silence = evidence.rule_config.limits.heartbeat_timeout or DEFAULT_HEARTBEAT_TIMEOUT
    return GetEnding(
        dag_id=task.dag_id,
        run_id=task.run_id,
        task_id=task.task_id,
        map_index=task.map_index,
        try_number=task.try_number,
        hostname=task.hostname or None,
        began=began,
        alive=max(began, until - silence - _NOTICED_WITHIN),
        until=until,
        reported=mismatch.when if mismatch else None,
        timed_out=timeout.when if timeout else None,
        airflow=server.major if (server := evidence.get(GetServer())) else None,
    )


def read_ending(evidence: Evidence, query: GetEnding | None) -> Ending | None:
    return evidence.optional(query, would_settle=False) if query else None


def with_ending(evidence: Evidence, finding: Finding, task: TaskInstance, query: GetEnding | None) -> Finding:
    """What a component logged in place of `finding`, if that only says that the task was lost."""
    if query is None or finding.cause not in _UNSETTLED or "pod" in finding.facts:
        return finding
    executor = executor_of(task, event_about(evidence, task, STATE_MISMATCH))
    was_lost = finding.cause == ZOMBIE or query.reported is not None
    ending = evidence.optional(query, would_settle=was_lost and executor in ("celery", None))
    if ending:
        return _explained(evidence, finding, task, ending)
    if not was_lost or query.source not in evidence.rule_config.sources or evidence.problem(query):
        return finding
    if evidence.now - query.until < SHIPPING_TAKES:
        return replace(finding, log_pending=True)
    nothing = say("I found no kill, shutdown or restart for it in the components' logs.")
    return finding.with_evidence(nothing)


def _explained(evidence: Evidence, lost: Finding, task: TaskInstance, ending: Ending) -> Finding:
    lines = (_what_was_logged(task, ending), _how_it_is_tied(ending))
    worker = Resource("worker", task.hostname) if task.hostname and ending.kind != "pod" else None
    if ending.kind in ("shutdown", "restart"):
        return replace(_lost_with_its_worker(lost, task, ending), evidence=lines, thing=worker)
    verdict = read_log(ending.text, evidence.rule_config.causes.signatures)
    excerpt = "\n".join(
        map(
            _shown,
            verdict.excerpt
            if ending.kind == "error"
            else ending.text.partition("\nTraceback")[0].split("\n")[:2],
        )
    )
    if verdict.confidence == "low" or verdict.cause in (None, "unknown", "executor-state-mismatch"):
        return replace(lost, evidence=(*lost.evidence, *lines), excerpt=excerpt or _shown(ending.text))
    found = finding_from_log(verdict, lost.subject)
    is_sure = ending.tie == "id" or ending.reported is not None
    return replace(
        found,
        summary=say("{} failed: {}", task_name(task), found.summary),
        confidence=found.confidence if is_sure else "medium",
        evidence=lines,
        excerpt=excerpt,
        thing=found.thing or worker,
    )


def _lost_with_its_worker(lost: Finding, task: TaskInstance, ending: Ending) -> Finding:
    if ending.kind == "shutdown":
        summary = say("the worker that ran {} was shut down, as in a deploy or a scale-down", task_name(task))
        step = say(
            "Retry it. To let tasks finish, give workers longer to stop: on Kubernetes, "
            "raise `terminationGracePeriodSeconds`."
        )
    else:
        summary = say("the worker that ran {} died and started again", task_name(task))
        step = say(
            "Retry it. If `{}` dies again, look for a kill for memory, and lower `worker_concurrency`.",
            task.hostname,
        )
    return replace(
        lost,
        cause=lost.cause if lost.cause == "sigterm" else ZOMBIE,
        confidence="medium",
        retry=lost.retry if lost.cause == ZOMBIE else "helps",  # a zombie's work may have been done
        summary=summary,
        next_step=step,
    )


def _what_was_logged(task: TaskInstance, ending: Ending) -> Text:
    worker = say("Worker `{}`", task.hostname) if task.hostname else say("The worker that took it")
    return {
        "pod": say("The scheduler logged its pod's failure at {}.", ending.when),
        "heartbeat": say("{} logged at {} that it could not send its heartbeats.", worker, ending.when),
        "error": say("{} logged an error for it at {}.", worker, ending.when),
        "child": say("{} logged at {} that a Celery child died with a task in it.", worker, ending.when),
        "shutdown": say("{} logged a shutdown while the task ran.", worker),
        "restart": say(
            "{} logged its own start at {}, while the task ran, and no shutdown.", worker, ending.when
        ),
    }[ending.kind]


def _how_it_is_tied(ending: Ending) -> Text:
    tied = say("That line is tied to this try {}", _TIES[ending.tie])
    if ending.reported is None:
        return say("{}{}.", tied, "" if ending.tie == "id" else " only")
    gap = max(ending.reported - ending.when, timedelta(seconds=1))
    return say("{}: Celery reported the try as failed within {} of it.", tied, gap)


def _shown(line: str) -> str:
    return _PREFIX_AND_TRAILER.sub("", line.partition("\n")[0])[:_LONGEST_LINE]
