"""Brings the database to this release's schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as NoAnswerError

from bot.core.errors import UserError
from bot.store.database import Database, lock

_SCRIPTS = Path(__file__).with_name("migrations")


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    async with _connected(url) as database:
        await migrate(database)
        yield database


async def migrate(database: Database) -> None:
    async with database.transaction() as transaction:
        await lock(transaction, "migrations")
        await transaction.run_sync(_upgrade)


async def schema_state(url: str) -> str:
    """Looks without migrating, since an older release may be serving from this database."""
    async with _connected(url) as database, database.transaction() as transaction:
        current = await transaction.run_sync(_known_revision)
    if current == ScriptDirectory(_SCRIPTS).get_current_head():
        return "up to date"
    return "reachable; `serve` will " + ("upgrade its tables" if current else "create its tables")


@asynccontextmanager
async def _connected(url: str) -> AsyncIterator[Database]:
    try:
        database = Database(url)
    except (OSError, ValueError) as error:
        raise _cannot_open(str(error) if isinstance(error, OSError) else "its address is malformed") from None
    try:
        yield database
    except DBAPIError as error:
        raise _cannot_open(str(error.orig).partition("\n")[0]) from None
    except NoAnswerError:
        raise _cannot_open("it gives no answer") from None
    finally:
        await database.close()


def _cannot_open(reason: str) -> UserError:
    return UserError(f"Cannot use the database: {reason}. Check DAGMEDIC_DATABASE_URL.")


def _known_revision(connection: Connection) -> str | None:
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in {script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()}:
        raise UserError(
            f"The database has format {current}, which a newer dagmedic wrote. It was left untouched. "
            "Upgrade dagmedic, or restore the backup made before the upgrade."
        )
    return current


def _upgrade(connection: Connection) -> None:
    _known_revision(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")
