"""`dagmedic feedback`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.common import ConfigOption, open_store
from bot.core.errors import UserError


def feedback(
    recordings: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write each one's evidence there, for `why --replay`."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Export what people reported with "Wrong cause?", one JSON object to a line."""
    import asyncio

    reports = asyncio.run(_read(config))
    if not reports:
        print("Nobody has reported a wrong cause.", file=sys.stderr)
    for report in reports:
        if recordings and report["recording"]:
            report["recording"] = str(
                _write(recordings / f"feedback-{report['id']}.json", report["recording"])
            )
        print(json.dumps(report))


async def _read(config: Path | None) -> list[dict[str, Any]]:
    from bot.core.logging import silence_logs
    from bot.incidents.feedback import exported_feedback
    from bot.settings.load import load_settings

    silence_logs()
    settings = load_settings(config)
    async with open_store(settings) as database, database.transaction() as transaction:
        return await exported_feedback(transaction, settings)


def _write(file: Path, recording: object) -> Path:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(recording))
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from None
    return file
