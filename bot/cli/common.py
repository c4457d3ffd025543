"""Options and set-up that several commands share."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.deployments.fleet import Fleet
    from bot.questions.service import Questions
    from bot.runbooks import Library
    from bot.settings.model import Settings
    from bot.store.database import Database

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The settings file. Default: $DAGMEDIC_CONFIG or ./dagmedic.toml."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@dataclass(frozen=True)
class OpenFleet:
    settings: "Settings"
    fleet: "Fleet"
    library: "Library"
    database: "Database | None" = None


@asynccontextmanager
async def open_fleet(config: Path | None, *, copies: bool = False) -> AsyncIterator[OpenFleet]:
    """`copies` also reads the DAG files that `serve` has kept, if its database is there."""
    from bot.core.logging import silence_logs
    from bot.core.masking import Masker
    from bot.deployments.fleet import connect, fleet_of
    from bot.deployments.optional_sources import open_sources
    from bot.runbooks import Library
    from bot.settings.load import load_settings

    silence_logs()
    settings = load_settings(config)
    library = Library.load(settings.runbooks)
    masker, url = Masker(settings.mask, settings.secrets()), settings.database_url.get_secret_value()
    async with (
        connect(settings, masker) as connections,
        open_sources(settings, connections, masker.mask) as sources,
        AsyncExitStack() as stack,
    ):
        fleet = fleet_of(connections, settings, library, sources)
        database = None
        if copies and _exists(url):
            from bot.deployments.copies import with_copies
            from bot.store.database import Database

            # Never migrated from here: an older release may be serving from it.
            with suppress(ValueError):  # a malformed address is for `serve` and `doctor` to report
                stack.push_async_callback((database := Database(url)).close)
                fleet = with_copies(fleet, database, masker.mask)
        yield OpenFleet(settings, fleet, library, database)


def _exists(database_url: str) -> bool:
    file = database_url.partition(":///")[2].partition("?")[0]
    return not database_url.startswith("sqlite") or Path(file).is_file()


@asynccontextmanager
async def open_questions(config: Path | None) -> AsyncIterator["Questions"]:
    from bot.access.readers import ReadAccess
    from bot.questions.service import Questions

    async with open_fleet(config, copies=True) as opened:
        settings, seen_before = opened.settings, None
        if opened.database:
            from bot.core.clock import system_clock
            from bot.incidents.precedents import Precedents

            seen_before = Precedents(settings, system_clock, opened.database, opened.library).added_to
        yield Questions(settings, opened.fleet, opened.library, ReadAccess(settings), seen_before)


@asynccontextmanager
async def open_store(settings: "Settings") -> AsyncIterator["Database"]:
    from bot.store.migrate import open_database

    async with open_database(settings.database_url.get_secret_value()) as database:
        yield database
