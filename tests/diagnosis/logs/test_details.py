"""What a verdict says beside the cause."""

import pytest

from bot.diagnosis.findings import Subject
from bot.diagnosis.logs import AwaitedRun, Resource
from bot.diagnosis.logs.finding import finding_from_log
from tests.support.log_reading import verdict_of
from tests.support.log_scripts import LAYOUTS, airflow_2

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)


@pytest.mark.parametrize(
    ("error", "kind", "name"),
    [
        (
            "ConnectionError: HTTPSConnectionPool(host='API.example.com', port=443): Read timed out.",
            "host",
            "api.example.com",
        ),
        (
            'OperationalError: connection to server at "wh.prod.svc.cluster.local" (10.0.0.4), port 5432 '
            "failed: Connection refused\n+ (Background on this error at: https://sqlalche.me/e/14/e3q8)",
            "host",
            "wh.prod",
        ),
        ("OperationalError: (2003, \"Can't connect to MySQL server on 'shop:3306' (111)\")", "host", "shop"),
        ("HTTPError: 503 Server Error: x for url: https://me:hunter22@crm.io/v1", "host", "crm.io"),
        ("ConnectionError: HTTPConnectionPool(host='127.0.0.1', port=81): x", "host", "localhost:81"),
        ("HTTPError: 503 Server Error: x for url: http://localhost:8080/v1", "host", "localhost:8080"),
        (
            'OSError: server at "localhost" (::1), port 5432 failed: Connection refused',
            "host",
            "localhost:5432",
        ),
        ("AirflowNotFoundException: The conn_id `crm` isn't defined", "connection", "crm"),
        ("KeyError: 'Variable region does not exist'", "variable", "region"),
        ("KeyError: 'API_HOST'\n@ <frozen os>:__getitem__", "variable", "API_HOST"),
        ("ModuleNotFoundError: No module named 'polars'", "module", "polars"),
        ('UndefinedTable: relation "Raw.Orders" does not exist', "table", "raw.orders"),
        ("AnalysisException: Path does not exist: s3a://lake/day=1.", "path", "s3://lake/day=1"),
    ],
)
def test_the_thing_that_failed_is_named(layout, error, kind, name):
    assert verdict_of(layout(f"FAIL\n! {error}")).thing == Resource(kind, name)


def test_an_error_with_no_host_is_put_on_the_only_connection_that_the_task_used(layout):
    failure = "FAIL\n! AuthenticationException: Authentication failed."
    one, other = "INFO Retrieving connection 'drop'\n", "INFO Retrieving connection 'lake'\n"
    assert verdict_of(layout(one + failure)).thing == Resource("connection", "drop")
    assert verdict_of(layout(one + other + failure)).thing is None


def test_dbts_failed_models_and_tests_are_named(layout):
    verdict = verdict_of(
        layout("""
            | 04:00:07  Database Error in model orders (models/orders.sql)
            |   column "x" does not exist
            | 04:00:07  Failure in test unique_users_id (models/schema.yml)
            | 04:00:07  Warning in test accepted_values (models/schema.yml)
            BASH 1
        """)
    )
    assert verdict.failed_items == ("orders", "unique_users_id")


def test_the_remote_job_is_linked(layout):
    url = "https://adb-1.azuredatabricks.net/?o=1#job/2/run/3"
    script = f"INFO View run status, Spark UI, and logs at {url}\nFAIL\n! AirflowException: Job failed"
    assert verdict_of(layout(script)).remote_url == url


def test_the_users_own_frame_is_found_under_a_librarys(layout):
    verdict = verdict_of(layout("FAIL\n! KeyError: 'id'\n@ dags/sales.py:clean\n@ pandas/core/frame.py:get"))
    assert (verdict.frame.file, verdict.frame.function) == ("/opt/airflow/dags/sales.py", "clean")
    assert (verdict.exception_type, verdict.excerpt) == ("KeyError", ("KeyError: 'id'",))


def test_the_run_that_a_sensor_waited_for_is_named(layout):
    script = "INFO Poking for tasks ['a', 'b'] in dag orders on 2026-03-01T00:00:00+00:00 ..."
    awaited = verdict_of(layout(f"{script}\nFAIL\n! AirflowSensorTimeout: Sensor has timed out")).awaited
    assert awaited == AwaitedRun("orders", ("a", "b"), ("2026-03-01T00:00:00+00:00",))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            "FAIL\n! FileNotFoundError: No such file: '/a'\n! NameError: name 'x' is not defined",
            "data-missing",
        ),
        ("| cp: cannot stat '/a': No such file or directory\n| copied the rest\nBASH 1", "data-missing"),
        ("ERROR Connection refused\nFAIL\n! KeyError: 'rows'", "network"),
    ],
)
def test_an_inference_is_not_given_with_high_confidence(layout, script, cause):
    verdict = verdict_of(layout(script))
    assert (verdict.cause, verdict.confidence) == (cause, "medium")


@pytest.mark.parametrize(
    ("second", "is_a_bug"),
    [
        ("NameError: name 'logger' is not defined", True),
        ("airflow.exceptions.AirflowException: no rates today", False),
        ("RuntimeError: no rates today", False),
    ],
)
def test_a_bug_in_the_handler_is_named_beside_the_error_that_it_handled(layout, second, is_a_bug):
    first = "ConnectionRefusedError: [Errno 111] Connection refused"
    verdict = verdict_of(layout(f"FAIL\n! {first}\n@ dags/rates.py:get\n! {second}\n@ dags/rates.py:load"))
    finding = finding_from_log(verdict, Subject(kind="task", dag_id="rates", task_id="load"))
    named = [str(line) for line in finding.evidence if "While handling" in str(line)]
    assert finding.cause == "network"
    assert ["raised NameError at /opt/airflow/dags/rates.py" in line for line in named] == [True] * is_a_bug


def test_only_the_last_try_counts(layout):
    log = layout("FAIL\n! MemoryError: no room") + layout("FAIL\n! KeyError: 'id'")
    verdict = verdict_of(log)
    assert verdict.cause == "code-error"
    assert "earlier tries in the same log" in verdict.set_aside
    assert verdict_of(log + layout("OK")).cause is None
    assert verdict_of(log + airflow_2("OK")).confidence == "high"
