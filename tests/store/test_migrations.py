import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import bot.service  # noqa: F401 - defines every table
from bot.core.errors import UserError
from bot.store.migrate import open_database
from bot.store.schema import metadata


async def test_the_migrations_build_the_tables_that_the_code_uses(database_url):
    async with open_database(database_url) as database, database.transaction() as transaction:
        differences = await transaction.run_sync(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
        )
    assert differences == []


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    file = tmp_path / "notes.db"
    file.write_text("these are somebody's notes, and long enough to be read as a header\n" * 5)
    before = file.read_bytes()
    with pytest.raises(UserError, match=r"not a database.*DAGMEDIC_DATABASE_URL"):
        async with open_database(f"sqlite:///{file}"):
            pass
    assert file.read_bytes() == before
