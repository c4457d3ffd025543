"""Tasks that hold every slot while they only wait."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.airflow.model import TaskInstance
from bot.core.text import Text, say
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import only_waits, with_upstream
from bot.diagnosis.history import length
from bot.diagnosis.naming import names, task_name
from bot.diagnosis.queries import tasks_of
from bot.diagnosis.rules.slot_wait import Wait

LONGER_THAN_A_POKE = timedelta(seconds=30)  # a sensor in reschedule mode also runs, but briefly


def held_by_waiters(
    finding: Finding, wait: Wait, holders: Sequence[TaskInstance], slots: Text
) -> Finding | None:
    """Rewrites the finding if the slots are held by tasks that only wait, and so may never finish."""
    now = wait.evidence.now
    is_idle = all(each.state == "running" and only_waits(each) for each in holders)
    if not holders or not is_idle or min(length(each, now) for each in holders) < LONGER_THAN_A_POKE:
        return None
    waiters = names(f"{each.dag_id}.{each.task_id}" for each in holders)
    mode = "deferrable=True" if any(each.triggers_a_run for each in holders) else 'mode="reschedule"'
    lasting = say("Set `{}` on {}, which frees the slot during the wait.", mode, waiters)
    if not all(_waits_for(each, wait) for each in holders):
        line = say("Those tasks only wait. If it is for this task's output, neither side can go on.")
        return replace(finding, evidence=(*finding.evidence, line), next_step=lasting)
    return replace(
        finding,
        cause="sensor-deadlock",
        summary=say(
            "deadlock: {} needs {}, and every one is held by a task that waits for it",
            task_name(wait.task),
            slots,
        ),
        next_step=say(
            "{} {}", lasting, "For now, add a slot." if finding.fixes else "Then restart what waits."
        ),
        facts=finding.facts | {"mode": mode},
        alertable=True,
    )


def _waits_for(holder: TaskInstance, wait: Wait) -> bool:
    task = wait.task
    needed = with_upstream(tasks_of(wait.evidence, task.dag_id), holder.external_task_ids)
    return holder.external_dag_id == task.dag_id and (not needed or task.task_id in needed)
