"""The failed indexes of a mapped task, which need not have failed alike."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.airflow.model import TaskInstance
from bot.core.text import Text, counted, listing, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.logs import LogVerdict
from bot.diagnosis.queries import verdict_on

MOST_INDEXES_READ = 5

_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\S*[/\d]\S*""")


def sample_of(failed: Sequence[TaskInstance]) -> list[TaskInstance]:
    """The first, and others that span the indexes."""
    first, *rest = failed
    rest.sort(key=lambda each: each.map_index)
    room = MOST_INDEXES_READ - 1
    if len(rest) > room:
        rest = [rest[(place + 1) * len(rest) // room - 1] for place in range(room)]
    return [first, *rest]


def by_error(evidence: Evidence, failed: Sequence[TaskInstance]) -> list[list[TaskInstance]]:
    """The sample, in one list for each distinct error."""
    alike: dict[object, list[TaskInstance]] = {}
    for each in sample_of(failed):
        verdict = verdict_on(evidence, each)
        if verdict or each is failed[0]:
            alike.setdefault(verdict and _sort_of_error(verdict, each), []).append(each)
    return list(alike.values())


def _sort_of_error(verdict: LogVerdict, of: TaskInstance) -> object:
    """Errors that differ only in the file or key that each index names count as the same."""
    message = (verdict.message or "").replace(of.map_label or "", "")
    return verdict.cause, verdict.exception_type, _PARTICULARS.sub("", message)


def with_indexes(
    findings: Sequence[Finding], groups: Sequence[Sequence[TaskInstance]], failed: int
) -> list[Finding]:
    """Says in each group's finding which indexes it stands for."""
    if failed < 2:
        return list(findings)
    read = sum(map(len, groups))
    how = f"in {len(groups)} different ways" if len(groups) > 1 else "all in this way"
    overall = say("{} map indexes failed, {}.", f"{failed:,}", how)
    if read < failed:
        how = how if len(groups) > 1 else "in this way"
        overall = say(
            "{} map indexes failed. The {} read failed {}.",
            f"{failed:,}",
            counted(read, "that was", "that were"),
            how,
        )
    return [
        replace(finding, evidence=(overall, *_members(group, is_all=len(groups) == 1), *finding.evidence))
        for finding, group in zip(findings, groups, strict=True)
    ]


def _members(group: Sequence[TaskInstance], *, is_all: bool) -> tuple[Text, ...]:
    ordered = sorted(group, key=lambda each: each.map_index)
    if len(group) == 1 or (is_all and not ordered[0].map_label):
        return ()
    named = (
        say("{} ({})", each.map_index, quoted(each.map_label)) if each.map_label else str(each.map_index)
        for each in ordered
    )
    return (say("This error is in indexes {}.", listing(named, MOST_INDEXES_READ)),)
