"""`dagmedic eta`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet


def eta(
    name: Annotated[
        list[str], typer.Argument(metavar="NAME", help="A DAG, an asset, or a configured alias.")
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say in plain words when some data will be ready."""
    import asyncio

    asyncio.run(_ask(" ".join(name), config, as_json=as_json))


async def _ask(typed: str, config: Path | None, *, as_json: bool) -> None:
    import asyncio

    from bot.cli.output import print_json, print_message
    from bot.cli.sentence import NoNameError, targets_in
    from bot.core.errors import UserError
    from bot.questions.reports import sources_of
    from bot.reports.eta.message import eta_json, eta_message

    async with open_fleet(config) as opened:
        fleet, settings = opened.fleet, opened.settings.reports
        try:
            found = [await sources_of(fleet, settings, typed)]
        except UserError as error:  # it is not one name, so look for the names in it
            try:
                targets = await targets_in(fleet, typed, only_one=as_json, aliases=settings.aliases)
            except NoNameError:
                raise error from None
            found = [await sources_of(fleet, settings, each.name) for each in targets]
        for name, sources in found:
            parts = await asyncio.gather(*(source.eta() for source in sources))
            if as_json:
                print_json(eta_json(name, parts))
            else:
                print_message(eta_message(name, parts))
