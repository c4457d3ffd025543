"""Tasks that Airflow failed because another one did, in a DAG with `fail_fast`."""

import re
from dataclasses import replace

from bot.airflow.model import Run
from bot.airflow.queries import GetServer, ListEvents
from bot.core.text import say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import names, run_fix
from bot.diagnosis.queries import log_text, tasks_in

# What the log of a task that was stopped seems to say.
SYMPTOMS = (UNKNOWN, "state-changed-externally", "sigterm")
_FORCED = re.compile(r"Forcing task (\S+) to fail due to dag's `fail_stop`")


def forced_in(run: Run) -> ListEvents:
    return ListEvents(dag_id=run.dag_id, run_id=run.run_id, names=("fail task",))


def stopped_in(evidence: Evidence, run: Run) -> set[str]:
    """Airflow 3 has an event for each. Airflow 2 names them in the log of the task that failed first."""
    failed, server = evidence.items(tasks_in(run, "failed")), evidence.get(GetServer())
    if server is None or len({each.task_id for each in failed}) < 2:
        return set()
    first = min(failed, key=lambda each: each.end or evidence.now)
    if server.major == 2:
        return set(_FORCED.findall(log_text(evidence, first)))
    events = evidence.items(forced_in(run))
    forced = {event.task_id: event.when for event in reversed(events)}
    return {
        each.task_id
        for each in failed
        if each.task_id in forced and (each.start is None or each.start <= forced[each.task_id])
    }


def without_the_stopped(evidence: Evidence, run: Run, findings: list[Finding]) -> list[Finding]:
    stopped = stopped_in(evidence, run) if any(each.cause in SYMPTOMS for each in findings) else set()
    rest = [each for each in findings if each.subject.task_id not in stopped]
    if not stopped or not rest:
        return findings
    line = say(
        "`fail_fast` then stopped {}, and skipped all that had not started. A retry leaves those skipped.",
        names(sorted(stopped)),
    )
    fixes = (run_fix("clear-run", run), *rest[0].fixes)
    return [replace(rest[0], evidence=(*rest[0].evidence, line), fixes=fixes), *rest[1:]]
