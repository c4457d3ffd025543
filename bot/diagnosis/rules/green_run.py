"""Checks a green run's tasks for hidden failures, skipped work, or no tasks at all."""

from collections.abc import Collection

from bot.airflow.model import Run
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.outcomes.runs import outcome_of
from bot.diagnosis.rules.empty_run import explain_empty_run
from bot.diagnosis.rules.failures import explain_failures
from bot.diagnosis.rules.skipped_run import explain_skips
from bot.evidence.answers import side_by_side


def explain_green_run(
    evidence: Evidence, run: Run, follower: Follower, only: Collection[str]
) -> list[Finding]:
    outcome = outcome_of(evidence, run)
    if outcome.kind == "empty":
        return [explain_empty_run(evidence, run)]

    def skips() -> list[Finding]:
        finding = None if outcome.real_failures else explain_skips(evidence, outcome, only)
        return [finding] if finding else []

    failures, skipped = side_by_side([lambda: explain_failures(evidence, run, follower, only), skips])
    return [*failures, *skipped]
