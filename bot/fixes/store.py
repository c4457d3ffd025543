"""Orders and steps in the store. Every change names the state it starts from, so a race has one winner."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.core.ports import Place
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.fixes.model import OPEN, Json, Order, OrderState, Step, StepState
from bot.store.database import Transaction, lock
from bot.store.schema import Moment, metadata

Record = TypeVar("Record", Order, Step)


class Stored(sa.TypeDecorator[Any]):
    """A dataclass, kept as JSON."""

    impl = sa.JSON
    cache_ok = True

    def __init__(self, shape: type) -> None:
        super().__init__()
        self.shape = shape
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return self._adapter.dump_python(value, mode="json", exclude_defaults=True)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return self._adapter.validate_python(value)


orders = sa.Table(
    "fix_orders",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("token", sa.Text, nullable=False, unique=True),
    sa.Column("deployment", sa.Text, nullable=False),
    sa.Column("fix", Stored(Fix), nullable=False),
    sa.Column("dag_id", sa.Text, index=True),  # repeats `fix`, to be searched
    sa.Column("what", Stored(Text), nullable=False),
    sa.Column("preview", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("remark", Stored(Text), nullable=False),
    sa.Column("memory", sa.JSON, nullable=False),
    sa.Column("place", Stored(Place), nullable=False),
    sa.Column("asked_by", sa.Text, nullable=False),
    sa.Column("asked_at", Moment, nullable=False, index=True),
    sa.Column("confirmed_by", sa.Text),
    sa.Column("confirmed_at", Moment),
    sa.Column("ended_at", Moment),
)

steps = sa.Table(
    "fix_steps",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("order_id", sa.ForeignKey("fix_orders.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("deployment", sa.Text, nullable=False),
    sa.Column("fix", Stored(Fix), nullable=False),
    sa.Column("dag_id", sa.Text, index=True),  # this and the next repeat `fix`, to be searched
    sa.Column("run_id", sa.Text),
    sa.Column("logical_date", Moment),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("previewed_turn", sa.Integer),
    sa.Column("turn", sa.Integer),
    sa.Column("basis", sa.JSON),
    sa.Column("before", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("remark", Stored(Text), nullable=False),
    sa.Column("noted", sa.Boolean, nullable=False),
    sa.Column("sent_at", Moment),
    sa.Column("ended_at", Moment),
    sa.UniqueConstraint("target", "turn"),
)


async def add_order(transaction: Transaction, order: Order) -> Order:
    insert = orders.insert().values(**_values(order), dag_id=order.fix.dag_id).returning(orders.c.id)
    return replace(order, id=(await transaction.execute(insert)).scalar_one())


async def add_steps(transaction: Transaction, order: Order, new: Sequence[Step]) -> None:
    if new:
        rows = [_values(step) | _searchable(step.fix) | {"order_id": order.id} for step in new]
        await transaction.execute(steps.insert(), rows)


async def find_orders(
    transaction: Transaction, *conditions: sa.ColumnElement[bool], most: int | None = None
) -> list[Order]:
    """Newest first."""
    rows = await transaction.execute(
        orders.select().where(*conditions).order_by(orders.c.id.desc()).limit(most)
    )
    return [_record(Order, row) for row in rows]


async def get_order(transaction: Transaction, token: str) -> Order | None:
    return next(iter(await find_orders(transaction, orders.c.token == token)), None)


async def find_steps(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> list[Step]:
    """In the order in which they were added."""
    rows = await transaction.execute(steps.select().where(*conditions).order_by(steps.c.id))
    return [_record(Step, row) for row in rows]


async def steps_of(transaction: Transaction, order: Order) -> list[Step]:
    return await find_steps(transaction, steps.c.order_id == order.id)


async def change_order(
    transaction: Transaction, order: Order, starting: Sequence[OrderState], **values: object
) -> bool:
    """Also keeps other replicas from changing the order until the transaction ends."""
    update = orders.update().where(orders.c.id == order.id, orders.c.state.in_(starting)).values(values)
    return (await transaction.execute(update)).rowcount == 1


async def remember(transaction: Transaction, order: Order, memory: Json) -> None:
    """Add to the order's memory as it is now, which may be newer than the caller's copy."""
    ours = orders.c.id == order.id
    current = await transaction.scalar(sa.select(orders.c.memory).where(ours).with_for_update())
    await transaction.execute(orders.update().where(ours).values(memory=(current or {}) | memory))


async def change_step(transaction: Transaction, step: Step, starting: StepState, **values: Any) -> bool:
    searchable = _searchable(values["fix"]) if "fix" in values else {}
    update = steps.update().where(steps.c.id == step.id, steps.c.state == starting)
    if starting == "sending" and step.sent_at:  # what was seen of one attempt says nothing of the next
        update = update.where(steps.c.sent_at == step.sent_at)
    return (await transaction.execute(update.values(values | searchable))).rowcount == 1


async def keep_only(transaction: Transaction, order: Order, kept: Sequence[Step]) -> None:
    unwanted = (steps.c.order_id == order.id) & steps.c.id.not_in([step.id for step in kept])
    await transaction.execute(steps.delete().where(unwanted))


async def store_answers(transaction: Transaction, previewed: Sequence[Step], chosen: Sequence[Step]) -> None:
    """Keep what the form added to the steps' arguments."""
    fixes = {step.id: step.fix for step in previewed}
    for step in chosen:
        if step.fix != fixes[step.id]:
            await change_step(transaction, step, "waiting", fix=step.fix)


async def rivals_of(transaction: Transaction, order: Order) -> list[Order]:
    """Orders of the same scope that are open, or were confirmed after this one was asked for."""
    if order.scope is None:
        return []
    is_recent = orders.c.state.in_(OPEN) | (orders.c.confirmed_at >= order.asked_at)
    return await find_orders(transaction, orders.c.scope == order.scope, orders.c.id != order.id, is_recent)


async def next_turn(transaction: Transaction, target: str) -> int:
    """Read this before reading Airflow. A write still on its way does not count, so its turn stays taken."""
    settled = (steps.c.target == target) & (steps.c.state != "sending")
    last = await transaction.scalar(sa.select(sa.func.max(steps.c.turn)).where(settled))
    return 0 if last is None else last + 1


async def take_turn(transaction: Transaction, step: Step, now: datetime) -> bool:
    """Mark the step as being sent, unless another has gone for its target since its turn was read."""
    await lock(transaction, step.target)
    if await transaction.scalar(
        sa.select(sa.exists().where(steps.c.target == step.target, steps.c.turn >= step.turn))
    ):
        return False
    checked = {"fix": step.fix, "basis": step.basis, "before": step.before, "remark": Text()}
    return await change_step(
        transaction, step, "waiting", state="sending", turn=step.turn, sent_at=now, **checked
    )


async def prune(transaction: Transaction, before: datetime) -> None:
    is_over = (orders.c.ended_at < before) | ((orders.c.state == "previewed") & (orders.c.asked_at < before))
    await transaction.execute(orders.delete().where(is_over))


def _values(record: Order | Step) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record) if each.name != "id"}


def _searchable(fix: Fix) -> dict[str, Any]:
    return {"dag_id": fix.dag_id, "run_id": fix.run_id}


def _record(kind: type[Record], row: sa.Row[Any]) -> Record:
    return kind(**{each.name: getattr(row, each.name) for each in fields(kind)})
