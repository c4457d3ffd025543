"""How long a DAG's runs and tasks usually take."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.airflow.queries import ListRuns, ListTaskInstances
from bot.diagnosis.history import green_lengths, is_suspiciously_instant, typical
from bot.fixes.context import FixContext

_RUNS_TIMED = 25
_RUNS_OPENED = 3


@dataclass(frozen=True)
class UsualTimes:
    run: timedelta | None
    tasks: dict[str, timedelta]  # longest first; a mapped task counts from its first start to its last end


async def usual_times(context: FixContext, dag_id: str) -> UsualTimes:
    latest = await context.items(ListRuns(dag_id=dag_id, states=("success",), limit=_RUNS_TIMED))
    green = [run for run in latest if not is_suspiciously_instant(run)]
    lengths = defaultdict(list)
    for run in green[:_RUNS_OPENED]:
        query = ListTaskInstances(dag_id=dag_id, run_id=run.run_id, states=("success",), limit=500)
        moments: dict[str, list[datetime]] = defaultdict(list)
        for task in await context.items(query):
            if task.start and task.end:
                moments[task.task_id] += [task.start, task.end]
        for task_id, times in moments.items():
            lengths[task_id].append(max(times) - min(times))
    tasks = {task_id: typical(each) or timedelta() for task_id, each in lengths.items()}
    return UsualTimes(typical(green_lengths(green)), dict(sorted(tasks.items(), key=lambda each: -each[1])))
