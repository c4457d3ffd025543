"""The incidents and look-alikes in tests/live/dags/celery and pods, and the right answer about each."""

import re
from dataclasses import replace
from typing import NamedTuple

from bot.diagnosis.examine import examine
from bot.diagnosis.recording import from_json
from bot.diagnosis.why import why
from bot.evidence.query import Unreadable
from tests.diagnosis.scenery import LIBRARY
from tests.diagnosis.staged import RECORDINGS


class Answer(NamedTuple):
    """The first cause, without and with the Kubernetes source. None is healthy."""

    alone: str | None
    with_kubernetes: str | None


ON_CELERY = {
    "celery_healthy": Answer(None, None),
    "celery_own_error": Answer("code-error", "code-error"),
    "celery_child_killed": Answer("executor-state-mismatch", "executor-state-mismatch"),
    "celery_no_worker": Answer("stuck-queued", "stuck-queued"),
    "celery_worker_killed": Answer("zombie", "out-of-memory"),
}
IN_PODS = {
    "pods_evicted": Answer("pod-evicted", "pod-evicted"),
    "pods_killed": Answer("executor-state-mismatch", "out-of-memory"),
    "pods_killed_midway": Answer("executor-state-mismatch", "out-of-memory"),
    "pods_preempted": Answer("executor-state-mismatch", "pod-evicted"),
    "pods_no_room": Answer("stuck-queued", "pod-start-failure"),
    "pods_bad_image": Answer("stuck-queued", "pod-start-failure"),
    "pods_relaunched": Answer(None, None),
    "pods_own_error": Answer("code-error", "code-error"),
    "pods_operator": Answer("pod-start-failure", "pod-start-failure"),
}


def with_logs(major):
    """With the components' logs and no Kubernetes: the cause, and what ties the line to the try."""
    on_celery = {
        "celery_healthy": (None, None),
        "celery_own_error": ("code-error", None),
        "celery_child_killed": ("out-of-memory", "host and time"),
        "celery_frozen": ("zombie", None),  # beside that kill, on the same worker
        "celery_worker_killed": ("zombie", "host and time only"),
        "slow_to_parse": ("parse-timeout", None),
    }
    in_pods = {
        "pods_killed": ("out-of-memory", "its DAG, task and time only"),
        "pods_killed_midway": ("out-of-memory", "id"),
        "pods_own_error": ("code-error", None),  # whose first pod was killed
        "pods_relaunched": (None, None),
    }
    return on_celery | (in_pods if major == 3 else {})


def gist(diagnosis):
    if not diagnosis.findings:
        return None, None
    tie = re.search(r"tied to this try by ([^.:]+)", " ".join(map(str, diagnosis.findings[0].evidence)))
    return diagnosis.findings[0].cause, tie and tie[1]


def recording_with_logs(major, dag_id):
    return RECORDINGS / f"executors{major}" / f"{dag_id}_with_logs.json"


def cases(major):
    """Each DAG's id, whether Kubernetes is set up, and the cause."""
    if major == 2:
        # Airflow 2 ignores what the executor says of a running task, and waits for its heartbeat to stop.
        causes = {dag_id: answer.alone for dag_id, answer in ON_CELERY.items()} | {
            "celery_child_killed": "zombie"
        }
        return [(dag_id, False, cause) for dag_id, cause in causes.items()]
    every = (ON_CELERY | IN_PODS).items()
    return [(dag_id, is_set_up, answer[is_set_up]) for dag_id, answer in every for is_set_up in (False, True)]


def recording_of(major, dag_id, is_set_up):
    return RECORDINGS / f"executors{major}" / f"{dag_id}{'_with_kubernetes' * is_set_up}.json"


async def waves_of(dag_id, is_set_up):
    return await waves_in(recording_of(3, dag_id, is_set_up))


async def waves_in(recording, sources=None):
    """The waves of requests in which `why` reads what the recording holds, if `sources` are set up."""
    question, recorded = from_json(recording.read_bytes(), LIBRARY)
    dag_id, config = question.dag_id, recorded.rule_config
    if sources is not None:
        config = replace(config, sources=frozenset(sources))
    rounds = []

    class Recorded:
        def now(self):
            return recorded.now

        async def read(self, query):
            return recorded.answers.get(query, Unreadable("skipped"))

    await examine(lambda seen: rounds.append(seen) or why(seen, dag_id), Recorded(), config)
    return len(rounds) - 1
