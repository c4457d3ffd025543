"""Alerts when Kubernetes is set up: one for a lost node, none held back, and nothing forgotten."""

from datetime import timedelta

import pytest

from bot.deployments import fleet
from tests.diagnosis.scenery import CUT_OFF, HOUR
from tests.kubernetes.standin import cluster_beside, disrupted, ended
from tests.support.runtime import settle


@pytest.fixture
async def cluster(airflow, tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "ALERT_WAITS_SECONDS", 60)  # however busy this machine is
    async with cluster_beside(airflow, tmp_path) as cluster:
        yield cluster


def loses(airflow, cluster, dag_id, **status):
    pod = f"{dag_id}-load-abcd1234"
    run = airflow.add_run(dag_id, "failed", took=timedelta(seconds=20))
    task = airflow.add_task(run, "load", "failed", log=CUT_OFF, hostname=pod)
    airflow.add_event("heartbeat timeout", task)
    cluster.add_pod_of(task, pod, **status or {"container": {"state": ended("OOMKilled", task.start)}})
    return task


async def test_forty_tasks_lost_with_one_node_are_one_alert(cluster, start, airflow):
    bot = await start()
    for number in range(40):
        loses(airflow, cluster, f"dag{number}", conditions=disrupted("DeletionByPodGC", airflow.now()))
    await bot.polls()
    (alert,) = bot.alerts()
    assert "40 DAGs" in alert
    assert "node-a" in alert
    assert cluster.requests == 2


async def test_so_are_forty_that_are_failed_one_by_one(cluster, start, airflow):
    bot = await start()
    cluster.add_pod("worker-0", airflow.now() - HOUR, conditions=disrupted("DeletionByPodGC", airflow.now()))
    for number in range(40):
        await bot.passes(steps=1, seconds=1)
        run = airflow.add_run(f"dag{number}", "failed", took=timedelta(minutes=5))
        task = airflow.add_task(run, "load", "failed", log=CUT_OFF, hostname="worker-0")
        airflow.add_event("heartbeat timeout", task)
        await bot.callback(task)
    assert (len(bot.alerts()), cluster.requests) == (1, 2)


async def test_pods_killed_for_their_own_limits_are_separate_alerts(cluster, start, airflow):
    bot = await start()
    for dag_id in ("orders", "billing"):
        loses(airflow, cluster, dag_id)
    await bot.polls()
    assert len(bot.alerts()) == 2


async def test_a_slow_cluster_holds_no_alert_back(cluster, start, airflow, monkeypatch):
    bot = await start()
    monkeypatch.setattr(fleet, "ALERT_WAITS_SECONDS", 0)
    cluster.answering.clear()
    await bot.callback(loses(airflow, cluster, "orders"))
    assert "kubernetes has not answered yet" in bot.alerts()[0]

    cluster.answering.set()
    await bot.passes(minutes=1)
    (post,), (alert,) = bot.posts(), bot.alerts()
    assert "lack of memory" in alert
    assert "Not checked" not in alert
    assert "corrected the alert" in bot.thread(post)[-1]


@pytest.mark.parametrize(("status", "most_requests"), [(500, 20), (403, 2)])
async def test_a_cluster_that_never_answers_is_given_up_on(cluster, start, airflow, status, most_requests):
    bot = await start()
    cluster.status = status
    await bot.callback(loses(airflow, cluster, "orders"))
    await bot.passes(steps=30, hours=5)
    (alert,) = bot.alerts()
    assert "Not checked: the task's pod" in alert
    assert cluster.requests <= most_requests


@pytest.mark.parametrize("excerpts", ["masked", "none"])
async def test_how_a_pod_ended_is_known_after_it_is_gone_and_the_bot_has_restarted(
    cluster, start, airflow, excerpts
):
    bot = await start(f'excerpts = "{excerpts}"')
    await bot.callback(loses(airflow, cluster, "orders", reason="Evicted", message="low on memory"))
    cluster.items["pods"].clear()
    await bot.passes(hours=2)

    bot = await start()
    await settle(bot.service)
    answer = await bot.type("why orders")
    assert "Kubernetes evicted the pod" in answer
    assert ("low on memory" in answer) == (excerpts == "masked")


async def test_an_alert_about_a_pending_pod_stays_as_it_is_while_the_cluster_is_down(cluster, start, airflow):
    bot = await start()
    task = airflow.add_task(airflow.add_run("orders", "running", took=timedelta(seconds=5)), "load", "queued")
    no_room = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    cluster.add_pod_of(task, node=None, conditions=[no_room])
    await bot.passes(steps=10, minutes=30)
    cluster.status, asked = 500, cluster.requests
    await bot.passes(steps=10, minutes=30)
    (alert,) = bot.alerts()
    assert "no node can take" in alert
    assert cluster.requests > asked
