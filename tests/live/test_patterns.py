"""`why` on timetables, deferred waits, limits and marks, half of them healthy. They need a triggerer.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for tests/diagnosis/test_patterns.py.
"""

import asyncio

import pytest

from bot.demo.airflow import AIRFLOW_3
from bot.diagnosis.recording import Question
from bot.settings.diagnosis import DiagnosisSettings
from tests.diagnosis.staged_patterns import CASES
from tests.diagnosis.staged_waits import check
from tests.live import patterns_stage as stage
from tests.live.test_rules import ask
from tests.support.servers import DAGS, running_airflow, versions

pytestmark = pytest.mark.live


def ask_about(airflow, names):
    questions = {f"patterns/{name}": Question(f"patterns_{name}") for name in names}
    return asyncio.run(ask(airflow, questions, limits=DiagnosisSettings()))


@pytest.fixture(scope="module", params=[each for each in versions() if each == AIRFLOW_3])
def answers(request):
    with running_airflow(request.param, triggerer=True, dags=(DAGS / "patterns").glob("*.py")) as airflow:
        airflow.wait_for_dags(*stage.DAG_IDS)
        stage.start(airflow)
        stage.finish(airflow)
        return ask_about(airflow, CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_right(answers, name):
    check(CASES[name], answers[f"patterns/{name}"])
