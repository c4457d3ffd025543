"""Incidents as lines, for `incidents`, the digest and the startup summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.core.blocks import Block, Bullets, Note, Paragraph
from bot.core.clock import Clock
from bot.core.text import Text, counted, join, person, say
from bot.deployments.fleet import Fleet
from bot.fixes.pauses import PausedDag
from bot.incidents.routing import SEVERITIES
from bot.incidents.silences import Matcher
from bot.incidents.tables import Mute
from bot.incidents.view import IncidentView
from bot.notify.wording import Wording
from bot.runbooks import Library

MOST_LINES = 12
ENDING_SOON = timedelta(hours=12)


def section(title: str, lines: Sequence[Text], most: int = MOST_LINES) -> tuple[Block, ...]:
    rest = [say("and {} more", len(lines) - most)] if len(lines) > most else []
    return (Paragraph(say("*{}*", title)), Bullets((*lines[:most], *rest))) if lines else ()


@dataclass(frozen=True)
class Lists:
    clock: Clock
    fleet: Fleet
    library: Library
    command: str

    def words(self, view: IncidentView) -> Wording:
        return Wording(self.fleet, self.library, view)

    def open_lines(self, views: Sequence[IncidentView]) -> list[Text]:
        """Worst first."""
        ranked = sorted(views, key=lambda view: (SEVERITIES.index(view.severity), view.began_at))
        return [self._open_line(view) for view in ranked if view.open]

    def owed_lines(self, views: Sequence[IncidentView]) -> list[Text]:
        return [self._owed_line(view) for view in views if view.owed_runs]

    def how_to_open(self, views: Sequence[IncidentView]) -> list[Note]:
        examples = (f"{self.command} incidents {view.incident.id}" for view in views[:1])
        return [Note(say("`{}` shows one in full, with its buttons.", each)) for each in examples]

    def follow_ups(
        self, views: Sequence[IncidentView], pauses: Sequence[PausedDag], mutes: Sequence[Mute]
    ) -> tuple[Block, ...]:
        """Owed runs, DAGs that the bot left paused, and mutes."""
        soon_after = self.clock() + ENDING_SOON
        soon = [_mute_line(mute) for mute in mutes if mute.until and mute.until <= soon_after]
        later = [_mute_line(mute) for mute in mutes if mute.until and mute.until > soon_after]
        return (
            *section("Runs still owed", self.owed_lines(views), most=8),
            *section("Left paused", [self._paused_line(pause) for pause in pauses], most=5),
            *section("Mutes about to end", soon, most=5),
            *section("Other mutes" if soon else "Mutes", later, most=5),
        )

    def _open_line(self, view: IncidentView) -> Text:
        words, incident = self.words(view), view.incident
        # Airflow stamps an import error anew at each parse.
        least = "at least " if view.lead.kind == "file" and view.lead.inherited else ""
        states = (
            say("#{}, for {}{}", incident.id, least, self.clock() - view.began_at),
            "acknowledged" if incident.acknowledged_by else "",
            "snoozed" if incident.snoozed_until else "",
        )
        return say("{} *{}:* {} ({})", words.icon, words.name, words.trouble, join(states))

    def _owed_line(self, view: IncidentView) -> Text:
        words, runs = self.words(view), counted(len(view.owed_runs), "run")
        return say("*{}:* {}, {} (#{})", words.name, runs, words.owed, view.incident.id)

    def _paused_line(self, pause: PausedDag) -> Text:
        name, age = self.fleet.named(pause.deployment).qualify(pause.dag_id), self.clock() - pause.since
        return say("`{}`, by {} {} ago{}", name, person(pause.by), age, _because(pause.reason))


def _mute_line(mute: Mute) -> Text:
    return say(
        "`{}` until {}, by {}{}",
        str(Matcher.of(mute)),
        mute.until,
        person(mute.author),
        _because(mute.reason),
    )


def expected_line(mute: Mute) -> Text:
    return say("`{}` on `{}`, by {}{}", mute.cause, mute.pattern, person(mute.author), _because(mute.reason))


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
