"""The rules on evidence recorded by tests/live/test_patterns.py, and on look-alikes of it."""

import pytest

from bot.diagnosis.recording import replay
from tests.diagnosis.scenery import HOUR, MINUTE, NOW, Scenery
from tests.diagnosis.staged_patterns import CASES
from tests.diagnosis.staged_waits import check
from tests.diagnosis.test_replay import LIBRARY, diagnosis_of, file_of


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_right(name):
    check(CASES[name], diagnosis_of(3, f"patterns/{name}"))


@pytest.mark.parametrize(
    ("name", "before", "after", "not_the_cause"),
    [
        ("deferred_on_wrong_date", "deferrable=True", "execution_delta=LAG", "waits-for-missing-run"),
        ("deferred_on_wrong_date", "deferrable=True", "**options", "waits-for-missing-run"),
        (
            "scheduled_without_conf",
            "print(dag_run.conf[",
            "print(row[KEY])\\n dag_run.conf[",
            "run-input-missing",
        ),
        ("wider_than_its_pool", '"pool_slots": 500', '"pool_slots": 128', "can never start"),
    ],
)
def test_a_look_alike_is_not_given_the_same_answer(name, before, after, not_the_cause, tmp_path):
    recorded = file_of(3, f"patterns/{name}").read_text()
    assert before in recorded
    assert not_the_cause in repr(diagnosis_of(3, f"patterns/{name}"))
    (tmp_path / "edited.json").write_text(recorded.replace(before, after))
    assert not_the_cause not in repr(replay(tmp_path / "edited.json", LIBRARY))


@pytest.mark.parametrize(("queued_for", "causes"), [(MINUTE, []), (HOUR, ["unknown"])])
async def test_on_airflow_2_a_run_that_was_queued_late_has_not_stood_still(queued_for, causes):
    airflow = Scenery("2.11.2")
    airflow.add_run("orders", "queued", run_after=NOW - 2 * HOUR, queued_at=None)
    airflow.now.advance(seconds=queued_for.total_seconds())
    assert await airflow.causes("orders") == causes


@pytest.mark.parametrize(
    ("awaited", "cause"), [("orders", "sensor-deadlock"), ("rates", "concurrency-limit")]
)
async def test_sensors_that_fill_parallelism_are_a_deadlock_only_for_what_they_wait_for(awaited, cause):
    airflow = Scenery(parallelism=2)
    for dag_id in ("report", "export"):
        airflow.add_waiting(dag_id, "wait", "running", operator="ExternalTaskSensor", external_dag_id=awaited)
    airflow.add_waiting("orders", "load", "scheduled")
    assert await airflow.causes("orders") == [cause]
    assert 'mode="reschedule"' in airflow.words
