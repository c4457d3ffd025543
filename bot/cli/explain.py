"""`dagmedic explain`: the cause in one log file."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption
from bot.core.errors import UserError

if TYPE_CHECKING:
    from bot.diagnosis.findings import Diagnosis
    from bot.runbooks import Library

_CHUNK = 1 << 20
_MOST_UNREADABLE = 0.1  # of the characters; a text in another code page has far fewer


def explain(
    file: Annotated[
        str,
        typer.Argument(help="A task's, worker's, scheduler's or DAG processor's log; - is standard input."),
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Name the cause of a failure from its log. Needs no settings and no Airflow."""
    from bot.advice.adviser import Adviser
    from bot.cli.output import print_diagnosis
    from bot.cli.team import team_choices
    from bot.core.masking import Masker
    from bot.diagnosis.logs import condense
    from bot.runbooks import Library, RunbookContext

    team = team_choices(config)
    library = Library.load(team.runbooks)
    text = condense(_chunks(file))
    if text.count("\ufffd") > len(text) * _MOST_UNREADABLE:
        raise UserError(f"{file} is not a text log. If it is compressed, unpack it first.")
    diagnosis = diagnosis_of(Masker(team.mask, team.secrets).mask(text), library)
    adviser = Adviser(library, RunbookContext(airflow=diagnosis.airflow))
    print_diagnosis(diagnosis.limited_to(team.excerpts), adviser, as_json=as_json)


def diagnosis_of(masked_log: str, library: "Library") -> "Diagnosis":
    from bot.core.text import Text
    from bot.diagnosis.findings import Diagnosis, Subject
    from bot.diagnosis.logs import read_log
    from bot.diagnosis.logs.finding import finding_from_log

    verdict = read_log(masked_log, library.signatures)
    subject = Subject(kind="task", dag_id=verdict.dag_id, run_id=verdict.run_id, task_id=verdict.task_id)
    return Diagnosis(
        dag_id=verdict.dag_id,
        findings=(finding_from_log(verdict, subject),) if verdict.cause else (),
        not_checked=tuple(f"a team runbook has a fault: {problem}" for problem in library.problems),
        all_clear=Text() if verdict.cause else verdict.summary,
        airflow=verdict.airflow,
    )


def _chunks(file: str) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).expanduser().open("rb") as stream:
            yield from iter(lambda: stream.read(_CHUNK), b"")
    except OSError as error:
        hint = " Save the log as a file, or ask with `dagmedic why`." if "://" in file else ""
        raise UserError(f"Cannot read {file}: {error.strerror}.{hint}") from error
