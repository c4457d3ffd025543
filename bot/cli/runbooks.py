"""`dagmedic runbooks`: list, read and check our runbooks and a team's."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption
from bot.core.errors import UserError

if TYPE_CHECKING:
    from bot.runbooks import Library

runbooks = typer.Typer(help="List, read and check the runbooks, your team's included.", no_args_is_help=True)

_FOLDER_HELP = "Your team's runbooks. Default: `runbooks` in the settings file."
FolderOption = Annotated[Path | None, typer.Option("--folder", metavar="FOLDER", help=_FOLDER_HELP)]


@runbooks.command("list")
def list_runbooks(
    folder: FolderOption = None,
    config: ConfigOption = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print a Markdown page of the causes.")
    ] = False,
) -> None:
    """List every cause."""
    from bot.runbooks.catalogue import as_markdown

    library = _library(folder, config)
    _print_problems(library)
    if markdown:
        print(as_markdown(library), end="")
        return
    width = max(map(len, library.causes))
    for runbook in map(library.get, library.causes):
        origin = "" if runbook.origin == "built-in" else f" ({runbook.origin})"
        print(f"{runbook.cause:{width}}  {runbook.severity:8}  {runbook.title}{origin}")


@runbooks.command()
def show(
    cause: Annotated[str, typer.Argument(help="An id from `dagmedic runbooks list`.")],
    dag: Annotated[str | None, typer.Option(metavar="DAG_ID", help="Fill it in for this DAG.")] = None,
    airflow: Annotated[int | None, typer.Option(min=2, max=3, help="Airflow's major version.")] = None,
    folder: FolderOption = None,
    config: ConfigOption = None,
) -> None:
    """Print one runbook."""
    from bot.advice.layout import runbook_blocks
    from bot.cli.output import print_message
    from bot.core.blocks import Message
    from bot.core.text import say
    from bot.runbooks import RunbookContext
    from bot.runbooks.files import cause_id
    from bot.runbooks.frontmatter import suggestion

    library = _library(folder, config)
    cause = cause_id(cause).removesuffix(".md")
    if cause not in library.runbooks:
        raise UserError(f"There is no runbook `{cause}`; {suggestion(cause, library.causes)}")
    _print_problems(library)
    filled = library.render(cause, RunbookContext(dag_id=dag, airflow=airflow))
    print_message(Message(say("*{}* ({})", filled.title, cause), tuple(runbook_blocks(filled))))


@runbooks.command()
def check(
    folder: Annotated[Path | None, typer.Argument(help=_FOLDER_HELP)] = None, config: ConfigOption = None
) -> None:
    """Check your team's runbooks. Prints each fault with its file and line, and exits 1 if there is one."""
    from bot.core.text import counted

    library = _library(folder, config)
    _print_problems(library)
    if library.problems:
        raise typer.Exit(1)
    theirs = sum(runbook.origin != "built-in" for runbook in library.runbooks.values())
    print(f"No faults in your team's {counted(theirs, 'runbook')} and {counted(len(library.notes), 'note')}.")


def _library(folder: Path | None, config: Path | None) -> "Library":
    from bot.cli.team import team_choices
    from bot.runbooks import Library

    return Library.load(folder or team_choices(config).runbooks)


def _print_problems(library: "Library") -> None:
    from bot.cli.output import printable

    for problem in library.problems:
        typer.echo(printable(str(problem)), err=True)
