"""Jobs that notify later: the one reminder, and the end of a snooze, a mute or quiet hours."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.core.text import say
from bot.deployments.fleet import Fleet
from bot.incidents.silences import Matcher
from bot.incidents.tables import Receiver, incidents, lock_incidents, locked, receivers
from bot.incidents.view import IncidentView, subjects_of, view_of
from bot.notify.notifier import NO_SNOOZE, Notifier
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.schema import fetch, update

SNOOZE_JOB = "incident-snooze"
MUTE_JOB = "mute-end"


@dataclass(frozen=True)
class Reminders:
    clock: Clock
    database: Database
    fleet: Fleet
    notifier: Notifier

    async def remind(self, job: Job) -> None:
        """Of a critical incident that nobody has acknowledged."""
        async with self.database.transaction() as transaction:
            view = await self._locked(transaction, job)
            if view is None:
                return
            incident = view.incident
            severe = subjects_of(line for line in view.open if line.severity == "critical")
            if severe and not (incident.acknowledged_by or incident.snoozed_until):
                await self.notifier.remind(transaction, incident, severe)

    async def end_snooze(self, job: Job) -> datetime | None:
        async with self.database.transaction() as transaction:
            view = await self._locked(transaction, job)
            until = view.incident.snoozed_until if view else None
            if view is None or until is None or until > self.clock():
                return until
            await update(transaction, view.incident, **NO_SNOOZE)
            await self.notifier.call_out(
                transaction,
                view.incident,
                f"woke/{until}",
                say("⏰ The snooze is over, and this is still open."),
                about=subjects_of(view.open),
                also=list(filter(None, [view.incident.snoozed_by])),
            )
            await self.notifier.refresh(transaction, view.incident.id)
        return None

    async def end_quiet_hours(self, job: Job) -> None:
        async with self.database.transaction() as transaction:
            if view := await self._locked(transaction, job):
                await self.notifier.refresh(transaction, view.incident.id)

    async def end_mute(self, job: Job) -> None:
        await self.refresh_muted(Matcher(**job.payload))

    async def refresh_muted(self, matcher: Matcher) -> None:
        """Has the open incidents of these subjects note the start or the end of their mute."""
        for name in (deployment.name for deployment in self.fleet.deployments):
            still_open = sa.select(receivers).join(incidents).filter_by(deployment=name, closed_at=None)
            async with locked(self.database, name) as transaction:
                found = await fetch(transaction, Receiver, still_open)
                held = {each.incident_id for each in found if matcher.covers(name, each.subject, each.dag_id)}
                for incident_id in sorted(held):
                    await self.notifier.refresh(transaction, incident_id)

    async def _locked(self, transaction: Transaction, job: Job) -> IncidentView | None:
        view = await view_of(transaction, int(job.key))
        if view is None or self.fleet.find(view.incident.deployment) is None:
            return None
        await lock_incidents(transaction, view.incident.deployment)
        return await view_of(transaction, int(job.key))
