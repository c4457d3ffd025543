"""Turns a confirmed failure into a sighting, with or without reading its log."""

from dataclasses import replace

from bot.airflow.model import TaskInstance
from bot.airflow.queries import GetRun
from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.detection.exhibits import diagnose
from bot.detection.failures import Failure
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.rules.failed_task import explain_failure
from bot.diagnosis.rules.runs import explain_run
from bot.diagnosis.runner import RuleRunner
from bot.incidents.alert import Alert


async def diagnosed(deployment: Deployment, failure: Failure) -> Alert:
    finding, evidence = await diagnose(
        deployment,
        lambda evidence: explain(evidence, failure),
        lambda reason: replace(fallback.failure(failure.failed, reason), log_pending=True),
    )
    return replace(sighting_of(failure), finding=finding, evidence=evidence)


def explain(evidence: Evidence, failure: Failure) -> Finding:
    if isinstance(failure.failed, TaskInstance):
        return _behind_a_sensor(evidence, failure.failed) or explain_failure(evidence, failure.failed)
    findings = explain_run(evidence, failure.failed)
    return findings[0] if findings else fallback.failure(failure.failed, "none of its tasks failed")


def _behind_a_sensor(evidence: Evidence, task: TaskInstance) -> Finding | None:
    """One that gave up on another DAG belongs with whatever is wrong there."""
    waits_for_a_dag = task.external_dag_id or "ExternalTask" in task.operator
    run = evidence.get(GetRun(task.dag_id, task.run_id)) if waits_for_a_dag else None
    findings = RuleRunner(evidence).run(run, [task.task_id]) if run else []
    return next((each for each in findings if each.subject.task_id == task.task_id), None)


def sighting_of(failure: Failure, why_plain: str = fallback.NOT_READ) -> Alert:
    failed, task = failure.failed, failure.task
    sighting = Alert(
        key=failure.key,
        kind="failure",
        finding=fallback.failure(failed, why_plain),
        happened_at=failure.happened_at,
        subject=failed.dag_id,
        dag_id=failed.dag_id,
        run_id=failed.run_id,
        inherited=failure.inherited,
    )
    if task is None:
        return sighting
    return replace(
        sighting,
        task_id=task.task_id,
        map_index=task.map_index,
        try_number=task.try_number,
        operator=task.operator,
    )
