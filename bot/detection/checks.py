"""What the rules are asked about each kind of suspect. Each answer is a finding worth an alert, or None."""

from collections.abc import Iterable
from datetime import datetime

from bot.airflow.model import Dag
from bot.airflow.queries import Answer, GetDag, GetRun, ListBrokenFiles, ListTaskInstances, Query
from bot.core.errors import UserError
from bot.detection.activity import WORKING
from bot.detection.candidates import part_of
from bot.detection.deadlines import explain_deadline
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import is_finished
from bot.diagnosis.queries import need_outline, tasks_in
from bot.diagnosis.rules.empty_run import explain_empty_run
from bot.diagnosis.rules.hung import explain_hangs
from bot.diagnosis.rules.overlap import explain_overlap
from bot.diagnosis.rules.parsing import explain_parsing
from bot.diagnosis.rules.paused import explain_pause
from bot.diagnosis.rules.runs import explain_run
from bot.diagnosis.runner import RuleRunner
from bot.incidents.tables import Row

# Failures, health and parsing have checks of their own, which would tell the same story twice.
_HOLDS_WORK_UP = (
    "awaiting-approval",
    "catchup-flood",
    "concurrency-limit",
    "depends-on-past",
    "dynamic-start-date",
    "hung-task",
    "max-active-runs",
    "paused",
    "pool-full",
    "pool-missing",
    "stuck-queued",
    "waiting-for-assets",
    "waiting-for-dag",
    "waits-for-missing-run",
)


def ask_about(evidence: Evidence, suspect: Row, *, is_only_deployment: bool) -> Finding | None:
    dag_id, part = suspect.dag_id, part_of(suspect)
    match suspect.reason:
        case "stall":
            return _stall(evidence, dag_id, part, is_working=suspect.detail == WORKING)
        case "empty":
            return _empty(evidence, dag_id, part)
        case "deadline":
            due = datetime.fromisoformat(part)
            return explain_deadline(evidence, dag_id, due, must_exist=is_only_deployment)
    dag = _find(evidence, GetDag(dag_id))
    finding = dag and _about_a_dag(evidence, dag, suspect.reason)
    return finding if finding and finding.alertable else None


def _about_a_dag(evidence: Evidence, dag: Dag, reason: str) -> Finding | None:
    if reason == "overlap":
        return explain_overlap(evidence, dag)
    if reason == "paused":
        return explain_pause(evidence, dag, RuleRunner(evidence))
    if reason == "vanished":
        finding = explain_parsing(evidence, dag)
        return finding if finding and finding.cause == "dag-vanished" else None
    need_outline(evidence, dag.dag_id)
    evidence.need(ListBrokenFiles())
    return _obstacle(evidence, RuleRunner(evidence).dag(dag), dag.dag_id)


def _stall(evidence: Evidence, dag_id: str, run_id: str, *, is_working: bool) -> Finding | None:
    run = _find(evidence, GetRun(dag_id, run_id))
    if run is None or is_finished(run):
        return None
    return _obstacle(
        evidence, explain_hangs(evidence, run, ()) if is_working else explain_run(evidence, run), dag_id
    )


def _empty(evidence: Evidence, dag_id: str, run_id: str) -> Finding | None:
    tasks = _find(evidence, ListTaskInstances(dag_id=dag_id, run_id=run_id, limit=1))
    run = _find(evidence, GetRun(dag_id, run_id)) if tasks and not tasks.total else None
    if run is None or run.state != "success":
        return None
    evidence.need(*(tasks_in(run, state) for state in ("success", "failed", "skipped")))
    return explain_empty_run(evidence, run)


def _obstacle(evidence: Evidence, findings: Iterable[Finding], dag_id: str) -> Finding | None:
    for finding in findings:
        subject = finding.subject
        is_unexplained_wait = finding.cause == "unknown" and subject.kind != "task"
        is_wait = finding.cause in _HOLDS_WORK_UP or is_unexplained_wait
        if (
            is_wait
            and finding.alertable
            and subject.dag_id in (dag_id, None)
            and not _has_failed(evidence, finding)
        ):
            return finding
    return None


def _has_failed(evidence: Evidence, finding: Finding) -> bool:
    """A sensor that gave up has the same cause as one that still waits."""
    subject = finding.subject
    if not (subject.dag_id and subject.run_id) or finding.cause == "depends-on-past":
        return False
    run = evidence.get(GetRun(subject.dag_id, subject.run_id))
    if run is None or run.state == "failed":
        return run is not None
    return any(task.task_id == subject.task_id for task in evidence.items(tasks_in(run, "failed")))


def _find(evidence: Evidence, query: Query[Answer]) -> Answer | None:
    """Only Airflow's word that a thing is gone may end an alert about it."""
    problem = evidence.problem(query)
    if problem and problem.reason != "missing":
        raise UserError(f"Airflow gave no answer: {problem.detail or problem.reason}.")
    return evidence.get(query)
