"""Deletes what a deployment left behind when it was taken out of the settings."""

from datetime import datetime

import sqlalchemy as sa

from bot.detection.tables import failures, suspects, watches
from bot.incidents.tables import incidents, occurrences
from bot.runtime import Runtime
from bot.store.database import Transaction


async def forget_removed(runtime: Runtime, transaction: Transaction, before: datetime) -> None:
    """Only what is older than `before`, so that a deployment that is put back carries on where it was."""
    names = [each.name for each in runtime.fleet.deployments]
    last_used: dict[sa.Table, sa.ColumnElement[datetime]] = {
        watches: sa.func.coalesce(watches.c.polled_at, watches.c.started_at),
        suspects: sa.func.coalesce(suspects.c.looked_at, suspects.c.not_before),
        failures: failures.c.happened_at,
        incidents: incidents.c.grew_at,
    }
    for table, when in last_used.items():
        await transaction.execute(table.delete().where(table.c.deployment.not_in(names), when < before))
    await transaction.execute(
        occurrences.delete()
        .filter_by(incident_id=None)
        .where(occurrences.c.deployment.not_in(names), occurrences.c.filed_at < before)
    )
    await runtime.jobs.prune(transaction, before)
