"""What the components' logs add to an answer, and the lines that must not be pinned on a try."""

from dataclasses import replace

import pytest

from bot.component_logs.search import NoAccessError
from bot.core.errors import UserError
from tests.component_logs.lines import (
    CELERY_ID,
    OTHER_ID,
    SECOND,
    TI_ID,
    child_lost,
    logs_beside,
    parse_killed,
    report,
    taken,
)
from tests.diagnosis.scenery import BUG, CUT_OFF, HOUR, MINUTE, NOW, Scenery

HOST, ENDED = "worker-1.workers.svc", NOW - 10 * MINUTE
DIED = ENDED - 5 * MINUTE  # of a zombie


@pytest.fixture
def airflow(request):
    return Scenery(getattr(request, "param", "3.3.2"))


@pytest.fixture
async def logs(airflow):
    async with logs_beside(airflow) as store:
        yield store


def lose(airflow, event="heartbeat timeout", log=CUT_OFF, **fields):
    usual = {"hostname": HOST, "queued_at": ENDED - HOUR, "start": ENDED - HOUR, "end": ENDED}
    task = airflow.add_failure("orders", log, **usual | fields)
    airflow.add_event(event, task, when=ENDED, extra="Executor CeleryExecutor(parallelism=32) reported")
    return task


async def first(airflow, dag_id="orders"):
    return (await airflow.why(dag_id)).findings[0]


@pytest.mark.parametrize(
    ("signal", "cause"),
    [("9 (SIGKILL)", "out-of-memory"), ("11 (SIGSEGV)", "native-crash"), ("15 (SIGTERM)", "sigterm")],
)
async def test_the_log_reader_names_what_ended_a_child(airflow, logs, signal, cause):
    lose(airflow, "state mismatch")
    logs.add(ENDED - 2 * SECOND, "worker-1", child_lost(signal))
    finding = await first(airflow)
    assert (finding.cause, finding.thing.name) == (cause, HOST)
    assert "by host and time: Celery reported the try as failed within 2 s" in airflow.words
    assert signal in finding.excerpt


@pytest.mark.parametrize(
    ("origin", "before", "text"),
    [
        ("worker-10", SECOND, child_lost()),
        ("gpu-worker-1", SECOND, child_lost()),
        ("", SECOND, child_lost()),
        ("worker-1", 2 * MINUTE, child_lost()),
        ("worker-1", -10 * SECOND, child_lost()),
        (
            "worker-1",
            SECOND,
            "Process 'ForkPoolWorker-5' pid:7 exited with 'signal 9 (SIGKILL)'",
        ),  # an idle one
        ("worker-1", 2 * HOUR, "worker: Warm shutdown (MainProcess)"),
        ("worker-2", MINUTE, "celery@worker-2 ready."),
        ("worker-1", MINUTE, "celery@second-on-that-host ready."),
        ("worker-1", SECOND, f"Task execute_workload[{OTHER_ID}] raised unexpected: ConnectError('refused')"),
        (
            "scheduler",
            SECOND,
            "Task orders.load.1 failed in pod ns/its-first-pod. container_reason: OOMKilled",
        ),
    ],
)
async def test_a_line_about_something_else_is_not_tied(airflow, logs, origin, before, text):
    task = lose(airflow, "state mismatch")
    logs.add(task.start, "worker-1", taken(task))
    logs.add(ENDED - before, origin, text)
    assert (await first(airflow)).cause == "executor-state-mismatch"
    assert "tied to this try" not in airflow.words


@pytest.mark.parametrize("airflow", ["2.11.2"], indirect=True)
@pytest.mark.parametrize(
    ("reported", "cause", "confidence"),
    [("it", "out-of-memory", "high"), ("another", "zombie", "high"), ("nothing", "out-of-memory", "medium")],
)
async def test_the_schedulers_next_report_says_whose_child_it_was(airflow, logs, reported, cause, confidence):
    task = lose(airflow)
    logs.add(DIED, "worker-1", child_lost())
    if reported != "nothing":
        logs.add(DIED + SECOND, "scheduler", report(task if reported == "it" else replace(task, map_index=3)))
    finding = await first(airflow)
    assert (finding.cause, finding.confidence) == (cause, confidence)


async def test_on_airflow_3_a_lost_child_makes_no_zombie(airflow, logs):
    task = lose(airflow)
    logs.add(ENDED - SECOND, "worker-1", child_lost())
    logs.add(ENDED + SECOND, "scheduler", report(task))
    assert (await first(airflow)).cause == "zombie"


