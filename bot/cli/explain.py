"""`dagmedic explain`: the cause in one log file."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption
from bot.cli.output import print_message

if TYPE_CHECKING:
    from bot.questions.explain import Explainer


def explain(
    file: Annotated[
        str,
        typer.Argument(help="A task's, worker's, scheduler's or DAG processor's log; - is standard input."),
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Name the cause of a failure from its log. Needs no settings and no Airflow."""
    from bot.questions.explain import chunks_of

    explainer = explainer_for(config)
    answer = explainer.explain(chunks_of(sys.stdin.buffer)) if file == "-" else explainer.explain_file(file)
    if as_json:
        print(answer.to_json())
    else:
        print_message(answer.message())


def explainer_for(config: Path | None) -> "Explainer":
    from bot.cli.team import team_choices
    from bot.core.masking import Masker
    from bot.questions.explain import Explainer
    from bot.runbooks import Library

    team = team_choices(config)
    return Explainer(Library.load(team.runbooks), Masker(team.mask, team.secrets), team.excerpts)
