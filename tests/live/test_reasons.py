"""The answer keeps the reason that a real Airflow's log gives."""

import re

import pytest

from tests.support.log_reading import verdict_of

pytestmark = pytest.mark.live

DAG = "reasons_failures"
ANSWERS = {
    "aborts": ("native-crash", r"SIGABRT|Aborted"),
    "child": ("code-error", r"the key region .*KeyError"),
    "command": ("unknown", r"tariff 7 is frozen$"),
    "handled": ("code-error", r"page 5 has no owner$"),
    "made_twice": ("already-exists", r"^/tmp already exists"),
    "not_executable": ("file-permission", r"may not run /etc/passwd"),
    "not_json": ("bad-input", r"not valid JSON"),
    "own_error": ("code-error", r"the ledger has two closing dates$"),
}


@pytest.fixture(scope="module")
def logs(airflow):
    with airflow.dags("reasons", DAG):
        airflow.unpause(DAG)
        run_id = airflow.trigger(DAG)
        airflow.wait_for_run(DAG, run_id, "failed")
        return {task_id: airflow.log(DAG, run_id, task_id) for task_id in ANSWERS}


@pytest.mark.parametrize("task_id", ANSWERS)
def test_the_headline_gives_the_reason(logs, task_id):
    verdict, (cause, reason) = verdict_of(logs[task_id]), ANSWERS[task_id]
    assert verdict.cause == cause, logs[task_id]
    assert re.search(reason, str(verdict.summary.in_detail()))


def test_the_tasks_own_line_is_named_and_another_dags_error_is_not(logs):
    verdict = verdict_of(logs["own_error"])
    assert "reasons_failures.py:" in str(verdict.next_step.in_detail())
    assert "absent.sh" not in repr(verdict)
