"""`dagmedic status`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.core.errors import UserError

MOST_LINES = 30


def status(
    deployment: Annotated[str, typer.Argument(metavar="[DEPLOYMENT]", help="Default: all of them.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List everything that needs attention, worst first."""
    import asyncio

    asyncio.run(_ask(deployment, config, as_json=as_json))


async def _ask(typed: str, config: Path | None, *, as_json: bool) -> None:
    from bot.cli.output import print_json, print_message
    from bot.questions.reports import chosen_deployments, standings
    from bot.reports.status.message import status_json, status_message

    everything = []
    async with open_fleet(config) as opened:
        async for batch in standings(chosen_deployments(opened.fleet, typed), opened.library):
            everything += batch
            if not any(each.survey for each in everything):
                raise UserError(" ".join(dict.fromkeys(str(each.error) for each in everything)))
            if not as_json:
                print_message(status_message(batch, "dagmedic", MOST_LINES))
    if as_json:
        print_json(status_json(everything))
