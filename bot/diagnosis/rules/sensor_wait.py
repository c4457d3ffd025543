"""What any sensor waits for, and for how long."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from bot.airflow.model import Run, TaskInstance
from bot.core.text import Text, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import is_sensor
from bot.diagnosis.history import green_lengths, length
from bot.diagnosis.naming import run_name, task_fix, task_name, task_subject
from bot.diagnosis.queries import known_runs, log_text
from bot.evidence.answers import side_by_side

WAITING_STATES = ("running", "deferred", "up_for_reschedule")
DEFAULT_TIMEOUT = timedelta(days=7)
ENOUGH_HISTORY = 3
MOST_SENSORS = 3

_POKE = re.compile(
    r" - (?:Poking(?: for)?(?: (?:file|key|prefix|table|partition|blob))?+"
    r"|Sensor checks existence of(?: \w+)?)"
    r" ?:? +(?!callable|for |tasks? |task_group |DAG |until )(\S.*)"
)
_CONTEXT = re.compile(r" (?:(?:task|dag|run)_id|map_index|try_number)=\S+")  # Airflow 3 adds it to each line
_TIMED_OUT = re.compile(r"run duration of (\d{1,9})[\d.]* seconds exceeds the specified timeout of (\d{1,9})")
_TARGET_TIME = re.compile(r"Checking if the time \((\d{4}-\d\d-\d\d[ T][\d:.]+(?:[+-]\d\d:\d\d)?)\) has come")


def awaited_thing(evidence: Evidence, sensor: TaskInstance) -> Text:
    """The file, key or query of its last poke, as a sentence. Empty if its log names none."""
    text = log_text(evidence, sensor)
    if sensor.external_dag_id and "Poking" not in text:  # a deferred one logs no pokes
        return say("It waited for a run of `{}`.", sensor.external_dag_id)
    found = _POKE.findall(text)
    return say("It looks for {}.", quoted(_CONTEXT.sub("", found[-1]).strip()[:200])) if found else Text()


def time_waited(evidence: Evidence, sensor: TaskInstance) -> timedelta | None:
    """For a sensor that timed out. In reschedule mode its own times cover only the last poke."""
    found = _TIMED_OUT.findall(log_text(evidence, sensor))
    return timedelta(seconds=int(found[-1][0])) if found else None


def with_wait(evidence: Evidence, failure: Finding, sensor: TaskInstance) -> Finding:
    """Adds to a sensor's timeout what it waited for."""
    if failure.cause != "sensor-timeout":
        return failure
    summary = failure.summary
    if found := _TIMED_OUT.findall(log_text(evidence, sensor)):
        limit = timedelta(seconds=int(found[-1][1]))
        summary = say(
            "{} gave up: what it waits for did not arrive within its `timeout` of {}",
            task_name(sensor),
            limit,
        )
    # In reschedule mode each poke looks like a try of its own, which is not worth a line.
    lines = (
        each for each in failure.evidence if str(each) != "Not the cause: earlier tries in the same log."
    )
    return replace(
        failure,
        summary=summary,
        evidence=tuple(filter(None, (awaited_thing(evidence, sensor), *lines))),
    )


def explain_long_waits(evidence: Evidence, run: Run, under_way: Sequence[TaskInstance]) -> list[Finding]:
    """Sensors on files, tables and the clock. Those on other DAGs are judged by what those DAGs do."""
    sensors = {
        each.task_id: each
        for each in under_way
        if each.state in WAITING_STATES and is_sensor(each) and not each.external_dag_id
    }
    steps = (partial(_long_wait, evidence, run, sensors[name]) for name in sorted(sensors)[:MOST_SENSORS])
    return list(filter(None, side_by_side(steps)))


def _long_wait(evidence: Evidence, run: Run, sensor: TaskInstance) -> Finding | None:
    if re.search("Time|DayOfWeek|Wait", sensor.operator):
        return _distant_target(evidence, run, sensor)
    settings, so_far = evidence.settings, length(run, evidence.now)
    greens = green_lengths(known_runs(evidence, run.dag_id))
    # Whole runs are compared, since a rescheduled or deferred sensor's own times leave out the wait.
    allowed = (
        max(greens) * settings.hung_factor + settings.stalled_after
        if greens
        else settings.hung_without_history
    )
    since = run.start if sensor.state == "up_for_reschedule" else sensor.start
    if so_far <= allowed or since is None or evidence.now - since <= settings.stalled_after:
        return None
    usual = say("The slowest recent green run took {}.", max(greens)) if greens else Text()
    line = say("It is in {}, which has been running for {}. {}", run_name(run), so_far, usual)
    return replace(
        _waiting(sensor, say("{} is still waiting for its input", task_name(sensor))),
        evidence=tuple(filter(None, (awaited_thing(evidence, sensor), line))),
        since=since,
        alertable=len(greens) >= ENOUGH_HISTORY,
    )


def _distant_target(evidence: Evidence, run: Run, sensor: TaskInstance) -> Finding | None:
    """A wait for the clock is meant, unless it outlasts any usual `timeout`."""
    found = _TARGET_TIME.findall(log_text(evidence, sensor))
    try:
        target = datetime.fromisoformat(found[-1])
    except (IndexError, ValueError):
        return None
    left = target.replace(tzinfo=target.tzinfo or UTC) - evidence.now
    if left <= DEFAULT_TIMEOUT:
        return None
    return replace(
        _waiting(sensor, say("{} waits for a time that is {} away", task_name(sensor), left)),
        evidence=(
            say("It waits until {}, in {}.", evidence.now + left, run_name(run)),
            say("Unless its `timeout` was raised, it gives up after {}.", DEFAULT_TIMEOUT),
        ),
        next_step=say(
            "Check the `target_time` of `{}`, and the run's date if it is built from that.", sensor.task_id
        ),
        alertable=False,
    )


def _waiting(sensor: TaskInstance, summary: Text) -> Finding:
    return Finding(
        cause="sensor-waiting",
        subject=task_subject(sensor),
        confidence="high",
        retry="futile",
        summary=summary,
        fixes=(task_fix("mark-failed", sensor),),
    )
