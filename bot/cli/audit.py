"""`dagmedic audit`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.common import ConfigOption, open_store
from bot.core.errors import UserError


def audit(
    dag: Annotated[str, typer.Argument(metavar="[DAG_ID]", help="Or DEPLOYMENT/DAG_ID. Default: all.")] = "",
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="A date such as 2026-03-01 (UTC), or an age such as 7d.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of CSV.")] = False,
    config: ConfigOption = None,
) -> None:
    """Export who asked for which fix, what they were shown and what happened, oldest first."""
    import asyncio

    from bot.cli.output import print_json

    rows = asyncio.run(_read(dag.strip(), since.strip(), config))
    if as_json:
        print_json({"entries": rows})
    else:
        _print_csv(rows)


async def _read(dag: str, since: str, config: Path | None) -> list[dict[str, Any]]:
    from bot.core.clock import system_clock
    from bot.core.logging import silence_logs
    from bot.fixes.audit import entries
    from bot.parsing.dates import parse_span
    from bot.settings.fields import parse_duration
    from bot.settings.load import load_settings

    silence_logs()
    start: datetime | None
    try:
        start = system_clock() - parse_duration(since)
    except (ValueError, OverflowError):
        start = parse_span(since, "UTC")[0] if since else None
    settings = load_settings(config)
    typed, _, dag_id = dag.rpartition("/")
    if dag and not dag_id:
        raise UserError(f"Name a DAG after the deployment, as in {typed}/my_dag.")
    deployment = next((name for name in settings.deployments if name.lower() == typed.lower()), typed)
    async with open_store(settings) as database, database.transaction() as transaction:
        found = await entries(transaction, deployment=deployment, dag_id=dag_id, since=start)
    return [entry.exported() for entry in reversed(found)]


def _print_csv(rows: list[dict[str, Any]]) -> None:
    import csv
    import sys

    from bot.fixes.audit import COLUMNS

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_cell(row[name]) for name in COLUMNS] for row in rows)


def _cell(value: object) -> str:
    from pydantic_core import to_json

    from bot.cli.output import printable

    text = value if isinstance(value, str) else to_json(value).decode().strip('"') if value else ""
    # A spreadsheet would run a cell that starts like a formula.
    return ("'" if text.startswith(("=", "+", "-", "@", "\t")) else "") + printable(text)
