"""Failures that a task's own log cannot explain: zombies, marks by hand, and tasks that never started."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.airflow.model import UNMAPPED, Event, TaskInstance
from bot.airflow.queries import GetServer, ListEvents, ListTaskInstances
from bot.core.text import Text, counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Confidence, Finding, Fix, Resource, RetryOutlook
from bot.diagnosis.logs import LogVerdict
from bot.diagnosis.naming import on_host, task_name, task_subject
from bot.diagnosis.queries import (
    GAVE_UP_QUEUED,
    HEARTBEAT_TIMEOUT,
    RUN_MARKED,
    STATE_MISMATCH,
    TASK_MARKED,
    endings_in,
    is_log_arriving,
    is_log_whole,
)
from bot.diagnosis.rules.executors import explain_mismatch, lost_while_waiting
from bot.diagnosis.rules.ids import ZOMBIE
from bot.diagnosis.rules.queues import with_its_queue

SAME_MINUTE = timedelta(minutes=1)
DEFAULT_QUEUED_TIMEOUT = timedelta(minutes=10)

# What a log shows when the task was ended from outside. Any other cause in it is the task's own.
_SAYS_NOTHING_OF_WHY = (None, "unknown", ZOMBIE, "log-missing", "state-changed-externally")
ENDED_FROM_OUTSIDE = (*_SAYS_NOTHING_OF_WHY, "sigterm")


def explain_lost_task(
    evidence: Evidence, instance: TaskInstance, verdict: LogVerdict | None
) -> Finding | None:
    """Explains a failure from Airflow's events. None when the task's log has the cause."""
    cause = verdict.cause if verdict else None
    if (mark := mark_on(evidence, instance, verdict)) and cause in ENDED_FROM_OUTSIDE:
        return _marked(instance, mark)
    mismatch = event_about(evidence, instance, STATE_MISMATCH)
    told = explain_mismatch(instance, mismatch) if mismatch else None
    if told and told.confidence == "high" and cause in ENDED_FROM_OUTSIDE:  # such as an eviction's SIGTERM
        return told
    if cause not in _SAYS_NOTHING_OF_WHY:
        return None
    if told and mismatch and verdict and verdict.ending == "waiting":
        return lost_while_waiting(told, instance, mismatch)
    if timeout := event_about(evidence, instance, HEARTBEAT_TIMEOUT):
        return _zombie(evidence, instance, verdict, timeout)
    # A handler's "not found" text stops short too, but holds no record of the task's.
    stops_short = (
        verdict is not None
        and verdict.ending == "cut-off"
        and (cause == ZOMBIE or verdict.may_have_succeeded)
    )
    is_final = is_log_whole(evidence, instance) and not is_log_arriving(evidence, instance)
    if stops_short and is_final and not mismatch and not _are_heartbeats_recorded(evidence, instance):
        return _zombie(evidence, instance, verdict, None)
    if verdict is None or verdict.ending in ("cut-off", "no-log"):
        return _never_reported(evidence, instance)
    return None


def marked_failed(events: tuple[Event, ...], name: str, since: datetime | None) -> list[Event]:
    """Requests by people to fail a task or run. A mark from before `since` belongs to an earlier try."""
    return [
        event
        for event in events
        if event.name == name and "failed" in event.extra.lower() and (since is None or event.when >= since)
    ]


def try_began(task: TaskInstance) -> datetime | None:
    """A task that never reached a worker can still have a start time, so its queuing counts then."""
    return max(filter(None, (task.queued_at, task.start if task.hostname else None)), default=task.start)


def marker_of(event: Event) -> Text:
    return say("`{}`", event.owner) if event.owner else say("someone")


def mark_on(evidence: Evidence, instance: TaskInstance, verdict: LogVerdict | None) -> Event | None:
    """A sensor that is marked between two pokes keeps the end time of its last poke."""
    events = evidence.items(endings_in(instance.dag_id, instance.run_id))
    was_asleep = verdict is not None and verdict.ending == "waiting"
    began = instance.start or instance.queued_at
    of_task = [
        event
        for event in marked_failed(events, TASK_MARKED, began)
        if event.task_id == instance.task_id and event.map_index in (None, UNMAPPED, instance.map_index)
    ]
    of_run = [
        event
        for event in marked_failed(events, RUN_MARKED, began)
        if was_asleep or (instance.end and abs(event.when - instance.end) < SAME_MINUTE)
    ]
    timeout = event_about(evidence, instance, HEARTBEAT_TIMEOUT)
    return next((mark for mark in (*of_task, *of_run) if not timeout or mark.when < timeout.when), None)


def event_about(evidence: Evidence, instance: TaskInstance, name: str) -> Event | None:
    """Events outlive a retry or a clear, so only this very try's count."""
    for event in evidence.items(endings_in(instance.dag_id, instance.run_id)):
        if event.name == name and _is_about(event, instance):
            return event
    return None


def _is_about(event: Event, instance: TaskInstance) -> bool:
    """A run that is deleted and made again has the same ids, and its old events stay."""
    return (
        (event.dag_id, event.run_id, event.task_id) == (instance.dag_id, instance.run_id, instance.task_id)
        and (UNMAPPED if event.map_index is None else event.map_index) == instance.map_index
        and event.try_number == instance.try_number
        and event.when >= (instance.queued_at or instance.start or event.when)
    )


def _are_heartbeats_recorded(evidence: Evidence, instance: TaskInstance) -> bool:
    server = evidence.get(GetServer())
    events = evidence.get(endings_in(instance.dag_id, instance.run_id))
    return bool(server and server.capabilities.heartbeat_events and events and not events.truncated)


