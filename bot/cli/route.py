"""`dagmedic route`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.core.errors import UserError

if TYPE_CHECKING:
    from bot.core.blocks import Message
    from bot.incidents.routing import DagMetadata, Destination

_VERBS = {"alert": "An alert in", "digest": "The digest of", "webhook": "The webhook", "off": "Nothing to"}


def route(
    dag: Annotated[
        str, typer.Argument(metavar="DAG_ID", help="Or DEPLOYMENT/DAG_ID, or a link from Airflow.")
    ],
    cause: Annotated[str, typer.Option(metavar="ID", help="Only this cause, such as zombie.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show where a DAG's alerts would go, and why."""
    import asyncio

    asyncio.run(_show(dag, cause.strip().lower().replace("_", "-"), config, as_json=as_json))


async def _show(typed: str, cause: str, config: Path | None, *, as_json: bool) -> None:
    from bot.airflow.model import Dag
    from bot.airflow.queries import GetDag
    from bot.cli.output import print_json, print_message
    from bot.detection.dry_run import is_withheld_from, routes_by_cause
    from bot.evidence.query import Unreadable
    from bot.incidents.dag_metadata import metadata_of
    from bot.incidents.routing import DagMetadata, Routing
    from bot.parsing.locate import locate

    async with open_fleet(config) as opened:
        if cause and cause not in opened.library.runbooks:
            raise UserError(f"There is no cause called {cause}. `dagmedic runbooks list` shows them.")
        located = await locate(opened.fleet, typed)
        dag = await located.deployment.reader.read(GetDag(located.dag_id))
    if isinstance(dag, Unreadable) and dag.reason != "missing":
        raise UserError(f"I could not read the tags and owners of {located.dag_id}: {dag.detail}.")
    metadata = metadata_of(dag.dag_id, dag) if isinstance(dag, Dag) else DagMetadata(located.dag_id)
    causes = [cause] if cause else sorted(opened.library.runbooks)
    routes = routes_by_cause(
        Routing(opened.settings, opened.library), located.deployment.name, metadata, causes
    )
    withheld = {
        each
        for destinations in routes
        for each in destinations
        if each.mode != "off" and is_withheld_from(opened.settings, located.deployment.name, metadata, each)
    }
    if as_json:
        listed = [
            {"causes": its, "destinations": [asdict(each) | {"withheld": each in withheld} for each in to]}
            for to, its in routes.items()
        ]
        about: dict[str, object] = {"deployment": located.deployment.name, "exists": isinstance(dag, Dag)}
        about |= {"dag_id": metadata.dag_id, "tags": metadata.tags, "owners": metadata.owners}
        print_json(about | {"routes": listed})
    else:
        name = located.deployment.qualify(located.dag_id)
        print_message(_message(name, metadata if isinstance(dag, Dag) else None, routes, cause, withheld))


def _message(
    name: str,
    metadata: "DagMetadata | None",
    routes: dict[tuple["Destination", ...], list[str]],
    cause: str,
    withheld: set["Destination"],
) -> "Message":
    from bot.core.blocks import Block, Bullets, Message, Paragraph
    from bot.core.text import join, listing, say

    blocks: list[Block] = []
    for position, (destinations, causes) in enumerate(routes.items()):
        usual = "Any cause" if len(routes) == 1 else "Any cause not named below"
        lines = tuple(
            say(
                "{} `{}`{}, because {}.{}",
                _VERBS[each.mode],
                each.channel or "no channel (set DAGMEDIC_CHANNEL)",
                f", mentioning {listing(each.mentions, 10)}"
                if each.mentions and each.mode == "alert"
                else "",
                each.why,
                " Its name and details are withheld there (fixes.readers)." if each in withheld else "",
            )
            for each in destinations
        )
        blocks += [
            Paragraph(say("*{}*", join(causes) if position or cause else usual)),
            Bullets(lines or (say("Nowhere, because a tag on the DAG says that it is expected."),)),
        ]
    if metadata is None:
        return Message(say("*{}* is not in Airflow, so it is routed by its name alone.", name), tuple(blocks))
    tags, owners = (", ".join(each) or "none" for each in (metadata.tags, metadata.owners))
    return Message(say("*{}* (tags: {}; owners: {})", name, tags, owners), tuple(blocks))
