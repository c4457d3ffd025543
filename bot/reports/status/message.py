"""`status`: a deployment on one screen, worst first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from bot.advice import layout
from bot.advice.adviser import Adviser
from bot.core.blocks import Block, Divider, Message, Note, Paragraph
from bot.core.text import Text, counted, join, listing, say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.findings import Excerpts
from bot.reports.status.survey import FAILURES_SINCE, Survey, Trouble

MOST_LINES = 12
MOST_FILES = 3
MOST_NAMES = 3

_FEWEST_LINES = 4
_LONGEST_DETAIL = 140  # letters; a longer summary is shown without the values from its log
_SEVERITIES = ("critical", "warning", "info")


@dataclass(frozen=True)
class DeploymentStatus:
    """One deployment's survey, or why there is none."""

    name: str
    adviser: Adviser
    survey: Survey | None = None
    error: str | None = None

    def limited_to(self, excerpts: Excerpts) -> "DeploymentStatus":
        if excerpts == "masked" or self.survey is None:
            return self
        plain = (replace(each, summary=each.summary.without_detail()) for each in self.survey.troubles)
        return replace(self, survey=replace(self.survey, troubles=tuple(plain)))

    def severity(self, trouble: Trouble) -> str:
        """That of its alert."""
        return self.adviser.library.severity(
            trouble.cause or UNKNOWN, in_critical_dag=trouble.in_critical_dag
        )

    @property
    def troubles(self) -> list[Trouble]:
        troubles = self.survey.troubles if self.survey else ()
        return sorted(troubles, key=lambda each: _SEVERITIES.index(self.severity(each)))


