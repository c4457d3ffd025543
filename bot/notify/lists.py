"""Incidents as lines, for the hand-over, the digest and the first summary."""

from collections.abc import Sequence

from bot.core.blocks import Block, Bullets, Paragraph
from bot.core.text import Text, counted, join, say
from bot.incidents.view import IncidentView
from bot.notify.routing import SEVERITIES
from bot.notify.wording import Wording
from bot.runtime import Runtime

MOST_LINES = 12


def section(title: str, lines: Sequence[Text], most: int = MOST_LINES) -> tuple[Block, ...]:
    rest = [say("and {} more", len(lines) - most)] if len(lines) > most else []
    return (Paragraph(say("*{}*", title)), Bullets((*lines[:most], *rest))) if lines else ()


def open_lines(runtime: Runtime, tallies: Sequence[IncidentView]) -> list[Text]:
    """Worst first."""
    ranked = sorted((t for t in tallies if t.open), key=lambda t: (SEVERITIES.index(t.severity), t.began_at))
    return [_open_line(runtime, tally) for tally in ranked]


def owed_lines(runtime: Runtime, tallies: Sequence[IncidentView]) -> list[Text]:
    return [
        say(
            "*{}:* {}, {} (#{})",
            words.name,
            counted(len(words.tally.owed_runs), "run"),
            words.owed,
            words.tally.incident.id,
        )
        for words in (Wording(runtime, tally) for tally in tallies if tally.owed_runs)
    ]


def how_to_open(runtime: Runtime, tallies: Sequence[IncidentView]) -> Text:
    example = f"{runtime.settings.slack.command} incidents {tallies[0].incident.id}"
    return say("`{}` shows one in full, with its buttons.", example)


def _open_line(runtime: Runtime, tally: IncidentView) -> Text:
    words, incident = Wording(runtime, tally), tally.incident
    states = (
        say("#{}, for {}", incident.id, runtime.clock() - tally.began_at),
        "acknowledged" if incident.acknowledged_by else "",
        "snoozed" if incident.snoozed_until else "",
    )
    return say("{} *{}:* {} ({})", words.icon, words.name, words.trouble, join(states))
