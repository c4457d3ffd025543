"""`why` on a real Airflow with Celery and, on Airflow 3, the Kubernetes executor and a real API server.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for tests/diagnosis/test_executors.py.
"""

import asyncio
import json
import os
import re
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import pytest

from bot.core.masking import Masker
from bot.demo.airflow import AIRFLOW_2, AIRFLOW_3
from bot.deployments.fleet import connect, fleet_of
from bot.deployments.optional_sources import open_sources
from bot.diagnosis.recording import Question, to_json
from bot.diagnosis.why import why
from bot.runbooks import Library
from bot.settings.load import load_settings
from tests.diagnosis.staged_executors import (
    IN_PODS,
    ON_CELERY,
    cases,
    gist,
    recording_of,
    recording_with_logs,
    with_logs,
)
from tests.live import executor_scenes
from tests.support.cluster import NAMESPACE, running_cluster
from tests.support.executors import running_celery_airflow
from tests.support.servers import DAGS, versions

pytestmark = pytest.mark.live


def settings_for(airflow, kubeconfig=None, logs=None):
    lines = ["[diagnosis]", 'queued_after = "5s"', "[deployments.default]"]
    lines += [f'url = "{airflow.url}"', 'username = "admin"', f'password = "{airflow.passwords["admin"]}"']
    if kubeconfig:
        lines += [
            "[deployments.default.kubernetes]",
            f'namespace = "{NAMESPACE}"',
            f'kubeconfig = "{kubeconfig}"',
        ]
    if logs:
        lines += ["[deployments.default.component_logs]", 'kind = "files"', f"paths = {json.dumps(logs)}"]
    file = airflow.dags_folder.parent / "dagmedic.toml"
    file.write_text("\n".join(lines))
    return load_settings(file, {})


@asynccontextmanager
async def deployment_of(settings, masker):
    async with (
        connect(settings, masker) as connections,
        open_sources(settings, connections, masker.mask) as sources,
    ):
        (deployment,) = fleet_of(connections, settings, Library.load(), sources).deployments
        for source in deployment.other_sources.values():
            await source.source.check()
        yield deployment


async def ask_with_logs(airflow):
    settings, masker, answers = (
        settings_for(airflow, logs=executor_scenes.component_logs(airflow)),
        Masker(),
        {},
    )
    async with deployment_of(settings, masker) as deployment:
        for dag_id in with_logs(airflow.major):
            answers[dag_id], evidence = await deployment.examine(partial(why, dag_id=dag_id))
            if os.environ.get("DAGMEDIC_TEST_RECORD"):
                recording = to_json(Question(dag_id), evidence, masker.mask, "masked")
                save(airflow, recording_with_logs(airflow.major, dag_id), recording)
    return answers


async def ask(airflow, kubeconfig):
    masker, answers = Masker(), {}
    async with deployment_of(settings_for(airflow, kubeconfig), masker) as deployment:
        for dag_id, is_set_up, _ in cases(airflow.major):
            if is_set_up == bool(kubeconfig):
                answers[dag_id, is_set_up], evidence = await deployment.examine(partial(why, dag_id=dag_id))
                if os.environ.get("DAGMEDIC_TEST_RECORD"):
                    recording = to_json(Question(dag_id), evidence, masker.mask, "masked")
                    save(airflow, recording_of(airflow.major, dag_id, is_set_up), recording)
    return answers


def save(airflow, file, recording):
    recording = recording.replace(str(airflow.dags_folder.parent), "/opt/airflow")
    recording = re.sub(r"/[\w./-]+/lib/python3", "/usr/local/lib/python3", recording)
    file.parent.mkdir(exist_ok=True)
    file.write_text(recording)


@pytest.mark.parametrize("version", [each for each in versions() if each in (AIRFLOW_3, AIRFLOW_2)])
def test_each_lost_task_and_each_look_alike_gets_its_own_cause(version):
    with ExitStack() as stack:
        cluster = stack.enter_context(running_cluster()) if version == AIRFLOW_3 else None
        files = [*(DAGS / "celery").glob("*.py"), *((DAGS / "pods").glob("*.py") if cluster else ())]
        airflow = stack.enter_context(running_celery_airflow(version, cluster, dags=files))
        airflow.wait_for_dags("celery_frozen", *ON_CELERY, *(IN_PODS if cluster else ()))
        executor_scenes.stage_celery(airflow)
        if cluster:
            executor_scenes.stage_pods(airflow, cluster)
        executor_scenes.kill_the_worker(airflow, cluster)
        answers = asyncio.run(ask(airflow, None))
        if cluster:
            answers |= asyncio.run(ask(airflow, cluster.bot_config))
        executor_scenes.wait_for_the_killed_parse(airflow)
        by_logs = asyncio.run(ask_with_logs(airflow))
    assert {dag_id: gist(answer) for dag_id, answer in by_logs.items()} == with_logs(airflow.major)
    wrong = {
        (dag_id, is_set_up): [f"{each.cause}: {each.summary} {each.excerpt}" for each in findings]
        for dag_id, is_set_up, cause in cases(airflow.major)
        for findings in [answers[dag_id, is_set_up].findings]
        if next((each.cause for each in findings), None) != cause
    }
    assert not wrong, str(wrong)
