"""A real etcd, kube-apiserver and kube-scheduler on loopback. Tests play the kubelet."""

import json
import secrets
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import trustme
import urllib3
import yaml

from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port
from bot.demo.airflow.stage import wait_for
from tests.support.programs import conda_programs

NAMESPACE = "airflow"
NODE = "node-a"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
ROLE = Path(__file__).parents[2] / "deploy" / "kubernetes-role.yaml"


def timestamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Cluster:
    """`admin_config` may do anything. `bot_config` has the shipped Role, and `stranger_config` no right."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self._token = secrets.token_hex(16)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.private_key_pem.write_to_path(folder / "accounts.pem")
        authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\nstranger,stranger,2\n")
        self._http = urllib3.PoolManager(ca_certs=str(folder / "ca.pem"), retries=False, timeout=60)
        self.admin_config = self.kubeconfig("admin", self._token)
        self.stranger_config = self.kubeconfig("stranger", "stranger")
        self.bot_config = folder / "bot.yaml"

    def kubeconfig(self, name, token):
        server = {"server": self.url, "certificate-authority": str(self.folder / "ca.pem")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": "local", "user": name}}],
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
        }
        file = self.folder / f"{name}.yaml"
        file.write_text(yaml.safe_dump(config))
        return file

    def call(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        reply = self._http.request(method, self.url + path, body=body and json.dumps(body), headers=headers)
        assert reply.status < 300, reply.data
        return reply.json()

    def is_ready(self):
        with suppress(urllib3.exceptions.HTTPError):
            headers = {"Authorization": f"Bearer {self._token}"}
            return self._http.request("GET", f"{self.url}/readyz", headers=headers).status == 200
        return False

    def furnish(self):
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
        room = {"cpu": "64", "memory": "16Gi", "pods": "200"}
        node = {"metadata": {"name": NODE}, "status": {"capacity": room, "allocatable": room}}
        self.call("POST", "/api/v1/nodes", node)
        self.call("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"taints": None}})
        for each in yaml.safe_load_all(ROLE.read_text()):
            group = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
            self.call("POST", f"{group}/namespaces/{NAMESPACE}/{each['kind'].lower()}s", each)
        account = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/dagmedic"
        issued = self.call("POST", f"{account}/token", {"spec": {"expirationSeconds": 86400}})
        self.kubeconfig("bot", issued["status"]["token"])

    def pods(self, **labels):
        pods = self.call("GET", PODS)["items"]
        return [pod for pod in pods if labels.items() <= pod["metadata"].get("labels", {}).items()]

    def add_pod(self, name, memory="1Gi", **labels):
        """Returns once the scheduler has given it a node."""
        container = {"name": "worker", "image": "airflow", "resources": {"limits": {"memory": memory}}}
        pod = {"metadata": {"name": name, "labels": labels}, "spec": {"containers": [container]}}
        self.call("POST", PODS, pod)
        return wait_for(
            name, lambda: self.call("GET", f"{PODS}/{name}"), lambda pod: "nodeName" in pod["spec"]
        )

    def set_status(self, pod, phase, container=None, **status):
        """Writes what a kubelet would. `container` holds the fields of the first container's status."""
        if container:
            spec = pod["spec"]["containers"][0]
            known = {"name": spec["name"], "image": spec["image"], "imageID": "", "ready": False}
            status["containerStatuses"] = [{**known, "restartCount": 0, **container}]
        self.call("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": {"phase": phase, **status}})


@contextmanager
def running_cluster():
    programs = conda_programs("etcd", "kubernetes-server")
    with closing(Sandbox("kubernetes")) as sandbox:
        cluster = Cluster(sandbox.folder)
        etcd, peer = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        options = {
            "etcd": {
                "listen-client-urls": etcd,
                "advertise-client-urls": etcd,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": f"default={peer}",
                "unsafe-no-fsync": "true",
            },
            "kube-apiserver": {
                "etcd-servers": etcd,
                "bind-address": LOOPBACK,
                "advertise-address": LOOPBACK,
                "secure-port": cluster.port,
                "endpoint-reconciler-type": "none",
                "tls-cert-file": "server.pem",
                "tls-private-key-file": "server.pem",
                "token-auth-file": "tokens.csv",
                "authorization-mode": "RBAC",
                "service-account-issuer": cluster.url,
                "service-account-key-file": "accounts.pem",
                "service-account-signing-key-file": "accounts.pem",
                "service-cluster-ip-range": "10.0.0.0/24",
                "disable-admission-plugins": "ServiceAccount",
            },
            "kube-scheduler": {"kubeconfig": cluster.admin_config, "leader-elect": "false", "secure-port": 0},
        }
        for name, flags in options.items():
            sandbox.start(name, [str(programs / name), *(f"--{k}={v}" for k, v in flags.items())], {})
            if name == "kube-apiserver":
                sandbox.wait_until_ready(name, cluster.is_ready)
        cluster.furnish()
        yield cluster