def status_message(
    results: Sequence[DeploymentStatus], command: str, most_lines: int = MOST_LINES
) -> Message:
    first, *others = sorted(results, key=_urgency)
    lines = max(most_lines // len(results), _FEWEST_LINES)
    blocks = list(_blocks(first, lines))
    for other in others:
        blocks += [Divider(), Paragraph(_headline(other)), *_blocks(other, lines)]
    if any(trouble.subject.dag_id for each in results for trouble in each.troubles):
        blocks.append(Note(say("For the evidence and the fix: `{} why DAG`", command)))
    return Message(_headline(first), tuple(blocks))


def status_json(results: Sequence[DeploymentStatus]) -> dict[str, Any]:
    return {"deployments": [_as_json(each) for each in sorted(results, key=_urgency)]}


def _as_json(result: DeploymentStatus) -> dict[str, Any]:
    seen = result.survey
    troubles = [
        {
            "cause": each.cause,
            "severity": result.severity(each),
            "summary": str(each.summary.in_detail()),
            "subject": asdict(each.subject),
            "since": each.since,
        }
        for each in result.troubles
    ]
    crowd = seen and seen.stampede
    return {
        "deployment": result.adviser.deployment,
        "error": result.error,
        "findings": troubles,
        "counts": seen
        and {"dags": seen.dags, "paused": seen.paused, "running": seen.running, "queued": seen.queued},
        "stampede": crowd and {"minute": crowd.minute, "dags": crowd.dags, "evidence": str(crowd.evidence)},
        "not_checked": seen.not_checked if seen else (),
    }


def _urgency(result: DeploymentStatus) -> tuple[int, int, str]:
    worst = next((_SEVERITIES.index(result.severity(each)) for each in result.troubles), len(_SEVERITIES))
    return -1 if result.error else worst, -len(result.troubles), result.name


def _headline(result: DeploymentStatus) -> Text:
    troubles = result.troubles
    if result.survey is None:
        return say("{} *{}: no status*", layout.ICONS["critical"], result.name)
    if not troubles:
        is_whole = not result.survey.not_checked
        verdict = "nothing needs attention" if is_whole else "no trouble in what I could check"
        return say("{} *{}: {}*", layout.ALL_CLEAR if is_whole else "⚪", result.name, verdict)
    at_least = "at least " if result.survey.is_cut_short else ""
    count = say("{}{} attention", at_least, counted(len(troubles), "thing needs", "things need"))
    summary = troubles[0].summary if troubles[0].kind == "component" else count
    return say("{} *{}: {}*", layout.ICONS[result.severity(troubles[0])], result.name, summary)


def _blocks(result: DeploymentStatus, most_lines: int) -> Iterator[Block]:
    seen = result.survey
    if seen is None:
        yield Paragraph(say("{}", result.error))
        return
    # One bad deploy breaks many files, and they must not push everything else off the screen.
    surplus = [each for each in result.troubles if each.kind == "file"][MOST_FILES:]
    is_surplus = set(surplus).__contains__ if len(result.troubles) > most_lines else lambda _: False
    wanted = [each for each in result.troubles if not is_surplus(each)]
    lines = _folded(wanted, _detailed)
    if len(lines) > most_lines:
        lines = _folded(wanted, Text.without_detail)[:most_lines]
    shown = [each for alike in lines for each in alike]
    if lines:
        yield Paragraph(join((_line(result, alike) for alike in lines), "\n"))
    if more := _left_out(result.troubles, shown):
        yield Paragraph(say("And {}.", more))
    if crowd := seen.stampede:
        hint = (
            "💡 {} are next due in the same minute, {}. {} Spreading their schedules would shorten the wait."
        )
        yield Paragraph(say(hint, counted(crowd.dags, "DAG"), crowd.minute, crowd.evidence))
    counts = [
        counted(seen.dags, "active DAG"),
        f"{seen.paused:,} paused" if seen.paused else "",
        f"{counted(seen.running, 'run')} under way",
        f"{seen.queued} queued" if seen.queued else "",
        f"failures of the last {FAILURES_SINCE.days} days",
    ]
    yield Note(join(counts, " · "))
    yield from layout.not_checked_note(seen.not_checked)


def _folded(troubles: Sequence[Trouble], words_of: Callable[[Text], Text]) -> list[list[Trouble]]:
    """Failed or late DAGs with the same words share a line, so that a storm does not fill the screen."""
    lines: dict[object, list[Trouble]] = {}
    for place, each in enumerate(troubles):
        may_share = each.kind in ("failed", "deadline")
        key = (str(words_of(each.summary)), each.in_critical_dag) if may_share else place
        lines.setdefault(key, []).append(each)
    return list(lines.values())


def _detailed(summary: Text) -> Text:
    return (
        summary.in_detail() if len(str(summary.in_detail())) <= _LONGEST_DETAIL else summary.without_detail()
    )


def _line(result: DeploymentStatus, alike: Sequence[Trouble]) -> Text:
    trouble, *others = alike
    subject, icon = trouble.subject, layout.ICONS[result.severity(trouble)]
    is_the_same = all(each.summary == trouble.summary for each in others)
    summary = _detailed(trouble.summary) if is_the_same else trouble.summary.without_detail()
    if others:
        return say("{} {}: {}", icon, _names(alike), summary)
    since = say(", since {}", trouble.since) if trouble.since else ""
    if subject.kind == "component":
        return say("{} {}{}", icon, summary, since)
    name = subject.dag_id or subject.name or ""
    if subject.kind == "file" and name in str(summary):
        return say("{} {}", icon, summary)
    return say("{} `{}`: {}", icon, name, summary)


def _names(alike: Sequence[Trouble]) -> Text:
    names = [say("`{}`", each.subject.dag_id) for each in alike]
    if len(names) <= MOST_NAMES:
        return listing(names, MOST_NAMES)
    return say("{} and {}", names[0], counted(len(names) - 1, "more DAG"))


def _left_out(troubles: Sequence[Trouble], shown: Sequence[Trouble]) -> Text:
    seen = set(map(id, shown))
    rest = [each.kind for each in troubles if id(each) not in seen]
    files, failed = rest.count("file"), rest.count("failed")
    counts = {
        "more broken file": files,
        "more failed DAG": failed,
        "other problem": len(rest) - files - failed,
    }
    return join(counted(number, noun) for noun, number in counts.items() if number)
