"""A run or task in a state that a newer Airflow has added. Such a state is never taken as healthy."""

from collections.abc import Sequence

from bot.airflow.model import AWAITING_INPUT, UNDER_WAY_STATES, Run, TaskInstance
from bot.core.text import Text, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import run_name, run_subject, task_name


def explain_unknown_run_state(evidence: Evidence, run: Run) -> Finding:
    return _finding(evidence, run, run, run_name(run))


def explain_unknown_task_state(
    evidence: Evidence, run: Run, under_way: Sequence[TaskInstance]
) -> Finding | None:
    task = next((each for each in under_way if each.state not in (*UNDER_WAY_STATES, AWAITING_INPUT)), None)
    return _finding(evidence, run, task, task_name(task)) if task else None


def _finding(evidence: Evidence, run: Run, work: Run | TaskInstance, name: Text) -> Finding:
    since = work.start or run.start or run.run_after
    return unexplained(
        subject=run_subject(run),
        summary=say("{} is `{}`, a state that dagmedic does not know", name, work.state),
        evidence=(say("So it cannot tell whether {} is healthy.", run_name(run)),),
        next_step=say("Open the run in Airflow. A newer dagmedic may know this state."),
        since=since,
        alertable=evidence.now - since > evidence.settings.stalled_after,
    )
