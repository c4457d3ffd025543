"""Small facts, such as about chat messages. They are stored and pruned with the payloads."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.core.ports import Place
from bot.store.database import Database, upsert
from bot.store.payloads import payloads


def subject_memo(thread: Place) -> str:
    """Names the DAGs of the answer that was first shared in a thread, each with its deployment."""
    return f"thread/{thread.channel}/{thread.thread}"


@dataclass(frozen=True)
class Memos:
    database: Database
    clock: Clock

    async def add(self, name: str, content: Any = True) -> bool:
        """The first memo of a name stays. True if this is it, on whichever replica."""
        async with self.database.transaction() as transaction:
            insert = upsert(transaction, payloads).values(id=name, content=content, stored_at=self.clock())
            return (
                await transaction.scalar(insert.on_conflict_do_nothing().returning(payloads.c.id)) is not None
            )

    async def get(self, name: str) -> Any:
        async with self.database.transaction() as transaction:
            return await transaction.scalar(sa.select(payloads.c.content).where(payloads.c.id == name))
