"""The plugin inside a real Airflow, reporting to a recording server."""

import pytest

from bot.demo.airflow.stage import wait_for
from tests.support.callback_sink import callback_sink

pytestmark = pytest.mark.live

RUN = "staged"
GAVE_UP_WAITING = "the bot is slow to answer"
ENDINGS = {
    "plugin_zombie": "failed",
    "plugin_exception": "failed",
    "plugin_mapped": "failed",
    "plugin_retried": "success",
    "plugin_exhausted": "failed",
    "plugin_timeout": "failed",
    "plugin_starved": "failed",
    "plugin_callback": "failed",
}


def run_failure(dag_id, run_id=RUN):
    return {"dag_id": dag_id, "run_id": run_id}


def task_failure(dag_id, task_id, *, run_id=RUN, map_index=-1, try_number=1):
    ids = {"task_id": task_id, "map_index": map_index, "try_number": try_number}
    return run_failure(dag_id, run_id) | ids


def wait_to_hear(sink, message, times=1):
    wait_for(f"{times} of {message}", lambda: sink.bodies, lambda bodies: bodies.count(message) >= times)


@pytest.fixture(scope="module")
def dags(airflow):
    with airflow.dags("plugin", *ENDINGS):
        airflow.unpause(*ENDINGS)
        yield


@pytest.fixture(scope="module")
def sink(airflow, dags):
    """The record of one run of every DAG. The server behind it has closed, which frees its port."""
    with callback_sink(airflow.callback_port) as sink:
        for dag_id in ENDINGS:
            airflow.trigger(dag_id, RUN)
        for dag_id, ending in ENDINGS.items():
            assert airflow.wait_for_run(dag_id, RUN, "success", "failed")["state"] == ending
            if ending == "failed":
                wait_to_hear(sink, run_failure(dag_id), times=2 if dag_id == "plugin_callback" else 1)
    return sink


def heard(sink, dag_id):
    return [body for body in sink.bodies if body["dag_id"] == dag_id]


def test_messages_go_to_the_route_with_the_token(airflow, sink):
    assert set(sink.envelopes) == {("/callbacks/airflow", f"Bearer {airflow.callback_token}")}


@pytest.mark.parametrize(
    "failure",
    [
        task_failure("plugin_exception", "fail"),
        task_failure("plugin_mapped", "fail_on", map_index=1),
        task_failure("plugin_exhausted", "fail", try_number=2),
        task_failure("plugin_zombie", "vanish"),
    ],
    ids=lambda failure: failure["dag_id"],
)
def test_a_task_that_has_failed_for_good_is_reported_and_so_is_its_run(sink, failure):
    dag_id = failure["dag_id"]
    about_tasks = [body for body in heard(sink, dag_id) if body != run_failure(dag_id)]
    assert about_tasks
    assert all(body == failure for body in about_tasks), about_tasks


def test_a_try_that_is_retried_stays_quiet(airflow, sink):
    assert airflow.task("plugin_retried", RUN, "fail_once")["try_number"] == 2
    assert heard(sink, "plugin_retried") == []


def test_a_run_that_times_out_is_reported_once_though_no_task_failed(sink):
    assert heard(sink, "plugin_starved") == [run_failure("plugin_starved")]


def test_a_task_that_is_stopped_by_the_runs_timeout_is_not_reported(sink):
    # The task's own writes can make the scheduler repeat its transaction, and so call listeners again.
    messages = heard(sink, "plugin_timeout")
    assert messages
    assert all(body == run_failure("plugin_timeout") for body in messages), messages


def test_the_callback_says_the_same_as_the_listener(sink):
    messages = heard(sink, "plugin_callback")
    assert messages.count(task_failure("plugin_callback", "fail")) == 2
    assert messages.count(run_failure("plugin_callback")) == 2
    assert len(messages) == 4


@pytest.mark.usefixtures("sink")
def test_a_bot_that_is_down_costs_one_line_in_the_log(airflow):
    run_id = airflow.trigger("plugin_exception")
    airflow.wait_for_run("plugin_exception", run_id, "failed")

    log = read_log(airflow, run_id, until="dagmedic may not have heard")
    assert "bad input row" in log
    assert log.count("Connection refused") == 1  # a traceback would repeat it
    assert airflow.callback_token not in log
    wait_for("the scheduler's warning", lambda: "the bot is out of reach" in airflow.server.log("scheduler"))


@pytest.mark.usefixtures("sink")
def test_a_bot_that_never_finishes_its_answer_holds_up_neither_task_nor_scheduler(airflow):
    # No socket timeout ends a dripping answer, so whoever waited for one would never get further.
    with callback_sink(airflow.callback_port, "drip") as dripping:
        for _ in range(2):
            run_id = airflow.trigger("plugin_exception")
            airflow.wait_for_run("plugin_exception", run_id, "failed")
            wait_to_hear(dripping, task_failure("plugin_exception", "fail", run_id=run_id))
            wait_to_hear(dripping, run_failure("plugin_exception", run_id))
        read_log(airflow, run_id, until=GAVE_UP_WAITING)
        # The LocalExecutor of Airflow 3 copies its tasks' lines, which name the task, into this log.
        own_lines = [line for line in airflow.server.log("scheduler").splitlines() if "task_id=" not in line]
        assert [line for line in own_lines if GAVE_UP_WAITING in line] == []


def read_log(airflow, run_id, until):
    return wait_for(
        f"{until!r} in the log",
        lambda: airflow.log("plugin_exception", run_id, "fail"),
        lambda log: until in log,
    )
