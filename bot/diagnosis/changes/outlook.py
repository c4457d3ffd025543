"""Puts the changes into a finding: its headline, its retry outlook and its next step."""

from dataclasses import replace

from bot.core.text import Text, join, say
from bot.diagnosis.changes.compare import Comparison
from bot.diagnosis.changes.copies import digest_of
from bot.diagnosis.findings import Change, Finding


def with_comparison(finding: Finding, comparison: Comparison, history: Text | None) -> Finding:
    """`history` is what the task's other runs say of a retry, and None once it has succeeded again."""
    changes = comparison.changes
    before = [each for each in changes if not each.after]
    note = comparison.unseen
    if comparison.saw_the_code and not before:
        when = (
            "changed between the last success and the failure"
            if changes
            else "has changed since the last success"
        )
        note = join([say("Nothing that I can see {}.", when), note], " ")
    finding = replace(finding, changes=changes, changes_note=note)
    if culprit := finding.culprit:
        finding = _led_by(finding, culprit, history)
    if comparison.first_commit and finding.retry == "futile":
        error = digest_of(finding.excerpt or str(finding.subject))
        finding = replace(finding, same_error_key=f"{comparison.first_commit}/{error}")
    mend = next((each for each in changes if each.after and each.related), None)
    return _mended_by(finding, mend) if mend and history is not None else finding


def _led_by(finding: Finding, culprit: Change, history: Text | None) -> Finding:
    finding = replace(finding, summary=say("{}, new since {}", finding.summary, culprit.origin))
    if history is None:
        return finding
    if finding.retry == "helps":
        reason = join([say("If that change is the cause, it will fail again."), history], " ")
        finding = replace(finding, retry="unclear", retry_reason=reason)
    return replace(finding, next_step=culprit.advice or finding.next_step)


def _mended_by(finding: Finding, mend: Change) -> Finding:
    is_hopeful = mend.undone or finding.retry == "helps"
    return replace(
        finding,
        retry="helps" if is_hopeful else "unclear",
        retry_reason=say("Since it failed, {}.", mend.summary),
        next_step=mend.advice or finding.next_step,
    )
