"""Transactions that behave alike on SQLite and PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

Transaction = AsyncConnection

_AFTER_COMMIT = "after_commit"
_TIMEOUT_SECONDS = 10
CONNECT_SECONDS = 5


class Database:
    def __init__(self, url: str) -> None:
        self._engine = _sqlite_engine(url) if url.startswith("sqlite") else _postgresql_engine(url)
        self._abandoned: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """On SQLite transactions take turns: never nest them, or wait for the network inside one."""
        callbacks: list[Callable[[], object]] = []
        connection = await self._connect()
        try:
            async with connection.begin():
                connection.info[_AFTER_COMMIT] = callbacks
                yield connection
        finally:
            await asyncio.shield(connection.close())
        for callback in callbacks:
            callback()

    async def _connect(self) -> AsyncConnection:
        if self._engine.dialect.name == "sqlite":
            return await self._engine.connect()
        # A frozen server keeps its sockets open, so no TCP timeout fires. The wait is on a task of its own,
        # because the driver answers a cancellation only after trying for 10 s to tell the server.
        connecting = asyncio.create_task(self._engine.connect().start())
        try:
            return await asyncio.wait_for(asyncio.shield(connecting), CONNECT_SECONDS)
        except (TimeoutError, asyncio.CancelledError) as error:
            connecting.cancel()
            self._abandoned.add(closing := asyncio.create_task(_close_if_opened(connecting)))
            closing.add_done_callback(self._abandoned.discard)
            if isinstance(error, TimeoutError):
                raise exc.TimeoutError(f"the database gave no answer in {CONNECT_SECONDS} s") from None
            raise

    async def close(self) -> None:
        # Shielded: an interrupted disposal leaves SQLite's thread alive, and the process with it.
        await asyncio.shield(self._engine.dispose())


async def _close_if_opened(connecting: asyncio.Task[AsyncConnection]) -> None:
    with suppress(exc.SQLAlchemyError, asyncio.CancelledError):
        await (await connecting).close()


def after_commit(transaction: Transaction, callback: Callable[[], object]) -> None:
    transaction.info[_AFTER_COMMIT].append(callback)


def upsert(transaction: Transaction, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if transaction.dialect.name == "sqlite" else postgresql.insert(table)


async def lock(transaction: Transaction, name: str) -> None:
    """Keeps other replicas out of `name` until the transaction ends. On SQLite it already runs alone."""
    if transaction.dialect.name == "postgresql":
        await transaction.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))


def _postgresql_engine(url: str) -> AsyncEngine:
    return create_async_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_timeout=_TIMEOUT_SECONDS,
        hide_parameters=True,
        connect_args={"connect_timeout": _TIMEOUT_SECONDS, "tcp_user_timeout": _TIMEOUT_SECONDS * 1000},
    )


def _sqlite_engine(url: str) -> AsyncEngine:
    parsed = make_url(url).set(drivername="sqlite+aiosqlite")
    Path(parsed.database or "").parent.mkdir(parents=True, exist_ok=True)
    engine = create_async_engine(
        parsed, pool_size=1, max_overflow=0, hide_parameters=True, connect_args={"timeout": _TIMEOUT_SECONDS}
    )

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None
        connection.cursor().execute("PRAGMA journal_mode=WAL")
        connection.cursor().execute("PRAGMA foreign_keys=ON")

    @event.listens_for(engine.sync_engine, "begin")
    def begin(connection: Connection) -> None:
        # Taking the write lock up front makes read-then-write safe against a second process.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine
