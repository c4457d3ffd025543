"""Where an alert goes, and why."""

from dataclasses import dataclass, replace

from bot.runbooks import Library
from bot.settings.alerts import Match, Severity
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

    @property
    def known_tags(self) -> tuple[str, ...] | None:
        return self.tags if self.is_known else None

    def has_tag(self, tag: str) -> bool:
        return tag in (each.lower().replace(" ", "") for each in self.tags)

    def expects(self, cause: str) -> bool:
        return self.has_tag(EXPECTED_TAG + cause)


@dataclass(frozen=True)
class Labels:
    """What routes and webhooks match on."""

    deployment: str
    dag: DagMetadata
    cause: str
    severity: Severity


@dataclass(frozen=True, kw_only=True)
class Destination:
    channel: str  # or the name of a webhook
    mode: str  # alert, digest, off or webhook
    why: str
    mentions: tuple[str, ...] = ()
    log_text: bool | None = None


@dataclass(frozen=True)
class Routing:
    settings: Settings
    library: Library

    def severity(self, dag: DagMetadata, cause: str) -> Severity:
        is_critical = dag.dag_id and matches_any(dag.dag_id, self.settings.alerts.critical_dags)
        return "critical" if is_critical else self.library.get(cause).severity

    def destinations(self, deployment: str, dag: DagMetadata, cause: str) -> list[Destination]:
        return destinations(self.settings, Labels(deployment, dag, cause, self.severity(dag, cause)))

    def active_destinations(self, deployment: str, dag: DagMetadata, cause: str) -> list[Destination]:
        return [e for e in self.destinations(deployment, dag, cause) if e.mode != "off" and e.channel]

    def is_silenced(self, deployment: str, dag: DagMetadata) -> bool:
        """Whether its alerts are off whatever the cause."""
        causes = self.library.runbooks
        return all(e.mode == "off" for cause in causes for e in self.destinations(deployment, dag, cause))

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
        if (reasons := _why_it_matches(route, labels)) is None:
            undecided += [route] if _may_match(route, labels) else []
            continue
        found.append(
            Destination(
                channel=route.channel or default,
                mode=deployment_mode if route.mode == "alert" else route.mode,
                why=f"route {number} matches {reasons}{digest_note if route.mode == 'alert' else ''}",
                mentions=route.mention,
                log_text=route.log_text,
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
            Destination(channel=name, mode="webhook", why=f"it matches {reasons}")
            for name, webhook in settings.alerts.webhooks.items()
            if (reasons := _why_it_matches(webhook, labels))
        ]
    return found


def combined(first: Destination, second: Destination) -> Destination:
    """Two routes to one channel ping the people of both, and either can keep log text out."""
    choices = [each.log_text for each in (first, second) if each.log_text is not None]
    return replace(
        first,
        why=f"{first.why}, and {second.why}",
        mentions=tuple(dict.fromkeys((*first.mentions, *second.mentions))),
        log_text=all(choices) if choices else None,
    )


def _merged(found: list[Destination]) -> list[Destination]:
    by_place: dict[tuple[str, str], Destination] = {}
    for each in found:
        place = plain_name(each.channel), each.mode
        by_place[place] = combined(by_place[place], each) if place in by_place else each
    return list(by_place.values())


def plain_name(channel: str) -> str:
    return channel.lstrip("#").lower()


def _may_match(match: Match, labels: Labels) -> bool:
    """Whether only the tags and owners that could not be read stand in the way."""
    if labels.dag.is_known:
        return False
    return _why_it_matches(match.model_copy(update={"tags": (), "owners": ()}), labels) is not None


def _why_it_matches(match: Match, labels: Labels) -> str | None:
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
    return " and ".join(reasons) or "everything"
