"""Runbooks as the rest of the bot sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bot.core.severity import Severity
from bot.diagnosis.causes import Cause
from bot.diagnosis.findings import Resource, RetryOutlook
from bot.diagnosis.logs.signature import Signature

Platform = Literal["self-hosted", "composer", "mwaa", "astro"]

HEADINGS = {"meaning": "Meaning", "impact": "Impact", "confirm": "How to confirm", "todo": "What to do"}


@dataclass(frozen=True)
class Problem:
    file: Path
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class RunbookError(Exception):
    """A fault at one line of a runbook file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Passage:
    """A piece of Jinja Markdown, and where it begins."""

    file: Path
    line: int
    source: str


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Runbook(Cause):
    cause: str
    title: str
    severity: Severity = "warning"
    retry: RetryOutlook = "unclear"
    signatures: tuple[Signature, ...] = ()
    parts: Mapping[str, Passage] = field(default_factory=dict)
    origin: Literal["built-in", "team", "overridden"] = "built-in"


@dataclass(frozen=True)
class Note:
    """What a team adds to the runbooks of certain DAGs or causes. An empty list matches all."""

    dags: tuple[str, ...]
    causes: tuple[str, ...]
    links: tuple[Link, ...]
    text: Passage


@dataclass(frozen=True)
class RunbookContext:
    """All that a template can see. Teams' runbooks rely on these names: add with care, never remove."""

    deployment: str | None = None
    dag_id: str | None = None
    task_id: str | None = None
    run_id: str | None = None
    file: str | None = None
    airflow: int | None = None
    platform: Platform = "self-hosted"
    url: str | None = None
    exception_type: str | None = None
    thing: Resource | None = None
    command: str = "/airflow"
    facts: Mapping[str, object] | None = None
    found: Mapping[str, str] | None = None


@dataclass(frozen=True)
class FilledRunbook:
    """The title and the links' labels are plain text; the rest is CommonMark."""

    cause: str
    title: str
    meaning: str
    impact: str
    confirm: str
    todo: str
    next_step: str
    notes: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()

    def markdown(self) -> str:
        """The four parts under their headings, then the team's notes."""
        sections = [f"## {heading}\n\n{getattr(self, part)}" for part, heading in HEADINGS.items()]
        if self.notes:
            sections += ["## From your team", *self.notes]
        return "\n\n".join(sections)
