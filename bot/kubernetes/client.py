"""Lists pods and events through kubernetes_asyncio. It holds nothing that can write."""

import asyncio
import importlib
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from bot.core.errors import UserError
from bot.evidence.budget import Budget
from bot.evidence.query import Item
from bot.kubernetes.rows import Row
from bot.settings.deployments import KubernetesSettings

if TYPE_CHECKING:
    from kubernetes_asyncio.client import ApiClient, Configuration

Resource = Literal["pods", "events"]
MOST_ITEMS: dict[Resource, int] = {"pods": 1000, "events": 5000}


class ForbiddenError(UserError):
    """The login is good, and lacks a right."""


class Client:
    def __init__(self, settings: KubernetesSettings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        self._api: ApiClient | None = None
        self._opening = asyncio.Lock()

    async def list(
        self, resource: Resource, parse: Callable[[Row], Item], **selectors: str
    ) -> tuple[list[Item], bool]:
        """The first page, and whether that is all."""
        status, body = await self._request(resource, selectors)
        if status == 401:  # tokens expire, and their file or program may have a new one
            await self._log_in((await self._open()).configuration)
            status, body = await self._request(resource, selectors)
        if status == 401:
            raise UserError("Kubernetes refuses the bot's login")
        if status == 403:
            raise ForbiddenError(
                f"the bot may not list {resource} in the namespace {self._settings.namespace}"
            )
        if status != 200:
            raise UserError(f"Kubernetes answered with status {status}")
        return await asyncio.to_thread(_page, body, parse)

    async def close(self) -> None:
        if self._api:
            await self._api.close()

    async def _request(self, resource: Resource, selectors: dict[str, str]) -> tuple[int, bytes]:
        from aiohttp import ClientError
        from kubernetes_asyncio.client import CoreV1Api

        api, namespace = await self._open(), self._settings.namespace
        core = CoreV1Api(api)
        request: Any = core.list_namespaced_pod if resource == "pods" else core.list_namespaced_event
        self._budget.spend_request()
        try:
            # The client's own models would take seconds to build for a large namespace.
            reply = await request(namespace, limit=MOST_ITEMS[resource], _preload_content=False, **selectors)
            async with reply:
                return reply.status, await self._budget.read(reply.content.iter_any())
        except (ClientError, OSError) as error:
            raise UserError(f"{api.configuration.host} cannot be reached: {error}") from None

    async def _open(self) -> "ApiClient":
        from kubernetes_asyncio.client import ApiClient, Configuration

        async with self._opening:
            if self._api is None:
                await self._log_in(configuration := Configuration())
                try:
                    self._api = ApiClient(configuration)
                except OSError as error:
                    raise UserError(f"the kubeconfig's certificates cannot be loaded: {error}") from None
            return self._api

    async def _log_in(self, configuration: "Configuration") -> None:
        from kubernetes_asyncio import config

        try:
            if file := self._settings.kubeconfig:
                await config.load_kube_config(
                    str(file), client_configuration=configuration, persist_config=False
                )
            else:
                config.load_incluster_config(configuration)
        except Exception as error:  # noqa: BLE001 - a damaged file can raise anything
            raise UserError(_no_login(self._settings, error)) from None


async def import_library() -> None:
    """In a thread, as it takes a second or more."""
    try:
        await asyncio.to_thread(importlib.import_module, "kubernetes_asyncio")
    except ImportError:
        raise UserError("its client is not installed: pip install 'dagmedic[kubernetes]'") from None


def _no_login(settings: KubernetesSettings, error: Exception) -> str:
    if settings.kubeconfig:  # the error may quote the file, which holds keys
        return f"{settings.kubeconfig.name} is no kubeconfig with a current context ({type(error).__name__})"
    return "the bot has no service account token: set kubeconfig, or mount the token in its pod"


def _page(body: bytes, parse: Callable[[Row], Item]) -> tuple[list[Item], bool]:
    try:
        page = json.loads(body)
        return list(map(parse, page["items"])), not page["metadata"].get("continue")
    except (ValueError, LookupError, TypeError):
        raise UserError("the reply is not that of a Kubernetes API server") from None
