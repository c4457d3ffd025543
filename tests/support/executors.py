"""A real Airflow with Celery and Redis and, if given a cluster, the Kubernetes executor too."""

from contextlib import closing, contextmanager

import yaml

from bot import plugin
from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port
from bot.demo.airflow.stage import wait_for
from tests.support.cluster import NAMESPACE
from tests.support.programs import conda_programs, wait_until_listening
from tests.support.servers import running_airflow

PROVIDERS = tuple(f"apache-airflow-providers-{name}" for name in ("celery", "redis", "cncf-kubernetes"))
WORKER = "airflow-worker-0"

# A pod's full name begins with the pod's own. This domain keeps Airflow's requests for logs on loopback.
_HOSTNAME = """import os

def of_this_pod():
    return os.environ.get("POD_NAME", "airflow-scheduler") + ".localhost"
"""
_POD_TEMPLATE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "template"},
    "spec": {
        "restartPolicy": "Never",
        "containers": [{"name": "base", "image": "airflow", "resources": {"limits": {"memory": "512Mi"}}}],
    },
}


def start_worker(airflow, name=WORKER, queues="default", concurrency=4):
    """Its log is `airflow.server.sandbox.log(name)`, and its tasks' hostname is NAME.localhost."""
    command = ["airflow", "celery", "worker", "--skip-serve-logs", f"--celery-hostname={name}"]
    command.append(f"--pid={name}.pid")
    if airflow.major == 2:  # whose command asks the broker about that name, which hangs all children but one
        app = "airflow.providers.celery.executors.celery_executor_utils.app"
        command = ["celery", f"--app={app}", "worker", "-Ofair", "--loglevel=INFO", f"--hostname={name}"]
    command += [f"--queues={queues}", f"--concurrency={concurrency}"]
    sandbox = airflow.server.sandbox

    def times_ready():
        log = sandbox.log(name)
        return log.read_text(errors="replace").count(f"{name} ready.") if log.exists() else 0

    before = times_ready()
    airflow.server.start_beside(name, command, {"POD_NAME": name, "C_FORCE_ROOT": "1"})
    wait_for(f"{name} to be ready", lambda: times_ready() > before)


def run_pod(airflow, pod):
    """Runs an executor pod's command on this machine, as a kubelet would in a container."""
    name = pod["metadata"]["name"]
    airflow.server.start_beside(name, pod["spec"]["containers"][0]["args"], {"POD_NAME": name})


@contextmanager
def running_celery_airflow(version, cluster=None, *, packages=(), settings=None, **options):
    """A `StageHand`, with one worker. With a cluster, a task may ask for `executor="KubernetesExecutor"`."""
    with closing(Sandbox("redis")) as sandbox:
        broker = _start_redis(sandbox)
        own = {
            "core.executor": "CeleryExecutor",
            "core.hostname_callable": "pod_hostname.of_this_pod",
            "core.dagbag_import_timeout": 120,  # Kubernetes's client is slow to import
            "dag_processor.dag_file_processor_timeout": 150,
            "celery.broker_url": f"{broker}/0",
            "celery.result_backend": f"{broker}/1",
            # On a busy machine, the defaults lose healthy tasks.
            "celery.extra_celery_config": '{"worker_proc_alive_timeout": 120}',
            "workers.execution_api_timeout": 60,
            "scheduler.task_instance_heartbeat_timeout": 60,
            "scheduler.scheduler_zombie_task_threshold": 60,
            "celery.sync_parallelism": 1,
            "celery.operation_timeout": 60,
            "logging.worker_log_server_port": free_port(),
        }
        if cluster:
            template = sandbox.folder / "pod.yaml"
            template.write_text(yaml.safe_dump(_POD_TEMPLATE))
            own |= {
                "core.executor": "CeleryExecutor,KubernetesExecutor",
                "kubernetes_executor.in_cluster": False,
                "kubernetes_executor.config_file": cluster.admin_config,
                "kubernetes_executor.namespace": NAMESPACE,
                "kubernetes_executor.pod_template_file": template,
                "kubernetes_executor.worker_pods_creation_batch_size": 16,
            }
        if version.startswith("2."):  # whose workers, with 3.17, do not know the task that they are sent
            packages = (*packages, "apache-airflow-providers-celery<3.16")
        with running_airflow(
            version,
            packages=(*PROVIDERS, *packages),
            plugins={plugin.FILE_NAME: plugin.source(), "pod_hostname.py": _HOSTNAME},
            settings={**own, **(settings or {})},
            **options,
        ) as airflow:
            start_worker(airflow)
            yield airflow


def _start_redis(sandbox):
    port = free_port()
    program = conda_programs("redis-server") / "redis-server"
    # A title would overwrite the mark by which the sandbox finds the process.
    sandbox.start(
        "redis",
        [str(program), "--bind", LOOPBACK, "--port", str(port), "--save", "", "--set-proc-title", "no"],
        {},
    )
    wait_until_listening(sandbox, "redis", port)
    return f"redis://{LOOPBACK}:{port}"
