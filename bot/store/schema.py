"""The base of the typed models, and reading and changing rows through them."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, MappedAsDataclass

from bot.store.database import Transaction

Model = TypeVar("Model")

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class Moment(sa.TypeDecorator[datetime]):
    """An aware time, kept as UTC in a plain `DateTime` column because SQLite has no zones."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Record(MappedAsDataclass, DeclarativeBase, kw_only=True):
    """Declares a table and the dataclass of its rows at once. There is no ORM session: use `fetch`."""

    __table__: ClassVar[sa.Table]
    metadata = metadata
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: sa.Text, Literal: sa.Text, datetime: Moment}


async def fetch(transaction: Transaction, model: type[Model], query: sa.Executable) -> list[Model]:
    """The query's columns must be the model's fields."""
    return [model(**row) for row in (await transaction.execute(query)).mappings()]


def columns_of(model: Any, table: sa.Table) -> list[sa.Column[Any]]:
    """For a dataclass that holds only some of a table's columns."""
    return [table.c[field.name] for field in fields(model)]


async def update(transaction: Transaction, record: Record, **values: object) -> None:
    """Changes the stored row. `record` keeps the values that it was read with."""
    key = {column.name: getattr(record, column.name) for column in record.__table__.primary_key}
    await transaction.execute(record.__table__.update().filter_by(**key).values(values))
