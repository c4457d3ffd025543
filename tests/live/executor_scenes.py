"""Stages the DAGs in dags/celery and dags/pods. In the cluster, it does what a kubelet would."""

import re
import signal
from contextlib import contextmanager
from glob import glob
from pathlib import Path

import psutil

from bot.demo.airflow.stage import wait_for
from tests.diagnosis.staged_executors import IN_PODS
from tests.support.cluster import PODS, timestamp
from tests.support.executors import WORKER, run_pod, start_worker

RUN = "manual__2026-12-29T00:00:00+00:00"  # which is no valid label
LOW_ON_MEMORY = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 52Mi. "


def start(airflow, *dag_ids):
    airflow.unpause(*dag_ids)
    for dag_id in dag_ids:
        airflow.trigger(dag_id, RUN)


def wait_until_at_work(airflow, dag_id):
    airflow.wait_for_task(dag_id, RUN, "export", "running")
    logs = airflow.dags_folder.parent / "logs" / f"dag_id={dag_id}"
    wait_for("its first batch", lambda: any("batch 1" in each.read_text() for each in logs.rglob("*.log")))


def killed_for_memory():
    return {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": timestamp()}}


class Kubelet:
    """`fates` says what happens to each DAG's first pod, and to its second."""

    def __init__(self, airflow, cluster):
        self.airflow, self.cluster = airflow, cluster
        self.seen = set()
        self.fates = {
            "pods_evicted": [self.evict, self.evict],
            "pods_killed": [self.kill, self.kill],
            "pods_bad_image": [self.fail_to_pull],
            "pods_killed_midway": [self.run],
            "pods_preempted": [self.run],
            "pods_relaunched": [self.evict, self.run],
            "pods_own_error": [self.kill, self.run],
        }

    def tend(self):
        for pod in self.cluster.pods(kubernetes_executor="True"):
            name, fates = pod["metadata"]["name"], self.fates.get(pod["metadata"]["labels"]["dag_id"])
            if fates and "nodeName" in pod["spec"] and name not in self.seen:
                self.seen.add(name)
                fates.pop(0)(pod)

    def evict(self, pod):
        self.cluster.set_status(pod, "Failed", reason="Evicted", message=LOW_ON_MEMORY)

    def kill(self, pod):
        self.airflow.server.sandbox.stop(pod["metadata"]["name"], signal.SIGKILL)
        self.cluster.set_status(pod, "Failed", {"state": killed_for_memory()})

    def fail_to_pull(self, pod):
        waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "airflow"'}
        self.cluster.set_status(pod, "Pending", {"state": {"waiting": waiting}})

    def run(self, pod):
        self.cluster.set_status(pod, "Running", {"state": {"running": {"startedAt": timestamp()}}})
        run_pod(self.airflow, pod)

    def preempt(self, pod):
        """The real scheduler picks the victim. A new priority class would not be usable at once."""
        container = {"name": "main", "image": "other", "resources": {"requests": {"memory": "9Gi"}}}
        spec = {"priorityClassName": "system-cluster-critical", "containers": [container]}
        self.cluster.call("POST", PODS, {"metadata": {"name": "urgent"}, "spec": spec})
        name = pod["metadata"]["name"]
        wait_for(
            "the preemption",
            lambda: self.cluster.call("GET", f"{PODS}/{name}")["metadata"],
            lambda metadata: "deletionTimestamp" in metadata,
        )
        self.airflow.server.sandbox.stop(name, signal.SIGKILL)
        self.cluster.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")


def stage_pods(airflow, cluster):
    kubelet = Kubelet(airflow, cluster)
    start(airflow, *IN_PODS)

    def unfinished():
        kubelet.tend()
        others = set(IN_PODS) - {"pods_killed_midway", "pods_preempted", "pods_no_room", "pods_bad_image"}
        return [each for each in others if airflow.run(each, RUN)["state"] not in ("success", "failed")]

    wait_for("the pods to end", unfinished, lambda left: not left)
    for dag_id, end in (("pods_killed_midway", kubelet.kill), ("pods_preempted", kubelet.preempt)):
        wait_until_at_work(airflow, dag_id)
        end(*cluster.pods(dag_id=dag_id))
    for dag_id in ("pods_killed_midway", "pods_preempted"):
        airflow.wait_for_run(dag_id, RUN, "failed")


def stage_celery(airflow):
    start(airflow, "celery_no_worker")
    airflow.wait_for_task("celery_no_worker", RUN, "train", "queued")
    for dag_ids in (["celery_healthy", "celery_own_error"], ["celery_child_killed", "celery_frozen"]):
        start(airflow, *dag_ids)
        for dag_id in dag_ids:
            airflow.wait_for_run(dag_id, RUN, "success", "failed")


@contextmanager
def scheduler_held(airflow):
    scheduler = psutil.Process(airflow.server.sandbox.pid("scheduler"))
    scheduler.suspend()
    try:
        yield
    finally:
        scheduler.resume()


def component_logs(airflow):
    """The patterns of the files. Airflow 2 gives its DAG processor a log of its own."""
    return [f"{airflow.server.home}/{each}/*.log" for each in (".", "logs/dag_processor_manager")]


def wait_for_the_killed_parse(airflow):
    def logged():
        files = (Path(each) for pattern in component_logs(airflow) for each in glob(pattern))  # noqa: PTH207
        return any(re.search("Processor for .*slow_to_parse", each.read_text()) for each in files)

    wait_for("the DAG processor's kill", logged)


def kill_the_worker(airflow, cluster):
    """Last, as nothing runs afterwards. The tasks that failed on it earlier must keep their own causes."""
    start(airflow, "celery_worker_killed")
    wait_until_at_work(airflow, "celery_worker_killed")
    with scheduler_held(airflow):  # so that the worker is back before the timeout, as with the default 5 min
        airflow.server.sandbox.stop(WORKER, signal.SIGKILL)
        if cluster:
            restarted = {"state": {"running": {}}, "lastState": killed_for_memory(), "restartCount": 1}
            cluster.set_status(cluster.add_pod(WORKER, "1Gi"), "Running", restarted)
        start_worker(airflow)
    airflow.wait_for_run("celery_worker_killed", RUN, "failed")
