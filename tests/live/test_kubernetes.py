"""The Kubernetes source against a real API server, with the shipped Role as its only right."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from bot.core.errors import UserError
from bot.demo.airflow.sandbox import free_port
from bot.kubernetes import client
from bot.kubernetes.queries import GetPods
from bot.kubernetes.source import KubernetesSource
from bot.settings.deployments import KubernetesSettings
from tests.live.executor_scenes import killed_for_memory
from tests.support.cluster import NAMESPACE, running_cluster

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        for name in ("a-worker", "b-worker", "c-worker"):
            pod = cluster.add_pod(name)
        cluster.set_status(pod, "Running", {"lastState": killed_for_memory(), "restartCount": 1})
        yield cluster


@asynccontextmanager
async def source_with(kubeconfig, namespace=NAMESPACE):
    settings = KubernetesSettings(namespace=namespace, kubeconfig=kubeconfig)
    source = KubernetesSource(settings, lambda: datetime.now(UTC))
    try:
        yield source
    finally:
        await source.close()


@pytest.mark.parametrize("page", [1, 1000])
async def test_a_pod_is_found_in_a_namespace_of_any_size(cluster, monkeypatch, page):
    monkeypatch.setattr(client, "MOST_ITEMS", {"pods": page, "events": page})
    now = datetime.now(UTC)
    query = GetPods(
        dag_id="orders",
        run_id="a, b!=c",
        task_id="größe",
        map_index=2,
        try_number=1,
        since=now,
        hostname="c-worker.airflow.svc",
    )
    async with source_with(cluster.bot_config) as source:
        (pod,) = await source.read(query)
    assert (pod.name, pod.restarts, pod.memory_limit) == ("c-worker", 1, "1Gi")


async def test_doctor_counts_the_pods(cluster):
    async with source_with(cluster.bot_config) as source:
        assert (await source.check()).endswith("airflow: 3 pods")


async def test_doctor_says_what_to_mend(cluster):
    damaged, elsewhere = cluster.folder / "damaged.yaml", cluster.folder / "elsewhere.yaml"
    damaged.write_text("users: [{token: hunter2")
    elsewhere.write_text(cluster.bot_config.read_text().replace(f":{cluster.port}", f":{free_port()}"))
    for kubeconfig, namespace, words in [
        (cluster.stranger_config, NAMESPACE, "Apply deploy/kubernetes-role.yaml"),
        (cluster.bot_config, "default", "in the namespace default"),
        (cluster.kubeconfig("expired", "wrong"), NAMESPACE, "refuses the bot's login"),
        (damaged, NAMESPACE, r"^damaged.yaml is no kubeconfig[^2]*$"),
        (elsewhere, NAMESPACE, "cannot be reached"),
    ]:
        async with source_with(kubeconfig, namespace) as source:
            with pytest.raises(UserError, match=words):
                await source.check()
