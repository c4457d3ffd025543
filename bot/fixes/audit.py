"""Who asked for what, who confirmed it, what they were shown, and what happened."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from bot.fixes import store
from bot.fixes.model import Json, Order, Step
from bot.store.database import Transaction

OUTCOMES = {
    "previewed": "not confirmed",
    "running": "under way",
    "handed-over": "handed over",
    "failed": "did not work",
    "unknown": "outcome unknown",
}
COLUMNS = (
    "asked_at",
    "asked_by",
    "fix",
    "deployment",
    "dag_id",
    "run_id",
    "subject",
    "confirmed_by",
    "confirmed_at",
    "outcome",
    "remark",
    "ended_at",
    "channel",
    "preview",
    "steps",
)


@dataclass(frozen=True)
class Entry:
    order: Order
    steps: list[Step]  # none until it is confirmed

    @property
    def outcome(self) -> str:
        return OUTCOMES.get(self.order.state, self.order.state)

    @property
    def dags(self) -> set[tuple[str, str | None]]:
        return {(each.deployment, each.fix.dag_id) for each in self.steps or (self.order,)}

    def exported(self) -> Json:
        """Without the order's token, which is what confirms it."""
        order = self.order
        return {
            "asked_at": order.asked_at,
            "asked_by": order.asked_by,
            "fix": order.fix.remedy,
            "deployment": order.deployment or None,
            "dag_id": order.fix.dag_id,
            "run_id": order.fix.run_id,
            "subject": str(order.what),
            "confirmed_by": order.confirmed_by,
            "confirmed_at": order.confirmed_at,
            "outcome": self.outcome,
            "remark": str(order.remark),
            "ended_at": order.ended_at,
            "channel": order.place.channel,
            "preview": order.preview,
            "steps": [_exported(step) for step in self.steps],
        }


async def entries(
    transaction: Transaction,
    *,
    deployment: str | None = None,
    dag_id: str | None = None,
    since: datetime | None = None,
    most: int | None = None,
) -> list[Entry]:
    """Newest first. A bulk retry belongs to every DAG that it touched."""
    order, step = store.orders.c, store.steps.c
    conditions = [order.asked_at >= since] if since else []
    if dag_id:
        # Someone who is turned away at once is recorded with the name as typed, and no deployment.
        own, in_steps = (
            (sa.func.lower(table.dag_id) == dag_id.lower())
            & (table.deployment.in_((deployment, "")) if deployment else sa.true())
            for table in (order, step)
        )
        conditions.append(own | order.id.in_(sa.select(step.order_id).where(in_steps)))
    return [
        Entry(each, await store.steps_of(transaction, each) if each.confirmed_at else [])
        for each in await store.find_orders(transaction, *conditions, most=most)
    ]


def _exported(step: Step) -> Json:
    return {
        "deployment": step.deployment,
        **{name: value for name, value in asdict(step.fix).items() if value not in (None, {})},
        "state": step.state,
        "remark": str(step.remark),
        "sent_at": step.sent_at,
        "ended_at": step.ended_at,
    }
