"""Deletes what is older than `keep_days`."""

from collections.abc import Collection
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.incidents.tables import (
    candidates,
    failures,
    feedback,
    incidents,
    known_dags,
    mutes,
    occurrences,
    poll_states,
)
from bot.incidents.view import is_unfinished
from bot.store.database import Transaction

CANDIDATES_KEPT = timedelta(days=2)


async def prune_incidents(
    transaction: Transaction, before: datetime, now: datetime, deployments: Collection[str]
) -> None:
    """An incident stays for as long as it is open, owes a run, or holds a condition that lasts."""
    column = occurrences.c
    lasting = sa.select(column.incident_id).where(column.scope.is_not(None), column.incident_id.is_not(None))
    ignored = occurrences.delete().filter_by(incident_id=None).where(column.filed_at < before)
    for statement in (
        incidents.delete().where(
            incidents.c.closed_at < before, ~is_unfinished(), incidents.c.id.not_in(lasting)
        ),
        ignored.where(column.scope.is_(None) | column.deployment.not_in(deployments)),
        feedback.delete().where(feedback.c.created_at < before),
        mutes.delete().where(mutes.c.until < before),
        known_dags.delete().where(known_dags.c.read_at < before),
        candidates.delete().filter_by(wanted=False).where(candidates.c.looked_at < now - CANDIDATES_KEPT),
    ):
        await transaction.execute(statement)
    # A removed deployment's rows also wait that long, so that it carries on if it is put back.
    last_used: dict[sa.Table, sa.ColumnElement[datetime]] = {
        poll_states: sa.func.coalesce(poll_states.c.polled_at, poll_states.c.started_at),
        candidates: sa.func.coalesce(candidates.c.looked_at, candidates.c.not_before),
        failures: failures.c.happened_at,
        incidents: incidents.c.grew_at,
    }
    for table, when in last_used.items():
        await transaction.execute(table.delete().where(table.c.deployment.not_in(deployments), when < before))
