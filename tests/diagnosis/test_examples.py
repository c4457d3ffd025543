"""The rules on Airflow's own example DAGs, as recorded by tests/live/test_examples.py."""

import pytest

from bot.diagnosis.queries import known_runs
from bot.diagnosis.recording import from_json
from tests.diagnosis.staged import RECORDINGS
from tests.diagnosis.staged_examples import CASES, check_example, name_of
from tests.diagnosis.staged_waits import words_in
from tests.diagnosis.test_replay import LIBRARY, diagnosis_of, file_of

RECORDED = [
    (major, file.stem) for major in (3, 2) for file in sorted(RECORDINGS.glob(f"airflow{major}/examples/*"))
]


@pytest.mark.parametrize(("major", "dag_id"), RECORDED)
def test_the_answer_is_right(major, dag_id):
    _, evidence = from_json(file_of(major, f"examples/{dag_id}").read_bytes(), LIBRARY)
    check_example(diagnosis_of(major, f"examples/{dag_id}"), has_run=bool(known_runs(evidence, dag_id)))


def test_every_example_is_recorded():
    assert {name_of(dag_id) for _, dag_id in RECORDED} == CASES.keys()


def test_no_recording_holds_an_examples_code():
    for major, dag_id in RECORDED:
        recorded = file_of(major, f"examples/{dag_id}").read_text()
        assert [
            each for each in ('Source"', '"GetFields"', "Running command", "\\n    ") if each in recorded
        ] == []


def test_a_task_that_the_scheduler_failed_as_it_resumed_is_not_blamed():
    _, lost = diagnosis_of(3, "examples/example_external_task").findings
    assert (lost.cause, lost.retry) == ("executor-state-mismatch", "helps")
    assert "by mistake" in str(lost.summary)


def test_a_producer_that_is_not_yet_due_is_waited_for():
    assert "Wait for train_weekly_model, whose next run" in words_in(
        diagnosis_of(3, "examples/daily_inference")
    )
