"""Evidence as a file, so that a wrong answer can be reported, replayed and made a test."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from bot.airflow.queries import AIRFLOW_QUERIES
from bot.component_logs.queries import GetEnding, ListKilledParses
from bot.core.errors import UserError
from bot.diagnosis.causes import Causes
from bot.diagnosis.changes.copies import ListCopies
from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.diagnosis.findings import Diagnosis, Excerpts
from bot.diagnosis.why import why
from bot.evidence.entries import Entry, QueryType, from_entries, plain, to_entries
from bot.evidence.query import Mask
from bot.evidence.waves import answer_offline
from bot.kubernetes.queries import GetPods
from bot.settings.deployments import Limits
from bot.settings.diagnosis import DiagnosisSettings

FORMAT = "dagmedic-recording"
VERSION = 1
LARGEST_FILE = 50 * 2**20

# The queries of every source. A recording can be replayed only if it holds no others.
QUERY_TYPES: tuple[QueryType, ...] = (*AIRFLOW_QUERIES, GetPods, GetEnding, ListKilledParses, ListCopies)


@dataclass(frozen=True)
class Question:
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None


class _Recording(BaseModel):
    question: Question
    now: AwareDatetime
    limits: Limits = Limits()
    settings: DiagnosisSettings = DiagnosisSettings()
    sources: frozenset[str] = frozenset()
    answers: list[Entry]


def to_json(question: Question, evidence: Evidence, mask: Mask, excerpts: Excerpts) -> str:
    """The recording as JSON, with one answer to a line so that its diffs are readable."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "question": plain(Question, question),
        "now": plain(datetime, evidence.now),
        "limits": _spelled(evidence.rule_config.limits),
        "settings": _spelled(evidence.settings),
    }
    if sources := evidence.rule_config.sources:
        head["sources"] = sorted(sources)
    entries = to_entries(evidence.answers, mask, keep_text=excerpts == "masked")
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return f'{json.dumps(head).removesuffix("}")}, "answers": [\n{lines}\n]}}\n'


def from_json(content: str | bytes, causes: Causes) -> tuple[Question, Evidence]:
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
        answers = from_entries(recording.answers, QUERY_TYPES)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, (error.title.strip("_"), *fault["loc"])))
        raise UserError(f"This recording is damaged at {place}: {fault['msg']}.") from None
    rule_config = RuleConfig(
        causes=causes, limits=recording.limits, settings=recording.settings, sources=recording.sources
    )
    return recording.question, Evidence(recording.now, answers, rule_config)


def replay(file: Path, causes: Causes) -> Diagnosis:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise UserError(f"{file} is larger than {LARGEST_FILE // 2**20} MB, so it is not a recording.")
        question, evidence = from_json(file.read_bytes(), causes)
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    return answer_offline(
        lambda read: why(read, question.dag_id, question.run_id, question.task_id), evidence
    )


def _spelled(section: BaseModel) -> dict[str, object]:
    """The settings as dagmedic.toml spells them, since durations are parsed only in that form."""
    values = section.model_dump(exclude_defaults=True)
    return {
        name: f"{value.total_seconds() / 60:f}m" if hasattr(value, "total_seconds") else value
        for name, value in values.items()
    }
