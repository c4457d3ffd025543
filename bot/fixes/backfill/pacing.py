"""How many runs go at a time, and when to stop. All of it follows from the stored steps."""

from datetime import datetime, timedelta
from itertools import takewhile
from math import ceil

from bot.fixes.batch import ended_since_resume
from bot.fixes.model import WENT_WRONG, FixRequest, Step, in_state

SUCCESSES_TO_SPEED_UP = 4
# Airflow 3 closes a backfill up to half a minute after its last run, and takes no other until then.
BETWEEN_BATCHES = timedelta(seconds=20)
BETWEEN_RUNS = timedelta(seconds=5)
UNTIMED_GAP = timedelta(hours=1)


def latest_by_date(steps: list[Step]) -> list[Step]:
    """The last try of each date, oldest date first."""
    by_date = {step.logical_date: step for step in steps if step.logical_date}
    return [by_date[date] for date in sorted(by_date)]


def at_once(request: FixRequest, steps: list[Step]) -> int:
    """How many runs go at a time: halved on overload, then raised by one for every few successes."""
    full: int = request.memory["at_once"]
    if (since := request.remembered_time("slowed_at")) is None:
        return full
    successes = sum(bool(step.sent_at and step.sent_at >= since) for step in in_state(steps, "worked"))
    return min(full, int(request.memory["slowed_to"]) + successes // SUCCESSES_TO_SPEED_UP)


def slower(request: FixRequest, steps: list[Step], now: datetime) -> dict[str, object]:
    return {"slowed_at": now.isoformat(), "slowed_to": max(1, at_once(request, steps) // 2)}


def failures_in_a_row(request: FixRequest, steps: list[Step]) -> list[Step]:
    outcomes = in_state(ended_since_resume(request, steps), "worked", *WENT_WRONG)
    return list(takewhile(lambda step: step.state != "worked", reversed(outcomes)))


def gap_needed(each: timedelta | None) -> timedelta:
    """How far off the next scheduled run must be for an uncounted run to take the DAG's last place."""
    return UNTIMED_GAP if each is None else 2 * each + timedelta(minutes=1)


def usual_length(request: FixRequest) -> timedelta | None:
    seconds = request.memory["run_seconds"]
    return None if seconds is None else timedelta(seconds=seconds)


def time_for(runs: int, together: int, each: timedelta, *, in_batches: bool) -> timedelta:
    return ceil(runs / together) * (each + (BETWEEN_BATCHES if in_batches else BETWEEN_RUNS))
