"""The main job on a real Airflow: a failure becomes an alert, `why` explains it, and a fix mends it."""

import asyncio

import pytest

from tests.support.bot import running_bot
from tests.support.terminal import dagmedic, mcp_client

pytestmark = [pytest.mark.live, pytest.mark.smoke]

DAG = "main_job_orders"
PATIENCE = 240


async def test_from_a_failure_to_a_green_run(airflow, tmp_path):
    with airflow.dags("main_job", DAG):
        # The poll is off, so only the plugin can tell the bot.
        async with running_bot(tmp_path, airflow.environment(), port=airflow.callback_port) as bot:
            slack = bot.slack
            await asyncio.to_thread(airflow.unpause, DAG)
            run_id = await asyncio.to_thread(airflow.trigger, DAG)
            alert = await slack.wait_for_message(lambda each: "fix:retry" in each.buttons, within=PATIENCE)
            await slack.wait_for_update(alert, "Connection reset by peer", within=PATIENCE)
            assert f"{DAG}: load_orders failed" in alert.text
            await asyncio.to_thread(airflow.wait_for_run, DAG, run_id, "failed")

            answer = await slack.analyst.ask(f"/airflow why {DAG}", lambda m: m.ephemeral and m.buttons)
            assert "load_orders" in answer.text
            assert "Connection reset by peer" in answer.text
            viewer = airflow.environment("viewer")
            as_viewer = await dagmedic("why", DAG, "--json", environment=viewer, forked=False)
            assert [each["cause"] for each in as_viewer.json["findings"]] == ["network"]
            async with mcp_client(viewer) as agent:
                assert (await agent.call_tool("why", {"dag_id": DAG})).structured_content == as_viewer.json

            modal = await (await slack.on_call.click(alert, "fix:retry")).modal(lambda m: m.submit_label)
            assert "load_orders will be cleared" in modal.text
            await slack.on_call.submit(modal)
            await slack.wait_for_reply(alert, "It worked", within=PATIENCE)
            await slack.wait_for_update(alert, "recovered", within=PATIENCE)

            await asyncio.to_thread(airflow.wait_for_run, DAG, run_id, "success")
            tries = [airflow.task(DAG, run_id, task)["try_number"] for task in ("load_orders", "publish")]
            assert tries == [2, 1]
            assert (slack.messages(), slack.problems) == ([alert], [])
