"""Finds what is amiss in a green task's log: a traceback at its end, or no success."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.condensing import condense
from bot.diagnosis.logs.passages import Passage

_CALLBACK = re.compile(r"(?i)(?:failed|error).{0,40}callback|callback.{0,20}failed")
_HARMLESS = re.compile(r"Exception ignored|--- Logging error|Error in atexit|(?i:lineage|listener)")
# What a script says as it gives up, and Airflow as it closes the task.
_NO_WORK = re.compile(
    r"(?i)^\W*$|^\W*(?:done|finished|exiting|closing|cleaning up)\b\D{0,30}$|^::\w*group::|^Marking task as"
    r"|\b(?:error|failed|could not|giving up)\b"
)

Place = Literal["last-output", "callback", "failure"]


@dataclass(frozen=True)
class Swallowed:
    place: Place
    excerpt: str


def swallowed_error(text: str) -> Swallowed | None:
    """None if the task went on after its last traceback, since it has then dealt with the error."""
    attempt = _attempt_in(text)
    if attempt.failure and attempt.failure.is_traceback and attempt.ending == "failure":
        return _swallowed("failure", attempt.failure)
    own = [each for each in attempt.passages if each.is_traceback and each.start not in attempt.not_this_task]
    of_callbacks = [each for each in own if _CALLBACK.search(_heading(attempt, each))]
    others = [
        each for each in own if each not in of_callbacks and not _HARMLESS.search(_heading(attempt, each))
    ]
    before_the_end = [each for each in others if not 0 <= attempt.work_done_at <= each.start]
    if before_the_end and _is_last_output(attempt, before_the_end[-1]):
        return _swallowed("last-output", before_the_end[-1])
    return _swallowed("callback", of_callbacks[0]) if of_callbacks else None


def never_succeeded(text: str) -> bool:
    """Whether a green task's log shows it at work, and lacks the success that Airflow would have logged."""
    attempt = _attempt_in(text)
    return attempt.would_show_success and attempt.ending in ("cut-off", "failure")


def _attempt_in(text: str) -> Attempt:
    return Attempt.last_in(condense([text.encode(errors="replace")]))


def _heading(attempt: Attempt, passage: Passage) -> str:
    return "\n".join(line.text for line in attempt.lines[max(passage.start - 1, 0) : passage.start + 1])


def _is_last_output(attempt: Attempt, traceback: Passage) -> bool:
    """After a program's traceback only that program's lines count, and not the operator's own."""
    end = attempt.work_done_after(traceback.end) or len(attempt.lines)
    later = [each.line for each in attempt.passages if traceback.end <= each.start < end]
    return all(_NO_WORK.search(line.text) for line in later if line.relayed or not traceback.line.relayed)


def _swallowed(place: Place, passage: Passage) -> Swallowed:
    raised = passage.chain[-1]
    frames = [f'  File "{each.file}", line {each.line}, in {each.function}' for each in raised.frames[-2:]]
    return Swallowed(place, "\n".join(["Traceback (most recent call last):", *frames, raised.first_line]))
