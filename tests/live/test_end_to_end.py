"""The demo's incidents on a real Airflow, through the plugin, the real Bolt app and the terminal."""

import asyncio

import pytest

from bot.demo.scenes import SCENES, SHARED_FILE, Incidents
from tests.support.bot import running_bot
from tests.support.terminal import dagmedic

pytestmark = pytest.mark.live

LEFT_BEHIND = ("/variables/rates_url", "/variables/warehouse_url", "/pools/reporting_db", "/pools/warehouse")
IN_SLACK = {
    "scan_kpi": ["runs overlap", "max_active_runs=1", "scan_kpi.py"],
    "customer_export": ["heartbeat", "export_customers"],
    "regional_forecast": ["15 s to import", "fetch_regions_from_catalog"],
    "ledger_close": ["no task", "start_date"],
    "campaign_attribution": ["KeyError", "attribute_sales"],
    "refresh_dashboards": ["pool", "reindex_reporting_db"],
    "revenue_report": ["ingest_orders", "orders.csv"],
    "inventory_snapshot": ["Nothing is wrong", "last run", "next run"],
    "scan_kip": ["no DAG", "scan_kpi"],
}
IN_A_TERMINAL = {
    "scan_kpi": "overlap",
    "customer_export": "zombie",
    "regional_forecast": "parse-timeout",
    "ledger_close": "empty-run",
}


@pytest.fixture(scope="module")
async def bot(airflow, patient_slack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    async with running_bot(
        folder, airflow.environment(), port=airflow.callback_port, slack=patient_slack
    ) as bot:
        yield bot
        assert bot.slack.problems == []


@pytest.fixture(scope="module")
async def incidents(airflow, bot, between_daily_runs):
    with Incidents(airflow) as incidents:
        try:
            await asyncio.to_thread(incidents.stage, *SCENES)
            await asyncio.to_thread(incidents.wait_until_visible)
            yield incidents
        finally:
            files = (scene.file for scene in SCENES.values())
            await asyncio.to_thread(airflow.remove_files, SHARED_FILE, *files)
            for path in LEFT_BEHIND:
                airflow.api.request("DELETE", path)


@pytest.fixture(scope="module")
async def before_any_fix(airflow, bot, incidents):
    """What `why` says, asked before any test can have mended a scene."""
    answers = {("slack", dag_id): (await why(bot.slack.analyst, dag_id)).text for dag_id in IN_SLACK}
    viewer = airflow.environment("viewer")
    for dag_id in IN_A_TERMINAL:
        answers["terminal", dag_id] = await dagmedic("why", dag_id, "--json", environment=viewer)
    airflow.pause("scan_kpi")  # it has shown its overlap, and would keep the server busy
    return answers


@pytest.fixture
def slack(bot, before_any_fix):
    return bot.slack


async def why(person, dag):
    """The private answer, not an alert that arrives meanwhile, nor word that Airflow is slow."""
    return await person.ask(f"/airflow why {dag}", lambda message: message.ephemeral and message.buttons)


def alerts_about(slack, dag_id):
    return [message for message in slack.messages() if dag_id in message.text]


async def turns_green(airflow, incidents, dag_id):
    await asyncio.to_thread(airflow.wait_for_run, dag_id, incidents.first_run_id(dag_id), "success")


@pytest.mark.parametrize("dag_id", IN_SLACK)
async def test_why_in_slack(before_any_fix, dag_id):
    text = before_any_fix["slack", dag_id]
    assert [word for word in IN_SLACK[dag_id] if word.lower() not in text.lower()] == [], text


async def test_why_in_a_terminal_with_a_viewer_login(airflow, before_any_fix):
    answers = {dag_id: before_any_fix["terminal", dag_id].json for dag_id in IN_A_TERMINAL}
    assert {dag_id: answer["findings"][0]["cause"] for dag_id, answer in answers.items()} == IN_A_TERMINAL
    if airflow.major == 2:  # where only an Admin reads the event log
        assert answers["customer_export"]["findings"][0]["confidence"] != "high"
        assert "event log" in " ".join(answers["customer_export"]["not_checked"])


async def test_a_pasted_link_finds_the_dag(airflow, slack):
    answer = await why(slack.on_call, f"{airflow.url}/dags/campaign_attribution/grid")
    assert "KeyError" in answer.text


async def test_a_viewer_is_offered_no_fix(airflow, incidents, tmp_path):
    async with running_bot(tmp_path, airflow.environment("viewer"), over_http=True) as viewer:
        answer = await why(viewer.slack.on_call, "exchange_rates")
    assert "fetch_rates" in answer.text
    assert [action for action in answer.buttons if action.startswith("fix:")] == []


async def test_a_failure_is_one_alert_however_often_it_is_reported(bot, slack, incidents):
    await slack.wait_for_message("campaign_attribution")
    run = {"dag_id": "campaign_attribution", "run_id": incidents.first_run_id("campaign_attribution")}
    for body in (run, run, {**run, "task_id": "attribute_sales", "try_number": 1}):
        assert (await bot.callback(**body))[0] == 202
    # Signals are taken in turn, so these have been once a later failure shows.
    await slack.wait_for_message("ingest_orders")
    await slack.wait_until(lambda: "12 DAGs" in "".join(each.text for each in slack.messages()))
    assert len(alerts_about(slack, "campaign_attribution")) == 1


async def test_two_people_confirming_at_once_clear_the_zombie_once(airflow, slack, incidents):
    alert = await slack.wait_for_message("customer_export")
    people = (slack.on_call, slack.engineer)
    modals = [await (await each.click(alert, "fix:retry")).modal(lambda m: m.submit_label) for each in people]
    sent = await asyncio.gather(*(each.submit(modal) for each, modal in zip(people, modals, strict=True)))
    slack.replayed.add(modals[0].id)
    await sent[0].replay()

    await turns_green(airflow, incidents, "customer_export")
    await slack.wait_for_reply(alert, "worked", within=120)
    task = airflow.task("customer_export", incidents.first_run_id("customer_export"), "export_customers")
    assert (task["try_number"], task["max_tries"]) == (2, 1)
    assert slack.problems == []


async def test_a_storm_is_one_alert_and_one_confirmation_recovers_it(airflow, slack, incidents):
    alert = await slack.wait_for_message("12 DAGs")
    assert len(alerts_about(slack, "mart_")) == 1
    incidents.repair("storm")
    modal = await (await slack.on_call.click(alert, "fix:")).modal(lambda m: m.submit_label)
    await slack.on_call.submit(modal)
    for dag_id in SCENES["storm"].dag_ids:
        await turns_green(airflow, incidents, dag_id)


async def test_the_fix_offered_for_a_waiting_dag_mends_its_root(airflow, slack, incidents):
    incidents.repair("chain")
    answer = await why(slack.on_call, "revenue_report")
    modal = await (await slack.on_call.click(answer, "fix:retry")).modal(lambda m: m.submit_label)
    assert "load_orders" in modal.text
    await slack.on_call.submit(modal)
    await turns_green(airflow, incidents, "revenue_report")


async def test_the_stall_ends_when_the_pool_is_freed(airflow, incidents, before_any_fix):
    incidents.repair("stall")
    await turns_green(airflow, incidents, "refresh_dashboards")
