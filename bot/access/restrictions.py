"""Applies `fixes.readers` to people, channels and webhooks. Unknown tags are taken to match any rule."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.airflow.model import Dag
from bot.airflow.queries import GetDag
from bot.core.ports import ChatError, Directory
from bot.deployments.fleet import Deployment
from bot.settings.alerts import Match, Route
from bot.settings.fields import matches_any
from bot.settings.fixes import Readers
from bot.settings.model import Settings

Tags = tuple[str, ...] | None  # None when they could not be read
Shows = Callable[[str | None, Tags, tuple[str, ...]], bool]  # of a DAG, its tags and its owners


@dataclass(frozen=True)
class Restriction:
    """The rules that cover one DAG, and those that would if it had their tags."""

    deployment: str
    dag_id: str | None
    tags: Tags
    certain: tuple[Readers, ...]
    possible: tuple[Readers, ...]

    def __bool__(self) -> bool:
        return bool(self.certain or self.possible)

    def admits(self, is_listed: Callable[[Readers], bool]) -> bool:
        """Whether someone may read about the DAG, whatever its tags turn out to be."""
        return any(map(is_listed, self.certain)) if self.certain else all(map(is_listed, self.possible))

    def is_lifted_by(self, match: Match, owners: tuple[str, ...]) -> bool:
        """Whether a route or webhook selects the DAG as narrowly as the rules do. A catch-all does not."""
        picks = all(
            not patterns or any(matches_any(value, patterns) for value in values)
            for patterns, values in (
                (match.deployments, (self.deployment,)),
                (match.dags, (self.dag_id,) if self.dag_id else ()),
                (match.tags, self.tags or ()),
                (match.owners, owners),
            )
        )
        needed = max(
            (_narrowness(r.deployments, r.dags, r.tags) for r in self.certain + self.possible), default=0
        )
        return picks and _narrowness(match.deployments, match.dags, match.tags, match.owners) >= needed


def restriction_on(settings: Settings, deployment: str, dag_id: str | None, tags: Tags) -> Restriction:
    rules = settings.fixes.readers
    certain = tuple(rule for rule in rules if rule.covers(deployment, dag_id, tags or ()))
    possible = tuple(
        rule
        for rule in rules
        if tags is None and rule.covers_deployment(deployment)
        if dag_id is None or not rule.dags or matches_any(dag_id, rule.dags)
    )
    return Restriction(deployment, dag_id, tags, certain, possible)


def has_readers(settings: Settings, deployment: str) -> bool:
    return any(rule.covers_deployment(deployment) for rule in settings.fixes.readers)


async def routes_into(settings: Settings, directory: Directory, channel: str) -> list[Route]:
    """The routes that name this channel. One that Slack cannot identify counts as another channel."""
    found = []
    for route in settings.alerts.routes if settings.fixes.readers else ():
        if route.channel and route.mode != "off":
            with suppress(ChatError):
                spellings = {route.channel, channel}
                if len(spellings) == 1 or len({await directory.channel_id(each) for each in spellings}) == 1:
                    found.append(route)
    return found


async def is_private_to_us(directory: Directory, channel: str) -> bool:
    """False also when the look-up fails, as the channel may then be shared with another organisation."""
    try:
        return not await directory.is_shared_outside(channel)
    except ChatError:
        return False


async def hidden_among(
    settings: Settings, deployment: Deployment, dag_ids: Collection[str], shows: Shows
) -> set[str]:
    """The DAGs that `shows` rejects. One that Airflow no longer has may have had any tags."""
    if not has_readers(settings, deployment.name):
        return set()
    reads = (deployment.reader.read(GetDag(dag_id)) for dag_id in dag_ids)
    answers = zip(dag_ids, await asyncio.gather(*reads, return_exceptions=True), strict=True)
    return {
        dag_id
        for dag_id, dag in answers
        if not (shows(dag_id, dag.tags, dag.owners) if isinstance(dag, Dag) else shows(dag_id, None, ()))
    }


def shown_behind(settings: Settings, deployment: str, matches: Sequence[Match]) -> Shows:
    """Which DAGs may be named where these routes or webhooks lead. With none, no restricted DAG may."""

    def shows(dag_id: str | None, tags: Tags, owners: tuple[str, ...]) -> bool:
        restriction = restriction_on(settings, deployment, dag_id, tags)
        return not restriction or any(restriction.is_lifted_by(each, owners) for each in matches)

    return shows


def _narrowness(deployments: tuple[str, ...], *of_dags: tuple[str, ...]) -> int:
    """2 for some DAGs, 1 for some deployments, 0 for everything."""

    def selects(patterns: tuple[str, ...]) -> bool:
        return bool(patterns) and "*" not in patterns

    return 2 if any(map(selects, of_dags)) else int(selects(deployments))
