"""What a pod's status and events make of a lost task, for the states that need a kubelet to be real."""

from datetime import timedelta

import pytest

from bot.kubernetes.names import is_executor_pod, label_value
from tests.diagnosis.scenery import BUG, CUT_OFF, HOUR, MINUTE, NOW, Scenery, log, raised
from tests.kubernetes.standin import cluster_beside, disrupted, ended

WORKER = "airflow-worker-0"
POD = "orders-load-abcd1234"
BEGAN, DIED, FAILED = NOW - 20 * MINUTE, NOW - 15 * MINUTE, NOW - 10 * MINUTE


@pytest.fixture
def airflow():
    return Scenery()


@pytest.fixture
async def cluster(airflow, tmp_path):
    async with cluster_beside(airflow, tmp_path) as cluster:
        yield cluster


def lost(airflow, hostname=f"{WORKER}.airflow-worker.airflow.svc.cluster.local", text=CUT_OFF, **fields):
    times = {"queued_at": BEGAN, "start": BEGAN if hostname else None, "end": FAILED}
    task = airflow.add_failure("orders", text if hostname else "", hostname=hostname, **times | fields)
    if text == CUT_OFF:
        airflow.add_event("heartbeat timeout" if hostname else "stuck in queued tries exceeded", task)
    return task


@pytest.mark.parametrize(
    ("status", "cause", "retry", "words"),
    [
        ({"container": {"state": ended("OOMKilled", DIED)}}, "out-of-memory", "futile", "from 512Mi to 1Gi"),
        (
            {"container": {"state": ended("OOMKilled", DIED)}, "memory": None},
            "out-of-memory",
            "unclear",
            "no memory limit",
        ),
        (
            {"container": {"state": ended("Error", DIED, 1)}},
            "executor-state-mismatch",
            "unclear",
            "kubectl logs",
        ),
        ({"conditions": disrupted("EvictionByEvictionAPI", DIED)}, "pod-evicted", "helps", "drained"),
        ({"conditions": disrupted("DeletionByTaintManager", DIED)}, "pod-evicted", "helps", "with its node"),
        (
            {
                "reason": "Evicted",
                "message": "Pod ephemeral local storage usage exceeds the total limit 1Gi.",
            },
            "pod-evicted",
            "futile",
            "ephemeral-storage",
        ),
        (
            {"reason": "Evicted", "container": {"state": ended("ContainerStatusUnknown", DIED)}},
            "pod-evicted",
            "helps",
            "Kubernetes evicted",
        ),
    ],
)
async def test_the_pod_says_how_it_ended(airflow, cluster, status, cause, retry, words):
    cluster.add_pod_of(lost(airflow, POD), **status)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.retry) == (cause, retry)
    assert words in airflow.words.replace("`", "")


@pytest.mark.parametrize(
    ("killed", "cause"), [(BEGAN - MINUTE, "zombie"), (DIED, "out-of-memory"), (FAILED + MINUTE, "zombie")]
)
@pytest.mark.parametrize("hostname", [WORKER, f"{WORKER}.airflow-worker.airflow.svc", "10.1.2.3"])
async def test_a_workers_kill_counts_only_while_the_task_ran(airflow, cluster, hostname, killed, cause):
    lost(airflow, hostname)
    restarted = {"state": {"running": {}}, "lastState": ended("OOMKilled", killed), "restartCount": 1}
    cluster.add_pod(WORKER, NOW - HOUR, container=restarted, podIP="10.1.2.3")
    assert await airflow.causes("orders") == [cause]
    assert ("was not restarted or evicted" in airflow.words) == (cause == "zombie")


async def test_the_kill_of_a_sidecar_or_of_another_worker_is_not_the_tasks(airflow, cluster):
    lost(airflow)
    cluster.add_pod(
        WORKER, NOW - HOUR, containerStatuses=[{"name": "proxy", "state": ended("OOMKilled", DIED)}]
    )
    cluster.add_pod(f"{WORKER}1", NOW - HOUR, container={"state": ended("OOMKilled", DIED)})
    assert await airflow.causes("orders") == ["zombie"]


@pytest.mark.parametrize("text", [BUG, raised("acme.OddError: the ledger is shut")])
async def test_a_task_that_raised_an_error_costs_the_cluster_nothing(airflow, cluster, text):
    lost(airflow, text=text)
    cluster.add_pod(WORKER, NOW - HOUR, container={"lastState": ended("OOMKilled", DIED)})
    assert await airflow.causes("orders") != ["out-of-memory"]
    assert cluster.requests == 0


