"""`explain`: the cause in one log, with no Airflow. It imports little, so that the command starts fast."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bot.advice.adviser import Adviser
from bot.advice.as_json import diagnosis_json, json_text
from bot.core.blocks import Message
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.text import Text
from bot.diagnosis.findings import Diagnosis, Excerpts, Subject
from bot.diagnosis.logs import condense, read_log
from bot.diagnosis.logs.finding import finding_from_log
from bot.runbooks import Library, RunbookContext

_CHUNK = 1 << 20
_MOST_UNREADABLE = 0.1  # of the characters; a text in another code page has far fewer


@dataclass(frozen=True)
class Explanation:
    diagnosis: Diagnosis
    adviser: Adviser

    def message(self) -> Message:
        return self.adviser.full_answer(self.diagnosis)

    def to_json(self) -> str:
        return json_text(diagnosis_json(self.diagnosis, self.adviser))


@dataclass(frozen=True)
class Explainer:
    library: Library
    masker: Masker
    excerpts: Excerpts = "masked"

    def explain_file(self, file: str) -> Explanation:
        try:
            with Path(file).expanduser().open("rb") as stream:
                return self.explain(chunks_of(stream), file)
        except OSError as error:
            hint = " Save the log as a file, or ask with `dagmedic why`." if "://" in file else ""
            raise UserError(f"Cannot read {file}: {error.strerror}.{hint}") from error

    def explain(self, chunks: Iterable[bytes], name: str = "That") -> Explanation:
        text = condense(chunks)
        if text.count("\ufffd") > len(text) * _MOST_UNREADABLE:
            raise UserError(f"{name} is not a text log. If it is compressed, unpack it first.")
        verdict = read_log(self.masker.mask(text), self.library.signatures)
        subject = Subject(kind="task", dag_id=verdict.dag_id, run_id=verdict.run_id, task_id=verdict.task_id)
        diagnosis = Diagnosis(
            dag_id=verdict.dag_id,
            findings=(finding_from_log(verdict, subject),) if verdict.cause else (),
            not_checked=tuple(f"a team runbook has a fault: {each}" for each in self.library.problems),
            all_clear=Text() if verdict.cause else verdict.summary,
            airflow=verdict.airflow,
        )
        adviser = Adviser(self.library, RunbookContext(airflow=diagnosis.airflow))
        return Explanation(diagnosis.limited_to(self.excerpts), adviser)


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")
