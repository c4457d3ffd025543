"""Sorts findings so that the one to act on comes first."""

from collections.abc import Iterable

from bot.diagnosis.causes import FAILURE_RANK, UNKNOWN
from bot.diagnosis.chains import with_roots
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding

_STUCK_RANK = 70  # that of the waits which do not end by themselves
# These components stop only some of the work.
_COMPONENT_RANKS = {"triggerer": _STUCK_RANK, "dag-processor": 15}


def ranked(evidence: Evidence, findings: Iterable[Finding]) -> list[Finding]:
    """Equals keep their order, and each root follows the finding that leads to it."""
    return with_roots(sorted(findings, key=lambda finding: -_rank(evidence, finding)))


def _rank(evidence: Evidence, finding: Finding) -> int:
    cause, subject = evidence.cause(finding.cause), finding.subject
    if subject.kind == "component":
        return _COMPONENT_RANKS.get(subject.name or "", cause.rank)
    if finding.cause == UNKNOWN and subject.kind == "dag":
        return 0
    if "parse-failure" in cause.traits and subject.kind == "task":
        return FAILURE_RANK
    if "slot-wait" in cause.traits and finding.root:
        return _STUCK_RANK
    return cause.rank
