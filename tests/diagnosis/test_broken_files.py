"""Files that fail to import: the next step, also when the error names no line or the DAG is unknown."""

import pytest

from tests.diagnosis.scenery import Scenery

CYCLE = "AirflowDagCycleException: Cycle detected in Dag: billing. Faulty task: publish"
CUT_SHORT = (
    "Traceback (most recent call last):\n"
    '  File "/usr/local/lib/python3.12/inspect.py", line 3195, in _bind\n'
    "TypeError: too many positional arguments\n"
)


@pytest.mark.parametrize(
    ("error", "step"),
    [
        (CYCLE, "Remove the dependency that leads back to publish"),
        ("AirflowTimetableInvalid: [61 * * * *] is not acceptable, out of range", "five cron fields"),
        (
            "AirflowDagDuplicatedIdException: Ignoring DAG orders from orders.py - also found in old.py",
            "delete old.py",
        ),
        (CUT_SHORT, "Run python orders.py where"),
    ],
)
async def test_an_error_that_names_no_line_still_gets_a_step_that_can_be_taken(error, step):
    airflow = Scenery()
    airflow.break_file("orders.py", error)
    assert step in str((await airflow.first("orders")).next_step.in_detail())


async def test_a_cycle_names_its_dag_whatever_the_file_is_called():
    airflow = Scenery()
    airflow.break_file("finance.py", CYCLE)
    assert (await airflow.causes("billing"))[0] == "import-error"
    assert await airflow.causes("bill") == ["dag-not-found"]


@pytest.mark.parametrize(
    ("files", "step"),
    [(["finance.py"], "in finance.py, and mend"), (["finance.py", "sales.py"], "in those files, and mend")],
)
async def test_an_unknown_dag_is_looked_for_in_broken_files_before_its_spelling_is_doubted(files, step):
    airflow = Scenery()
    for file in files:
        airflow.break_file(file, CUT_SHORT)
    assert step in str((await airflow.first("billing")).next_step)
