"""What each task is for.

Airflow's API gives a task's operator, trigger rule and edges, and no more. Where those leave the purpose
open, as between a fallback and a failure notice, the words in the task's id decide.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Literal

from bot.airflow.model import Task
from bot.diagnosis.graph import is_sensor, parents_of, reachable

Role = Literal[
    "work",
    "fallback",  # does the work of a task that failed
    "setup",
    "teardown",  # Airflow's own, or a clean-up that runs whatever happened
    "watcher",  # reports how other tasks ended, or fails the run for them
    "branch",
    "gate",  # a short circuit, or LatestOnly
    "sensor",
    "marker",  # does nothing, as EmptyOperator
]

TEARDOWN_RULE = "all_done_setup_success"
AFTER_FAILURE_RULES = ("one_failed", "all_failed")
_WHATEVER_HAPPENED_RULES = ("all_done", "all_done_min_one_success", "one_done")
_MARKERS = ("EmptyOperator", "DummyOperator", "ExternalTaskMarker")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLEANS = re.compile(
    r"\b(?:clean ?up|clean (?:te?mp|stag|scratch)\w*|tear ?down|delete|terminate|stop|drop|remove|destroy"
    r"|release|unlock|shut ?down|roll ?back|revert|undo|purge|scale down)\b"
)
_REPORTS = re.compile(
    r"\b(?:watch\w*|notif\w+|alert\w*|alarm|e?mail|smtp|slack|teams|discord|telegram|pager\w*|page|opsgenie"
    r"|ticket|jira|incident|status|fail|fail(?:ed|ures?)|errors?)\b"
)
_STANDS_IN = re.compile(
    r"\b(?:fall ?back|fail ?over|secondary|alternat\w+|standby|mirror|replica|(?:from|use) \w+)\b"
)
_MOVES_DATA = re.compile(r"\b(?:backup|cached?|(?:re|down)?load|fetch|extract|ingest|pull|import|sync)\b")


class TaskGraph:
    """A DAG's tasks, with their roles."""

    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self.tasks = tasks
        parents = parents_of(tasks)
        self.parents = {name: sorted(parents.get(name, ())) for name in tasks}
        self.children = {
            name: [each for each in task.downstream if each in tasks] for name, task in tasks.items()
        }

    @cached_property
    def order(self) -> list[str]:
        """Each task after those that it depends on."""
        return list(TopologicalSorter(dict(sorted(self.parents.items()))).static_order())

    @cached_property
    def roles(self) -> dict[str, Role]:
        roles: dict[str, Role] = {}
        for name in reversed(self.order):
            roles[name] = self._role(self.tasks[name], roles)
        for name in self.order:
            if self.tasks[name].trigger_rule == TEARDOWN_RULE:
                roles |= {each: "setup" for each in self.setups_of(name) if roles[each] == "work"}
        return roles

    def role(self, task_id: str) -> Role:
        """A task that the DAG no longer has counts as work."""
        return self.roles.get(task_id, "work")

    def is_work(self, task_id: str) -> bool:
        return self.role(task_id) in ("work", "fallback")

    def before(self, *task_ids: str) -> set[str]:
        return reachable((each for name in task_ids for each in self.parents.get(name, ())), self.parents)

    def after(self, *task_ids: str) -> set[str]:
        return reachable((each for name in task_ids for each in self.children.get(name, ())), self.children)

    def in_order(self, task_ids: set[str]) -> list[str]:
        return [name for name in self.order if name in task_ids]

    def setups_of(self, teardown: str) -> list[str]:
        """A setup leads to its teardown both directly and through the work between them."""
        parents = self.parents.get(teardown, [])
        above, below = self.before(*parents), self.after(*parents)
        return [name for name in parents if name in above and name not in below]

    def teardowns_after(self, task_id: str) -> list[str]:
        """Those that undo a setup which the task works within."""
        before = self.before(task_id) if self.is_work(task_id) else set()
        return [
            name
            for name in self.in_order(self.after(task_id))
            if self.tasks[name].trigger_rule == TEARDOWN_RULE and before.intersection(self.setups_of(name))
        ]

    def setups_for(self, task_id: str) -> list[str]:
        setups = {name for each in self.teardowns_after(task_id) for name in self.setups_of(each)}
        return self.in_order(setups & self.before(task_id))

    def _role(self, task: Task, later: Mapping[str, Role]) -> Role:
        operator = task.operator.lower()
        if task.trigger_rule == TEARDOWN_RULE:
            return "teardown"
        if task.operator in _MARKERS:
            return "marker"
        if "branch" in operator:
            return "branch"
        if "shortcircuit" in operator or "latestonly" in operator:
            return "gate"
        if is_sensor(task):
            return "sensor"
        if task.trigger_rule not in (*AFTER_FAILURE_RULES, *_WHATEVER_HAPPENED_RULES):
            return "work"
        words = _words(f"{task.task_id.rpartition('.')[2]} {task.operator}")
        work_after = [name for name in self.after(task.task_id) if later[name] in ("work", "fallback")]
        if task.trigger_rule in AFTER_FAILURE_RULES:
            return self._role_after_a_failure(task, words, work_after)
        if work_after:
            return "work"
        return "teardown" if _CLEANS.search(words) else "watcher" if _REPORTS.search(words) else "work"

    def _role_after_a_failure(self, task: Task, words: str, work_after: list[str]) -> Role:
        """In doubt it is no fallback, since that would call missing data present."""
        if _CLEANS.search(words):
            return "teardown"
        if _REPORTS.search(words):
            return "watcher"
        rejoins = any(
            self.tasks[name].trigger_rule.startswith(("one_success", "none_failed"))
            for name in {*work_after, *self.before(*work_after)} & self.after(task.task_id)
        )
        return "fallback" if rejoins or _STANDS_IN.search(words) or _MOVES_DATA.search(words) else "watcher"


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
