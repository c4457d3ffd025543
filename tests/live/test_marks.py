"""A real Airflow shows whether a green task ran again or was only marked."""

import asyncio
from functools import partial

import pytest

from bot.demo.airflow.stage import run_path
from tests.support.bot import running_bot
from tests.support.replica import eventually

pytestmark = pytest.mark.live

DAGS = ("marks_marked", "marks_rerun")
QUICK_TO_CALL_IT_HUNG = """
[diagnosis]
stalled_after = "2s"
hung_margin = "2s"
hung_without_history = "6s"
[alerts]
look_after = "2s"
[[alerts.routes]]
dags = "marks_hung"
[[alerts.routes]]
mode = "off"
"""


def fail(airflow):
    airflow.unpause(*DAGS)
    for dag_id in DAGS:
        airflow.trigger(dag_id, "red")
    for dag_id in DAGS:
        airflow.wait_for_run(dag_id, "red", "failed")


def mark_success(airflow, dag_id, run_id, task_id):
    mark = {"new_state": "success"} | ({"dry_run": False} if airflow.major == 2 else {})
    airflow.api.call("PATCH", f"{run_path(dag_id, run_id)}/taskInstances/{task_id}", mark)


def mend(airflow):
    mark_success(airflow, "marks_marked", "red", "load")
    airflow.api.call("POST", f"{run_path('marks_rerun', 'red')}/clear", {"dry_run": False})


async def test_a_task_marked_in_airflow_has_not_recovered(airflow, tmp_path):
    with airflow.dags("marks", *DAGS):
        await asyncio.to_thread(fail, airflow)
        async with running_bot(tmp_path, airflow.environment("viewer")) as bot:
            for dag_id in DAGS:
                await bot.callback(dag_id=dag_id, run_id="red", task_id="load")
            marked, rerun = [await bot.slack.wait_for_message(dag_id) for dag_id in DAGS]
            await asyncio.to_thread(mend, airflow)
            await bot.slack.wait_for_update(marked, "marked as a success, with the work not done", within=240)
            await bot.slack.wait_for_update(rerun, "recovered", within=240)


async def has_polled(bot):
    """What goes wrong before then belongs to the startup summary."""
    _, state = await bot.runtime.polls.get("default")
    return state.cursor


async def test_a_hung_task_marked_in_airflow_has_not_recovered(airflow, tmp_path):
    settings = airflow.environment("viewer") | {"DAGMEDIC_POLL_SECONDS": "1"}
    with airflow.dags("marks", "marks_hung"):
        await asyncio.to_thread(airflow.unpause, "marks_hung")
        async with running_bot(tmp_path, settings, toml=QUICK_TO_CALL_IT_HUNG) as bot:
            await eventually(partial(has_polled, bot), "the first poll")
            await asyncio.to_thread(airflow.trigger, "marks_hung", "slow")
            alert = await bot.slack.wait_for_message("looks hung", within=120)
            await asyncio.to_thread(mark_success, airflow, "marks_hung", "slow", "wait")
            await bot.slack.wait_for_update(alert, "marked as a success, with the work not done", within=120)
