"""`why` on triggered DAGs, sensors, assets, mapped tasks and factories, beside their healthy look-alikes.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for the replay tests in tests/diagnosis.
"""

import asyncio

import pytest

from bot.diagnosis.recording import Question
from tests.diagnosis.staged_waits import CASES, check, words_in
from tests.live.test_rules import ask
from tests.live.waits_stage import NOTE, staged

pytestmark = pytest.mark.live


def ask_all(airflow):
    questions = {
        f"waits/{name}": Question(f"waits_{case.dag or name}", task_id=case.task_id)
        for name, case in CASES.items()
        if airflow.series >= case.since
    }
    questions |= {f"waits/{name}": Question(f"waits_{name}") for name in ("noted", "noted_task")}
    return asyncio.run(ask(airflow, questions))


@pytest.fixture(scope="module")
def answers(airflow):
    if airflow.series < (2, 10):
        pytest.skip("these DAGs use aliases and names for map indexes")
    with staged(airflow):
        return ask_all(airflow)


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_right(airflow, answers, name):
    if airflow.series < CASES[name].since:
        pytest.skip("this release has no such DAGs")
    check(CASES[name], answers[f"waits/{name}"])


@pytest.mark.parametrize("name", ["noted", "noted_task"])
def test_the_note_on_a_mark_is_shown(answers, name):
    assert NOTE in words_in(answers[f"waits/{name}"])
