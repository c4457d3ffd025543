"""`dagmedic route`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.core.errors import UserError


def route(
    dag: Annotated[
        str, typer.Argument(metavar="DAG_ID", help="Or DEPLOYMENT/DAG_ID, or a link from Airflow.")
    ],
    cause: Annotated[str, typer.Option(metavar="ID", help="Only this cause, such as zombie.")] = "",
    task: Annotated[str, typer.Option(metavar="TASK_ID", help="Only this task.")] = "",
    at: Annotated[
        str, typer.Option(metavar="TIME", help="Only at this time in alerts.timezone: [2026-03-31] 03:00.")
    ] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show who would be told of a DAG's trouble, when, and why."""
    import asyncio

    cause = cause.strip().lower().replace("_", "-")
    asyncio.run(_show(dag, cause, task.strip(), at.strip(), config, as_json=as_json))


async def _show(typed: str, cause: str, task: str, at: str, config: Path | None, *, as_json: bool) -> None:
    from bot.airflow.model import Dag
    from bot.airflow.queries import GetDag
    from bot.cli.output import print_json, print_message
    from bot.core.text import say
    from bot.detection.rehearsal import Rehearsal
    from bot.evidence.query import Unreadable
    from bot.incidents.dag_metadata import metadata_of
    from bot.incidents.routing import DagMetadata, Occasion, Routing
    from bot.parsing.locate import locate

    async with open_fleet(config) as opened:
        if cause and cause not in opened.library.runbooks:
            raise UserError(f"There is no cause called {cause}. `dagmedic runbooks list` shows them.")
        moment = _moment(at, opened.settings.alerts.timezone) if at else datetime.now(UTC)
        located = await locate(opened.fleet, typed)
        dag = await located.deployment.reader.read(GetDag(located.dag_id))
    if isinstance(dag, Unreadable) and dag.reason != "missing":
        raise UserError(f"I could not read the tags and owners of {located.dag_id}: {dag.detail}.")
    metadata = metadata_of(dag.dag_id, dag) if isinstance(dag, Dag) else DagMetadata(located.dag_id)
    routing, occasion = Routing(opened.settings, opened.library), Occasion(moment, task or located.task_id)
    rehearsal = Rehearsal(routing, located.deployment.name, metadata, occasion)
    cases = rehearsal.cases([cause] if cause else sorted(opened.library.runbooks), at_any_time=not at)
    if as_json:
        about: dict[str, object] = {"deployment": located.deployment.name, "exists": isinstance(dag, Dag)}
        about |= {"dag_id": metadata.dag_id, "tags": metadata.tags, "owners": metadata.owners}
        print_json(about | {"routes": rehearsal.to_json(cases)})
        return
    name = located.deployment.qualify(located.dag_id)
    tags, owners = (", ".join(each) or "none" for each in (metadata.tags, metadata.owners))
    known = say("*{}* (tags: {}; owners: {})", name, tags, owners)
    unknown = say("*{}* is not in Airflow, so it is routed by its name alone.", name)
    print_message(rehearsal.message(known if isinstance(dag, Dag) else unknown, cases))


def _moment(typed: str, zone: str) -> datetime:
    """A time of day alone means its next passing."""
    from zoneinfo import ZoneInfo

    from bot.core.daily import next_passing
    from bot.parsing.dates import parse_span
    from bot.settings.time_intervals import time_of_day

    try:
        return next_passing(time_of_day(typed), ZoneInfo(zone), datetime.now(UTC))
    except ValueError:
        return parse_span(typed, zone)[0]
