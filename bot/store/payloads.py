"""Keeps what a button refers to when it is too big to travel in the button."""

import hashlib
from datetime import datetime
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.store.database import Database, Transaction, upsert
from bot.store.schema import Moment, metadata

Item = TypeVar("Item")

_TAKEN = "taken/"

payloads = sa.Table(
    "shelf",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("stored_at", Moment, nullable=False, index=True),
)


class PayloadStore(Generic[Item]):
    def __init__(self, kind: type[Item], database: Database, clock: Clock) -> None:
        self._adapter = TypeAdapter(kind)
        self._database = database
        self._clock = clock

    async def put(self, item: Item) -> str:
        """Equal items share one row."""
        key = hashlib.sha256(self._adapter.dump_json(item)).hexdigest()[:24]
        content = self._adapter.dump_python(item, mode="json")
        async with self._database.transaction() as transaction:
            await transaction.execute(
                upsert(transaction, payloads)
                .values(id=key, content=content, stored_at=self._clock())
                .on_conflict_do_update(index_elements=["id"], set_={"stored_at": self._clock()})
            )
        return key

    async def get(self, key: str) -> Item:
        async with self._database.transaction() as transaction:
            content = await transaction.scalar(sa.select(payloads.c.content).where(payloads.c.id == key))
        if content is None:
            raise UserError("That answer is no longer stored. Ask again for a fresh one.")
        return self._adapter.validate_python(content)

    async def take_once(self, key: str) -> bool:
        """True for the first caller alone, on any replica, until it is given back."""
        async with self._database.transaction() as transaction:
            mark = upsert(transaction, payloads).values(id=_TAKEN + key, content={}, stored_at=self._clock())
            return (
                await transaction.scalar(mark.on_conflict_do_nothing().returning(payloads.c.id)) is not None
            )

    async def give_back(self, key: str) -> None:
        async with self._database.transaction() as transaction:
            await transaction.execute(payloads.delete().filter_by(id=_TAKEN + key))


async def prune_payloads(transaction: Transaction, before: datetime) -> None:
    await transaction.execute(payloads.delete().where(payloads.c.stored_at < before))
