"""An API server that lists the pods and events which a test gives it, and counts the requests."""

import asyncio
from contextlib import asynccontextmanager

import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.core.masking import Masker
from bot.evidence.sources import OptionalSource
from bot.kubernetes.client import import_library
from bot.kubernetes.matching import labels_of
from bot.kubernetes.source import KubernetesSource
from bot.settings.deployments import KubernetesSettings


def ended(reason, when, code=137):
    return {"terminated": {"reason": reason, "exitCode": code, "finishedAt": when.isoformat()}}


def disrupted(reason, when, message=""):
    condition = {"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message}
    return [{**condition, "lastTransitionTime": when.isoformat()}]


class ClusterStandIn:
    def __init__(self):
        self.items = {"pods": [], "events": []}
        self.requests, self.status, self.token = 0, 200, "first-token"
        self.answering = asyncio.Event()
        self.answering.set()

    def add_pod(self, name, created, *, labels=None, node="node-a", memory="512Mi", container=None, **status):
        """`container` holds the fields of the status of the task's container."""
        limits = {"limits": {"memory": memory}} if memory else {}
        containers = [{"name": "proxy"}, {"name": "base", "image": "airflow:3", "resources": limits}]
        own = [{"name": "base", "image": "airflow:3", **container}] if container else []
        self.items["pods"].append(
            {
                "metadata": {"name": name, "creationTimestamp": created.isoformat(), "labels": labels or {}},
                "spec": {"containers": containers, **({"nodeName": node} if node else {})},
                "status": {"containerStatuses": own, **status},
            }
        )

    def add_pod_of(
        self, task, name="orders-load-abcd1234", kind="kubernetes_executor", created=None, **fields
    ):
        self.add_pod(name, created or task.queued_at, labels={**labels_of(task), kind: "True"}, **fields)

    def add_event(self, pod, reason, when, message="", node=None):
        told = {"reason": reason, "message": message, "firstTimestamp": when.isoformat()}
        source = {"host": node} if node else {}
        self.items["events"].append({"involvedObject": {"name": pod}, "source": source, **told})

    async def _list(self, request):
        self.requests += 1
        await self.answering.wait()
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return web.json_response({}, status=401)
        page = {"metadata": {}, "items": self.items[request.match_info["resource"]]}
        return web.json_response(page, status=self.status)

    @asynccontextmanager
    async def serving(self, folder):
        """Gives the settings that lead to it."""
        app = web.Application()
        app.router.add_get("/api/v1/namespaces/airflow/{resource}", self._list)
        async with TestServer(app, host="127.0.0.1") as server:
            config = {
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
                "users": [{"name": "test", "user": {"token": self.token}}],
            }
            (folder / "kubeconfig.yaml").write_text(yaml.safe_dump(config))
            try:
                yield KubernetesSettings(namespace="airflow", kubeconfig=folder / "kubeconfig.yaml")
            finally:
                self.answering.set()


@asynccontextmanager
async def cluster_beside(airflow, folder):
    """Sets a stand-in up as the Kubernetes source of an Airflow in memory."""
    cluster = ClusterStandIn()
    await import_library()
    async with cluster.serving(folder) as settings:
        source = OptionalSource(KubernetesSource(settings, airflow.now), Masker().mask, timeout_seconds=60)
        airflow.other_sources = {"kubernetes": source}
        try:
            yield cluster
        finally:
            await source.close()
