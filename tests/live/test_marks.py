"""A real Airflow shows whether a green task ran again or was only marked."""

import asyncio

import pytest

from bot.demo.airflow.stage import run_path
from tests.support.bot import running_bot

pytestmark = pytest.mark.live

DAGS = ("marks_marked", "marks_rerun")


def fail(airflow):
    airflow.unpause(*DAGS)
    for dag_id in DAGS:
        airflow.trigger(dag_id, "red")
    for dag_id in DAGS:
        airflow.wait_for_run(dag_id, "red", "failed")


def mend(airflow):
    mark = {"new_state": "success"} | ({"dry_run": False} if airflow.major == 2 else {})
    airflow.api.call("PATCH", f"{run_path('marks_marked', 'red')}/taskInstances/load", mark)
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
