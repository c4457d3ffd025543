"""What a rule is asked about, and how a list of rules is run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bot.airflow.model import UNDER_WAY_STATES, Dag, Run, TaskInstance
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import tasks_in
from bot.evidence.answers import side_by_side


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
        return [each for each in tasks if not self.only or each.task_id in self.only]


Scope = TypeVar("Scope", DagScope, RunScope)
Rule = Callable[[Scope], Finding | list[Finding] | None]


def apply_rules(rules: Iterable[Rule[Scope]], scope: Scope) -> list[Finding]:
    """All their findings, in the rules' order. What the rules lack is read in one wave."""
    results = [each for each in side_by_side(partial(rule, scope) for rule in rules) if each]
    return [each for result in results for each in (result if isinstance(result, list) else [result])]
