"""Checks a green run's tasks for hidden failures, skipped work, or no tasks at all."""

from collections.abc import Collection

from bot.airflow.model import Run
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import tasks_in
from bot.diagnosis.rules.empty_run import explain_empty_run
from bot.diagnosis.rules.failures import explain_failures
from bot.diagnosis.rules.skipped_run import explain_skips


def explain_green_run(
    evidence: Evidence, run: Run, follower: Follower, only: Collection[str]
) -> list[Finding]:
    evidence.need(*(tasks_in(run, state) for state in ("success", "failed", "skipped")))
    if evidence.total(tasks_in(run, "failed")):
        return explain_failures(evidence, run, follower, only)
    idle = explain_empty_run(evidence, run) or explain_skips(evidence, run)
    return [idle] if idle else []
