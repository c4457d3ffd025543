"""An Airflow in memory that can be asked why, for what a real one cannot stage quickly."""

from dataclasses import replace
from datetime import timedelta

from bot.advice.adviser import Adviser
from bot.airflow.queries import AIRFLOW
from bot.diagnosis.changes.copies import STORE
from bot.diagnosis.evidence import RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.why import why
from bot.evidence.sources import Sources
from bot.runbooks import Library, RunbookContext
from bot.settings.deployments import Limits
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock, words_of

LIBRARY = Library.load()
NOW = HandClock().now
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def log(*lines, at=NOW):
    return "\n".join(f"[{at.isoformat()}] {{taskinstance.py:1}} INFO - {line}" for line in lines)


def raised(error, *before):
    return (
        f"{log('Starting attempt 1 of 1', *before)}\n"
        f"[{NOW.isoformat()}] {{taskinstance.py:1}} ERROR - Task failed with exception\n"
        'Traceback (most recent call last):\n  File "/opt/airflow/dags/orders.py", line 12, in load\n'
        f"{error}\n"
    )


BUG = raised("KeyError: 'currency'")
REFUSED = raised("ConnectionRefusedError: [Errno 111] Connection refused")
CUT_OFF = log("Starting attempt 1 of 1", "Exported batch 1 of 5")


class Scenery(FakeAirflow):
    def __init__(self, version="3.3.2", **limits):
        super().__init__(HandClock(), version)
        self.rule_config = RuleConfig(causes=LIBRARY, limits=Limits(**limits))
        self.waves = 0

    async def why(self, dag_id, run_id=None, task_id=None):
        self.waves, self.asked = -1, []

        def ask(evidence):
            self.waves += 1
            return why(evidence, dag_id, run_id, task_id)

        sources = Sources({AIRFLOW: self, STORE: self, **self.other_sources}, self.now)
        diagnosis, _ = await examine(
            ask, sources, replace(self.rule_config, sources=frozenset(self.other_sources))
        )
        self.words = words_of(Adviser(LIBRARY, RunbookContext(airflow=self.server.major)).answer(diagnosis))
        return diagnosis

    async def causes(self, *question):
        return [each.cause for each in (await self.why(*question)).findings]

    async def first(self, *question):
        return (await self.why(*question)).findings[0]

    def add_history(self, dag_id, *states, task_id="load", took=MINUTE, **fields):
        """Hourly runs of one task, oldest first, up to an hour ago."""
        for hours, state in zip(range(len(states), 0, -1), states, strict=True):
            run = self.add_run(dag_id, state, start=NOW - hours * HOUR, took=took)
            self.add_task(run, task_id, state, log=BUG if state == "failed" else "", **fields)

    def add_waiting(self, dag_id, task_id, state, waited=30 * MINUTE, **fields):
        return self.add_task(self.add_run(dag_id, "running", took=waited), task_id, state, **fields)

    def add_sensor(self, dag_id, awaited, state="up_for_reschedule", date=NOW - HOUR, **run_fields):
        """A run whose task `wait` asks for the task `load` of `awaited`, with its own `load` after it."""
        self.add_dag(dag_id, tasks=["wait", "load"])
        run = self.add_run(dag_id, "failed" if state == "failed" else "running", start=date, **run_fields)
        poke = f"Poking for tasks ['load'] in dag {awaited} on {date.isoformat()} ... "
        timeout = raised("airflow.exceptions.AirflowSensorTimeout: Sensor has timed out", poke)
        text = (
            timeout
            if state == "failed"
            else log(poke, "Rescheduling task, marking task as UP_FOR_RESCHEDULE")
        )
        self.add_task(run, "load", "upstream_failed" if state == "failed" else "none")
        return self.add_task(
            run, "wait", state, log=text, operator="ExternalTaskSensor", external_dag_id=awaited
        )
