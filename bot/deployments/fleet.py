"""The deployments that this bot looks after."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from bot.advice.adviser import Adviser
from bot.airflow.connection import Connection
from bot.airflow.links import Links
from bot.airflow.queries import AIRFLOW
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.metrics import diagnosis_seconds
from bot.deployments.optional_sources import SourcesByDeployment
from bot.diagnosis.changes.copies import STORE
from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.logs import condense
from bot.evidence.answers import Result
from bot.evidence.keeping import Keeper, Memos
from bot.evidence.query import Mask, Query
from bot.evidence.sources import OptionalSource, Reader, Source, Sources
from bot.runbooks import Library, RunbookContext
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import DEFAULT_DEPLOYMENT, Settings

ALERT_WAITS_SECONDS = 0.5


@dataclass(frozen=True)
class Deployment:
    name: str
    settings: DeploymentSettings
    reader: Reader  # of Airflow alone
    links: Links
    rule_config: RuleConfig
    one_of_several: bool = False
    other_sources: Mapping[str, OptionalSource] = field(default_factory=dict)
    copies: Source | None = None  # of DAG files, where the bot's database is at hand

    @property
    def sources(self) -> Sources:
        copies = {STORE: self.copies} if self.copies else {}
        return Sources({AIRFLOW: self.reader, **copies, **self.other_sources}, self.reader.now)

    async def examine(
        self, question: Callable[[Evidence], Result], known: Mapping[Query[object], object] | None = None
    ) -> tuple[Result, Evidence]:
        with diagnosis_seconds.labels(self.name).time():
            rule_config = replace(self.rule_config, sources=frozenset(self.other_sources))
            return await examine(question, self.sources, rule_config, known)

    def in_a_hurry(self) -> "Deployment":
        """For an alert, which is posted without a slow source's answer and corrected later."""
        return self.with_sources(patience_seconds=ALERT_WAITS_SECONDS)

    def with_sources(self, **changes: Any) -> "Deployment":
        changed = {name: replace(each, **changes) for name, each in self.other_sources.items()}
        return replace(self, other_sources=changed)

    def adviser(self, library: Library, command: str) -> Adviser:
        context = RunbookContext(deployment=self.name, platform=self.settings.platform, command=command)
        return Adviser(library, context, self.links, self.qualify)

    def qualify(self, name: str) -> str:
        """`prod/my_dag`, or the bare name where the only deployment has no name of its own."""
        return f"{self.name}/{name}" if self.one_of_several or self.name != DEFAULT_DEPLOYMENT else name


@dataclass(frozen=True)
class Fleet:
    deployments: tuple[Deployment, ...]

    def find(self, name: str) -> Deployment | None:
        return next((each for each in self.deployments if each.name.lower() == name.strip().lower()), None)

    def keeping(self, memos: Memos, mask: Mask, *, keep_text: bool) -> "Fleet":
        """The same fleet, which now stores the answers that its optional sources will forget."""
        return Fleet(
            tuple(
                each.with_sources(keeper=Keeper(memos, each.name, mask, keep_text))
                for each in self.deployments
            )
        )

    def named(self, name: str) -> Deployment:
        if deployment := self.find(name):
            return deployment
        known = ", ".join(each.name for each in self.deployments)
        raise UserError(f"There is no deployment called {name}. The configured ones are: {known}.")


@asynccontextmanager
async def connect(settings: Settings, masker: Masker) -> AsyncIterator[dict[str, Connection]]:
    if not settings.deployments:
        raise UserError(
            "No Airflow is configured. Set AIRFLOW_API_URL, or add a deployment to dagmedic.toml."
        )
    async with AsyncExitStack() as stack:
        yield {
            name: await stack.enter_async_context(Connection(name, each, condense=condense, mask=masker.mask))
            for name, each in settings.deployments.items()
        }


def fleet_of(
    connections: Mapping[str, Connection],
    settings: Settings,
    library: Library,
    sources: SourcesByDeployment | None = None,
) -> Fleet:
    return Fleet(
        tuple(
            Deployment(
                name,
                each,
                connections[name].reader,
                connections[name].links,
                RuleConfig(causes=library, limits=each.limits, settings=settings.diagnosis),
                one_of_several=len(settings.deployments) > 1,
                other_sources=sources[name] if sources else {},
            )
            for name, each in settings.deployments.items()
        )
    )
