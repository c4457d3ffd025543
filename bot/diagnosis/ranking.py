"""Where several causes apply, the one to act on comes first."""

from collections.abc import Iterable

from bot.diagnosis.chains import with_roots
from bot.diagnosis.findings import Finding

_TIERS = (
    ("scheduling stopped",),
    ("import-error", "parse-timeout", "dag-vanished"),
    ("paused",),
    ("depends-on-past", "pool-missing", "waits-for-missing-run", "waiting-for-dag", "hung-task", "triggerer"),
    ("masked-failure",),
    ("failure",),
    ("run-timeout", "empty-run"),
    ("dynamic-start-date",),
    ("catchup-flood",),
    ("overlap",),
    ("awaiting-approval",),
    ("pool-full", "concurrency-limit", "waiting-for-assets"),
    ("all-skipped",),
    ("dag-processor",),
    ("not-due-yet", "max-active-runs"),
    ("overload",),
    ("unexplained",),
)
_RANK = {name: rank for rank, tier in enumerate(_TIERS) for name in tier}


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Equals keep their order, and each root follows the finding that leads to it."""
    return with_roots(sorted(findings, key=lambda finding: _RANK.get(_kind(finding), _RANK["failure"])))


def _kind(finding: Finding) -> str:
    subject = finding.subject
    if subject.kind == "component":
        return str(subject.name) if subject.name in _RANK else "scheduling stopped"
    if finding.cause == "unknown" and subject.kind == "dag":
        return "unexplained"
    if finding.cause in ("import-error", "parse-timeout") and subject.kind == "task":
        return "failure"
    if finding.cause in ("pool-full", "concurrency-limit") and finding.root:
        return "hung-task"  # it will not clear by itself
    return finding.cause
