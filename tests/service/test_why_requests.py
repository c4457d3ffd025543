"""What `why` asks of Airflow, from the typed name to the answer."""

import pytest

from bot.access.readers import Local
from bot.airflow.queries import GetDag, GetPresentSource, GetSource
from bot.core.errors import UserError
from tests.diagnosis.scenery import BUG, Scenery
from tests.reports.asking import questions_for


@pytest.fixture
def airflow():
    airflow = Scenery()
    airflow.add_dag("orders")
    airflow.add_task(airflow.add_run("orders", "failed", run_type="manual"), "load", "failed", log=BUG)
    airflow.asked = []
    return airflow


async def test_an_id_that_is_typed_right_is_not_looked_up_first(airflow):
    answer = await questions_for(airflow).why(Local.USER, "orders")
    assert answer.diagnosis.findings[0].cause == "code-error"
    assert airflow.count(GetDag) == 1
    assert airflow.count(GetSource) + airflow.count(GetPresentSource) == 1


async def test_an_outage_is_not_taken_for_a_lack_of_rights(airflow):
    airflow.down = True
    questions = questions_for(airflow, fixes={"readers": [{"tags": ["finance"], "who": ["U0FINANCE1"]}]})
    with pytest.raises(UserError, match="Cannot reach Airflow"):
        await questions.why("U0ANALYST1", "orders")


@pytest.mark.parametrize("typed", ["ORDERS", "`orders`", "orders?", "default/orders"])
async def test_another_spelling_gives_the_same_answer(airflow, typed):
    questions = questions_for(airflow)
    assert (await questions.why(Local.USER, typed)).to_json() == (
        await questions.why(Local.USER, "orders")
    ).to_json()
