"""What is wrong with one run, in whatever state it is."""

from bot.airflow.model import Run
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.runner import RuleRunner


def explain_run(evidence: Evidence, run: Run) -> list[Finding]:
    """The one to act on first, and each root after the finding that leads to it. Empty when all is well."""
    return RuleRunner(evidence).run(run)
