"""Parses the times, durations and schedules in the replies of Airflow 2 and 3."""

import re
from datetime import UTC, datetime, timedelta

from croniter import croniter
from pydantic import TypeAdapter

from bot.airflow.client.messages import Row
from bot.airflow.model import Schedule

_TIMEDELTA = TypeAdapter(timedelta)
_PRINTED_TIMEDELTA = re.compile(r"(\d+ days?, )?\d+:[0-5]\d:[0-5]\d(\.\d+)?")
_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}


def parse_time(text: str) -> datetime:
    parsed = datetime.fromisoformat(text)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def time_in(row: Row, *names: str) -> datetime | None:
    """Parses the first of the fields that is set."""
    return next((parse_time(row[name]) for name in names if row.get(name)), None)


def parse_duration(value: object) -> timedelta | None:
    """Parses seconds, an ISO 8601 duration, a printed timedelta or Airflow's TimeDelta object."""
    if isinstance(value, dict):
        return timedelta(value["days"], value["seconds"], value["microseconds"])
    return None if value is None else _TIMEDELTA.validate_python(value)


def zone_name(value: object) -> str:
    """Airflow 2 may send Timezone('Europe/Berlin'), and either version a fixed offset such as +02:00."""
    if offset := re.search(r"[+-]\d\d:\d\d", str(value)):
        return offset[0]
    named = re.fullmatch(r"(?:Timezone\(')?([A-Za-z][\w/+-]*)(?:'\))?", str(value or ""))
    return named[1] if named else "UTC"


def schedule(row: Row) -> Schedule:
    match row.get("timetable_summary", row.get("schedule_interval")):
        case {"__type": "TimeDelta"} as interval:
            return _schedule_of(str(parse_duration(interval)))
        case {"value": str(summary)} | str(summary):
            return _schedule_of(summary)
        case None:
            return Schedule(kind="none")
        case _:
            return Schedule(kind="other", summary=row.get("timetable_description") or "a calendar interval")


def _schedule_of(summary: str) -> Schedule:
    if summary == "None":
        return Schedule(kind="none")
    if summary in ("@once", "@continuous"):
        return Schedule(kind="once" if summary == "@once" else "continuous", summary=summary)
    if summary in ("Asset", "Dataset", "Partitioned Asset", "Unresolved DatasetAlias"):
        return Schedule(kind="assets", summary=summary)
    if _PRINTED_TIMEDELTA.fullmatch(summary):
        return Schedule(kind="interval", summary=summary, interval=parse_duration(summary))
    cron = _PRESETS.get(summary, summary)
    if croniter.is_valid(cron):
        return Schedule(kind="cron", summary=cron, cron=cron)
    return Schedule(kind="other", summary=summary)
