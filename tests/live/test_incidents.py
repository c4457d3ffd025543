"""The watch on a real Airflow, with a Viewer login and callbacks turned off."""

import asyncio
from datetime import timedelta

import pytest

from bot.demo.airflow.stage import run_path
from bot.detection.dry_run import preview
from bot.incidents.tables import poll_states
from tests.support.bot import running_bot
from tests.support.replica import eventually

pytestmark = pytest.mark.live

NAMES = ("flaky", "mapped", "mart_a", "mart_b", "empty", "no_pool", "overlap", "removed")
BROKEN = ("incidents_broken_a.py", "incidents_broken_b.py")
PATIENCE = 240
# The server may hold other DAGs, so only these tests' own are routed.
SETTINGS = """
[alerts]
look_after = "10s"
sweep_every = "5s"
look_budget = 600

[[alerts.routes]]
dags = "incidents_*"

[[alerts.routes]]
causes = "import-error"

[[alerts.routes]]
mode = "off"
"""


def stage(airflow):
    airflow.unpause(*(f"incidents_{name}" for name in NAMES))
    (airflow.dags_folder / "incidents_removed.py").unlink()
    for file in BROKEN:
        airflow.write_file(file, "from airflow import DAG\nimport incidents_shared_sql\n")
    airflow.trigger("incidents_flaky", "red", conf={"fail": True})
    airflow.trigger("incidents_empty", logical_date="2020-01-01T00:00:00+00:00")
    for name in ("mapped", "mart_a", "mart_b", "no_pool"):
        airflow.trigger(f"incidents_{name}")


@pytest.fixture(scope="module")
async def bot(airflow, tmp_path_factory):
    environment = airflow.environment("viewer") | {
        "DAGMEDIC_POLL_SECONDS": "3",
        "DAGMEDIC_CALLBACK_TOKEN": "",
    }
    with airflow.dags("incidents", *(f"incidents_{name}" for name in NAMES)):
        try:
            async with running_bot(tmp_path_factory.mktemp("bot"), environment, toml=SETTINGS) as bot:
                await eventually(lambda: has_looked_once(bot), "the first poll and sweep", within=PATIENCE)
                await asyncio.to_thread(stage, airflow)
                yield bot
                assert not bot.slack.problems
        finally:
            airflow.remove_files(*BROKEN)


@pytest.fixture
def slack(bot):
    return bot.slack


async def has_looked_once(bot):
    """What goes wrong before then belongs to the summary."""
    async with bot.runtime.database.transaction() as transaction:
        watch = (await transaction.execute(poll_states.select())).one()
    return watch.cursor and watch.swept_once


async def only_alert(slack, about, saying):
    def is_about_it(message):
        return about in message.text and "I now watch" not in message.text

    alert = await slack.wait_for_message(
        lambda each: is_about_it(each) and saying in each.text, within=PATIENCE
    )
    assert [each for each in slack.messages() if is_about_it(each)] == [alert]
    return alert


async def test_an_empty_run(slack):
    await only_alert(slack, "incidents_empty", "a green run did nothing")


async def test_overlap(slack, airflow):
    await only_alert(slack, "incidents_overlap", "runs overlap")
    await asyncio.to_thread(airflow.pause, "incidents_overlap")


async def test_a_failure_recovers_owing_a_run_until_that_is_rerun(slack, airflow):
    alert = await only_alert(slack, "incidents_flaky", "KeyError")
    assert not [action for action in alert.buttons if action.startswith("fix:")], "a Viewer can fix nothing"
    await slack.analyst.click(alert, "Acknowledge")
    await slack.wait_for_update(alert, "Acknowledged by")

    await asyncio.to_thread(airflow.trigger, "incidents_flaky", "green")
    await slack.wait_for_update(alert, "recovered, 1 run still owed", within=PATIENCE)
    assert "Runs still owed" in (await slack.analyst.ask("/airflow incidents", "incidents_flaky")).text

    clear = f"{run_path('incidents_flaky', 'red')}/clear"
    await asyncio.to_thread(airflow.api.call, "POST", clear, {"dry_run": False})
    await slack.wait_for_update(alert, lambda each: "owed" not in each.text, within=PATIENCE)
    assert "recovered" in alert.text


async def test_failed_map_indexes_are_one_alert(slack):
    await only_alert(slack, "incidents_mapped", "3 map indexes failed")


async def test_dags_that_lose_one_host_are_one_alert(slack):
    alert = await only_alert(slack, "incidents_mart_", "2 DAGs")
    assert "warehouse" in alert.text


async def test_a_stall(slack):
    await only_alert(slack, "incidents_no_pool", "incidents_absent")


async def test_files_broken_alike_are_one_alert_that_counts_the_fixes(slack, airflow):
    alert = await only_alert(slack, "incidents_shared_sql", "2 files")
    # Airflow 3.0 forgets an error only once the file defines a DAG.
    airflow.write_file(BROKEN[0], "from airflow import DAG\ndag = DAG('incidents_mended', schedule=None)\n")
    await slack.wait_for_update(alert, "1 of 2 fixed", within=PATIENCE)


async def test_a_vanished_dag(slack):
    await only_alert(slack, "incidents_removed", "no longer parses")


async def test_preview_groups_the_same_history_alike(bot):
    await only_alert(bot.slack, "incidents_mapped", "3 map indexes failed")
    await only_alert(bot.slack, "incidents_mart_", "2 DAGs")
    runtime = bot.runtime
    result = await preview(runtime.settings, runtime.library, runtime.fleet.deployments, timedelta(hours=1))
    ours = result.counts[runtime.settings.channel, "alert"]
    not_yet_rerun = ours.failures.pop("incidents_flaky", 0)
    assert ours.failures == {"incidents_mapped": 3, "incidents_mart_a": 1, "incidents_mart_b": 1}
    assert len(ours.incidents) == 2 + not_yet_rerun
