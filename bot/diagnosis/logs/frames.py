"""Whose code a traceback's frames are in: the DAG's, a provider's, a library's or Airflow's."""

import re
from collections.abc import Iterable
from typing import Literal

from bot.diagnosis.logs.verdict import Frame

Owner = Literal["dag", "provider", "library", "airflow", "python"]

# Airflow masks the word "airflow" wherever that is also a password, as it is in the quick start.
_AIRFLOW = r"(?:airflow|\*\*\*)"
_PROVIDER = re.compile(
    rf"(?:^|/){_AIRFLOW}/providers/((?:(?:apache|cncf|common|microsoft|dbt|atlassian)/)?\w+)/"
)
_AIRFLOW_ITSELF = re.compile(
    rf"(?:-packages/|^){_AIRFLOW}/|/bin/{_AIRFLOW}$"
    rf"|/(?:src|airflow)/airflow/(?:sdk|models|operators|utils|jobs|cli|executors|serialization)/"
    r"|/(?:airflow-core|task-sdk)/src/airflow/"
)
_PACKAGE = re.compile(r"(?:site|dist)-packages/((?:google/cloud/|google/|azure/|snowflake/)?\w+)")
_UNPACKAGED_LIBRARY = re.compile(r"(?:\.zip|/spark/python)/(pyspark|py4j)/|^(\w+)/.*\.p(?:yx|xi)$")
_PYTHON_ITSELF = re.compile(r"/lib(?:64)?/python[\d.]*/|^<|\.p(?:yx|xi)$|/bin/[\w-]+$|^$")
_COMPONENTS = {
    "scheduler": r"/jobs/scheduler_job|/scheduler_command\.py|/kubernetes_executor\w*\.py",
    "triggerer": r"/jobs/triggerer_job|/triggerer_command\.py",
    "dag-processor": r"/dag_processing/manager\.py|/jobs/dag_processor_job|/dag_processor_command\.py",
    "api-server": r"/api_fastapi/(?!execution_api/datamodels)|/api_server_command\.py",
    "webserver": rf"{_AIRFLOW}/www/|/webserver_command\.py",
    "worker": r"/celery_command\.py|/celery/(?:worker|app/trace)|/execution_time/supervisor\.py:supervise",
}


def owner_of(frame: Frame) -> Owner:
    if "/example_dags/" in frame.file:  # installed with Airflow, and yet a DAG's code
        return "dag"
    if _PROVIDER.search(frame.file):
        return "provider"
    if _AIRFLOW_ITSELF.search(frame.file):
        return "airflow"
    if library_of(frame):
        return "library"
    return "python" if _PYTHON_ITSELF.search(frame.file) else "dag"


def innermost(frames: Iterable[Frame], *owners: Owner) -> Frame | None:
    return next((frame for frame in reversed(list(frames)) if owner_of(frame) in owners), None)


def library_of(frame: Frame) -> str | None:
    found = _PACKAGE.search(frame.file) or _UNPACKAGED_LIBRARY.search(frame.file)
    return found[found.lastindex or 0].replace("/", ".") if found else None


def provider_of(frame: Frame) -> str | None:
    """The name of the provider's package."""
    found = _PROVIDER.search(frame.file)
    return f"apache-airflow-providers-{re.sub('[/_]', '-', found[1])}" if found else None


def as_lines(frames: Iterable[Frame]) -> str:
    """The text in which a `frame` pattern is looked for."""
    return "\n".join(f"{frame.file}:{frame.function}" for frame in frames)


def component_of(frames: Iterable[Frame]) -> str | None:
    """The part of Airflow in whose process these frames ran."""
    text = as_lines(frames)
    return next((name for name, pattern in _COMPONENTS.items() if re.search(pattern, text)), None)
