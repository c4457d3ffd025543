"""Times of day by which a DAG must have succeeded."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.airflow.queries import GetDag
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.candidates import Candidate
from bot.evidence.query import Unreadable
from bot.notify.daily import latest_passing
from bot.settings.alerts import WEEK, AlertSettings
from bot.settings.fields import matches_any
from bot.settings.model import Settings


def passed_deadlines(
    settings: AlertSettings, deployment: str, now: datetime
) -> Iterator[tuple[datetime, Candidate]]:
    """Those of the last day."""
    for deadline in settings.deadlines:
        zone = ZoneInfo(deadline.timezone or settings.timezone)
        due = latest_passing(deadline.by, zone, now)
        applies = not deadline.deployments or matches_any(deployment, deadline.deployments)
        if applies and WEEK[due.astimezone(zone).weekday()] in deadline.days:
            yield due, Candidate("deadline", deadline.dag, due.isoformat())


async def must_have(settings: Settings, fleet: Fleet, deployment: Deployment, dag_id: str) -> bool:
    """Whether this deployment should report that the DAG of a deadline does not exist.

    A deadline for several deployments needs the DAG in only one of them. If none has it, the first says so.
    """
    for deadline in (each for each in settings.alerts.deadlines if each.dag == dag_id):
        names = settings.deployments_among(deadline.deployments)
        names.sort(key=lambda name: settings.deployments[name].mode != "alert")
        if names[:1] == [deployment.name]:
            reads = (fleet.named(name).reader.read(GetDag(dag_id)) for name in names[1:])
            answers = await asyncio.gather(*reads, return_exceptions=True)
            if all(isinstance(each, Unreadable) and each.reason == "missing" for each in answers):
                return True
    return False
