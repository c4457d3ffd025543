"""`dagmedic why`, `when`, `eta`, `status` and `check`."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_questions
from bot.cli.output import print_message
from bot.core.errors import UserError

if TYPE_CHECKING:
    from bot.access.readers import Person
    from bot.core.blocks import Message
    from bot.parsing.recognition import Target
    from bot.questions.service import Questions

MOST_STATUS_LINES = 30

_DAG = typer.Argument(
    metavar="DAG_ID", help="A DAG's id, DEPLOYMENT/DAG_ID, its link, or a sentence that names it."
)


def why(
    dag: Annotated[list[str] | None, _DAG] = None,
    run: Annotated[str | None, typer.Option(metavar="RUN_ID", help="Ask about this run.")] = None,
    task: Annotated[str | None, typer.Option(metavar="TASK_ID", help="Ask about this task.")] = None,
    as_json: JsonOption = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the masked evidence.")
    ] = None,
    replay: Annotated[Path | None, typer.Option(metavar="FILE", help="Diagnose saved evidence.")] = None,
    config: ConfigOption = None,
) -> None:
    """Say why a DAG is failing, stuck or not running."""
    text = " ".join(dag or ())

    async def ask(questions: "Questions", user: "Person") -> None:
        from bot.parsing.run_dates import runs_meant
        from bot.parsing.sentences import sentence_of

        for target in await _targets(questions, text, only_one=as_json or record is not None):
            run_id, task_id = run or target.run_id, task or target.task_id
            if target.deployment and not run_id:
                deployment = questions.fleet.named(target.deployment)
                run_id = next(
                    iter(await runs_meant(deployment, target.dag_id, sentence_of(text)) or ()), None
                )
            if record:
                answer, recording = await questions.why_recorded(target.name, run_id, task_id)
                _save(record, recording)
            else:
                answer = await questions.why(user, target.name, run_id, task_id)
            _show(answer.to_json() if as_json else answer.message())

    if replay and (run or task or record):
        raise UserError(
            "--replay asks the question that was recorded, so leave out --run, --task and --record."
        )
    if replay:
        _replay(replay, text, config, as_json=as_json)
    elif not dag:
        raise UserError("Which DAG? Write: dagmedic why my_dag")
    else:
        _run(ask, config)


def when(
    dag: Annotated[list[str], _DAG],
    count: Annotated[int | None, typer.Option(metavar="N", help="How many runs to list. Default: 5.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List a DAG's next runs, and what unpausing it would start."""

    async def ask(questions: "Questions", user: "Person") -> None:
        for target in await _targets(questions, " ".join(dag), only_one=as_json):
            answer = await questions.when(user, target.name, count)
            _show(answer.to_json() if as_json else answer.message(wide=True))

    _run(ask, config)


def eta(
    name: Annotated[
        list[str], typer.Argument(metavar="NAME", help="A DAG, an asset, or a configured alias.")
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say in plain words when some data will be ready."""
    text = " ".join(name)

    async def ask(questions: "Questions", user: "Person") -> None:
        from bot.parsing.recognition import NoNameError

        try:
            answers = [await questions.eta(user, text)]
        except UserError as error:  # it is not one name, so look for the names in it
            if len(text.split()) <= 1:
                raise
            try:
                targets = await _targets(questions, text, only_one=as_json, with_aliases=True)
            except NoNameError:
                raise error from None
            answers = [await questions.eta(user, each.name) for each in targets]
        for answer in answers:
            _show(answer.to_json() if as_json else answer.message())

    _run(ask, config)


def status(
    deployment: Annotated[str, typer.Argument(metavar="[DEPLOYMENT]", help="Default: all of them.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List everything that needs attention, worst first."""

    async def ask(questions: "Questions", user: "Person") -> None:
        if as_json:
            print((await questions.status(user, deployment)).to_json())
            return
        has_printed = False
        async for answer in questions.status_in_parts(user, deployment):
            if not has_printed:
                answer.require_a_survey()
            print_message(answer.message("dagmedic", MOST_STATUS_LINES))
            has_printed = True

    _run(ask, config)


def check(dag: Annotated[list[str], _DAG], as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Look for trouble that a DAG does not have yet."""

    async def ask(questions: "Questions", user: "Person") -> None:
        for target in await _targets(questions, " ".join(dag), only_one=as_json):
            answer = await questions.check(user, target.name)
            _show(answer.to_json() if as_json else answer.message("dagmedic"))

    _run(ask, config)


def _run(ask: Callable[["Questions", "Person"], Awaitable[None]], config: Path | None) -> None:
    import asyncio

    from bot.access.readers import Local

    async def connected() -> None:
        async with open_questions(config) as questions:
            await ask(questions, Local.USER)

    asyncio.run(connected())


def _show(answer: "str | Message") -> None:
    if isinstance(answer, str):
        print(answer)
    else:
        print_message(answer)


async def _targets(
    questions: "Questions", text: str, *, only_one: bool, with_aliases: bool = False
) -> list["Target"]:
    from bot.parsing.recognition import targets_in

    targets = await targets_in(
        questions.fleet, text, questions.settings.reports.aliases if with_aliases else ()
    )
    if only_one and len(targets) > 1:
        named = ", ".join(each.name for each in targets)
        raise UserError(f"That names several things ({named}), but this output holds one. Ask for each.")
    return targets


def _save(file: Path, recording: str) -> None:
    try:
        file.write_text(recording, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from None


def _replay(file: Path, dag: str, config: Path | None, *, as_json: bool) -> None:
    from bot.advice.adviser import Adviser
    from bot.diagnosis.recording import replay
    from bot.questions.explain import Explanation
    from bot.runbooks import Library, RunbookContext
    from bot.settings.load import load_settings

    settings = load_settings(config)
    library = Library.load(settings.runbooks)
    diagnosis = replay(file, library)
    if dag and dag.strip().lower() != (diagnosis.dag_id or "").lower():
        raise UserError(f"{file} is a recording of {diagnosis.dag_id}, not of {dag}.")
    adviser = Adviser(library, RunbookContext(airflow=diagnosis.airflow, command=settings.slack.command))
    answer = Explanation(diagnosis.limited_to(settings.excerpts), adviser)
    _show(answer.to_json() if as_json else answer.message())
