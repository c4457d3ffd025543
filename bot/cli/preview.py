"""`dagmedic preview`."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, JsonOption, open_fleet
from bot.core.errors import UserError

if TYPE_CHECKING:
    from bot.core.blocks import Message
    from bot.detection.dry_run import Preview

LONGEST = timedelta(days=366)
_WHAT_IT_GETS = {"alert": "alert", "digest": "digest line", "webhook": "page", "off": "silenced incident"}


def preview(
    since: Annotated[str, typer.Option(metavar="LENGTH", help="How far back, such as 24h or 7d.")] = "7d",
    deployment: Annotated[str, typer.Option(metavar="NAME", help="Default: all of them.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Count the alerts that past failures would have sent to each channel. Posts nothing."""
    import asyncio

    from bot.settings.fields import parse_duration

    try:
        span = parse_duration(since)
    except ValueError as error:
        raise UserError(f"--since {since}: {error}.") from None
    if not timedelta() < span <= LONGEST:
        raise UserError(f"--since {since}: expected more than no time, and at most {LONGEST.days} days.")
    asyncio.run(_count(span, deployment, config, as_json=as_json))


async def _count(span: timedelta, typed: str, config: Path | None, *, as_json: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from bot.cli.output import print_json, print_message
    from bot.detection import dry_run

    async with open_fleet(config) as opened:
        chosen = [opened.fleet.named(typed)] if typed else opened.fleet.deployments
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Listing failures", total=None)

            def show(done: int, total: int) -> None:
                bar.update(task, description="Reading logs", completed=done, total=total)

            result = await dry_run.preview(opened.settings, opened.library, chosen, span, show)
    if not as_json:
        print_message(_message(result, span))
        return
    channels = [
        {
            "channel": channel or None,
            "mode": mode,
            "incidents": len(count.incidents),
            "failures": count.failures.total(),
            "failures_by_dag": dict(count.failures.most_common()),
        }
        for (channel, mode), count in sorted(result.counts.items())
    ]
    print_json({"channels": channels, "logs_read": result.logs_read, "cut_short": result.is_cut_short})


def _message(result: "Preview", span: timedelta) -> "Message":
    from bot.core.blocks import Bullets, Message, Note
    from bot.core.text import counted, join, listing, say

    lines = tuple(
        say(
            "*{}*: {} for {}, in {}",
            channel or "The default channel (not set)",
            counted(len(count.incidents), _WHAT_IT_GETS[mode]),
            counted(count.failures.total(), "failure"),
            listing(say("`{}` ({})", dag_id, times) for dag_id, times in count.failures.most_common()),
        )
        for (channel, mode), count in sorted(result.counts.items())
    )
    unread = f"{counted(result.tasks_not_read, 'task')} were not read, and each counts as a cause of its own."
    limits = (
        "Airflow's history holds only failures that were never rerun, and no stalls or broken files.",
        unread if result.tasks_not_read else "",
        "There were more failures than I read; try a shorter --since." if result.is_cut_short else "",
    )
    headline = (
        "*In the last {}*, I would have sent:" if lines else "*In the last {}*, I would have sent nothing."
    )
    return Message(say(headline, span), (Bullets(lines), Note(join(limits, " "))))
