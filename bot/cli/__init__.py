"""The `dagmedic` command. Each file imports what is slow inside its function, for a quick start."""

import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from bot.core.errors import UserError

# Each is a function or a Typer app: in questions.py if QUESTIONS lists it, else in a file of its name.
COMMANDS = {
    "Run": ("demo", "serve", "mcp"),
    "Ask": ("why", "explain", "when", "eta", "status", "check"),
    "Set up": ("doctor", "manifest", "plugin", "runbooks"),
    "Alerts and fixes": ("preview", "route", "feedback", "audit"),
}
QUESTIONS = ("why", "when", "eta", "status", "check")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"dagmedic {version('dagmedic')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Says why an Airflow DAG is failing or stuck, and helps to fix it from Slack.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": str.lower},
    )
    for panel, names in COMMANDS.items():
        for name in names:
            command = getattr(import_module(f"bot.cli.{'questions' if name in QUESTIONS else name}"), name)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel)(command)
    return app


def main() -> None:
    # By default the collector walks every object many times while modules load and lists are parsed.
    gc.set_threshold(100_000)
    try:
        build_app()(prog_name="dagmedic")
    except UserError as error:
        from bot.cli.output import printable

        print(f"dagmedic: {' '.join(printable(str(error)).split())}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # spares the collection at the exit, which takes a tenth of a short command
