"""What a rule is asked about, and how a list of rules is run."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bot.airflow.model import UNDER_WAY_STATES, UNMAPPED, Dag, Run, TaskInstance
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import tasks_in
from bot.evidence.answers import side_by_side

INDEXED = re.compile(r"(.+?)\s*\[\s*(\d{1,9})\s*\]?")


@dataclass(frozen=True)
class DagScope:
    evidence: Evidence
    dag: Dag
    follower: Follower


@dataclass(frozen=True)
class RunScope:
    evidence: Evidence
    run: Run
    follower: Follower
    only: Collection[str]  # the tasks that were asked about; empty for all

    @property
    def under_way(self) -> list[TaskInstance]:
        tasks = self.evidence.items(tasks_in(self.run, *UNDER_WAY_STATES))
        return [each for each in tasks if is_asked_about(each, self.only)]


def asked_index(only: Collection[str]) -> tuple[str, int] | None:
    """A question about one map index has it among its tasks, written as `load[2]`."""
    found = next(filter(None, map(INDEXED.fullmatch, only)), None)
    return (found[1], int(found[2])) if found else None


def is_asked_about(instance: TaskInstance, only: Collection[str]) -> bool:
    if only and instance.task_id not in only:
        return False
    if instance.map_index == UNMAPPED or not (asked := asked_index(only)):
        return True
    # The tasks of a mapped group run index by index.
    group = asked[0].rpartition(".")[0]
    is_in_step = instance.task_id == asked[0] or (group and instance.task_id.startswith(f"{group}."))
    return not is_in_step or instance.map_index == asked[1]


Scope = TypeVar("Scope", DagScope, RunScope)
Rule = Callable[[Scope], Finding | list[Finding] | None]


def apply_rules(rules: Iterable[Rule[Scope]], scope: Scope) -> list[Finding]:
    """All their findings, in the rules' order. What the rules lack is read in one wave."""
    results = [each for each in side_by_side(partial(rule, scope) for rule in rules) if each]
    return [each for result in results for each in (result if isinstance(result, list) else [result])]
