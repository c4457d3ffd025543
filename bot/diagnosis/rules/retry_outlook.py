"""Will a retry help? The cause gives a first answer, and the task's own history corrects it."""

from dataclasses import dataclass, replace
from difflib import unified_diff
from itertools import takewhile

from bot.airflow.model import TaskInstance
from bot.airflow.queries import GetDetails, GetSource
from bot.core.text import Text, counted, join, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, RetryOutlook
from bot.diagnosis.queries import task_history

# After this many failures in a row the fault is not transient, whatever the log suggests.
PERSISTENT = 3
DIFF_LINES = 2
DIFF_LINE_LENGTH = 80


@dataclass(frozen=True)
class _Record:
    """The task in other runs, one instance for each run, newest first."""

    before: list[TaskInstance]
    after: list[TaskInstance]

    @property
    def streak(self) -> int:
        return 1 + len(list(takewhile(lambda each: each.state == "failed", self.before)))

    @property
    def last_green(self) -> TaskInstance | None:
        return next((each for each in self.before if each.state == "success"), None)

    @property
    def cures(self) -> int:
        return sum(each.state == "success" and each.try_number > 1 for each in (*self.before, *self.after))

    @property
    def has_recovered(self) -> bool:
        return bool(self.after) and self.after[0].state == "success"


def with_retry_outlook(evidence: Evidence, finding: Finding, instance: TaskInstance) -> Finding:
    record = _record(evidence, instance)
    details = evidence.get(GetDetails(instance.dag_id))
    good = record.last_green.version if record and record.last_green else None
    before_failure = (good, instance.version)
    since_failure = (instance.version, details.version if details else None)
    evidence.need(*(each for pair in (before_failure, since_failure) for each in _sources(instance, *pair)))
    retry, reason = _outlook(
        finding.retry, instance, record, bool(_edits(evidence, instance, *since_failure))
    )
    if retry == finding.retry:
        reason = join([finding.retry_reason, reason], " ")
    lines = finding.evidence
    if edits := _edits(evidence, instance, *before_failure):
        reason = join([reason, say("The DAG's code changed between that success and this failure.")], " ")
        shown = join((quoted(line[:DIFF_LINE_LENGTH]) for line in edits[:DIFF_LINES]), " ")
        more = f" and {counted(len(edits) - DIFF_LINES, 'more line')}" if len(edits) > DIFF_LINES else ""
        lines = (*lines, say("Changed from version {} to {}: {}{}", *before_failure, shown, more))
    return replace(finding, retry=retry, retry_reason=reason, evidence=lines)


def _record(evidence: Evidence, instance: TaskInstance) -> _Record | None:
    page = evidence.get(task_history(evidence, instance))
    began = instance.start or instance.end
    if page is None or page.truncated or began is None:  # a part of an unordered list would mislead
        return None
    by_run: dict[str, TaskInstance] = {}
    for each in page.items:
        if each.run_id != instance.run_id and (each.state == "failed" or each.run_id not in by_run):
            by_run[each.run_id] = each
    dated = sorted(((each.start, run_id) for run_id, each in by_run.items() if each.start), reverse=True)
    return _Record(
        before=[by_run[run_id] for start, run_id in dated if start <= began],
        after=[by_run[run_id] for start, run_id in dated if start > began],
    )


def _outlook(
    by_cause: RetryOutlook, instance: TaskInstance, record: _Record | None, is_edited: bool
) -> tuple[RetryOutlook, Text]:
    hopeful: RetryOutlook = "unclear" if by_cause == "futile" else "helps"
    doubtful: RetryOutlook = "futile" if by_cause == "futile" else "unclear"
    history = _history(record) if record else Text()
    if record and record.has_recovered:
        return hopeful, join([say("It has since succeeded in another run."), history], " ")
    if is_edited and by_cause != "helps":
        return "unclear", join([say("The DAG's code has been edited since it failed."), history], " ")
    if instance.try_number >= PERSISTENT:
        return doubtful, join([say("This was already try {}.", instance.try_number), history], " ")
    if record and record.streak >= PERSISTENT:
        return doubtful, history
    if record and record.cures and by_cause != "futile":
        return "helps", join(
            [say("A retry cured it in {}.", counted(record.cures, "recent run")), history], " "
        )
    return by_cause, history


def _history(record: _Record) -> Text:
    green = record.last_green
    last_good = (
        say("it last succeeded at {}", green.end)
        if green and green.end
        else say("no recent run of it succeeded")
    )
    failures = sum(each.state == "failed" for each in record.before)
    if not record.before:
        return Text()
    if record.streak > 1:
        return say("It has failed in {} runs in a row; {}.", record.streak, last_good)
    if failures:
        return say("It also failed in {} of the {} runs before; {}.", failures, len(record.before), last_good)
    return say("This failure is new: {}.", last_good)


def _sources(instance: TaskInstance, old: int | None, new: int | None) -> tuple[GetSource, ...]:
    if old is None or new is None or old >= new:
        return ()
    return GetSource(instance.dag_id, old), GetSource(instance.dag_id, new)


def _edits(evidence: Evidence, instance: TaskInstance, old: int | None, new: int | None) -> list[str]:
    """Compares the sources themselves, since a DAG's version can rise with no edit."""
    texts = [evidence.get(query) for query in _sources(instance, old, new)]
    if not texts or texts[0] is None or texts[1] is None:
        return []
    diff = list(unified_diff(texts[0].splitlines(), texts[1].splitlines(), n=0))[2:]
    return [f"{line[0]} {line[1:].strip()}" for line in diff if line[0] in "+-" and line[1:].strip()]
