"""`why` while a part of a real Airflow is stopped."""

import asyncio

import pytest

from bot.demo.airflow.stage import wait_for
from bot.diagnosis.recording import Question
from tests.diagnosis.staged import OUTAGES
from tests.live.test_rules import ask

pytestmark = pytest.mark.live

DAG = "rules_outage"
SOURCE = f"""
from datetime import datetime

from airflow import DAG

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
except ImportError:
    from airflow.operators.empty import EmptyOperator

with DAG("{DAG}", schedule=None, start_date=datetime(2025, 1, 1)):
    EmptyOperator(task_id="load")
"""


def test_a_stopped_component_outranks_the_stall_that_it_causes(airflow):
    server, components, found = airflow.server, OUTAGES[airflow.major], {}
    airflow.write_file(f"{DAG}.py", SOURCE)
    try:
        airflow.wait_for_dags(DAG)
        airflow.unpause(DAG)
        airflow.wait_for_run(DAG, airflow.trigger(DAG, "before"), "success")
        for component in components:
            server.stop(component)
            part = component.replace("-", "_")
            wait_for(f"the {component} to be missed", lambda part=part: not airflow.api.is_healthy(part))
            if component == "scheduler":
                airflow.trigger(DAG, "during")
            (answer,) = asyncio.run(ask(airflow, {f"{part}_down": Question(DAG)})).values()
            found[component] = (answer.findings[0].cause, answer.findings[0].subject.name)
    finally:
        server.start(*components)
        airflow.remove_files(f"{DAG}.py")
    assert found == {component: ("component-down", component) for component in components}
