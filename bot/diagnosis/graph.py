"""The dependencies between a DAG's tasks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bot.airflow.model import Task, TaskInstance

SUB_DAG = "SubDagOperator"  # Airflow 2 only


def parents_of(tasks: Mapping[str, Task]) -> dict[str, list[str]]:
    parents = defaultdict(list)
    for task in tasks.values():
        for child in task.downstream:
            parents[child].append(task.task_id)
    return parents


def with_upstream(tasks: Mapping[str, Task], task_ids: Iterable[str]) -> set[str]:
    return reachable(task_ids, parents_of(tasks))


def with_downstream(tasks: Mapping[str, Task], task_ids: Iterable[str]) -> set[str]:
    return reachable(task_ids, {task.task_id: task.downstream for task in tasks.values()})


def is_sensor(task: Task | TaskInstance) -> bool:
    """The API gives only the operator's name, and by convention a sensor's says so."""
    return "sensor" in task.operator.lower()


def only_waits(task: TaskInstance) -> bool:
    """Whether its time is spent on something else's work."""
    return is_sensor(task) or starts_a_run(task)


def starts_a_run(task: TaskInstance) -> bool:
    return task.triggers_a_run or task.operator == SUB_DAG


def one_per_task(instances: Iterable[TaskInstance]) -> list[TaskInstance]:
    """Of a task's map indexes or runs, the last one is kept."""
    return list({each.task_id: each for each in instances}.values())


def reachable(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    seen = set(starts)
    frontier = list(seen)
    while frontier:
        fresh = set(edges.get(frontier.pop(), ())) - seen
        seen |= fresh
        frontier.extend(fresh)
    return seen
