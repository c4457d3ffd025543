"""The log reader on the logs that a real Airflow writes."""

import pytest

from bot.core.masking import Masker
from bot.demo.airflow.stage import run_path, wait_for
from bot.diagnosis.logs import Resource, condense
from tests.support.log_reading import verdict_of

pytestmark = pytest.mark.live

DAG = "logs_failures"
CAUSES = {
    "bad_rows": "data-quality",
    "bad_sql": "sql-error",
    "bad_template": "template-error",
    "big_result": "xcom-error",
    "bug": "code-error",
    "killed": "out-of-memory",
    "marked": "state-changed-externally",
    "no_connection": "missing-config",
    "no_input": "data-missing",
    "no_module": "missing-dependency",
    "no_room": "disk-full",
    "no_variable": "missing-config",
    "recovers": None,
    "refused": "network",
    "rejected": "auth-failure",
    "silent": "unknown",
    "skips": None,
    "slow": "task-timeout",
    "terminated": "sigterm",
    "throttled": "rate-limit",
    "waits": "sensor-timeout",
}


@pytest.fixture(scope="module")
def stored_log(airflow):
    """Gives a task's log as the bot would keep it."""
    with airflow.dags("logs", DAG):
        airflow.unpause(DAG)
        run_id = airflow.trigger(DAG)

        def read(task_id):
            return Masker().mask(condense([airflow.log(DAG, run_id, task_id).encode()]))

        airflow.wait_for_task(DAG, run_id, "marked", "running")
        wait_for("the task to be at work", lambda: read("marked"), lambda log: "working" in log)
        marked = f"{run_path(DAG, run_id)}/taskInstances/marked"
        for_real = {"dry_run": False} if airflow.major == 2 else {}
        airflow.api.call("PATCH", marked, {"new_state": "failed", **for_real})
        wait_for("Airflow to stop the task", lambda: read("marked"), lambda log: "Terminating" in log)
        airflow.wait_for_run(DAG, run_id, "failed")
        yield read


@pytest.mark.parametrize(("task_id", "cause"), CAUSES.items())
def test_the_cause_is_named(stored_log, task_id, cause):
    log = stored_log(task_id)
    assert verdict_of(log).cause == cause, log


@pytest.mark.parametrize(
    ("task_id", "thing"),
    [
        ("no_connection", Resource("connection", "warehouse")),
        ("no_variable", Resource("variable", "region")),
        ("no_module", Resource("module", "reporting_helpers")),
        ("no_input", Resource("path", "/data/inbox/orders.csv")),
        ("bad_sql", Resource("table", "orders")),
    ],
)
def test_the_thing_that_failed_is_named(stored_log, task_id, thing):
    assert verdict_of(stored_log(task_id)).thing == thing


def test_two_services_of_one_machine_are_told_apart(stored_log):
    things = {verdict_of(stored_log(task_id)).thing.name for task_id in ("refused", "throttled")}
    assert [name.partition(":")[0] for name in things] == ["localhost", "localhost"]


def test_a_bug_is_placed_in_the_users_own_file(stored_log):
    verdict = verdict_of(stored_log("bug"))
    assert (verdict.exception_type, verdict.frame.function) == ("TypeError", "bug")
    assert verdict.frame.file.endswith("logs_failures.py")
    assert "earlier errors that the task went on from" in verdict.set_aside


def test_a_key_in_a_url_is_masked(stored_log):
    log = stored_log("rejected")
    assert "api_key=***" in log
    assert "k3y-0f-th3-t3st" not in log
