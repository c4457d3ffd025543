"""The second stage of reading: a signature's advice, filled with the facts of the failure."""

from dataclasses import dataclass, replace

from bot.core.text import Text
from bot.diagnosis.findings import Confidence, RetryOutlook
from bot.diagnosis.logs.failure import VALUES, Failure
from bot.diagnosis.logs.frames import as_lines
from bot.diagnosis.logs.signature import Case, Signature, compiled, groups_of, search
from bot.diagnosis.logs.wording import clipped, filled


@dataclass(frozen=True)
class FilledAdvice:
    summary: Text
    next_step: Text
    retry: RetryOutlook
    retry_reason: Text
    confidence: Confidence
    branch: str
    values: dict[str, str]


def advise(signature: Signature, failure: Failure) -> FilledAdvice:
    failure = replace(failure, captured={**_captured(signature, failure), **failure.captured})
    advice = signature.advice
    for case in signature.cases:
        if (groups := _groups_if_it_holds(case, failure)) is not None:
            advice, failure = case.advice, replace(failure, captured={**failure.captured, **groups})
            break
    known = {name: value for name in (*VALUES, *failure.captured) if (value := failure.value(name))}
    return FilledAdvice(
        summary=filled(advice.summary, known.get, otherwise=signature.title),
        next_step=filled(advice.next, known.get),
        retry=advice.retry,
        retry_reason=filled(advice.because, known.get),
        confidence=advice.confidence,
        branch=advice.branch,
        values={name: clipped(value) for name, value in known.items()},
    )


def holds(when: Case | Signature, failure: Failure) -> bool:
    """Each value must match its pattern as a whole. The pattern `none` asks that it is not known."""
    for name, pattern in when.when.items():
        value = failure.value(name)
        if not (compiled(pattern).fullmatch(value.encode()) if value else "none" in pattern.split("|")):
            return False
    return True


def _captured(signature: Signature, failure: Failure) -> dict[str, str]:
    """The first pattern to give a name wins. The error's own words come before the rest of the log."""
    captured: dict[str, str] = {}
    for pattern in (*signature.capture, *filter(None, [signature.log])):
        found = search(pattern, failure.text.encode()) or search(pattern, failure.attempt.text.encode())
        captured = groups_of(found) | captured
    return captured


def _groups_if_it_holds(case: Case, failure: Failure) -> dict[str, str] | None:
    groups: dict[str, str] = {}
    for pattern, text in (
        (case.message, failure.text),
        (case.frame, as_lines(failure.frames)),
        (case.log, failure.attempt.text),
    ):
        if pattern:
            found = search(pattern, text.encode())
            if not found:
                return None
            groups |= groups_of(found)
    return groups if holds(case, replace(failure, captured={**failure.captured, **groups})) else None
