"""The store on SQLite's plain driver, for tests that play out hours of work.

They make thousands of statements, and most of their time would go on handing each to aiosqlite's thread,
compiling it for a new engine, and migrating. The tests of the store and the service use the real driver.
"""

import asyncio
import sqlite3
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

import sqlalchemy as sa

from bot.store.database import Database
from bot.store.migrate import migrate

_opening = []
_turns = defaultdict(asyncio.Lock)  # by file: a wait for SQLite's own lock would stop the event loop
_migrated = sqlite3.connect(":memory:")
# One engine for every file, since compiled statements are cached by engine.
_engine = sa.create_engine("sqlite://", creator=_opening.pop, poolclass=sa.NullPool, query_cache_size=5000)
sa.event.listen(_engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))


class InlineDatabase(Database):
    def __init__(self, file):
        self.driver = sqlite3.connect(file, isolation_level=None)
        self.driver.executescript("PRAGMA synchronous=OFF; PRAGMA foreign_keys=ON")
        self._turn = _turns[file]
        _opening.append(self.driver)
        self._pooled = _engine.raw_connection()

    async def _connect(self):
        await asyncio.sleep(0)  # others may get in between any two transactions, as with the real driver
        await self._turn.acquire()
        return _Connection(sa.Connection(_engine, self._pooled), self._turn)

    async def close(self):
        async with self._turn:
            self._pooled.close()


class _Connection:
    """What the store uses of SQLAlchemy's AsyncConnection."""

    def __init__(self, connection, turn):
        self.sync_connection, self._turn = connection, turn
        self.dialect, self.info = connection.dialect, {}

    @asynccontextmanager
    async def begin(self):
        with self.sync_connection.begin():
            yield

    async def execute(self, *arguments):
        result = self.sync_connection.execute(*arguments)
        return result.freeze()() if result.returns_rows else result  # it may be read after the commit

    async def scalar(self, *arguments):
        return (await self.execute(*arguments)).scalar()

    async def scalars(self, *arguments):
        return (await self.execute(*arguments)).scalars()

    async def run_sync(self, function, *arguments):
        return function(self.sync_connection, *arguments)

    async def close(self):
        self._turn.release()


async def open_quickly(url):
    """A migrated database. A new SQLite file is a copy of the first one."""
    if not url.startswith("sqlite"):
        await migrate(database := Database(url))
        return database
    file = Path(sa.make_url(url).database)
    is_new = not file.exists()  # noqa: ASYNC240
    database = InlineDatabase(file)
    if is_new and _migrated.execute("SELECT 1 FROM sqlite_master").fetchone():
        _migrated.backup(database.driver)
    else:
        await migrate(database)
        if is_new:
            database.driver.backup(_migrated)
    database.driver.execute("PRAGMA journal_mode=WAL").close()
    return database
