"""Tasks in pods. The test plays the kubelet, and so decides how each pod ends."""

import os
import time

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG, task
from kubernetes.client import models as k8s


def needing(memory):
    return k8s.V1ResourceRequirements(requests={"memory": memory}, limits={"memory": memory})


def in_a_pod(dag_id, work, memory="512Mi"):
    pod = k8s.V1Pod(spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="base", resources=needing(memory))]))
    with DAG(dag_id, schedule=None) as dag:
        task(work, task_id="export", executor="KubernetesExecutor", executor_config={"pod_override": pod})()
    return dag


def succeed():
    print("Exported 5 batches")


def fail():
    raise KeyError("currency")


def work_on():
    print("Exported batch 1 of 5", flush=True)
    time.sleep(900)


evicted = in_a_pod("pods_evicted", succeed)
killed = in_a_pod("pods_killed", succeed)
killed_midway = in_a_pod("pods_killed_midway", work_on)
preempted = in_a_pod("pods_preempted", work_on, memory="9Gi")
no_room = in_a_pod("pods_no_room", succeed, memory="64Gi")
bad_image = in_a_pod("pods_bad_image", succeed)
relaunched = in_a_pod("pods_relaunched", succeed)
own_error = in_a_pod("pods_own_error", fail)

with DAG("pods_operator", schedule=None):
    KubernetesPodOperator(
        task_id="export",
        name="export",
        image="exporter",
        container_resources=needing("64Gi"),
        startup_timeout_seconds=10,
        in_cluster=False,
        config_file=os.environ["AIRFLOW__KUBERNETES_EXECUTOR__CONFIG_FILE"],
        namespace=os.environ["AIRFLOW__KUBERNETES_EXECUTOR__NAMESPACE"],
    )
