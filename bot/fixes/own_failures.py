"""Says what the bot's own fixes did to a run: stopped it, started it, or set a state by hand."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.diagnosis.findings import Fix
from bot.fixes.actions import ACTIONS
from bot.fixes.model import IN_FLIGHT, REACHED_AIRFLOW, Step
from bot.fixes.store import find_steps
from bot.fixes.tables import fix_requests, fix_steps
from bot.store.database import Transaction

# A stopped task's process ends a little after the write, and Airflow's clock is not ours.
_LEEWAY = timedelta(minutes=1)


@dataclass(frozen=True)
class Mark:
    """A task or run whose state a person set through the bot."""

    fix: Fix
    by: str
    at: datetime
    state: str  # "success" or "failed"

    def ends(self, failed: Fix, happened_at: datetime) -> bool:
        """Whether it was made on this work, after it failed or stalled."""
        return self.at >= happened_at - _LEEWAY and _overlap(self.fix, failed)


async def explains(transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime) -> bool:
    """Whether a fix caused the failure by stopping its task. `failed` names the DAG, run and task."""
    step = await _step_behind(transaction, deployment, failed, happened_at)
    if step is None or not _overlap(step.fix, failed):
        return False
    return step.fix.remedy in ACTIONS and ACTIONS[step.fix.remedy].fails_tasks(step)


def starts_run(fix: Fix) -> bool:
    return fix.remedy in ACTIONS and ACTIONS[fix.remedy].starts_run


async def reports(transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime) -> bool:
    """Whether the message of a trigger or backfill reports the failure. A failed retry still alerts."""
    step = await _step_behind(transaction, deployment, failed, happened_at)
    return step is not None and (step.logical_date is not None or starts_run(step.fix))


async def fixed_among(transaction: Transaction, deployment: str, dag_ids: Collection[str]) -> set[str]:
    """The DAGs that any fix has touched, so that a storm need not ask about each failure."""
    query = sa.select(fix_steps.c.dag_id).filter_by(deployment=deployment).distinct()
    return set(await transaction.scalars(query.where(fix_steps.c.dag_id.in_(dag_ids))))


async def marks_in(transaction: Transaction, deployment: str, dag_ids: Collection[str]) -> list[Mark]:
    """The marks made in these DAGs, newest first. A task that another fix failed on its way is left out."""
    step, request = fix_steps.c, fix_requests.c
    rows = await transaction.execute(
        sa.select(step.fix, request.fix, request.confirmed_by, step.sent_at)
        .join_from(fix_steps, fix_requests)
        .where(step.deployment == deployment, step.dag_id.in_(dag_ids))
        .where(step.state.in_(("sending", *REACHED_AIRFLOW)))
        .order_by(step.id.desc())
    )
    return [
        Mark(fix, by, at, state)
        for fix, asked, by, at in rows
        if fix.remedy in ACTIONS and (state := ACTIONS[fix.remedy].marks)
        if state == "success" or fix.remedy == asked.remedy
    ]


async def _step_behind(
    transaction: Transaction, deployment: str, failed: Fix, happened_at: datetime
) -> Step | None:
    """The last write to the run, if its fix was still watching when it failed."""
    column = fix_steps.c
    is_about_it = column.run_id == failed.run_id
    if (failed.run_id or "").startswith("backfill__"):
        # Airflow names these runs, and one may fail before its step has learnt the name.
        is_about_it |= column.state.in_(IN_FLIGHT) & column.run_id.is_(None)
    steps = await find_steps(
        transaction,
        column.deployment == deployment,
        column.dag_id == failed.dag_id,
        column.sent_at <= happened_at + _LEEWAY,
        column.state != "refused",
        is_about_it,
    )
    latest = max(reversed(steps), key=lambda step: step.sent_at or happened_at, default=None)
    if latest and latest.ended_at and not latest.needs_diagnosis and happened_at > latest.ended_at + _LEEWAY:
        return None
    return latest


def _overlap(one: Fix, other: Fix) -> bool:
    """Whether they are about the same work. One that names no task or map index is about all of them."""
    parts = ((one.task_id, other.task_id), (one.map_index, other.map_index))
    is_same_run = (one.dag_id, one.run_id) == (other.dag_id, other.run_id)
    return is_same_run and all(None in pair or pair[0] == pair[1] for pair in parts)
