"""The tables of fix requests and their steps."""

from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.core.ports import Place
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.store.schema import Moment, metadata


class Stored(sa.TypeDecorator[Any]):
    """A column that stores a dataclass as JSON."""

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


fix_requests = sa.Table(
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

fix_steps = sa.Table(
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
