"""A failure beside the task's last success: what every kind of change is weighed against."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Literal

from bot.airflow.model import Dag, TaskInstance
from bot.core.text import Text, say
from bot.diagnosis.findings import Finding
from bot.diagnosis.logs.verdict import Frame, LogVerdict

# What a cause can come from, whatever its error names.
Suspect = Literal["connection", "environment", "resources", "queue"]


@dataclass(frozen=True)
class Attempt:
    task: TaskInstance
    commit: str | None

    def began(self, otherwise: datetime) -> datetime:
        return self.task.start or self.task.end or otherwise


@dataclass(frozen=True, kw_only=True)
class Case:
    dag: Dag
    now: datetime
    failed: Attempt
    first: Attempt  # the first failure since `green`
    green: Attempt | None
    finding: Finding
    verdict: LogVerdict | None
    suspects: tuple[Suspect, ...]
    upstream: frozenset[str]

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.dag.file).name

    @property
    def frames(self) -> tuple[Frame, ...]:
        """Those in the team's own code, outermost first."""
        return self.verdict.frames if self.verdict else ()

    @property
    def frames_in_file(self) -> list[Frame]:
        return [each for each in self.frames if PurePosixPath(each.file).name == self.file_name]

    @property
    def other_file(self) -> str | None:
        """The helper that raised the error, if the DAG's own file did not."""
        name = PurePosixPath(self.frames[-1].file).name if self.frames else None
        return None if name == self.file_name else name

    @property
    def error(self) -> str:
        return "\n".join([(self.verdict and self.verdict.message) or "", self.finding.excerpt])

    @property
    def quoted_words(self) -> set[str]:
        """The names that the error singles out: a key, a column, a module."""
        named = re.findall(r"""['"`]([\w./:-]+)['"`]""", self.error)
        named += [self.finding.thing.name] if self.finding.thing else []
        return {word for name in named for word in re.findall(r"[^\W\d]\w+", name)}

    def error_names(self, name: str) -> bool:
        return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", self.error))

    def before_first_failure(self, when: datetime) -> Text:
        lead = (self.first.task.end or self.now) - when
        return say("{} before the first failure", lead)
