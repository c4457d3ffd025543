"""Will a retry help? The cause gives a first answer, and the task's own history corrects it."""

from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from bot.airflow.model import TaskInstance
from bot.core.text import Text, counted, dated, join, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, RetryOutlook
from bot.diagnosis.queries import task_history

# After this many failures in a row the fault is not transient, whatever the log suggests.
PERSISTENT = 3
OLD_DATE = timedelta(days=2)  # for a run that ended this long after its date, the date is shown too


@dataclass(frozen=True)
class TaskHistory:
    """The task in other runs, one instance for each run, newest first."""

    before: list[TaskInstance]
    after: list[TaskInstance]

    @property
    def failed_just_before(self) -> list[TaskInstance]:
        return list(takewhile(lambda each: each.state == "failed", self.before))

    @property
    def streak(self) -> int:
        return 1 + len(self.failed_just_before)

    @property
    def last_green(self) -> TaskInstance | None:
        return next((each for each in self.before if each.state == "success"), None)

    @property
    def cured_runs(self) -> int:
        return sum(each.state == "success" and each.try_number > 1 for each in (*self.before, *self.after))

    @property
    def has_recovered(self) -> bool:
        return bool(self.after) and self.after[0].state == "success"


def with_retry_outlook(evidence: Evidence, finding: Finding, instance: TaskInstance) -> Finding:
    past = history_of(evidence, instance)
    retry, reason = _outlook(finding.retry, instance, past)
    if retry == finding.retry:
        reason = join([finding.retry_reason, reason], " ")
    return replace(finding, retry=retry, retry_reason=reason)


def history_of(evidence: Evidence, instance: TaskInstance) -> TaskHistory | None:
    page = evidence.get(task_history(evidence, instance))
    began = instance.start or instance.end
    if page is None or page.truncated or began is None:  # a part of an unordered list would mislead
        return None
    by_run: dict[str, TaskInstance] = {}
    for each in page.items:
        if each.run_id != instance.run_id and (each.state == "failed" or each.run_id not in by_run):
            by_run[each.run_id] = each
    dated = sorted(((each.start, run_id) for run_id, each in by_run.items() if each.start), reverse=True)
    return TaskHistory(
        before=[by_run[run_id] for start, run_id in dated if start <= began],
        after=[by_run[run_id] for start, run_id in dated if start > began],
    )


def _outlook(
    by_cause: RetryOutlook, instance: TaskInstance, past: TaskHistory | None
) -> tuple[RetryOutlook, Text]:
    hopeful: RetryOutlook = "unclear" if by_cause == "futile" else "helps"
    doubtful: RetryOutlook = "futile" if by_cause == "futile" else "unclear"
    history = history_line(past) if past else Text()
    if past and past.has_recovered:
        since, own = past.after[0].logical_date, instance.logical_date
        which = "a run for an older date" if since and own and since < own else "another run"
        return hopeful, join([say("It has since succeeded in {}.", which), history], " ")
    if instance.try_number >= PERSISTENT:
        return doubtful, join([say("This was already try {}.", instance.try_number), history], " ")
    if past and past.streak >= PERSISTENT:
        return doubtful, history
    if past and past.cured_runs and by_cause != "futile":
        return "helps", join(
            [say("A retry cured it in {}.", counted(past.cured_runs, "recent run")), history], " "
        )
    return by_cause, history


def history_line(past: TaskHistory) -> Text:
    green = past.last_green
    date = green.logical_date if green else None
    is_old = green and green.end and date and green.end - date > OLD_DATE
    last_good = (
        say(
            "it last succeeded at {}{}", green.end, f", for the date {dated(date)}" if date and is_old else ""
        )
        if green and green.end
        else say("no recent run of it succeeded")
    )
    failures = sum(each.state == "failed" for each in past.before)
    if not past.before:
        return Text()
    if past.streak > 1:
        return say("It has failed in {} runs in a row; {}.", past.streak, last_good)
    if failures:
        return say("It also failed in {} of the {} runs before; {}.", failures, len(past.before), last_good)
    return say("This failure is new: {}.", last_good)
