"""What a rule of `check` is given, and what it finds."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from bot.airflow.model import Dag, DagDetails
from bot.core.text import Text
from bot.diagnosis.dag_file.arguments import change_argument
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import CodeChange
from bot.diagnosis.outcomes.roles import TaskGraph


@dataclass(frozen=True, kw_only=True)
class Risk:
    cause: str
    severity: Literal["warning", "info"] = "warning"
    summary: Text
    evidence: tuple[Text, ...]
    next_step: Text
    change: CodeChange | None = None


@dataclass(frozen=True)
class CheckedDag:
    evidence: Evidence
    dag: Dag
    details: DagDetails
    graph: TaskGraph
    lengths: list[timedelta]  # of green runs, newest first
    source: str | None

    def change(self, name: str, value: str) -> CodeChange:
        return change_argument(self.source, self.dag.dag_id, self.dag.file, name, value)
