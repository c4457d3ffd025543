"""A task that runs far past its usual time and has gone silent."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import UNDER_WAY_STATES, Run, TaskInstance
from bot.core.text import Text, counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Bar, Finding
from bot.diagnosis.graph import only_waits
from bot.diagnosis.history import length, typical
from bot.diagnosis.naming import run_name, task_fix, task_name, task_subject
from bot.diagnosis.queries import log_of, task_history, tasks_in, tasks_of
from bot.evidence.answers import side_by_side

MOST_TASKS_CHECKED = 10
ENOUGH_HISTORY = 3
EARLIER_BARS = 2

_STAMP = re.compile(r"^\[(\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+))\]", re.MULTILINE)


def explain_hangs(evidence: Evidence, run: Run, only: Collection[str]) -> list[Finding]:
    longest: dict[str, TaskInstance] = {}
    under_way = evidence.items(tasks_in(run, *UNDER_WAY_STATES))
    for each in sorted(under_way, key=lambda one: length(one, evidence.now), reverse=True):
        is_working = each.state == "running" and not only_waits(each) and (not only or each.task_id in only)
        if is_working and length(each, evidence.now) > evidence.settings.hung_margin:
            longest.setdefault(each.task_id, each)
    candidates = list(longest.values())[:MOST_TASKS_CHECKED]
    if more := len(longest) - len(candidates):
        evidence.skip(f"{counted(more, 'more running task')}, so a hung one may be missed")
    return list(filter(None, side_by_side(partial(_hang, evidence, run, each) for each in candidates)))


def _hang(evidence: Evidence, run: Run, instance: TaskInstance) -> Finding | None:
    settings, now = evidence.settings, evidence.now
    history = evidence.items(task_history(evidence, instance))
    greens = [length(each, now) for each in history if each.state == "success" and each.start]
    allowed = (
        max(greens) * settings.hung_factor + settings.hung_margin if greens else settings.hung_without_history
    )
    elapsed = length(instance, now)
    if elapsed <= allowed or instance.start is None:
        return None
    last_line = _last_line(evidence, instance)
    if last_line and now - last_line < allowed / settings.hung_factor:
        return None  # slow, but at work
    usual = typical(greens)
    is_long = elapsed > settings.stalled_after
    is_sample = evidence.total(task_history(evidence, instance)) > len(history)  # it may lack the slowest
    is_sure = last_line is not None and len(greens) >= ENOUGH_HISTORY and not is_sample
    return Finding(
        cause="hung-task",
        subject=task_subject(instance),
        confidence="high" if is_sure and is_long else "medium" if last_line else "low",
        retry="helps" if greens else "unclear",
        retry_reason=say("Restarting stops this try first."),
        summary=say("{} looks hung: it has been running for {}", task_name(instance), elapsed),
        evidence=(
            _usually(run, usual, greens),
            say("Its log has been silent for {}, since {}.", now - last_line, last_line)
            if last_line
            else say("Its log could not be read to the end, so it may just be slow."),
            _what_ends_it(evidence, instance),
        ),
        timeline=_timeline(evidence, run, instance.task_id, instance.start, usual) if usual else (),
        fixes=(task_fix("restart", instance), task_fix("mark-failed", instance)),
        facts={"host": instance.hostname} if instance.hostname else {},
        since=instance.start + allowed,
        alertable=is_long and last_line is not None,
    )


def _timeline(
    evidence: Evidence, run: Run, task_id: str, start: datetime, usual: timedelta
) -> tuple[Bar, ...]:
    before = [
        Bar(label=each.task_id, start=each.start, end=each.end, state="success")
        for each in evidence.items(tasks_in(run, "success"))
        if each.start and each.end and each.start < each.end <= start
    ]
    return (
        *sorted(before, key=lambda bar: bar.end)[-EARLIER_BARS:],
        Bar(label=task_id, start=start, end=evidence.now, state="running"),
        Bar(label="usual", start=start, end=start + usual, state="usual"),
    )


def _last_line(evidence: Evidence, instance: TaskInstance) -> datetime | None:
    log = evidence.get(log_of(instance))
    for stamp in reversed(_STAMP.findall(log.text) if log and log.complete else []):
        with suppress(ValueError):
            return datetime.fromisoformat(stamp)
    return None


def _usually(run: Run, usual: timedelta | None, greens: list[timedelta]) -> Text:
    if usual is None:
        before = say("It has no recent success to compare with.")
    elif len(greens) == 1:
        before = say("Its one recent success took {}.", usual)
    else:
        before = say(
            "It usually takes {}; the slowest of the last {} took {}.", usual, len(greens), max(greens)
        )
    return say("It is in {}. {}", run_name(run), before)


def _what_ends_it(evidence: Evidence, instance: TaskInstance) -> Text:
    task = tasks_of(evidence, instance.dag_id).get(instance.task_id)
    if task is None or task.execution_timeout is None:
        return say("It has no `execution_timeout` to end it.")
    left = task.execution_timeout - length(instance, evidence.now)
    if left > timedelta():
        return say("Its `execution_timeout` will end it in {}.", left)
    return say("Even its `execution_timeout` of {} has failed to end it.", task.execution_timeout)
