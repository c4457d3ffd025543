"""A log that has not fully arrived proves nothing."""

import pytest

from bot.airflow.queries import GetLog, ListEvents
from bot.diagnosis.logs import read_log
from bot.evidence.query import Unreadable
from tests.diagnosis.scenery import BUG, CUT_OFF, HOUR, LIBRARY, NOW, Scenery, log, raised

NOT_FOUND = [
    "*** Unable to read remote logs from Cloudwatch (log_group: airflow, log_stream: a/b/1.log)",
    "*** No logs found on s3 for ti=<TaskInstance: orders.load [failed]>",
    "*** Log orders-load-1 not found in Elasticsearch. If your task started recently, please wait a moment",
    f"[{NOW.isoformat()}] No logs available for this task.",
    "",
]
UNFAMILIAR = "Logs are unavailable: the bucket holds nothing under this prefix"


@pytest.fixture(params=["3.3.2", "2.11.2", "2.7.3"])
def airflow(request):
    airflow = Scenery(request.param)
    airflow.forbidden.add(ListEvents)
    return airflow


@pytest.mark.parametrize("so_far", [CUT_OFF, log("Done. Returned value was: None"), UNFAMILIAR, *NOT_FOUND])
async def test_a_log_on_its_way_is_no_zombie_and_is_worth_reading_again(airflow, so_far):
    task = airflow.add_failure("orders", so_far)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.retry, finding.log_pending) == ("unknown", "unclear", True)
    assert "has not fully arrived" in airflow.words

    refused = 'psycopg2.OperationalError: FATAL:  password authentication failed for user "etl"'
    airflow.logs["orders", task.run_id, "load", -1, 1] = raised(refused)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.log_pending) == ("auth-failure", False)


@pytest.mark.parametrize("text", [UNFAMILIAR, *NOT_FOUND])
async def test_a_log_that_never_came_is_no_zombie_either(airflow, text):
    airflow.add_failure("orders", text, end=NOW - HOUR)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.log_pending) == ("unknown" if text == UNFAMILIAR else "log-missing", True)


async def test_the_workers_own_file_does_not_lag(airflow):
    airflow.add_failure("orders", f"*** Found local files:\n***   * /logs/attempt=1.log\n{CUT_OFF}")
    finding = await airflow.first("orders")
    assert (finding.cause, finding.log_pending) == ("zombie", False)


@pytest.mark.parametrize(("reason", "pending"), [("failed", True), ("skipped", True), ("forbidden", False)])
async def test_a_read_that_failed_is_worth_repeating_unless_it_was_refused(airflow, reason, pending):
    airflow.add_failure("orders", BUG)
    airflow.canned[GetLog] = Unreadable(reason)
    assert (await airflow.first("orders")).log_pending is pending


async def test_a_deleted_runs_heartbeat_timeout_makes_no_zombie_of_its_successor():
    airflow = Scenery()
    airflow.add_event("heartbeat timeout", airflow.add_failure("orders", CUT_OFF), when=NOW - HOUR)
    assert await airflow.causes("orders") == ["unknown"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["DAG bundles loaded: dags-folder", "Rows affected: 12"], "unknown"),
        (["::group::Pre Execute", "DAG bundles loaded: dags-folder", "Rows affected: 12"], "zombie"),
        (["DAG bundles loaded: dags-folder", "Running command: ['bash', '-c', 'load']"], "zombie"),
    ],
)
async def test_a_log_alone_is_a_zombies_only_if_a_success_would_have_left_a_line(lines, cause):
    assert read_log(log(*lines), LIBRARY.signatures).cause == cause

    airflow = Scenery("3.0.6")
    airflow.forbidden.add(ListEvents)
    airflow.add_failure("orders", log(*lines), end=NOW - HOUR)
    assert await airflow.causes("orders") == ["zombie"]
