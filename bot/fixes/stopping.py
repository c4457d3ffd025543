"""Finds tasks that Airflow shows as ended while their process may still be alive.

A task that is marked, or whose run times out, learns of it at a later heartbeat. Cleared before then, it
runs beside its old process. On Airflow 2 that process then records its own end as the new try's failure.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetLog, ListEvents
from bot.diagnosis.queries import RUN_MARKED, TASK_MARKED
from bot.fixes.context import FixContext

# Three heartbeats of 5 s, Airflow's default.
TIME_TO_STOP = timedelta(seconds=20)
# Airflow 2 also allows 20 s of `task_success_overtime` and 60 s of `killed_task_cleanup_time`.
LONGEST_STOP = timedelta(seconds=100)

_SAME_MOMENT = timedelta(seconds=2)
_LOGS_READ = 3
_STARTED = re.compile(r"Started process (\d+) to run task")


async def still_stopping(context: FixContext, run: Run, tasks: Sequence[TaskInstance]) -> list[TaskInstance]:
    is_2 = (await context.release()).major == 2
    since = context.now - (LONGEST_STOP if is_2 else TIME_TO_STOP)
    recent = [task for task in tasks if task.try_number and (end := _end_of(task, run)) and end > since]
    if any(not was_cut_off(task, run) for task in recent) and not await _may_be_marked(context, run, since):
        recent = [task for task in recent if was_cut_off(task, run)]
    if not is_2:
        return recent
    recent.sort(key=lambda task: _end_of(task, run) or since, reverse=True)
    alive = [task for task in recent[:_LOGS_READ] if not await _has_exited(context, task)]
    return alive + recent[_LOGS_READ:]


def was_cut_off(task: TaskInstance, run: Run) -> bool:
    """Whether its run's end skipped it. A task that a branch skipped ended before its run did."""
    if task.state != "skipped" or run.state != "failed":
        return False
    return task.end is None or (run.end is not None and task.end > run.end - _SAME_MOMENT)


def _end_of(task: TaskInstance, run: Run) -> datetime | None:
    if was_cut_off(task, run):
        return run.end
    return task.end if task.state in ("failed", "success", "skipped") else None


async def _may_be_marked(context: FixContext, run: Run, since: datetime) -> bool:
    marks = ListEvents(
        dag_id=run.dag_id,
        run_id=run.run_id,
        names=(TASK_MARKED, RUN_MARKED),
        since=since - TIME_TO_STOP,  # the event is written before the task's end
        limit=1,
    )
    page = await context.try_read(marks)
    return page is None or bool(page.items)


async def _has_exited(context: FixContext, task: TaskInstance) -> bool:
    query = GetLog(task.dag_id, task.run_id, task.task_id, task.map_index, task.try_number, finished=False)
    if (log := await context.try_read(query)) is None:
        return False
    # One try of a sensor has many processes, and only the last one matters.
    *earlier, last = _STARTED.split(log.text)
    was_killed = bool(earlier) and f"({earlier[-1]}) terminated with exit code" in last
    return was_killed or "Task exited with return code" in last
