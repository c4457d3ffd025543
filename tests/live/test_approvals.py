"""A task that waits for a person, on a real Airflow."""

import asyncio

import pytest

from bot.airflow.model import UNDER_WAY_STATES
from bot.airflow.queries import ListTaskInstances
from bot.demo.airflow import AIRFLOW_3
from bot.demo.airflow.stage import run_path
from bot.diagnosis.evidence import RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.why import why
from bot.runbooks import Library
from tests.support.scripted import connected

pytestmark = [pytest.mark.live, pytest.mark.only_on(AIRFLOW_3)]

DAG = "approvals_release"


async def look(airflow):
    """What a Viewer is told, and what the poll's list of tasks under way holds."""
    login = airflow.environment("viewer")
    async with connected(
        airflow.url, username=login["AIRFLOW_USERNAME"], password=login["AIRFLOW_PASSWORD"]
    ) as connection:
        diagnosis, _ = await examine(
            lambda evidence: why(evidence, DAG), connection.reader, RuleConfig(causes=Library.load())
        )
        polled = await connection.reader.read(ListTaskInstances(states=UNDER_WAY_STATES, limit=1000))
    return diagnosis, [each.state for each in polled.items if each.dag_id == DAG]


def test_the_question_is_shown_until_it_is_answered(airflow):
    with airflow.dags("approvals", DAG):
        run_id = airflow.trigger(DAG)
        airflow.wait_for_task(DAG, run_id, "sign_off", "awaiting_input")
        diagnosis, polled = asyncio.run(look(airflow))
        (finding,) = diagnosis.findings
        assert (finding.cause, finding.subject.task_id) == ("awaiting-approval", "sign_off")
        assert [str(line) for line in finding.evidence[:2]] == [
            "It asks: Publish the March ledger?",
            "The choices are Approve and Reject.",
        ]
        assert (diagnosis.not_checked, polled) == ((), ["awaiting_input"])

        answer = {"chosen_options": ["Approve"], "params_input": {}}
        airflow.api.call("PATCH", f"{run_path(DAG, run_id)}/taskInstances/sign_off/-1/hitlDetails", answer)
        airflow.wait_for_run(DAG, run_id, "success")
        assert asyncio.run(look(airflow))[0].findings == ()
