"""Finds what `eta` was asked about: an alias, a DAG or an asset."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.airflow.model import Asset
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.naming import near_names
from bot.parsing.locate import AmbiguousError, locate
from bot.parsing.words import spellings, words
from bot.reports.eta.assets import find_asset
from bot.reports.eta.report import Eta, eta, eta_of_asset, producer_of
from bot.settings.reports import ReportSettings

TIMEOUT_SECONDS = 25
LONGEST_NAME = 1500  # Airflow's limit on an asset's URI


@dataclass(frozen=True)
class Source:
    """A DAG, or an asset with the DAG that produces it."""

    deployment: Deployment
    dag_id: str | None
    asset: Asset | None = None

    @property
    def name(self) -> str:
        return self.deployment.qualify(self.asset.name if self.asset else self.dag_id or "")

    async def eta(self) -> Eta:
        report, _ = await self.deployment.examine(
            lambda evidence: (
                eta_of_asset(evidence, self.asset) if self.asset else eta(evidence, self.dag_id or "")
            )
        )
        return report


async def sources_of(fleet: Fleet, settings: ReportSettings, typed: str) -> tuple[str, list[Source]]:
    """The name to show, and its sources. An alias wins over a DAG, and a DAG over an asset."""
    name = " ".join(words(typed))
    known = f" I know these names too: {', '.join(list(settings.aliases)[:10])}." if settings.aliases else ""
    if not spellings(name) or len(name) > LONGEST_NAME:
        raise UserError(f"Which data? Give a DAG's id, or an asset's name or URI.{known}")
    if alias := settings.alias_for(name):
        try:
            return alias, [await _source(fleet, each) for each in settings.aliases[alias]]
        except UserError as error:
            raise UserError(f"I could not follow the alias {alias!r}. {error}") from error
    source = await _source(fleet, name.removeprefix("for "), near_names(name, settings.aliases), known)
    return source.name, [source]


async def _source(fleet: Fleet, name: str, near_aliases: Sequence[str] = (), known: str = "") -> Source:
    try:
        located = await locate(fleet, name)
    except UserError:  # an asset's URI looks like a link, or like a deployment and a DAG
        if asset := await _asset(fleet, name):
            return asset
        if "://" in name and not name.lower().startswith(("http", "<http")):
            raise UserError(f"I found no asset with the URI {name}.") from None
        if not near_aliases:
            raise
    else:
        if located.exists:
            return Source(located.deployment, located.dag_id)
        if asset := await _asset(fleet, name):
            return asset
        if not near_aliases and " " not in name:
            return Source(located.deployment, located.dag_id)  # asking about it gives the near names
    hint = f" Did you mean {' or '.join(near_aliases)}?" if near_aliases else known
    raise UserError(f"I found no DAG, asset or alias called {name}.{hint}")


async def _asset(fleet: Fleet, typed: str) -> Source | None:
    name = spellings(typed)[0]
    prefix, _, rest = name.partition("/")
    named = fleet.find(prefix) if rest else None

    async def search(deployment: Deployment) -> Source | None:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                asset, _ = await deployment.examine(
                    lambda evidence: find_asset(evidence, rest if named else name)
                )
                if asset is None:
                    return None
                producer, _ = await deployment.examine(lambda evidence: producer_of(evidence, asset))
        except (UserError, TimeoutError):
            if named or len(fleet.deployments) == 1:
                raise
            return None
        return Source(deployment, producer, asset)

    found = [
        each for each in await asyncio.gather(*map(search, [named] if named else fleet.deployments)) if each
    ]
    if len(found) > 1:
        choices = [each.deployment.qualify(name) for each in found]
        raise AmbiguousError(typed, choices, f"There is more than one asset called {name}.")
    return found[0] if found else None
