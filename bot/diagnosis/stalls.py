"""Picks the finding to alert on when work is waiting."""

from collections.abc import Iterable

from bot.airflow.model import UNDER_WAY_STATES
from bot.airflow.queries import GetRun
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import every_task_in, tasks_in
from bot.diagnosis.rules.ids import DEPENDS_ON_PAST


def first_stall(evidence: Evidence, findings: Iterable[Finding], dag_id: str) -> Finding | None:
    """The first wait in this DAG that needs an alert. Failures are left out, as they have their own."""
    for finding in findings:
        if (
            finding.alertable
            and finding.subject.dag_id in (dag_id, None)
            and evidence.cause(finding.cause).stall_alert
            and not _is_failure(evidence, finding)
        ):
            return finding
    return None


def _is_failure(evidence: Evidence, finding: Finding) -> bool:
    """Goes by state, not by cause: a sensor that gave up has the same cause as one that still waits."""
    subject = finding.subject
    if finding.cause == UNKNOWN and subject.kind == "task":
        return True
    if not (subject.dag_id and subject.run_id) or finding.cause == DEPENDS_ON_PAST:
        return False
    run = evidence.get(GetRun(subject.dag_id, subject.run_id))
    if run is None or run.state == "failed":
        return run is not None
    retrying = (
        each for each in evidence.items(tasks_in(run, *UNDER_WAY_STATES)) if each.state == "up_for_retry"
    )
    return any(
        task.task_id == subject.task_id for task in (*every_task_in(evidence, run, "failed"), *retrying)
    )
