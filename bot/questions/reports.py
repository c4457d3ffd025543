"""The reports, as the chat and the terminal both put them."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from bot.airflow.model import Asset
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.naming import near_names
from bot.parsing.locate import STRAGGLER_SECONDS, AmbiguousError, Located, locate
from bot.parsing.words import spellings, words
from bot.reports.check.report import Checkup, check
from bot.reports.eta.assets import find_asset
from bot.reports.eta.report import Eta, eta, eta_of_asset, producer_of
from bot.reports.status.message import Standing
from bot.reports.status.report import status
from bot.reports.status.survey import MayRead
from bot.reports.when.report import DEFAULT_COUNT, MOST_COUNT, When, when
from bot.runbooks import Library
from bot.settings.model import DEFAULT_DEPLOYMENT
from bot.settings.reports import ReportSettings

PATIENCE_SECONDS = 25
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

    async def eta(self) -> tuple[str, Eta]:
        report, _ = await self.deployment.examine(
            lambda evidence: (
                eta_of_asset(evidence, self.asset) if self.asset else eta(evidence, self.dag_id or "")
            )
        )
        return self.name, report


async def ask_when(located: Located, count: int | None) -> When:
    wanted = DEFAULT_COUNT if count is None else count
    if not 1 <= wanted <= MOST_COUNT:
        raise UserError(f"I can list from 1 to {MOST_COUNT} runs.")
    report, _ = await located.deployment.examine(lambda evidence: when(evidence, located.dag_id, wanted))
    return replace(report, not_checked=(*report.not_checked, *_unasked(located)))


async def ask_check(located: Located) -> Checkup:
    report, _ = await located.deployment.examine(lambda evidence: check(evidence, located.dag_id))
    return replace(report, not_checked=(*report.not_checked, *_unasked(located)))


def _unasked(located: Located) -> list[str]:
    return [f"{name}, which did not answer and may have a DAG of this name too" for name in located.silent]


async def sources_of(fleet: Fleet, settings: ReportSettings, typed: str) -> tuple[str, list[Source]]:
    """What to call it, and what it comes from. An alias goes before a DAG, and a DAG before an asset."""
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

    async def look_in(deployment: Deployment) -> Source | None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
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
        each for each in await asyncio.gather(*map(look_in, [named] if named else fleet.deployments)) if each
    ]
    if len(found) > 1:
        choices = [each.deployment.qualify(name) for each in found]
        raise AmbiguousError(typed, choices, f"There is more than one asset called {name}.")
    return found[0] if found else None


def chosen_deployments(fleet: Fleet, typed: str) -> tuple[Deployment, ...]:
    names = [name for word in words(typed) for name in spellings(word)[-1:]]
    try:
        return tuple({each.name: each for each in map(fleet.named, names)}.values()) or fleet.deployments
    except UserError as error:
        raise UserError(f"{error} For one DAG, ask: why {names[-1]}") from error


async def standings(
    deployments: Sequence[Deployment],
    library: Library,
    rights: Callable[[Deployment], Awaitable[MayRead]] | None = None,
) -> AsyncGenerator[list[Standing], None]:
    """Those that answer within a moment of one another come together; slower ones follow."""
    allowed = [await rights(each) if rights else lambda *_: True for each in deployments]
    pending = {
        asyncio.create_task(_standing(each, library, may))
        for each, may in zip(deployments, allowed, strict=True)
    }
    try:
        ready: list[Standing] = []
        while pending:
            has_news = any(each.survey for each in ready)
            done, pending = await asyncio.wait(
                pending,
                timeout=STRAGGLER_SECONDS if has_news else None,
                return_when=asyncio.ALL_COMPLETED if has_news else asyncio.FIRST_COMPLETED,
            )
            ready += [each.result() for each in done]
            if has_news or not pending:
                yield ready
                ready = []
    finally:
        for each in pending:
            each.cancel()


async def _standing(deployment: Deployment, library: Library, may_read: MayRead) -> Standing:
    name = (
        "Airflow"
        if deployment.name == DEFAULT_DEPLOYMENT and not deployment.one_of_several
        else deployment.name
    )
    adviser = deployment.adviser(library, "")
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return Standing(name, adviser, await status(deployment.reader, deployment.rule_config, may_read))
    except UserError as error:
        return Standing(name, adviser, error=str(error))
    except TimeoutError:
        return Standing(name, adviser, error=f"Airflow did not answer within {PATIENCE_SECONDS} s.")