async def test_a_task_with_its_own_error_costs_no_search(airflow, logs):
    airflow.add_failure("orders", BUG, hostname=HOST)
    assert (await first(airflow)).cause == "code-error"
    assert not logs.searches


async def test_a_log_that_shows_no_host_is_known_by_the_trys_first_line(airflow, logs):
    task = lose(airflow, "state mismatch")
    logs.add(task.start - SECOND, "stream-a", taken(task))
    logs.add(ENDED - 3 * SECOND, "stream-a", child_lost("11 (SIGSEGV)"))
    logs.add(ENDED - SECOND, "stream-b", child_lost())
    assert (await first(airflow)).cause == "native-crash"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["worker: Warm shutdown (MainProcess)", "celery@worker-1 ready."], "was shut down"),
        (["celery@worker-1 ready."], "died and started again"),
        (
            [
                f"Failed to send heartbeat. Will be retried ti_id={TI_ID}",
                "Too many failed heartbeats; terminating",
            ],
            "heartbeats did not reach the API server",
        ),
    ],
)
async def test_a_zombie_gets_its_reason(airflow, logs, lines, said):
    task = lose(airflow)
    logs.add(ENDED + SECOND, "scheduler", report(task))
    for line in lines:
        logs.add(DIED, "worker-1", line)
    finding = await first(airflow)
    assert (finding.cause, finding.retry) == ("zombie", "helps")
    assert said in str(finding.summary)


async def test_a_task_that_never_started_is_tied_by_celerys_id_and_masked(airflow, logs):
    task = lose(airflow, "state mismatch", "", hostname=None, start=None)
    error = "ConnectError('http://etl:hunter2secret@api:8080 refused')"
    logs.add(ENDED - 9 * SECOND, "worker-1", taken(task))
    logs.add(ENDED - SECOND, "worker-1", f"Task execute_workload[{CELERY_ID}] raised unexpected: {error}")
    diagnosis = await airflow.why("orders")
    assert diagnosis.findings[0].cause == "execution-api"
    assert "tied to this try by id." in airflow.words
    assert "refused" in repr(diagnosis)
    assert "hunter2secret" not in repr(diagnosis)
    assert "ConnectError(" not in repr(diagnosis.limited_to("none"))


async def test_no_name_from_a_dag_reaches_the_store(airflow, logs):
    task = lose(airflow, "state mismatch", run_id='x" OR (a|*) \\', hostname='h"} |~ ".*')
    logs.add(task.start, "stream-a", taken(task))
    logs.add(ENDED - SECOND, "stream-a", child_lost())
    assert (await first(airflow)).cause == "out-of-memory"
    assert not any(name in repr(logs.searches) for name in ("orders", "OR (a", '".*'))


@pytest.mark.parametrize(
    "error", [UserError("Loki cannot be reached"), NoAccessError("the login lacks a right")]
)
async def test_a_store_that_fails_is_listed_as_not_checked(airflow, logs, error):
    lose(airflow)
    logs.error = error
    assert (await first(airflow)).cause == "zombie"
    assert f"Not checked: the worker's and scheduler's logs ({error})" in airflow.words


async def test_so_is_one_that_was_read_in_part(airflow, logs):
    lose(airflow)
    logs.is_whole = False
    await airflow.why("orders")
    assert "too many lines match" in airflow.words


async def test_the_answer_says_when_the_logs_would_settle_it(airflow):
    lose(airflow, "state mismatch")
    await airflow.why("orders")
    assert "component_logs is not set up" in airflow.words


@pytest.mark.parametrize(
    ("file", "when", "is_told"),
    [
        ("orders.py", NOW - MINUTE, True),
        ("old/orders.py", NOW - MINUTE, False),
        ("orders.py", ENDED - MINUTE, False),
    ],
)
async def test_a_vanished_dags_file_is_seen_to_be_killed(airflow, logs, file, when, is_told):
    airflow.add_dag("orders", is_stale=True, last_parsed=ENDED)
    logs.add(when, "processor", parse_killed(file))
    assert (await first(airflow)).cause == "dag-vanished"
    assert ("it was killed after 50 s" in airflow.words) == is_told
    assert ("no recent kill" in airflow.words) != is_told


@pytest.mark.parametrize(
    ("file", "cause"), [("new/orders_dag.py", "parse-timeout"), ("billing.py", "dag-not-found")]
)
async def test_so_is_a_file_that_never_parsed(airflow, logs, file, cause):
    logs.add(NOW - MINUTE, "processor", parse_killed(file))
    assert (await first(airflow)).cause == cause
    assert "billing" not in airflow.words
