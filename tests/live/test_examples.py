"""`why` and the poll on Airflow's own example DAGs.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for tests/diagnosis/test_examples.py.
"""

import asyncio
import re
from dataclasses import dataclass, replace
from functools import partial

import pytest

from bot.airflow.model import TaskLog
from bot.airflow.queries import GetFields, GetLog, GetPresentSource, GetSource
from bot.demo.airflow import AIRFLOW_2, AIRFLOW_3
from bot.demo.airflow.stage import wait_for
from bot.diagnosis.changes.copies import ListCopies
from bot.diagnosis.recording import Question
from bot.settings.diagnosis import DiagnosisSettings
from tests.diagnosis.staged_examples import NOT_RUN, READERS, SERVED, check_example, name_of
from tests.live import examples_stage as stage
from tests.live.test_outcomes import has_swept
from tests.live.test_rules import ask
from tests.support.bot import running_bot
from tests.support.replica import eventually
from tests.support.servers import versions

pytestmark = pytest.mark.live

EAGER = '[alerts]\nlook_after = "30s"\nsweep_every = "30s"\n'
QUOTED_CODE = re.compile(r"^ {4}.*\n|^.*(?:Running command|Output:|[Ee]xecuting cmd).*\n", re.MULTILINE)


@dataclass
class Seen:
    answers: dict
    ran: set
    alerts: list


def without_source(evidence):
    """The examples' code is not ours to keep. Rendered fields, green logs and tracebacks quote it too."""

    def may_keep(query):
        is_code = isinstance(query, GetSource | GetPresentSource | GetFields | ListCopies)
        return not is_code and not (isinstance(query, GetLog) and query.is_green)

    answers = {
        query: replace(answer, text=QUOTED_CODE.sub("", answer.text))
        if isinstance(answer, TaskLog)
        else answer
        for query, answer in evidence.answers.items()
        if may_keep(query)
    }
    return replace(evidence, answers=answers)


def ask_about(airflow, dag_ids):
    questions = {f"examples/{dag_id}": Question(dag_id) for dag_id in dag_ids}
    answers = asyncio.run(ask(airflow, questions, limits=DiagnosisSettings(), kept=without_source))
    return {each.dag_id: each for each in answers.values()}


def run_and_ask(airflow, dag_ids):
    first, frequent = stage.start(airflow, dag_ids), stage.frequent(airflow, dag_ids)
    stage.wait_until_idle(airflow, first)
    stage.finish(airflow, dag_ids)
    answers = ask_about(airflow, frequent)
    airflow.pause(*frequent)
    stage.wait_until_idle(airflow, first)
    return answers | ask_about(airflow, [*first, *stage.among(dag_ids, READERS)])


async def watched(airflow, folder):
    count = SERVED[airflow.major]
    dag_ids = wait_for("the examples", partial(stage.served, airflow), lambda ids: len(ids) >= count, 900)
    async with running_bot(
        folder, airflow.environment() | {"DAGMEDIC_POLL_SECONDS": "15"}, toml=EAGER
    ) as bot:
        await eventually(partial(has_swept, bot), "the first sweep")
        answers = await asyncio.to_thread(run_and_ask, airflow, dag_ids)
        paused = stage.frequent(airflow, dag_ids)
        for dag_id in set(must_alert(answers)).difference(paused):
            await bot.slack.wait_for_message(dag_id, within=300)
        alerts = [each.text for each in bot.slack.messages()]
    assert {name_of(each) for each in dag_ids if each not in answers} <= set(NOT_RUN.split())
    return Seen(answers, set(filter(airflow.runs, answers)), alerts)


def must_alert(answers):
    return [dag_id for dag_id, each in answers.items() if each.findings and each.findings[0].alertable]


@pytest.fixture(scope="module", params=[each for each in versions() if each in (AIRFLOW_3, AIRFLOW_2)])
def seen(request, tmp_path_factory):
    with stage.server_with_examples(request.param) as airflow:
        return asyncio.run(watched(airflow, tmp_path_factory.mktemp("bot")))


def test_every_answer_is_right(seen):
    for dag_id, diagnosis in seen.answers.items():
        check_example(diagnosis, has_run=dag_id in seen.ran)


def test_only_dags_in_trouble_are_alerted(seen):
    troubled = must_alert(seen.answers)
    assert [text for text in seen.alerts if not any(dag_id in text for dag_id in troubled)] == []
