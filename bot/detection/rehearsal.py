"""Who would be told of one DAG's trouble, and when, for `dagmedic route`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from bot.access.restrictions import shown_behind
from bot.core.blocks import Block, Bullets, Message, Paragraph
from bot.core.text import Text, join, listing, say
from bot.incidents.quiet_hours import edges, quiet_until
from bot.incidents.routing import DagMetadata, Destination, Occasion, Routing
from bot.settings.alerts import Match

DAYS_AHEAD = 7

_VERBS = {"alert": "An alert in", "digest": "The digest of", "webhook": "The webhook", "off": "Nothing to"}


@dataclass(frozen=True)
class Case:
    """Causes that go the same way. An expected cause goes nowhere."""

    occasion: Occasion
    causes: tuple[str, ...]
    is_the_rest: bool  # it has the most causes of its occasion
    destinations: tuple[Destination, ...]

    @property
    def way(self) -> tuple[Destination, ...]:
        """Who is told, and how, for whatever reason."""
        return tuple(replace(each, why="") for each in self.destinations)


@dataclass(frozen=True)
class Rehearsal:
    routing: Routing
    deployment: str
    dag: DagMetadata
    asked: Occasion

    def cases(self, causes: Sequence[str], *, at_any_time: bool) -> list[Case]:
        """Those of the occasion that was asked about, then any other task or time that changes the way."""
        alerts = self.routing.settings.alerts
        rules: list[Match] = [*alerts.routes, *alerts.webhooks.values()]
        tasks = () if self.asked.task_id else (task for rule in rules for task in rule.tasks)
        intervals = [name for rule in rules for name in (*rule.during, *rule.outside) if at_any_time]
        times = (self.asked.at, *edges(alerts, intervals, self.asked.at, DAYS_AHEAD))
        found: list[Case] = []
        for task in dict.fromkeys((self.asked.task_id, *tasks)):
            for at in times:
                seen = {(cause, case.way) for case in found for cause in case.causes}
                cases = self._cases_on(Occasion(at, task), causes)
                found += [each for each in cases if any((c, each.way) not in seen for c in each.causes)]
        return found

    def to_json(self, cases: Sequence[Case]) -> list[dict[str, object]]:
        return [
            {
                "causes": case.causes,
                "task": case.occasion.task_id,
                "at": case.occasion.at,
                "destinations": [
                    asdict(each)
                    | {
                        "withheld": self._is_withheld_from(each),
                        "held_until": self._held_until(each, case),
                        "unacknowledged_seconds": self._wait(each).total_seconds(),
                    }
                    for each in case.destinations
                ],
            }
            for case in cases
        ]

    def message(self, headline: Text, cases: Sequence[Case]) -> Message:
        blocks: list[Block] = []
        for case in cases:
            lines = tuple(self._line(each, case) for each in case.destinations)
            expected = say("Nowhere, because a tag on the DAG says that it is expected.")
            blocks += [Paragraph(self._heading(case, cases)), Bullets(lines or (expected,))]
        return Message(headline, tuple(blocks))

    def _cases_on(self, occasion: Occasion, causes: Sequence[str]) -> list[Case]:
        by_way: dict[tuple[Destination, ...], list[str]] = {}
        for cause in causes:
            to = self.routing.destinations(self.deployment, self.dag, cause, occasion)
            by_way.setdefault(() if self.dag.expects(cause) else tuple(to), []).append(cause)
        ranked = sorted(by_way.items(), key=lambda pair: -len(pair[1]))
        return [
            Case(occasion, tuple(its), place == 0 and len(causes) > 1, to)
            for place, (to, its) in enumerate(ranked)
        ]

    def _heading(self, case: Case, cases: Sequence[Case]) -> Text:
        is_every = set(case.causes) == {cause for each in cases for cause in each.causes}
        rest = "Any cause" if is_every else "Any cause not named elsewhere"
        parts = (
            rest if case.is_the_rest else join(case.causes),
            say("in the task `{}`", case.occasion.task_id) if case.occasion.task_id else "",
            say("at another time, such as {}", case.occasion.at) if case.occasion.at != self.asked.at else "",
        )
        return say("*{}*", join(parts))

    def _line(self, to: Destination, case: Case) -> Text:
        until, wait = self._held_until(to, case), self._wait(to)
        whom = (
            say("{} `{}`", _VERBS[to.mode], to.channel or "no channel (set DAGMEDIC_CHANNEL)"),
            f"mentioning {listing(to.mentions, 10)}" if to.mentions and to.mode == "alert" else "",
            say("if nobody has acknowledged it after {}", wait) if wait else "",
            say("because {}.", to.why),
        )
        quiet = f"Quiet hours ({', '.join(to.quiet_hours)})" if to.mode in ("alert", "webhook") else ""
        notes = (
            say("{} hold it until {}.", quiet, until) if quiet and until else "",
            say("{} would hold it until they end.", quiet) if quiet and to.quiet_hours and not until else "",
            "Its name and details are withheld there (fixes.readers)." if self._is_withheld_from(to) else "",
        )
        return join([join(whom), *notes], " ")

    def _held_until(self, to: Destination, case: Case) -> datetime | None:
        return quiet_until(self.routing.settings.alerts, to.quiet_hours, case.occasion.at)

    def _wait(self, to: Destination) -> timedelta:
        webhook = self.routing.settings.alerts.webhooks[to.channel] if to.mode == "webhook" else None
        return (webhook and webhook.unacknowledged_for) or timedelta()

    def _is_withheld_from(self, to: Destination) -> bool:
        """Goes by the channel's spelling, since there is no Slack to ask."""
        settings, dag = self.routing.settings, self.dag
        routes = [
            each for each in settings.alerts.routes if each.channel == to.channel and each.mode != "off"
        ]
        matches: Sequence[Match] = [settings.alerts.webhooks[to.channel]] if to.mode == "webhook" else routes
        shows = shown_behind(settings, self.deployment, matches)
        return to.mode != "off" and not shows(dag.dag_id, dag.known_tags, dag.owners)
