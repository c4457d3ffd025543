"""`dagmedic check`."""

from pathlib import Path

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.cli.when import DagArgument


def check(dag: DagArgument, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Look for trouble that a DAG does not have yet."""
    import asyncio

    asyncio.run(_ask(" ".join(dag), config, as_json=as_json))


async def _ask(dag: str, config: Path | None, *, as_json: bool) -> None:
    from bot.cli.output import print_json, print_message
    from bot.cli.sentence import targets_in
    from bot.parsing.locate import locate
    from bot.questions.reports import ask_check
    from bot.reports.check.message import check_json, check_message

    async with open_fleet(config) as opened:
        for target in await targets_in(opened.fleet, dag, only_one=as_json):
            located = await locate(opened.fleet, target.name)
            report = (await ask_check(located)).limited_to(opened.settings.excerpts)
            if as_json:
                print_json({"deployment": located.deployment.name, **check_json(report)})
            else:
                print_message(check_message(report, located.deployment.qualify(located.dag_id), "dagmedic"))
