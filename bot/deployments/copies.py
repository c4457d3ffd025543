"""Stores the copies of DAG files, and serves them as evidence."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Mapped, mapped_column

from bot.deployments.fleet import Fleet
from bot.diagnosis.changes.copies import VERSIONS, Copy, ListCopies
from bot.diagnosis.findings import Excerpts
from bot.evidence.query import Answer, Mask, Query, Unreadable
from bot.store.database import Database, Transaction, lock
from bot.store.schema import Record, fetch, update

MOST_COPIES = 8  # of one file, in one answer


class StoredCopy(Record):
    __tablename__ = "copies"
    __table_args__ = (sa.Index("ix_copies_file", "deployment", "file"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    deployment: Mapped[str]
    file: Mapped[str]
    digest: Mapped[str]
    text: Mapped[str | None]
    first_seen: Mapped[datetime]
    last_seen: Mapped[datetime]
    commits: Mapped[list[str]] = mapped_column(sa.JSON)
    last_commit: Mapped[str | None]


copies = StoredCopy.__table__


@dataclass(frozen=True)
class LastRead:
    file: str
    last_seen: datetime
    last_commit: str | None


@dataclass(frozen=True)
class CopySource:
    database: Database
    deployment: str
    mask: Mask

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        assert isinstance(query, ListCopies)
        try:
            async with self.database.transaction() as transaction:
                rows = await _latest(transaction, self.deployment, query.file, MOST_COPIES)
        except SQLAlchemyError:  # a terminal may find it down, or still at an older release's format
            return Unreadable("failed", "the database could not be read")
        # Masked again, since the team's patterns may have grown.
        found = tuple(_copy(row) for row in reversed(rows))
        return cast(Answer, await asyncio.to_thread(query.masked, found, self.mask) if found else ())


def with_copies(fleet: Fleet, database: Database, mask: Mask) -> Fleet:
    return Fleet(
        tuple(replace(each, copies=CopySource(database, each.name, mask)) for each in fleet.deployments)
    )


async def keep(transaction: Transaction, deployment: str, file: str, copy: Copy, excerpts: Excerpts) -> bool:
    """Returns whether its text or its commit is new."""
    await lock(transaction, f"copies/{deployment}")
    commit = next(iter(copy.commits), None)
    copy = copy if excerpts == "masked" else replace(copy, text=None)
    last = next(iter(await _latest(transaction, deployment, file, 1)), None)
    if last and last.digest == copy.digest:
        await update(transaction, last, **vars(_copy(last).extended_by(copy)), last_commit=commit)
        return commit != last.last_commit
    if last and copy.last_seen < last.last_seen:  # a slower reader saw an older text
        return False
    row: dict[str, Any] = {"deployment": deployment, "file": file, "last_commit": commit}
    await transaction.execute(copies.insert(), vars(copy) | row)
    return True


async def last_reads(transaction: Transaction, deployment: str, files: set[str]) -> dict[str, LastRead]:
    column = copies.c
    newest = sa.select(sa.func.max(column.id)).where(column.deployment == deployment, column.file.in_(files))
    query = sa.select(column.file, column.last_seen, column.last_commit)
    rows = await fetch(transaction, LastRead, query.where(column.id.in_(newest.group_by(column.file))))
    return {row.file: row for row in rows}


async def edit_times(transaction: Transaction, deployment: str, path: str) -> list[datetime]:
    """When each new text of the file at this path was first seen, in any bundle."""
    query = sa.select(copies.c.first_seen).filter_by(deployment=deployment).order_by(copies.c.id)
    times = await transaction.scalars(query.where(copies.c.file.endswith(f":{path}", autoescape=True)))
    return list(times)[1:]


async def prune_copies(transaction: Transaction, before: datetime, excerpts: Excerpts) -> None:
    await transaction.execute(copies.delete().where(copies.c.last_seen < before))
    if excerpts != "masked":
        is_source = copies.c.text.is_not(None) & (copies.c.file != VERSIONS)
        await transaction.execute(copies.update().where(is_source).values(text=None))


async def _latest(transaction: Transaction, deployment: str, file: str, most: int) -> list[StoredCopy]:
    query = copies.select().filter_by(deployment=deployment, file=file)
    return await fetch(transaction, StoredCopy, query.order_by(copies.c.id.desc()).limit(most))


def _copy(row: StoredCopy) -> Copy:
    return Copy(
        digest=row.digest,
        text=row.text,
        first_seen=row.first_seen,
        last_seen=row.last_seen,
        commits=tuple(row.commits),
    )
