"""What the bot's own fixes did to a run: stopped it, started it, or set a state by hand."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.diagnosis.findings import Fix
from bot.fixes import store
from bot.fixes.model import IN_FLIGHT, REACHED_AIRFLOW, Step
from bot.store.database import Transaction

# A stopped task's process ends a little after the write, and Airflow's clock is not ours.
_LEEWAY = timedelta(minutes=1)


@dataclass(frozen=True)
class Mark:
    """A task or run whose state a person set through the bot."""

    fix: Fix
    by: str
    at: datetime

    def ends(self, trouble: Fix, happened_at: datetime) -> bool:
        return self.at >= happened_at - _LEEWAY and _overlap(self.fix, trouble)


async def explains(transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime) -> bool:
    """Whether a fix caused the failure by stopping its task. `failed` names the DAG, run and task."""
    step = await _step_behind(transaction, deployment, failed, happened_at)
    if step is None or not _overlap(step.fix, failed):
        return False
    return step.fix.remedy == "mark-failed" or "stop_first" in step.before


async def reports(transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime) -> bool:
    """Whether the message of a trigger or backfill reports the failure. A retry that fails again is news."""
    step = await _step_behind(transaction, deployment, failed, happened_at)
    return step is not None and (step.logical_date is not None or step.fix.remedy == "trigger")


async def fixed_among(transaction: Transaction, deployment: str, dag_ids: Collection[str]) -> set[str]:
    """The DAGs that any fix has touched, so that a storm need not ask about each failure."""
    query = sa.select(store.steps.c.dag_id).filter_by(deployment=deployment).distinct()
    return set(await transaction.scalars(query.where(store.steps.c.dag_id.in_(dag_ids))))


async def marks_in(transaction: Transaction, deployment: str, dag_ids: Collection[str]) -> list[Mark]:
    """Newest first. The stop that begins a restart is no mark."""
    step, order = store.steps.c, store.orders.c
    rows = await transaction.execute(
        sa.select(step.fix, order.fix, order.confirmed_by, step.sent_at)
        .join_from(store.steps, store.orders)
        .where(step.deployment == deployment, step.dag_id.in_(dag_ids))
        .where(step.state.in_(("sending", *REACHED_AIRFLOW)))
        .order_by(step.id.desc())
    )
    return [
        Mark(fix, by, at)
        for fix, asked, by, at in rows
        if fix.remedy == "mark-success" or fix.remedy == asked.remedy == "mark-failed"
    ]


async def _step_behind(
    transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime
) -> Step | None:
    """The last write to the run, if its fix was still watching when it failed."""
    column = store.steps.c
    is_about_it = column.run_id == failed.run_id
    if (failed.run_id or "").startswith("backfill__"):
        # Airflow names these runs, and one may fail before its step has learnt the name.
        is_about_it |= column.state.in_(IN_FLIGHT) & column.run_id.is_(None)
    steps = await store.find_steps(
        transaction,
        column.deployment == deployment,
        column.dag_id == failed.dag_id,
        column.sent_at <= happened_at + _LEEWAY,
        column.state != "refused",
        is_about_it,
    )
    latest = max(reversed(steps), key=lambda step: step.sent_at or happened_at, default=None)
    if latest and latest.ended_at and not latest.awaits_autopsy and happened_at > latest.ended_at + _LEEWAY:
        return None
    return latest


def _overlap(one: Fix, other: Fix) -> bool:
    """Whether they are about the same work. One that names no task or map index is about all of them."""
    parts = ((one.task_id, other.task_id), (one.map_index, other.map_index))
    is_same_run = (one.dag_id, one.run_id) == (other.dag_id, other.run_id)
    return is_same_run and all(None in pair or pair[0] == pair[1] for pair in parts)
