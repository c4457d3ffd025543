"""The one reminder of a severe incident that nobody has taken, and the end of a snooze."""

from datetime import datetime

from bot.core.text import say
from bot.incidents.lifecycle import lock_incidents
from bot.incidents.view import IncidentView, subjects_of, tally_of
from bot.notify.notifier import NO_SNOOZE, REMINDER_JOB, Notifier, change_incident
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

SNOOZE_JOB = "incident-snooze"


class Reminders:
    def __init__(self, runtime: Runtime, notifier: Notifier) -> None:
        self._runtime = runtime
        self._notifier = notifier
        runtime.jobs.register(REMINDER_JOB, self._remind)
        runtime.jobs.register(SNOOZE_JOB, self._wake)

    async def _remind(self, job: Job) -> None:
        async with self._runtime.database.transaction() as transaction:
            tally = await self._locked(transaction, job)
            if tally is None:
                return
            incident = tally.incident
            severe = subjects_of(line for line in tally.open if line.severity == "critical")
            if severe and not (incident.acknowledged_by or incident.snoozed_until):
                await self._notifier.remind(transaction, incident, severe)

    async def _wake(self, job: Job) -> datetime | None:
        async with self._runtime.database.transaction() as transaction:
            tally = await self._locked(transaction, job)
            until: datetime | None = tally.incident.snoozed_until if tally else None
            if tally is None or until is None or until > self._runtime.clock():
                return until
            await change_incident(transaction, tally.incident.id, **NO_SNOOZE)
            await self._notifier.call_out(
                transaction,
                tally.incident,
                f"woke/{until}",
                say("⏰ The snooze is over, and this is still open."),
                about=subjects_of(tally.open),
                also=[tally.incident.snoozed_by],
            )
            await self._notifier.refresh(transaction, tally.incident.id)
        return None

    async def _locked(self, transaction: Transaction, job: Job) -> IncidentView | None:
        tally = await tally_of(transaction, int(job.key))
        if tally is None or self._runtime.fleet.find(tally.incident.deployment) is None:
            return None
        await lock_incidents(transaction, tally.incident.deployment)
        return await tally_of(transaction, int(job.key))
