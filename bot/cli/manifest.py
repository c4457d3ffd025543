"""`dagmedic manifest`."""

import sys
from typing import Annotated

import typer

from bot.cli.common import ConfigOption
from bot.core.errors import UserError


def manifest(
    minimal: Annotated[bool, typer.Option("--minimal", help="Leave out the optional scopes.")] = False,
    url: Annotated[
        str | None, typer.Option(help="The bot's public https:// address, for HTTP instead of Socket Mode.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Print the manifest from which to create the Slack app."""
    from bot.cli.output import print_json
    from bot.settings.load import load_settings
    from bot.slack.manifest import OPTIONAL_SCOPES, app_manifest

    if url and not url.strip().lower().startswith("https://"):
        raise UserError("--url must start with https://, because Slack sends nothing over plain HTTP.")
    request_url = url and url.strip().rstrip("/").removesuffix("/slack/events") + "/slack/events"
    print_json(app_manifest(load_settings(config).slack.command, request_url or None, minimal=minimal))
    if minimal:
        for scopes, cost in OPTIONAL_SCOPES.items():
            print(f"Without {' and '.join(scopes)}, {cost}.", file=sys.stderr)