def _finding(
    instance: TaskInstance,
    cause: str,
    confidence: Confidence,
    retry: RetryOutlook,
    summary: Text,
    *lines: Text,
) -> Finding:
    return Finding(
        cause=cause,
        subject=task_subject(instance),
        confidence=confidence,
        retry=retry,
        summary=summary,
        evidence=tuple(filter(None, lines)),
    )


def _marked(instance: TaskInstance, mark: Event) -> Finding:
    what = "it" if mark.name == TASK_MARKED else "the whole run"
    finding = _finding(
        instance,
        "state-changed-externally",
        "high",
        "unclear",
        say("{} was marked failed by {}", task_name(instance), marker_of(mark)),
        say(
            "The event log shows that they marked {} at {}. The task raised no error itself.", what, mark.when
        ),
    )
    # Marking a run skips the tasks that had not started, and a retry would leave those skipped.
    resume = Fix(remedy="resume", dag_id=instance.dag_id, run_id=instance.run_id)
    return replace(
        finding,
        next_step=say("Ask {} why before you run it again.", marker_of(mark)),
        fixes=(resume,) if mark.name == RUN_MARKED else (),
    )


def _zombie(
    evidence: Evidence, instance: TaskInstance, verdict: LogVerdict | None, timeout: Event | None
) -> Finding:
    host = on_host(instance)
    ending = verdict.ending if verdict else None
    of_log = {
        "cut-off": " Its log just stops, with no error.",
        "no-log": " Its log went with the worker.",
        "success": " Its log says that the work had finished.",
        "failure": " The process outlived that, and was then told to stop.",
    }
    if timeout:
        is_seen = ending and is_log_whole(evidence, instance)
        seen = say("Its heartbeat{} stopped, so Airflow gave up on it.", host)
        first = say("{}{}", seen, of_log.get(str(ending), "") if is_seen else "")
    else:
        first = say("Its log{} just stops, with no error and no exit code, as when a worker dies.", host)
    # A kill for memory is told from a zombie only by the log's last lines.
    is_sure = timeout is not None and is_log_whole(evidence, instance)
    scope, neighbours = _other_deaths(evidence, instance, timeout)
    finding = _finding(
        instance,
        ZOMBIE,
        "high" if is_sure else "medium",
        "unclear" if ending == "success" else "helps",
        say("{} became a zombie: its process died or lost touch with Airflow", task_name(instance)),
        first,
        neighbours,
    )
    facts = {"scope": scope, "host": instance.hostname or "", **_log_window(instance)}
    return replace(
        finding,
        thing=Resource("worker", instance.hostname) if instance.hostname else None,
        facts={name: value for name, value in facts.items() if value},
    )


def _log_window(instance: TaskInstance) -> dict[str, str]:
    """The time range in which to search the platform's own logs."""
    if not instance.start or not instance.end:
        return {}
    until = instance.end + SAME_MINUTE
    return {
        "since": instance.start.isoformat(timespec="seconds"),
        "until": until.isoformat(timespec="seconds"),
    }


def _other_deaths(evidence: Evidence, instance: TaskInstance, timeout: Event | None) -> tuple[str, Text]:
    """What else died then (`task`, `host`, `fleet`, or empty if not known), and a sentence on it."""
    end = timeout.when if timeout else instance.end
    if end is None:
        return "", Text()
    since, before = end - SAME_MINUTE, end + SAME_MINUTE
    nearby = ListTaskInstances(states=("failed", "up_for_retry"), ended_since=since, ended_before=before)
    timeouts = ListEvents(names=(HEARTBEAT_TIMEOUT,), since=since)
    evidence.need(nearby, *([timeouts] if timeout else []))
    failed = [each for each in evidence.items(nearby) if task_subject(each) != task_subject(instance)]
    events = evidence.get(timeouts) if timeout else None
    if events is None or (events.truncated and all(each.when > before for each in events.items)):
        count = counted(len(failed) + evidence.total(nearby) - len(evidence.items(nearby)), "other task")
        return "", say("{} failed in that minute, perhaps for the same reason.", count) if failed else Text()
    # A task that has been retried since is in the event log only.
    deaths = [each for each in events.items if each.when <= before and not _is_about(each, instance)]
    if not deaths:
        return "task", say("No other task lost its heartbeat then, so suspect this task's own memory or pod.")
    died = [each for each in failed if any(_is_about(event, each) for event in deaths)]
    hosts = {each.hostname for each in (instance, *died)}
    count = ("At least " if events.truncated else "") + counted(len(deaths), "other task")
    if len(hosts) > 1:
        suspects = "a deploy, a node or Airflow's database"
        return "fleet", say("{} died in that minute, on several hosts, so suspect {}.", count, suspects)
    if len(died) == len(deaths):
        return "host", say("{} on that host died in the same minute, so suspect the worker.", count)
    return "", say("{} died in the same minute, so suspect the worker or Airflow's database.", count)


def _never_reported(evidence: Evidence, instance: TaskInstance) -> Finding | None:
    waited = instance.end - instance.queued_at if instance.end and instance.queued_at else timedelta()
    gave_up = event_about(evidence, instance, GAVE_UP_QUEUED)
    mismatch = event_about(evidence, instance, STATE_MISMATCH)
    if gave_up or (not instance.start and not mismatch and waited >= DEFAULT_QUEUED_TIMEOUT):
        finding = _finding(
            instance,
            "stuck-queued",
            "high" if gave_up else "medium",
            "helps",
            say("no worker took {}, so Airflow failed it", task_name(instance)),
            say("It stayed queued until Airflow gave up, and never started."),
        )
        return with_its_queue(evidence, finding, instance, instance.queued_at or instance.end or evidence.now)
    return explain_mismatch(instance, mismatch) if mismatch else None
