"""A time of day in a zone, as moments."""

from datetime import UTC, datetime, time, timedelta, tzinfo


def latest_passing(at: time, zone: tzinfo, now: datetime) -> datetime:
    return max(moment for moment in _around(at, zone, now) if moment <= now)


def next_passing(at: time, zone: tzinfo, now: datetime) -> datetime:
    return min(moment for moment in _around(at, zone, now) if moment > now)


def _around(at: time, zone: tzinfo, now: datetime) -> list[datetime]:
    """On the day that the clocks change, a skipped time comes an hour late and a doubled one comes once."""
    today = now.astimezone(zone).date()
    days = (today + timedelta(days=offset) for offset in range(-2, 3))
    return [datetime.combine(day, at, zone).astimezone(UTC) for day in days]
