"""Compares a failure with the task's last success. `bot.diagnosis.changes` does the work."""

from bot.airflow.model import TaskInstance
from bot.core.text import Text
from bot.diagnosis.changes.case import Suspect
from bot.diagnosis.changes.compare import compare
from bot.diagnosis.changes.outlook import with_comparison
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.rules.retry_outlook import history_line, history_of

_SUSPECTS: dict[str, tuple[Suspect, ...]] = {
    "auth-failure": ("connection",),
    "missing-config": ("connection",),
    "missing-dependency": ("environment",),
    "network": ("connection",),
    "out-of-memory": ("resources",),
    "pod-start-failure": ("environment", "resources"),
    "stuck-queued": ("queue",),
}


def with_changes(evidence: Evidence, finding: Finding, instance: TaskInstance) -> Finding:
    if not evidence.rule_config.finds_changes:
        return finding
    past = history_of(evidence, instance)
    green = past.last_green if past else None
    streak = past.failed_just_before if past else []
    tasks = green, streak[-1] if streak else instance, instance
    comparison = compare(evidence, finding, tasks, _SUSPECTS.get(finding.cause, ()))
    history = history_line(past) if past else Text()
    return with_comparison(finding, comparison, None if past and past.has_recovered else history)
