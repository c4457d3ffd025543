"""How changes read in an answer: the one that is tied to the failure, and one quiet line for the rest."""

from collections.abc import Iterator

from bot.airflow.links import short_commit
from bot.core.blocks import Block, Note, Paragraph, Preformatted
from bot.core.text import Text, join, say
from bot.diagnosis.findings import Change, Finding

MOST_LISTED = 3


def culprit_blocks(finding: Finding) -> Iterator[Block]:
    if culprit := finding.culprit:
        yield Paragraph(say("*What changed:* {}.", culprit.summary.in_detail()))
        if culprit.diff:
            yield Preformatted(culprit.diff)


def other_changes(finding: Finding) -> Iterator[Block]:
    others = [each for each in finding.changes if not each.after and each is not finding.culprit]
    items = [each.summary.in_detail() for each in others[:MOST_LISTED]]
    items += [say("and {} more", len(others) - MOST_LISTED)] if len(others) > MOST_LISTED else []
    opening = "Also changed" if finding.culprit else "Changed since the last success, perhaps unrelated"
    listed = say("{}: {}.", opening, join(items, "; ")) if items else Text()
    if line := join([listed, Text() if finding.culprit else finding.changes_note.in_detail()], " "):
        yield Note(line)


def links_of(finding: Finding) -> dict[str, str]:
    shown = (each for each in finding.changes if each.related or not each.after)
    return {label: url for each in shown for label, url in each.links.items()}


def change_summary(change: Change) -> Text:
    summary = change.summary.in_detail()
    return say("since the failure, {}", summary) if change.after else summary


def shared_origin(finding: Finding) -> Text:
    """For the headline of an alert about several DAGs. It quotes no log."""
    culprit = finding.culprit
    if culprit and culprit.key:
        is_an_edit = culprit.kind == "code" and not culprit.commit  # which may span many files
        return say(", new since {}", "the same edit" if is_an_edit else culprit.origin.without_detail())
    if finding.same_error_key:
        return say(", first seen on commit `{}`", short_commit(finding.same_error_key.rpartition("/")[0]))
    return Text()
