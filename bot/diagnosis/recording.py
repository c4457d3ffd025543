"""Evidence as a file, so that a wrong answer can be reported, replayed and made a test."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from bot.airflow import queries
from bot.airflow.model import BrokenFile, DagWarning, Event, Page, RequiredAction, Run, TaskLog
from bot.airflow.queries import Query, Unreadable
from bot.core.errors import UserError
from bot.diagnosis.evidence import Evidence, NotYetRead, RuleConfig
from bot.diagnosis.findings import Diagnosis, Excerpts
from bot.diagnosis.why import why
from bot.settings.deployments import Limits
from bot.settings.diagnosis import DiagnosisSettings

FORMAT = "dagmedic-recording"
VERSION = 1
LARGEST_FILE = 50 * 2**20

_WITHHELD = Unreadable("skipped", "the excerpts setting kept it out of the recording")
_NOT_RECORDED = Unreadable("skipped", "the recording does not hold it")


@dataclass(frozen=True)
class Question:
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None


class _Entry(BaseModel):
    query: str
    arguments: dict[str, Any] = {}
    answer: Any = None
    unreadable: Unreadable | None = None


class _Recording(BaseModel):
    question: Question
    now: AwareDatetime
    limits: Limits = Limits()
    settings: DiagnosisSettings = DiagnosisSettings()
    answers: list[_Entry]


def to_json(question: Question, evidence: Evidence, mask: Callable[[str], str], excerpts: Excerpts) -> str:
    """One answer to a line, which keeps the file small and its diffs readable."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "question": _plain(Question, question),
        "now": _plain(datetime, evidence.now),
        "limits": _spelled(evidence.rule_config.limits),
        "settings": _spelled(evidence.settings),
    }
    entries = [_entry(query, _cleaned(answer, mask, excerpts)) for query, answer in evidence.answers.items()]
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return f'{json.dumps(head).removesuffix("}")}, "answers": [\n{lines}\n]}}\n'


def from_json(content: str | bytes, causes: Any) -> tuple[Question, Evidence]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"This is not a recording, or it is cut short: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UserError("This is not a recording. Make one with: dagmedic why DAG_ID --record FILE")
    if document.get("version") != VERSION:
        raise UserError(
            f"This recording has format version {document.get('version')}, and this dagmedic reads "
            f"version {VERSION}. Replay it with the dagmedic that made it, or record it again."
        )
    try:
        recording = _Recording.model_validate(document)
        answers = dict(map(_restored, recording.answers))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, (error.title.strip("_"), *fault["loc"])))
        raise UserError(f"This recording is damaged at {place}: {fault['msg']}.") from None
    given: Any = {"signatures" if isinstance(causes, tuple) else "causes": causes}
    rule_config = RuleConfig(**given, limits=recording.limits, settings=recording.settings)
    return recording.question, Evidence(recording.now, answers, rule_config)


def replay(file: Path, causes: Any) -> Diagnosis:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise UserError(f"{file} is larger than {LARGEST_FILE // 2**20} MB, so it is not a recording.")
        question, evidence = from_json(file.read_bytes(), causes)
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    while True:  # rules may have learnt to ask for more since the recording was made
        try:
            return why(evidence, question.dag_id, question.run_id, question.task_id)
        except NotYetRead as stopped:
            evidence = replace(
                evidence, answers={**evidence.answers, **dict.fromkeys(stopped.queries, _NOT_RECORDED)}
            )


def _cleaned(answer: object, mask: Callable[[str], str], excerpts: Excerpts) -> object:
    """Masks every field that can hold free text. Ids stay as they are, since answers are found by them."""
    keeps_text = excerpts == "masked"
    match answer:
        case Page(items=items):
            return replace(answer, items=tuple(_cleaned(item, mask, excerpts) for item in items))
        case TaskLog(text=text):
            return replace(answer, text=mask(text)) if keeps_text else _WITHHELD
        case str():  # source code
            return mask(answer) if keeps_text else _WITHHELD
        case BrokenFile(trace=trace):
            return replace(answer, trace=mask(trace) if keeps_text else "")
        case DagWarning(message=message):
            return replace(answer, message=mask(message) if keeps_text else "")
        case Event(extra=extra):
            return replace(answer, extra=mask(extra))
        case RequiredAction() if not keeps_text:
            return replace(answer, subject="", options=())
        case Run():
            return replace(answer, note=None)
    return answer


def _spelled(section: BaseModel) -> dict[str, object]:
    """As dagmedic.toml spells it, which is the only way that its durations are read."""
    values = section.model_dump(exclude_defaults=True)
    return {
        name: f"{value.total_seconds() / 60:f}m" if hasattr(value, "total_seconds") else value
        for name, value in values.items()
    }


def _entry(query: Query[object], answer: object) -> dict[str, object]:
    entry = {"query": type(query).__name__, "arguments": _plain(type(query), query)}
    if isinstance(answer, Unreadable):
        return {**entry, "unreadable": _plain(Unreadable, answer)}
    return {**entry, "answer": _plain(_answer_type(type(query)), answer)}


def _restored(entry: _Entry) -> tuple[Query[object], object]:
    kind = getattr(queries, entry.query, None)
    if not (isinstance(kind, type) and issubclass(kind, Query)) or kind in (Query, queries.TaskInstanceQuery):
        raise UserError(
            f"This recording holds an answer to {entry.query!r}, which this dagmedic does not know."
        )
    query = _adapter(cast(Any, kind)).validate_python(entry.arguments)
    return query, entry.unreadable or _adapter(_answer_type(kind)).validate_python(entry.answer)


def _answer_type(kind: Any) -> Any:
    return get_args(kind.__orig_bases__[0])[0]


def _plain(kind: Any, value: object) -> Any:
    return _adapter(kind).dump_python(value, mode="json", exclude_defaults=True)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
