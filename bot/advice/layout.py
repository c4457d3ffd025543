"""How a finding reads: the cause, the evidence, whether a retry helps, the next step."""

from collections.abc import Iterator, Sequence

from bot.advice.bars import text_bars
from bot.advice.changes import culprit_blocks, links_of, other_changes
from bot.advice.markdown import blocks_of
from bot.core.blocks import Block, Bullets, Note, Paragraph, Preformatted
from bot.core.text import Text, join, link, say, truncated
from bot.diagnosis.causes import UNKNOWN, Cause
from bot.diagnosis.findings import CodeChange, Finding, Remark
from bot.runbooks import FilledRunbook

EXCERPT_LINES = 8
EXCERPT_LINE_LENGTH = 300

ICONS = {"critical": "🔴", "warning": "🟠", "info": "🔵"}
ALL_CLEAR = "🟢"
_RETRY_VERDICTS = {
    "helps": "A retry should help.",
    "futile": "A retry alone will not help.",
    "unclear": "A retry may or may not help.",
}


def headline(finding: Finding, severity: str, name: str | None) -> Text:
    """Doubt goes into the first line, because that may be all that is read."""
    summary = finding.summary.in_detail()
    return say("{} *{}*{}{}", ICONS[severity], f"{name}: " if name else "", summary, doubt_about(finding))


def doubt_about(finding: Finding) -> str:
    is_sure = finding.confidence == "high" or finding.cause == UNKNOWN
    return "" if is_sure else f" ({finding.confidence} confidence)"


def not_checked_note(not_checked: Sequence[str]) -> tuple[Block, ...]:
    gaps = "; ".join(gap.rstrip(".") for gap in not_checked)
    return (Note(say("Not checked: {}.", gaps)),) if gaps else ()


def also_found(findings: Sequence[Finding], dag_id: str | None) -> tuple[Block, ...]:
    lines = tuple(
        each.summary.in_detail()
        if each.subject.dag_id in (dag_id, None)
        else say("`{}`: {}", each.subject.dag_id, each.summary.in_detail())
        for each in findings
    )
    return (Paragraph(say("*Also found*")), Bullets(lines)) if lines else ()


def remark_blocks(remarks: Sequence[Remark]) -> Iterator[Block]:
    for remark in remarks:
        yield Paragraph(remark.text.in_detail())
        if remark.excerpt:
            yield Preformatted(_shortened(remark.excerpt))


def runbook_blocks(runbook: FilledRunbook) -> tuple[Block, ...]:
    parts = {
        "From your team": "\n\n".join(runbook.notes),
        "Meaning": runbook.meaning,
        "Impact": runbook.impact,
        "How to confirm": runbook.confirm,
        "What to do": runbook.todo,
    }
    blocks = [
        block
        for title, markdown in parts.items()
        if markdown
        for block in (Paragraph(say("*{}*", title)), *blocks_of(markdown))
    ]
    return (*blocks, *_links({each.label: each.url for each in runbook.links}))


def finding_blocks(
    finding: Finding, cause: Cause, runbook: FilledRunbook, next_step: Text
) -> Iterator[Block]:
    """`cause` and `runbook` are those of the finding's root."""
    yield from _evidence(finding)
    root = finding.root or finding
    elsewhere = root.subject.dag_id if root.subject.dag_id != finding.subject.dag_id else None
    if len(finding.chain) > 2 or (finding.chain and elsewhere):
        yield Paragraph(say("*Chain:* {}", join(finding.chain, " → ")))
    if finding.root:
        where = say(" in `{}`", elsewhere) if elsewhere else ""
        yield Paragraph(say("*Root cause{}:* {}{}", where, root.summary.in_detail(), doubt_about(root)))
        yield from _evidence(root)
    yield from culprit_blocks(root)
    if root.retry_reason or (root.subject.kind == "task" and "nothing-to-retry" not in cause.traits):
        yield Paragraph(join([say("*{}*", _RETRY_VERDICTS[root.retry]), root.retry_reason.in_detail()], " "))
    yield Paragraph(say("*Next:* {}", next_step))
    if root.change:
        yield from change_blocks(root.change)
    yield from other_changes(root)
    for note in runbook.notes:
        yield from blocks_of(note)
    yield from _links(root.links | links_of(root) | {each.label: each.url for each in runbook.links})


def _evidence(finding: Finding) -> Iterator[Block]:
    if len(finding.evidence) == 1:
        yield Paragraph(finding.evidence[0])
    elif finding.evidence:
        yield Bullets(finding.evidence)
    if finding.timeline:
        yield Preformatted(text_bars(finding.timeline))
    if finding.excerpt:
        yield Preformatted(_shortened(finding.excerpt))
    elif finding.exception_type:
        yield Paragraph(say("The exception is `{}`.", finding.exception_type))


def change_blocks(change: CodeChange) -> Iterator[Block]:
    where = say("`{}`, line {}", change.file, change.line) if change.line else say("`{}`", change.file)
    yield Paragraph(say("In {}: {}", where, change.advice))
    before, after = change.before.splitlines(), change.after.splitlines()
    removed = [f"- {line}" for line in before if line not in after]
    kept_and_added = [f"{' ' if line in before else '+'} {line}" for line in after]
    if removed or kept_and_added:
        yield Preformatted("\n".join([*removed, *kept_and_added]))


def _links(links: dict[str, str]) -> Iterator[Block]:
    if links:
        yield Note(join((link(label, url) for label, url in links.items()), " · "))


def _shortened(excerpt: str) -> str:
    lines = excerpt.strip("\n").splitlines()[-EXCERPT_LINES:]
    return "\n".join(truncated(line, EXCERPT_LINE_LENGTH) for line in lines)