async def test_the_pod_of_an_earlier_run_with_the_same_id_is_passed_over(airflow, cluster):
    task = lost(airflow, None)
    cluster.add_pod_of(task, created=BEGAN - HOUR, reason="Evicted")
    assert await airflow.causes("orders") == ["stuck-queued"]


async def test_a_replaced_worker_is_explained_by_the_events_of_the_old_one(airflow, cluster):
    lost(airflow)
    cluster.add_event(WORKER, "Evicted", DIED, "The node was low on resource: memory.", node="node-old")
    cluster.add_pod(WORKER, DIED + MINUTE, node="node-new")
    finding = await airflow.first("orders")
    assert (finding.cause, finding.thing.name) == ("pod-evicted", "node-old")


async def test_a_node_that_came_back_is_not_blamed(airflow, cluster):
    lost(airflow)
    cluster.add_event(WORKER, "NodeNotReady", DIED, "Node is not ready")
    cluster.add_pod(WORKER, NOW - HOUR, conditions=[{"type": "Ready", "status": "True"}])
    assert await airflow.causes("orders") == ["zombie"]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([("FailedScheduling", "0/3 nodes are available: 3 Insufficient cpu.")], "no node can take"),
        (
            [("FailedScheduling", "0/3"), ("Scheduled", ""), ("FailedMount", 'secret "etl" not found')],
            'secret "etl" not found',
        ),
        ([("Failed", 'Failed to pull image "airflow:33"')], "cannot be pulled"),
    ],
)
async def test_a_pending_pod_that_the_executor_deleted_is_found_by_its_name(airflow, cluster, events, words):
    lost(airflow, None)
    for seconds, (reason, message) in enumerate(events):
        cluster.add_event(POD, reason, BEGAN + timedelta(seconds=seconds), message)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.confidence) == ("pod-start-failure", "medium")
    assert words in airflow.words


@pytest.mark.parametrize(("reason", "is_its_cause"), [("OOMKilled", True), ("Error", False)])
async def test_an_operators_pod_is_not_blamed_for_an_ordinary_exit(airflow, cluster, reason, is_its_cause):
    error = "airflow.exceptions.AirflowException: Pod load-abcd1234 returned a failure."
    text = log("Building pod load-abcd1234 with labels: {}") + "\n" + raised(error)
    task = lost(airflow, text=text, operator="KubernetesPodOperator")
    cluster.add_pod_of(
        task, "load-abcd1234", "kubernetes_pod_operator", container={"state": ended(reason, DIED)}
    )
    await airflow.why("orders")
    assert ("container_resources" in airflow.words) == is_its_cause
    assert "kubectl logs" not in airflow.words


@pytest.mark.parametrize(
    ("status", "reason"),
    [(403, "may not list"), (401, "refuses the bot's login"), (500, "status 500")],
)
async def test_a_cluster_that_cannot_be_read_is_listed(airflow, cluster, status, reason):
    lost(airflow)
    cluster.status = status
    diagnosis = await airflow.why("orders")
    assert diagnosis.findings[0].cause == "zombie"
    (gap,) = (each for each in diagnosis.not_checked if "pod" in each)
    assert gap.startswith("the task's pod")
    assert reason in gap


async def test_secrets_in_a_message_are_masked(airflow, cluster):
    cluster.add_pod_of(lost(airflow, POD), reason="Evicted", message="low on memory, password=hunter2hunter2")
    await airflow.why("orders")
    assert "low on memory" in airflow.words
    assert "hunter2" not in airflow.words


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("orders.load_2", "orders.load_2"),
        ("manual__2026-12-29T00:00:00+00:00", "manual__2026-12-29T0000000000-8ca9a3815"),
    ],
)
def test_labels_are_spelled_as_airflow_spells_them(text, value):
    assert label_value(text) == value


def test_an_id_stays_text_in_a_selector():
    assert not set(label_value("a,dag_id!=b in (c) ü")) & set(",=!() ü")


def test_a_pod_is_not_taken_for_that_of_a_task_with_a_shorter_name():
    assert is_executor_pod("orders-load-all-abcd1234", "Orders", "load_all")
    assert not is_executor_pod("orders-load-all-abcd1234", "Orders", "load")


async def test_a_renewed_token_is_picked_up_at_once(airflow, cluster, tmp_path):
    cluster.add_pod_of(lost(airflow, POD), reason="Evicted")
    await airflow.other_sources["kubernetes"].source.check()
    kubeconfig, cluster.token = tmp_path / "kubeconfig.yaml", "second-token"
    kubeconfig.write_text(kubeconfig.read_text().replace("first-token", cluster.token))
    assert await airflow.causes("orders") == ["pod-evicted"]
