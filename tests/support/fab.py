"""A real Airflow 3 that logs people in with FAB, and keeps task logs in S3: a MinIO on loopback."""

import json
import re
from contextlib import closing, contextmanager
from pathlib import Path

import boto3

from bot.demo.airflow import AIRFLOW_3, LOGINS
from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port
from tests.support.programs import conda_programs, wait_until_listening
from tests.support.servers import running_airflow

DOCS = Path(__file__).parents[2] / "docs" / "setup.md"
PROVIDERS = ("apache-airflow-providers-fab", "apache-airflow-providers-amazon")
BUCKET, KEY, SECRET = "task-logs", "local-key", "local-secret"


@contextmanager
def running_minio():
    """Gives a client of it."""
    with closing(Sandbox("minio")) as sandbox:
        port, program = free_port(), conda_programs("minio-server") / "minio"
        quiet = {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "HOME": str(sandbox.folder)}
        command = [str(program), "server", f"--address={LOOPBACK}:{port}", "data"]
        sandbox.start("minio", command, {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, **quiet})
        wait_until_listening(sandbox, "minio", port)
        s3 = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=f"http://{LOOPBACK}:{port}"
        )
        s3.create_bucket(Bucket=BUCKET)
        yield s3


@contextmanager
def running_fab_airflow(s3, **options):
    extra = {"endpoint_url": s3.meta.endpoint_url, "region_name": "us-east-1"}
    connection = {"conn_type": "aws", "login": KEY, "password": SECRET, "extra": extra}
    with running_airflow(
        AIRFLOW_3,
        packages=PROVIDERS,
        environment={"AIRFLOW_CONN_LOGS": json.dumps(connection), "AWS_EC2_METADATA_DISABLED": "true"},
        plugins={},
        settings={
            "core.auth_manager": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
            "core.dagbag_import_timeout": 120,
            "dag_processor.dag_file_processor_timeout": 150,
            "scheduler.task_instance_heartbeat_timeout": 300,
            "logging.remote_logging": True,
            "logging.remote_base_log_folder": f"s3://{BUCKET}/airflow",
            "logging.remote_log_conn_id": "logs",
        },
        **options,
    ) as airflow:
        person = ["--firstname=admin", "--lastname=admin", "--email=admin@example.com"]
        login = ["--username=admin", f"--password={LOGINS['admin']}", "--role=Admin"]
        airflow.server.cli("users", "create", *login, *person)
        yield airflow


def documented_role(major, *, reads_only=False):
    """The actions and resources in the docs' table of the least role."""
    table = re.findall(r"^\| (.+?) \| (`can_.+?) \| (.+?) \|$", DOCS.read_text(), re.MULTILINE)
    return {
        (action, resource)
        for use, actions, resources in table
        if f"on Airflow {5 - major}" not in use and (use.startswith("Answers") or not reads_only)
        for action in re.findall(r"can_\w+", actions)
        for resource in resources.split(", ")
    }
