"""Answers `GetPods`. Failures that come together share one listing of the namespace."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import cast

from bot.core.errors import UserError
from bot.core.text import counted
from bot.evidence.budget import Budget
from bot.evidence.query import Answer, Query, Unreadable
from bot.kubernetes import rows
from bot.kubernetes.client import Client, ForbiddenError, import_library
from bot.kubernetes.matching import CLOCKS_DIFFER_BY, labels_of, pods_of
from bot.kubernetes.model import WITH_THE_NODE, Pod
from bot.kubernetes.names import label_value, pod_name_in
from bot.kubernetes.queries import GetPods
from bot.settings.deployments import KubernetesSettings

LISTING_LASTS = timedelta(seconds=15)
LASTS_FOR_QUEUED = timedelta(minutes=1)  # so that queued tasks leave most of the budget to failures
LASTS_FOR_NODES = timedelta(minutes=2)
_USEFUL_EVENTS = "involvedObject.kind=Pod,reason!=Pulling,reason!=Pulled,reason!=Created"


@dataclass(frozen=True)
class _Listing:
    pods: list[rows.ListedPod] = field(default_factory=list)
    events: list[rows.PodEvent] = field(default_factory=list)
    has_all_pods: bool = True
    has_all_events: bool = True


class KubernetesSource:
    def __init__(
        self, settings: KubernetesSettings, clock: Callable[[], datetime], budget: Budget | None = None
    ) -> None:
        self._namespace = settings.namespace
        self._clock = clock
        self._client = Client(settings, budget or Budget())
        self._latest: tuple[datetime, asyncio.Task[_Listing]] | None = None

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        try:
            return cast(Answer, await self._pods(cast(GetPods, query)))
        except ForbiddenError as error:
            return Unreadable("forbidden", str(error))

    async def check(self) -> str:
        try:
            listing = await self._list()
        except ForbiddenError as error:
            raise UserError(f"{error}. Apply deploy/kubernetes-role.yaml there.") from None
        seen = f"the bot reads pods and events in the namespace {self._namespace}"
        if not listing.pods:
            return f"{seen}, which has no pod now. If Airflow's pods should be there, check its name."
        return f"{seen}: {'' if listing.has_all_pods else 'over '}{counted(len(listing.pods), 'pod')}"

    async def close(self) -> None:
        if self._latest:
            self._latest[1].cancel()
            await asyncio.gather(self._latest[1], return_exceptions=True)
        await self._client.close()

    async def _pods(self, query: GetPods) -> tuple[Pod, ...]:
        if seen := self._already_seen(query):
            return seen
        listing = await self._listing_after(query.until)
        pods, events = listing.pods, listing.events
        names = {label_value(pod_name_in(each)) for each in (query.hostname, query.operator_pod) if each}
        if not listing.has_all_pods:
            labels = ",".join(f"{name}={value}" for name, value in labels_of(query).items())
            pages = await asyncio.gather(
                self._client.list("pods", rows.pod, label_selector=labels),
                *(self._client.list("pods", rows.pod, field_selector=f"metadata.name={n}") for n in names),
            )
            pods = [pod for page, _ in pages for pod in page]
        if not listing.has_all_events:
            names |= {pod.name for pod in pods_of(query, pods, ())}
            selectors = (f"{_USEFUL_EVENTS},involvedObject.name={name}" for name in names)
            told = await asyncio.gather(
                *(self._client.list("events", rows.event, field_selector=each) for each in selectors)
            )
            events = [event for page, _ in told for event in page]
        return pods_of(query, pods, events)

    def _already_seen(self, query: GetPods) -> tuple[Pod, ...]:
        """Tasks that die with a node are failed one by one, and the first one's listing explains all."""
        if self._latest is None or not query.hostname or self._clock() - self._latest[0] > LASTS_FOR_NODES:
            return ()
        task = self._latest[1]
        if not task.done() or task.cancelled() or task.exception():
            return ()
        pods = pods_of(query, task.result().pods, task.result().events)
        return pods if any(each.kind in WITH_THE_NODE for pod in pods for each in pod.troubles) else ()

    async def _listing_after(self, ended: datetime | None) -> _Listing:
        """A recent listing, or its failure, will do if it was begun after the try had ended."""
        now = self._clock()
        earliest = now - (LISTING_LASTS if ended else LASTS_FOR_QUEUED)
        if ended:
            earliest = max(earliest, min(ended + CLOCKS_DIFFER_BY, now - timedelta(seconds=0.25)))
        if self._latest is None or not earliest <= self._latest[0] <= now + CLOCKS_DIFFER_BY:
            self._latest = now, asyncio.create_task(self._list())
            self._latest[1].add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._latest[1])

    async def _list(self) -> _Listing:
        await import_library()
        async with asyncio.timeout(LISTING_LASTS.total_seconds()):
            (pods, has_all_pods), (events, has_all_events) = await asyncio.gather(
                self._client.list("pods", rows.pod),
                self._client.list("events", rows.event, field_selector=_USEFUL_EVENTS),
            )
        return _Listing(pods, events, has_all_pods, has_all_events)
