"""Our runbooks and a team's, merged."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from bot.core.severity import Severity
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.findings import Resource
from bot.diagnosis.logs.signature import Signature
from bot.runbooks import templates
from bot.runbooks.files import read_file
from bot.runbooks.frontmatter import suggestion
from bot.runbooks.markdown import first_step
from bot.runbooks.model import (
    HEADINGS,
    FilledRunbook,
    Note,
    Passage,
    Problem,
    Runbook,
    RunbookContext,
    RunbookError,
)

_PACKAGED = Path(__file__).with_name("built_in")
BUILT_IN_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "runbooks"

EXAMPLE = RunbookContext(
    deployment="production",
    dag_id="daily_sales",
    task_id="load",
    run_id="scheduled__2026-01-01T00:00:00+00:00",
    file="dags/daily_sales.py",
    airflow=3,
    url="https://airflow.example.com/dags/daily_sales",
    exception_type="OSError",
    thing=Resource("host", "db.example.com"),
)


@dataclass(frozen=True)
class Library:
    runbooks: Mapping[str, Runbook]
    notes: Sequence[Note] = ()
    problems: Sequence[Problem] = ()

    @classmethod
    def load(cls, team_folder: Path | None = None) -> "Library":
        """A team's file that cannot be used is left out and listed in `problems`."""
        runbooks = dict(_built_in())
        notes: list[Note] = []
        problems: list[Problem] = []
        if team_folder and not team_folder.is_dir():
            problems.append(Problem(team_folder, 1, "there is no such folder of runbooks"))
        for path in _markdown_files(team_folder) if team_folder else ():
            try:
                item = read_file(path, _built_in())
                if isinstance(item, Note):
                    notes.append(item)
                elif runbooks.get(item.cause) is not _built_in().get(item.cause):
                    raise RunbookError(1, f"another file already defines `{item.cause}`")
                else:
                    runbooks[item.cause] = item
            except RunbookError as error:
                problems.append(Problem(path, error.line, str(error)))
        return cls(runbooks, notes, (*problems, *_team_problems(runbooks, notes)))

    @property
    def causes(self) -> list[str]:
        return sorted(self.runbooks)

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        return tuple(signature for cause in self.causes for signature in self.runbooks[cause].signatures)

    def get(self, cause: str) -> Runbook:
        """A stored incident can outlive the team's file that named its cause; it then reads as `unknown`."""
        return self.runbooks.get(cause) or self.runbooks[UNKNOWN]

    def severity(self, cause: str, *, in_critical_dag: bool) -> Severity:
        """That of an alert. Whatever costs a critical DAG its data is critical."""
        runbook = self.get(cause)
        return "critical" if in_critical_dag and "data-is-there" not in runbook.traits else runbook.severity

    def render(self, cause: str, context: RunbookContext) -> FilledRunbook:
        runbook = self.get(cause)
        parts = {part: _render_part(runbook, part, context) for part in HEADINGS}
        notes = [note for note in self.notes if _applies(note, cause, context.dag_id)]
        texts = [_first_that_renders([note.text], context) for note in notes]
        return FilledRunbook(
            cause=cause,
            title=runbook.title,
            next_step=first_step(parts["todo"]),
            notes=tuple(filter(None, texts)),
            links=tuple(link for note in notes for link in note.links),
            **parts,
        )


def rendering_problems(passage: Passage) -> Iterator[Problem]:
    """Tries the passage with every variable set and with none."""
    try:
        for context in (EXAMPLE, RunbookContext()):
            templates.render(passage, context)
    except RunbookError as error:
        yield Problem(passage.file, error.line, str(error))


@cache
def _built_in() -> Mapping[str, Runbook]:
    runbooks = {}
    for path in _markdown_files(BUILT_IN_FOLDER):
        try:
            runbook = read_file(path, check=False)  # the tests do, which keeps start-up quick
        except RunbookError as error:
            error.add_note(f"at {path}:{error.line}")
            raise
        if isinstance(runbook, Runbook):
            runbooks[runbook.cause] = runbook
    return runbooks


def _markdown_files(folder: Path) -> list[Path]:
    # Hidden names are editors' backups, and the second copy that Kubernetes keeps of a mounted folder.
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".md", ".markdown")
        and path.stem.lower() != "readme"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _team_problems(runbooks: Mapping[str, Runbook], notes: Sequence[Note]) -> Iterator[Problem]:
    for runbook in runbooks.values():
        for passage in runbook.parts.values():
            if runbook.origin != "built-in" and passage.file.parent != BUILT_IN_FOLDER:
                yield from rendering_problems(passage)
    for note in notes:
        yield from rendering_problems(note.text)
        for cause in note.causes:
            if cause not in runbooks:
                yield Problem(note.text.file, 1, f"`{cause}` is not a cause; {suggestion(cause, runbooks)}")


def _render_part(runbook: Runbook, part: str, context: RunbookContext) -> str:
    ours = _built_in().get(runbook.cause) or _built_in()[UNKNOWN]
    return _first_that_renders([runbook.parts[part], ours.parts[part]], context) or _first_that_renders(
        [ours.parts[part]], RunbookContext(airflow=context.airflow, command=context.command)
    )


def _first_that_renders(passages: Sequence[Passage], context: RunbookContext) -> str:
    for passage in passages:
        with suppress(RunbookError):
            return templates.render(passage, context)
    return ""


def _applies(note: Note, cause: str, dag_id: str | None) -> bool:
    for_dag = any(fnmatchcase((dag_id or "").lower(), pattern.lower()) for pattern in note.dags)
    return (for_dag or not note.dags) and (cause in note.causes or not note.causes)
