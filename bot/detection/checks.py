"""The check for each kind of candidate. Each gives a finding that deserves an alert, or None."""

from bot.airflow.model import Dag
from bot.airflow.queries import GetDag, GetRun, ListBrokenFiles, ListTaskInstances, ListTasks
from bot.core.errors import UserError
from bot.detection.candidates import CRITICAL, WORKING, run_id_of
from bot.detection.deadlines import times_in
from bot.detection.failures import Failure
from bot.detection.triage import explain
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import is_finished
from bot.diagnosis.outcomes.runs import data_order, latest_finished, outcome_in_full, outcome_of
from bot.diagnosis.queries import latest_due, need_outline, tasks_of
from bot.diagnosis.rules.deadline import explain_deadline
from bot.diagnosis.rules.empty_run import explain_empty_run
from bot.diagnosis.rules.hung import explain_hangs
from bot.diagnosis.rules.ids import DAG_VANISHED
from bot.diagnosis.rules.overlap import explain_overlap
from bot.diagnosis.rules.parsing import explain_parsing
from bot.diagnosis.rules.paused import explain_missed_run, explain_pause
from bot.diagnosis.rules.pending_retry import is_long
from bot.diagnosis.rules.skipped_run import explain_accident, explain_skips
from bot.diagnosis.runner import RuleRunner
from bot.diagnosis.stalls import first_stall
from bot.evidence.query import Answer, Query
from bot.incidents.tables import StoredCandidate


def ask_about(
    evidence: Evidence,
    candidate: StoredCandidate,
    *,
    is_only_deployment: bool,
    is_named: bool,
    has_alert: bool = False,
) -> Finding | None:
    dag_id, run_id = candidate.dag_id, run_id_of(candidate)
    match candidate.reason:
        case "stall":
            return _stall(evidence, dag_id, run_id, is_working=candidate.detail == WORKING)
        case "empty":
            return _empty(evidence, dag_id, run_id)
        case "retry":
            return _futile_retry(evidence, dag_id, *run_id.split("\n"))
        case "skips":
            return _skips(evidence, dag_id, has_alert=has_alert)
        case "deadline":
            times = times_in(run_id)
            return explain_deadline(
                evidence, dag_id, *times, must_exist=is_only_deployment, is_named=is_named
            )
    dag = _find(evidence, GetDag(dag_id))
    finding = dag and _about_a_dag(evidence, dag, candidate.reason, candidate.detail)
    return finding if finding and finding.alertable else None


def _about_a_dag(evidence: Evidence, dag: Dag, reason: str, detail: str) -> Finding | None:
    if reason == "overlap":
        return explain_overlap(evidence, dag)
    if reason == "paused":
        rule = explain_missed_run if detail.startswith(CRITICAL) else explain_pause
        return rule(evidence, dag, RuleRunner(evidence))
    if reason == "vanished":
        finding = explain_parsing(evidence, dag)
        return finding if finding and finding.cause == DAG_VANISHED else None
    need_outline(evidence, dag.dag_id)
    evidence.need(ListBrokenFiles())
    return first_stall(evidence, RuleRunner(evidence).dag(dag), dag.dag_id)


def _stall(evidence: Evidence, dag_id: str, run_id: str, *, is_working: bool) -> Finding | None:
    run = _find(evidence, GetRun(dag_id, run_id))
    if run is None or is_finished(run):
        return None
    return first_stall(
        evidence, explain_hangs(evidence, run, ()) if is_working else RuleRunner(evidence).run(run), dag_id
    )


def _empty(evidence: Evidence, dag_id: str, run_id: str) -> Finding | None:
    tasks = _find(evidence, ListTaskInstances(dag_id=dag_id, run_id=run_id, limit=1))
    run = _find(evidence, GetRun(dag_id, run_id)) if tasks and not tasks.total else None
    if run is None or run.state != "success":
        return None
    return explain_empty_run(evidence, run) if outcome_of(evidence, run).kind == "empty" else None


def _skips(evidence: Evidence, dag_id: str, *, has_alert: bool) -> Finding | None:
    """A join is skipped as soon as one path is, which can be long before its run ends."""
    evidence.need(ListTasks(dag_id), latest_due(dag_id))
    runs = page.items if (page := _find(evidence, latest_due(dag_id))) else ()
    running = max((run for run in runs if run.state == "running"), key=data_order, default=None)
    finding = explain_accident(evidence, outcome_in_full(evidence, running)) if running else None
    if finding is None and (green := latest_finished(run for run in runs if run.state == "success")):
        finding = explain_skips(evidence, outcome_of(evidence, green), has_alert=has_alert)
    return finding if finding and finding.alertable else None


def _futile_retry(evidence: Evidence, dag_id: str, run_id: str, task_id: str) -> Finding | None:
    """Most retries come soon enough to wait for, which the first request shows."""
    task = tasks_of(evidence, dag_id).get(task_id)
    if task is None or not is_long(evidence, task, task.retries):
        return None
    query = ListTaskInstances(
        dag_id=dag_id, run_id=run_id, task_id=task_id, states=("up_for_retry",), limit=1
    )
    page = _find(evidence, query)
    if not (page and page.items):
        return None
    finding = explain(evidence, Failure(page.items[0], evidence.now))
    return finding if finding.alertable else None


def _find(evidence: Evidence, query: Query[Answer]) -> Answer | None:
    """None only if Airflow says that it is gone. Any other problem raises, and so ends no alert."""
    problem = evidence.problem(query)
    if problem and problem.reason != "missing":
        raise UserError(f"Airflow gave no answer: {problem.detail or problem.reason}.")
    return evidence.get(query)
