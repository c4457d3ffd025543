"""Tasks lost by Celery and Kubernetes, as recorded by tests/live/test_executors.py, and unserved queues."""

import pytest

from bot.advice.adviser import Adviser
from bot.diagnosis.recording import replay
from bot.runbooks import RunbookContext
from tests.diagnosis.scenery import BUG, CUT_OFF, DAY, LIBRARY, MINUTE, NOW, Scenery, log
from tests.diagnosis.staged_executors import (
    cases,
    gist,
    recording_of,
    recording_with_logs,
    waves_in,
    waves_of,
    with_logs,
)
from tests.support.runtime import words_of

RECORDED = [(major, *case) for major in (3, 2) for case in cases(major)]


def words(diagnosis, major=3):
    return words_of(Adviser(LIBRARY, RunbookContext(airflow=major)).answer(diagnosis))


@pytest.mark.parametrize(("major", "dag_id", "is_set_up", "cause"), RECORDED)
def test_the_answer_names_the_cause_and_reads_as_it_did(major, dag_id, is_set_up, cause, snapshot):
    diagnosis = replay(recording_of(major, dag_id, is_set_up), LIBRARY)
    assert next((each.cause for each in diagnosis.findings), None) == cause
    if not any(each.excerpt for each in diagnosis.findings) and cause:  # a log's own words are tested apart
        assert words(diagnosis, major) == snapshot


@pytest.mark.parametrize(
    ("major", "dag_id"), [(major, each) for major in (3, 2) for each in with_logs(major)]
)
async def test_the_components_logs_settle_it_within_one_more_wave(major, dag_id):
    recording = recording_with_logs(major, dag_id)
    assert gist(replay(recording, LIBRARY)) == with_logs(major)[dag_id]
    assert await waves_in(recording, ["kubernetes", "component_logs"]) <= await waves_in(recording, []) + 1


@pytest.mark.parametrize("dag_id", [dag_id for dag_id, is_set_up, _ in cases(3) if is_set_up])
async def test_kubernetes_costs_at_most_one_more_wave(dag_id):
    assert await waves_of(dag_id, True) <= min(await waves_of(dag_id, False) + 1, 4)


@pytest.mark.parametrize(
    ("dag_id", "would_settle"),
    [("pods_killed", True), ("pods_no_room", True), ("pods_own_error", False), ("celery_no_worker", False)],
)
def test_the_answer_says_when_kubernetes_would_settle_it(dag_id, would_settle):
    assert (
        "kubernetes is not set up" in words(replay(recording_of(3, dag_id, False), LIBRARY))
    ) == would_settle


def test_excerpts_none_withholds_only_what_kubernetes_wrote():
    diagnosis = replay(recording_of(3, "pods_no_room", True), LIBRARY)
    assert "Insufficient memory" in words(diagnosis)
    assert "Insufficient memory" not in words(diagnosis.limited_to("none"))
    assert "no node can take" in words(diagnosis.limited_to("none"))


@pytest.mark.parametrize(
    ("queue", "others", "confidence", "said"),
    [
        ("gpu", [("default", MINUTE)], "high", "which no worker serves"),
        ("defualt", [("default", MINUTE)], "high", "if that was meant"),
        ("gpu", [("default", MINUTE), ("gpu", DAY)], "medium", "which no worker serves now"),
        ("gpu", [("default", MINUTE), ("gpu", MINUTE)], "medium", "is served"),
        ("gpu", [], "medium", "Check that a worker is running"),
    ],
)
async def test_a_queue_is_called_unserved_only_while_others_are_served(queue, others, confidence, said):
    airflow = Scenery()
    airflow.add_waiting("orders", "load", "queued", queue=queue)
    for its_queue, ago in others:
        airflow.add_task(airflow.add_run(f"on_{its_queue}", start=NOW - ago), "load", queue=its_queue)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.confidence) == ("stuck-queued", confidence)
    assert said in airflow.words


async def test_the_default_executor_is_told_from_the_names_of_other_tasks_hosts():
    airflow = Scenery()
    airflow.add_waiting("orders", "load", "queued")
    airflow.add_task(airflow.add_run("billing", start=NOW - MINUTE), "load", hostname="billing-load-abcd1234")
    await airflow.why("orders")
    assert "kubectl describe pod -l dag_id=orders,task_id=load" in airflow.words


@pytest.mark.parametrize(
    ("reason", "text", "cause"),
    [
        ("Pod failed because of Evicted", log("Received SIGTERM. Terminating subprocesses."), "pod-evicted"),
        ("Pod failed because of OutOfcpu", CUT_OFF, "pod-start-failure"),
        ("Worker exited prematurely: signal 9 (SIGKILL) Job: 3.", CUT_OFF, "out-of-memory"),
        ("Pod failed because of Evicted", BUG, "code-error"),
    ],
)
async def test_the_executors_reason_names_the_cause_unless_the_task_has_its_own(reason, text, cause):
    airflow = Scenery()
    task = airflow.add_failure("orders", text, end=NOW - 10 * MINUTE)
    airflow.add_event("state mismatch", task, extra=f"Executor reported ... Extra info: {reason}")
    assert await airflow.causes("orders") == [cause]


async def test_a_pod_that_ended_cleanly_is_not_said_to_have_failed():
    airflow = Scenery()
    task = airflow.add_failure("orders", CUT_OFF, end=NOW - 10 * MINUTE, executor="KubernetesExecutor")
    airflow.add_event("state mismatch", task, extra="The task instance finished with state success, but")
    assert "outside Airflow's sight" in str((await airflow.first("orders")).summary)
    assert "ended without an error" in airflow.words
