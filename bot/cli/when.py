"""`dagmedic when`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet

DAG_HELP = "A DAG's id, DEPLOYMENT/DAG_ID, its link, or a sentence that names it."
DagArgument = Annotated[list[str], typer.Argument(metavar="DAG_ID", help=DAG_HELP)]


def when(
    dag: DagArgument,
    count: Annotated[int | None, typer.Option(metavar="N", help="How many runs to list. Default: 5.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List a DAG's next runs, and what unpausing it would start."""
    import asyncio

    asyncio.run(_ask(" ".join(dag), count, config, as_json=as_json))


async def _ask(dag: str, count: int | None, config: Path | None, *, as_json: bool) -> None:
    from bot.cli.output import print_json, print_message
    from bot.cli.sentence import targets_in
    from bot.parsing.locate import locate
    from bot.questions.reports import ask_when
    from bot.reports.when.message import when_json, when_message

    async with open_fleet(config) as opened:
        for target in await targets_in(opened.fleet, dag, only_one=as_json):
            located = await locate(opened.fleet, target.name)
            report = await ask_when(located, count)
            if as_json:
                print_json({"deployment": located.deployment.name, **when_json(report)})
            else:
                print_message(when_message(report, located.deployment.qualify(located.dag_id), wide=True))
