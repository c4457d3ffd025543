"""`dagmedic why`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.cli.when import DAG_HELP
from bot.core.errors import UserError


def why(
    dag: Annotated[list[str] | None, typer.Argument(metavar="DAG_ID", help=DAG_HELP)] = None,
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
    import asyncio

    if replay and (run or task or record):
        raise UserError(
            "--replay asks the question that was recorded, so leave out --run, --task and --record."
        )
    if replay:
        _replay(replay, " ".join(dag or ()), config, as_json=as_json)
    elif not dag:
        raise UserError("Which DAG? Write: dagmedic why my_dag")
    else:
        asyncio.run(_ask(" ".join(dag), run, task, record, config, as_json=as_json))


async def _ask(
    dag: str, run: str | None, task: str | None, record: Path | None, config: Path | None, *, as_json: bool
) -> None:
    from bot.cli.output import print_diagnosis
    from bot.cli.sentence import targets_in
    from bot.core.masking import Masker
    from bot.diagnosis.recording import to_json
    from bot.parsing.locate import locate
    from bot.parsing.run_dates import runs_meant
    from bot.parsing.sentences import sentence_of
    from bot.questions.why import ask_why, question_about

    async with open_fleet(config) as opened:
        settings = opened.settings
        for target in await targets_in(opened.fleet, dag, only_one=as_json or record is not None):
            located = await locate(opened.fleet, target.name)
            run_id = run or target.run_id
            if target.deployment and not run_id:
                runs = await runs_meant(located.deployment, located.dag_id, sentence_of(dag))
                run_id = runs[0].run_id if runs else None
            question = question_about(located, run_id, task or target.task_id)
            diagnosis, evidence = await ask_why(located, question)
            adviser = located.deployment.adviser(opened.library, settings.slack.command)
            if record:
                mask = Masker(settings.mask, settings.secrets()).mask
                _save(record, to_json(question, evidence, mask, settings.excerpts))
            print_diagnosis(diagnosis.limited_to(settings.excerpts), adviser, as_json=as_json)


def _save(file: Path, recording: str) -> None:
    try:
        file.write_text(recording, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from None


def _replay(file: Path, dag: str | None, config: Path | None, *, as_json: bool) -> None:
    from bot.advice.adviser import Adviser
    from bot.cli.output import print_diagnosis
    from bot.diagnosis.recording import replay
    from bot.runbooks import Library, RunbookContext
    from bot.settings.load import load_settings

    settings = load_settings(config)
    library = Library.load(settings.runbooks)
    diagnosis = replay(file, library.signatures)
    if dag and dag.strip().lower() != (diagnosis.dag_id or "").lower():
        raise UserError(f"{file} is a recording of {diagnosis.dag_id}, not of {dag}.")
    adviser = Adviser(library, RunbookContext(airflow=diagnosis.airflow, command=settings.slack.command))
    print_diagnosis(diagnosis.limited_to(settings.excerpts), adviser, as_json=as_json)
