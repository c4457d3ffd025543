"""A day of the week in a sentence. The clock starts on a Monday at 10:00 UTC."""

from datetime import timedelta

import pytest

from bot.parsing.recognition import NoNameError, targets_in
from bot.parsing.run_dates import runs_meant
from bot.parsing.sentences import sentence_of
from tests.incidents.harness import settings_and_fleet
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock


@pytest.fixture
def fleet(tmp_path):
    clock = HandClock()
    airflow = FakeAirflow(clock)
    for days in (7, 3, 1, 0):
        at = clock() - timedelta(days=days, hours=1)
        airflow.add_run("sales", "failed", f"ago_{days}", start=at, run_after=at)
    airflow.add_dag("friday_report")
    return settings_and_fleet(tmp_path, {"default": airflow})[1]


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("did Friday's run of sales fail", ["ago_3"]),
        ("did sales fail on monday?", ["ago_0"]),
        ("did sales fail last Monday", ["ago_7"]),
        ("did sales fail on Saturday night", ["ago_1"]),
        ("did sales fail on Saturday", []),
        ("has sales failed since Friday", None),
    ],
)
async def test_it_means_the_latest_such_day(fleet, text, runs):
    assert [each.name for each in await targets_in(fleet, text)] == ["sales"]
    assert await runs_meant(fleet.deployments[0], "sales", sentence_of(text)) == runs


async def test_it_is_no_dag_unless_one_is_called_so(fleet):
    with pytest.raises(NoNameError, match="Which DAG"):
        await targets_in(fleet, "did Monday's run fail")
    text = "did the friday report fail"
    assert [each.name for each in await targets_in(fleet, text)] == ["friday_report"]
    assert await runs_meant(fleet.deployments[0], "friday_report", sentence_of(text)) is None
