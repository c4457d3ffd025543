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
class Trouble:
    deployment: str
    profile: DagMetadata
    cause: str
    severity: Severity


@dataclass(frozen=True, kw_only=True)
class Destination:
    channel: str  # or the name of a webhook
    mode: str  # alert, digest, off or webhook
    why: str
    mentions: tuple[str, ...] = ()
    log_text: bool | None = None


def trouble_of(
    settings: Settings, library: Library, deployment: str, profile: DagMetadata, cause: str
) -> Trouble:
    is_critical = matches_any(profile.dag_id or "", settings.alerts.critical_dags) and profile.dag_id
    return Trouble(deployment, profile, cause, "critical" if is_critical else library.get(cause).severity)


def latest_run_is_enough(settings: Settings, profile: DagMetadata) -> bool:
    patterns = settings.alerts.latest_run_is_enough
    return profile.has_tag(LATEST_ONLY_TAG) or matches_any(profile.dag_id or "", patterns)


def destinations(settings: Settings, trouble: Trouble) -> list[Destination]:
    """The first route that matches decides, unless it says to continue. Then come the webhooks."""
    deployment_mode = settings.deployments[trouble.deployment].mode
    default = settings.channel or ""
    if deployment_mode == "off":
        return [Destination(channel=default, mode="off", why="the deployment's mode is off")]
    held_back = "; the deployment's mode is digest" if deployment_mode == "digest" else ""
    found: list[Destination] = []
    undecided = []
    for number, route in enumerate(settings.alerts.routes, start=1):
        if (reasons := _why_it_matches(route, trouble)) is None:
            undecided += [route] if _may_match(route, trouble) else []
            continue
        found.append(
            Destination(
                channel=route.channel or default,
                mode=deployment_mode if route.mode == "alert" else route.mode,
                why=f"route {number} matches {reasons}{held_back if route.mode == 'alert' else ''}",
                mentions=route.mention,
                log_text=route.log_text,
            )
        )
        if not route.carry_on:
            break
    else:
        why = f"no {'further ' if found else ''}route matches, so it goes to the default channel{held_back}"
        found.append(Destination(channel=default, mode=deployment_mode, why=why))
    if any(each.mode == "alert" for each in undecided) and all(e.mode != deployment_mode for e in found):
        why = "its tags and owners could not be read, and a route that alerts may match them"
        found.append(Destination(channel=default, mode=deployment_mode, why=why))
    # Its own route may lead somewhere more private.
    found = _merged([replace(each, log_text=False) for each in found] if undecided else found)
    if deployment_mode == "alert" and any(each.mode != "off" for each in found):
        found += [
            Destination(channel=name, mode="webhook", why=f"it matches {reasons}")
            for name, webhook in settings.alerts.webhooks.items()
            if (reasons := _why_it_matches(webhook, trouble))
        ]
    return found


def combined(first: Destination, second: Destination) -> Destination:
    """Two routes to one channel ping the people of both, and either can keep log text out."""
    wishes = [each.log_text for each in (first, second) if each.log_text is not None]
    return replace(
        first,
        why=f"{first.why}, and {second.why}",
        mentions=tuple(dict.fromkeys((*first.mentions, *second.mentions))),
        log_text=all(wishes) if wishes else None,
    )


def _merged(found: list[Destination]) -> list[Destination]:
    by_place: dict[tuple[str, str], Destination] = {}
    for each in found:
        place = each.channel.lstrip("#").lower(), each.mode
        by_place[place] = combined(by_place[place], each) if place in by_place else each
    return list(by_place.values())


def is_silenced(settings: Settings, library: Library, deployment: str, profile: DagMetadata) -> bool:
    """Whether its alerts are off whatever the cause."""
    troubles = (trouble_of(settings, library, deployment, profile, cause) for cause in library.runbooks)
    return all(each.mode == "off" for trouble in troubles for each in destinations(settings, trouble))


def _may_match(match: Match, trouble: Trouble) -> bool:
    """Whether only the tags and owners that could not be read stand in the way."""
    if trouble.profile.is_known:
        return False
    return _why_it_matches(match.model_copy(update={"tags": (), "owners": ()}), trouble) is not None


def _why_it_matches(match: Match, trouble: Trouble) -> str | None:
    profile = trouble.profile
    reasons = []
    for label, patterns, values in (
        ("deployment", match.deployments, (trouble.deployment,)),
        ("DAG", match.dags, (profile.dag_id,) if profile.dag_id else ()),
        ("tag", match.tags, profile.tags),
        ("owner", match.owners, profile.owners),
        ("cause", match.causes, (trouble.cause,)),
        ("severity", match.severities, (trouble.severity,)),
    ):
        if patterns:
            hits = [each for each in patterns if any(matches_any(value, (each,)) for value in values)]
            if not hits:
                return None
            reasons.append(f"{label} {hits[0]}")
    return " and ".join(reasons) or "everything"
