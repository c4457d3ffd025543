"""Where an alert goes, and why."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.severity import Severity
from bot.incidents.quiet_hours import (
    LONGEST_QUIET_DAYS,
    OUTSIDE,
    edges,
    is_within,
    quiet_hours_of,
    shared_quiet_hours,
)
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings, Match, Route
from bot.settings.fields import matches_any
from bot.settings.model import Settings

EXPECTED_TAG = "dagmedic:expect:"
LATEST_ONLY_TAG = "dagmedic:latest-only"
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")


@dataclass(frozen=True)
class DagMetadata:
    dag_id: str | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    is_known: bool = True  # false when its tags and owners could not be read
    file: str = ""

    @property
    def known_tags(self) -> tuple[str, ...] | None:
        return self.tags if self.is_known else None

    def has_tag(self, tag: str) -> bool:
        return tag in (each.lower().replace(" ", "") for each in self.tags)

    def expects(self, cause: str) -> bool:
        return self.has_tag(EXPECTED_TAG + cause)


@dataclass(frozen=True)
class Occasion:
    """Which task is in trouble, and when it is found."""

    at: datetime
    task_id: str | None = None


@dataclass(frozen=True)
class Labels:
    """What routes and webhooks match on."""

    deployment: str
    dag: DagMetadata
    cause: str
    severity: Severity
    occasion: Occasion | None  # None asks whether it could ever be alerted


@dataclass(frozen=True, kw_only=True)
class Destination:
    channel: str  # or the name of a webhook
    mode: str  # alert, digest, off or webhook
    why: str
    mentions: tuple[str, ...] = ()
    log_text: bool | None = None
    quiet_hours: tuple[str, ...] = ()


@dataclass(frozen=True)
class Routing:
    settings: Settings
    library: Library

    def severity(self, dag: DagMetadata, cause: str) -> Severity:
        is_critical = self.settings.alerts.is_critical(dag.dag_id, dag.tags, dag.owners)
        return self.library.severity(cause, in_critical_dag=is_critical)

    def is_harmless(self, cause: str) -> bool:
        return "data-is-there" in self.library.get(cause).traits

    def destinations(
        self, deployment: str, dag: DagMetadata, cause: str, occasion: Occasion | None
    ) -> list[Destination]:
        return destinations(
            self.settings, Labels(deployment, dag, cause, self.severity(dag, cause), occasion)
        )

    def active_destinations(
        self, deployment: str, dag: DagMetadata, cause: str, occasion: Occasion
    ) -> list[Destination]:
        found = self.destinations(deployment, dag, cause, occasion)
        return [each for each in found if each.mode != "off" and each.channel]

    def is_off_for_now(self, deployment: str, dag: DagMetadata, cause: str, occasion: Occasion) -> bool:
        """Whether a route that is off only at some times will let it through later."""
        alerts = self.settings.alerts
        if all(each.mode == "off" for each in self.destinations(deployment, dag, cause, None)):
            return False
        names = [name for each in alerts.routes for name in (*each.during, *each.outside)]
        return any(
            self.active_destinations(deployment, dag, cause, replace(occasion, at=at))
            for at in edges(alerts, names, occasion.at, LONGEST_QUIET_DAYS)
        )

    def is_silenced(self, deployment: str, dag: DagMetadata) -> bool:
        """Whether its alerts are off whatever the cause, the task and the time."""
        found = (self.destinations(deployment, dag, cause, None) for cause in self.library.runbooks)
        return all(each.mode == "off" for its in found for each in its)

    def latest_run_is_enough(self, dag: DagMetadata) -> bool:
        patterns = self.settings.alerts.latest_run_is_enough
        return dag.has_tag(LATEST_ONLY_TAG) or matches_any(dag.dag_id or "", patterns)


def destinations(settings: Settings, labels: Labels) -> list[Destination]:
    """The first route that matches decides, unless it says to continue. Then come the webhooks."""
    deployment_mode = settings.deployments[labels.deployment].mode
    default = settings.channel or ""
    if deployment_mode == "off":
        return [Destination(channel=default, mode="off", why="the deployment's mode is off")]
    digest_note = "; the deployment's mode is digest" if deployment_mode == "digest" else ""
    found: list[Destination] = []
    undecided = []
    for number, route in enumerate(settings.alerts.routes, start=1):
        if (reasons := _why_it_matches(settings.alerts, route, labels)) is None:
            undecided += [route] if _may_match(settings.alerts, route, labels) else []
            continue
        found.append(
            Destination(
                channel=route.channel or default,
                mode=deployment_mode if route.mode == "alert" else route.mode,
                why=f"route {number} matches {reasons}{digest_note if route.mode == 'alert' else ''}",
                mentions=route.mention,
                log_text=route.log_text,
                quiet_hours=quiet_hours_of(route),
            )
        )
        if not route.carry_on:
            break
    else:
        why = f"no {'further ' if found else ''}route matches, so it goes to the default channel{digest_note}"
        found.append(Destination(channel=default, mode=deployment_mode, why=why))
    if any(each.mode == "alert" for each in undecided) and all(e.mode != deployment_mode for e in found):
        why = "its tags and owners could not be read, and a route that alerts may match them"
        found.append(Destination(channel=default, mode=deployment_mode, why=why))
    # The route that could not be decided may lead somewhere more private, so no log text is sent.
    found = _merged([replace(each, log_text=False) for each in found] if undecided else found)
    if deployment_mode == "alert" and any(each.mode != "off" for each in found):
        found += [
            Destination(
                channel=name, mode="webhook", why=f"it matches {reasons}", quiet_hours=quiet_hours_of(webhook)
            )
            for name, webhook in settings.alerts.webhooks.items()
            if (reasons := _why_it_matches(settings.alerts, webhook, labels))
        ]
    return found


def combined(first: Destination, second: Destination) -> Destination:
    """Two routes to one channel ping the people of both. Either can keep log text out, or break the quiet."""
    choices = [each.log_text for each in (first, second) if each.log_text is not None]
    return replace(
        first,
        why=f"{first.why}, and {second.why}",
        mentions=tuple(dict.fromkeys((*first.mentions, *second.mentions))),
        log_text=all(choices) if choices else None,
        quiet_hours=shared_quiet_hours(first.quiet_hours, second.quiet_hours),
    )


def _merged(found: list[Destination]) -> list[Destination]:
    by_place: dict[tuple[str, str], Destination] = {}
    for each in found:
        place = plain_name(each.channel), each.mode
        by_place[place] = combined(by_place[place], each) if place in by_place else each
    return list(by_place.values())


def plain_name(channel: str) -> str:
    return channel.lstrip("#").lower()


def _may_match(settings: AlertSettings, match: Match, labels: Labels) -> bool:
    """Whether only the tags and owners that could not be read stand in the way."""
    if labels.dag.is_known:
        return False
    if settings.critical_tags or settings.critical_owners:
        labels = replace(labels, severity="critical" if "critical" in match.severities else labels.severity)
    return _why_it_matches(settings, match.model_copy(update={"tags": (), "owners": ()}), labels) is not None


def _why_it_matches(settings: AlertSettings, match: Match, labels: Labels) -> str | None:
    dag = labels.dag
    reasons = []
    for label, patterns, values in (
        ("deployment", match.deployments, (labels.deployment,)),
        ("DAG", match.dags, (dag.dag_id,) if dag.dag_id else ()),
        ("tag", match.tags, dag.tags),
        ("owner", match.owners, dag.owners),
        ("cause", match.causes, (labels.cause,)),
        ("severity", match.severities, (labels.severity,)),
    ):
        if patterns:
            hits = [each for each in patterns if any(matches_any(value, (each,)) for value in values)]
            if not hits:
                return None
            reasons.append(f"{label} {hits[0]}")
    if (further := _why_it_matches_then(settings, match, labels.occasion)) is None:
        return None
    return " and ".join([*reasons, *further]) or "everything"


def _why_it_matches_then(
    settings: AlertSettings, match: Match, occasion: Occasion | None
) -> list[str] | None:
    if occasion is None:  # a route that alerts may apply, and one that is off may not
        is_off = isinstance(match, Route) and match.mode == "off"
        return None if is_off and (match.tasks or match.during or match.outside) else []
    tasks = [each for each in match.tasks if occasion.task_id and matches_any(occasion.task_id, (each,))]
    times = [each for each in match.during if is_within(settings, [each], occasion.at)]
    if (match.tasks and not tasks) or (match.during and not times):
        return None
    if is_within(settings, match.outside, occasion.at):
        return None
    times = times[:1] + [OUTSIDE + each for each in match.outside]
    return [*(f"task {each}" for each in tasks[:1]), *(f"time {each}" for each in times)]
