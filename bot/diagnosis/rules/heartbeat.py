"""A running task whose heartbeat has stopped, in the minutes before Airflow gives up on it."""

from collections.abc import Collection
from datetime import timedelta

from bot.airflow.model import UNDER_WAY_STATES, Run
from bot.airflow.queries import GetServer, ListTaskInstances
from bot.core.text import say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import length
from bot.diagnosis.naming import on_host, run_name, task_name, task_subject
from bot.diagnosis.queries import tasks_in

DEFAULT_HEARTBEAT_TIMEOUT = timedelta(minutes=5)


def explain_missed_heartbeats(evidence: Evidence, run: Run, only: Collection[str]) -> list[Finding]:
    """Works on Airflow 3 only, where each heartbeat updates the task's row."""
    server, known = evidence.get(GetServer()), evidence.rule_config.limits.heartbeat_timeout
    timeout = known or DEFAULT_HEARTBEAT_TIMEOUT
    silence = timeout / 3
    under_way = evidence.items(tasks_in(run, *UNDER_WAY_STATES))
    is_old_enough = any(
        each.state == "running" and length(each, evidence.now) > silence for each in under_way
    )
    if server is None or server.major < 3 or not is_old_enough:
        return []
    silent = ListTaskInstances(
        dag_id=run.dag_id, run_id=run.run_id, states=("running",), updated_before=evidence.now - silence
    )
    task = next((each for each in evidence.items(silent) if not only or each.task_id in only), None)
    if task is None:
        return []
    host = on_host(task)
    assumed = "" if known else ", assuming the default"
    return [
        Finding(
            cause="zombie",
            subject=task_subject(task),
            confidence="medium",
            retry="unclear",  # its process may still be at work
            summary=say("{} still shows as running, but its heartbeat has stopped", task_name(task)),
            evidence=(
                say("It is in {}, and has sent no heartbeat{} for over {}.", run_name(run), host, silence),
                say("Airflow fails it after {} without one{}.", timeout, assumed),
            ),
            next_step=say(
                "Look at the worker. Retry only once Airflow has failed the task: it may yet recover."
            ),
            facts={"host": task.hostname} if task.hostname else {},
            alertable=False,  # its failure is alerted when it comes
        )
    ]
