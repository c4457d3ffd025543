"""Airflow's own parts."""

from datetime import timedelta

from bot.airflow.model import Component, TaskInstance
from bot.airflow.queries import GetHealth
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.rules.ids import COMPONENT_DOWN

JUST_STOPPED = timedelta(minutes=1)

# Worst first: the parts further down cannot work without the database.
_WHAT_STOPS = {
    "database": "Nothing in Airflow works without it: no task starts, and running ones cannot report back.",
    "scheduler": "No run or task starts in any DAG until it is back.",
    "dag-processor": "Edits to DAG files are not picked up and DAG callbacks wait. Tasks still run.",
    "triggerer": "Deferred tasks do not wake until it is back. Other tasks still run.",
}


def explain_components(evidence: Evidence) -> list[Finding]:
    down = {each.name: each for each in evidence.get(GetHealth()) or () if not each.healthy}
    if "database" in down:  # the others' heartbeats are kept in it, so they only look dead
        return [_down(evidence, down["database"])]
    return [_down(evidence, each) for name in _WHAT_STOPS for each in down.values() if each.name == name]


def component_down(evidence: Evidence, *names: str) -> Finding | None:
    return next((each for each in explain_components(evidence) if each.subject.name in names), None)


def explain_no_triggerer(evidence: Evidence, deferred: TaskInstance) -> Finding | None:
    """Airflow's health has no status for a triggerer that was never started."""
    health = evidence.get(GetHealth())
    if not health or any(each.name == "triggerer" for each in health):
        return component_down(evidence, "triggerer")
    return Finding(
        cause="no-triggerer",
        subject=Subject(kind="component", name="triggerer"),
        confidence="high",
        retry="futile",
        summary=say("a task is deferred, and no triggerer runs to wake it"),
        evidence=(
            say("`{}.{}` is deferred, in run `{}`.", deferred.dag_id, deferred.task_id, deferred.run_id),
            say("Airflow has no record of any triggerer, so no deferred task in any DAG can go on."),
        ),
        since=deferred.start,
    )


def scheduling_stopped(evidence: Evidence) -> Finding | None:
    return component_down(evidence, "database", "scheduler")


def _down(evidence: Evidence, component: Component) -> Finding:
    label = component.name.replace("dag-", "DAG ")
    beat = component.last_heartbeat
    seen = say("; its last heartbeat was {} ago, at {}", evidence.now - beat, beat) if beat else Text()
    # Airflow 3.0 and 3.1 call a DAG processor unhealthy after 10 s of silence, which a busy one reaches.
    is_recent = beat is not None and evidence.now - beat < JUST_STOPPED
    if is_recent:
        seen = say("{}, so it may only be busy or restarting", seen)
    return Finding(
        cause=COMPONENT_DOWN,
        subject=Subject(kind="component", name=component.name),
        confidence="medium" if is_recent else "high",
        retry="futile",
        summary=say("Airflow's {} is down", label),
        evidence=(say("Airflow reports it as unhealthy{}.", seen), say(_WHAT_STOPS[component.name])),
        facts={"component": component.name},
        since=beat,
    )
