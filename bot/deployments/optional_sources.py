"""The sources of evidence beside Airflow's API. To add one, give it a line in `_sources_of`."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from bot.airflow.connection import Connection
from bot.component_logs.queries import COMPONENT_LOGS
from bot.component_logs.source import ComponentLogsSource
from bot.component_logs.stores.choosing import store_for
from bot.evidence.query import Mask
from bot.evidence.sources import ExternalSource, OptionalSource
from bot.kubernetes.queries import KUBERNETES
from bot.kubernetes.source import KubernetesSource
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import Settings

SourcesByDeployment = Mapping[str, Mapping[str, OptionalSource]]


def _sources_of(settings: DeploymentSettings, connection: Connection) -> Iterator[tuple[str, ExternalSource]]:
    if settings.kubernetes:
        yield KUBERNETES, KubernetesSource(settings.kubernetes, connection.reader.now)
    if store := store_for(connection.login):
        yield COMPONENT_LOGS, ComponentLogsSource(store, connection.reader.now)


@asynccontextmanager
async def open_sources(
    settings: Settings, connections: Mapping[str, Connection], mask: Mask
) -> AsyncIterator[SourcesByDeployment]:
    """Nothing is sent, or even imported, until a source's first query."""
    opened: dict[str, dict[str, OptionalSource]] = {name: {} for name in connections}
    async with AsyncExitStack() as stack:
        for deployment, connection in connections.items():
            for name, source in _sources_of(settings.deployments[deployment], connection):
                opened[deployment][name] = OptionalSource(source, mask)
                stack.push_async_callback(opened[deployment][name].close)
        yield opened
