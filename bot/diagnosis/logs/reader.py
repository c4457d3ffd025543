"""Decides what ended a task: something that happened to it, its own exception, or an error behind that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.core.text import say, truncated
from bot.diagnosis.logs import dbt, details
from bot.diagnosis.logs.advising import advise
from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.condensing import condense
from bot.diagnosis.logs.failure import Failure
from bot.diagnosis.logs.frames import innermost, owner_of
from bot.diagnosis.logs.lookback import culprit_before, explain
from bot.diagnosis.logs.matching import SPECIFIC_RANK, Match, Matcher, type_names
from bot.diagnosis.logs.noise import last_error_before
from bot.diagnosis.logs.passages import Passage
from bot.diagnosis.logs.signature import DEFAULT_RANK, Advice, Signature
from bot.diagnosis.logs.things import find_thing
from bot.diagnosis.logs.verdict import HandlerBug, LogVerdict
from bot.diagnosis.rules.ids import LOG_MISSING, SIGTERM, ZOMBIE

# An event of this rank, such as the kubelet's reason, explains a death even when it is reported afterwards.
_HINDSIGHT_RANK = 75
_AFTERMATH = 25  # lines that a component may log because of its error
_EXCERPT_LINES = 6
_EXCERPT_WIDTH = 400
_LONGEST_MESSAGE = 1000
_CALLBACK_ERROR = re.compile(r"(?i)(?:failed|error).{0,40}(?:callback|email|listener)|callback.{0,20}failed")
_UNKNOWN = Signature(
    cause="unknown",
    title="",
    rank=0,
    advice=Advice(
        summary="the log ends on an error[: {error}| of a kind that is not known]",
        next="Read the lines before that error, and check [the code at {location}|the command {command}|"
        "what the task was doing]. If the task is safe to run twice, retry once to see whether it repeats.",
    ),
)


def read_log(text: str, signatures: Sequence[Signature]) -> LogVerdict:
    """Names the cause in a task's log, or in a scheduler's, worker's or DAG processor's."""
    plain = condense([text.encode(errors="replace")])
    attempt = Attempt.last_in(plain)
    is_settled = attempt.success_is_stored and not attempt.crash
    match = None if is_settled else _decide(attempt, Matcher(signatures, attempt))
    match = match or _unknown_error(attempt)
    verdict = _verdict(match, attempt) if match else _verdict_without_a_match(attempt)
    dag_id, task_id, run_id = details.identity(plain.encode())
    return replace(
        verdict,
        failed_items=details.failed_items(attempt.lines) if verdict.cause else (),
        skipped_models=dbt.skipped_models(attempt.text) if verdict.cause else (),
        retry_policy=details.retry_policy_reason(attempt.raw) if verdict.cause else None,
        remote_url=details.remote_url(attempt.raw),
        awaited=details.awaited_run(attempt.lines),
        set_aside=tuple(_set_aside(match, attempt)),
        airflow=attempt.airflow,
        dag_id=dag_id,
        task_id=task_id,
        run_id=run_id,
    )


def _decide(attempt: Attempt, matcher: Matcher) -> Match | None:
    events = sorted(matcher.events(), key=lambda event: (-event.rank, event.passage.start))
    if crash := _crash(events, attempt, matcher):
        return crash
    if attempt.success_is_stored:
        return None
    if attempt.ending != "no-log":
        events = [event for event in events if not event.passage.line.preamble or event.rank >= SPECIFIC_RANK]
    if attempt.ending == "success":
        events = [each for each in events if not _was_outlived(each, attempt)]
    failure = attempt.failure
    if failure:
        # Whatever Airflow does to a task that has already failed is clean-up.
        before = [each for each in events if each.rank >= DEFAULT_RANK and each.passage.start < failure.end]
        own = explain(failure, attempt, matcher)
        if own and not own.is_wrapper and all(_is_about_another_pod(each, own) for each in before):
            return own
        first = DEFAULT_RANK if before else _HINDSIGHT_RANK
        return next((event for event in events if event.rank >= first), own)
    if events and events[0].rank >= DEFAULT_RANK:
        return events[0]
    if attempt.ending == "success":
        return None
    own = None if attempt.ending == "waiting" else _error_at_the_end(attempt, matcher)
    if events and (own is None or own.is_wrapper or own.confidence == "low"):
        return events[0]
    return own


def _crash(events: Sequence[Match], attempt: Attempt, matcher: Matcher) -> Match | None:
    """A component's log goes on after its error, and holds the endings of tasks that are not concerned."""
    match = matcher.best(attempt.crash) if attempt.crash else None
    if match is None or match.is_wrapper or match.rank < SPECIFIC_RANK:
        return None
    if events and events[0].rank > match.rank and not attempt.success_is_stored:
        return events[0]
    return match if len(attempt.lines) - match.passage.end <= _AFTERMATH else match.at_most("medium")


def _unknown_error(attempt: Attempt) -> Match | None:
    """An error that no signature knows is still the best answer, if the log ends on it."""
    if attempt.ending == "failure":
        passage = attempt.failure or last_error_before(attempt.failed_at, attempt)
    elif attempt.ending == "cut-off" and not attempt.is_a_component_log:
        passage = last_error_before(len(attempt.lines), attempt, within=0)
    else:
        passage = None
    if passage is None:
        return None
    return Match(_UNKNOWN, passage, passage.chain[-1], "low", passage.chain[-1].first_line)


def _was_outlived(event: Match, attempt: Attempt) -> bool:
    """A task may finish after Airflow has given it up, but not after its pod has died."""
    is_airflows_warning = event.passage.line.level != "INFO" and event.rank < _HINDSIGHT_RANK
    return event.passage.start < attempt.work_done_at and not is_airflows_warning


def _is_about_another_pod(event: Match, own: Match) -> bool:
    """A task can log the kubelet's words about other pods, and then fail for a clear reason of its own."""
    return event.rank >= _HINDSIGHT_RANK and event.passage.line.level == "INFO" and own.confidence == "high"


def _error_at_the_end(attempt: Attempt, matcher: Matcher) -> Match | None:
    """The error at the end of a log in which Airflow reports no exception."""
    match = culprit_before(attempt.failed_at, attempt, matcher)
    if match is None or attempt.ending == "failure":
        return match
    if not match.passage.is_traceback:
        # A running task logs errors too, and a scheduler's log is full of them.
        return None if attempt.is_a_task_log and match.confidence != "high" else match.at_most("medium")
    if attempt.is_a_task_log and match.passage.end < len(attempt.lines):
        return match.at_most("medium" if match.confidence == "high" else "low")
    return match


def _verdict(match: Match, attempt: Attempt) -> LogVerdict:
    signature = match.signature
    passage = _traceback_of(match, attempt) or match.passage
    is_own = passage is match.passage and not (match.is_wrapper and passage.is_traceback)
    raised = match.raised if is_own else passage.chain[-1]
    failure = Failure(attempt, passage, raised, match.line, match.groups)
    advice = advise(signature, failure)
    names = type_names(failure.error)
    behind = failure.output.text.split("\n")[:2] if match.is_wrapper and failure.output else []
    if failure.earlier and match.rank < SPECIFIC_RANK:
        behind.append(failure.earlier.first_line)
    shown = [*behind, *_shown(match, attempt), *failure.error.text.split("\n")[:3]]
    if failure.dbt_node and failure.dbt_node.error:
        shown = [line for line in failure.dbt_node.error.split("\n") if line.strip(" ^")]
    died = attempt.ending in ("success", "waiting") or (
        attempt.ending == "cut-off" and match.confidence == "high"
    )
    return LogVerdict(
        cause=signature.cause,
        confidence=match.at_most(advice.confidence).confidence,
        retry=advice.retry,
        summary=advice.summary,
        next_step=advice.next_step,
        retry_reason=advice.retry_reason,
        branch=advice.branch,
        values=advice.values,
        ending="failure" if died and match.rank >= DEFAULT_RANK else attempt.ending,
        exception_type=names[0].rpartition(".")[2] if names else None,
        message=raised.message[:_LONGEST_MESSAGE] or None,
        excerpt=_excerpt(shown),
        frame=failure.users_frame,
        frames=tuple(each for each in failure.frames if owner_of(each) == "dag"),
        handler_bug=_handler_bug(match),
        dbt_node=failure.dbt_node,
        thing=find_thing(signature.cause, match.groups, failure.text, attempt.text),
    )


def _handler_bug(match: Match) -> HandlerBug | None:
    bug = match.handler_bug
    frame = innermost(bug.frames, "dag") if bug else None
    return HandlerBug(bug.type.rpartition(".")[2], frame) if bug and frame else None


def _traceback_of(match: Match, attempt: Attempt) -> Passage | None:
    """For an event, the traceback that holds it or stands under it, or else the task's own."""
    if not match.signature.event:
        return None
    index = match.passage.start
    near = (
        found for found in attempt.passages if found.is_traceback and found.start - 1 <= index < found.end
    )
    return next(near, attempt.failure)


def _shown(match: Match, attempt: Attempt) -> list[str]:
    """The line that decided, with the heading or the detail that stands next to it."""
    if match.passage.is_traceback:
        return [match.raised.first_line, match.line]
    around = attempt.lines[max(match.passage.start - 1, 0) : match.passage.start + 2]
    related = [line.text for line in around if line is match.passage.line or _is_part_of_a_report(line.text)]
    return [*related, match.line]


def _is_part_of_a_report(text: str) -> bool:
    return bool(re.search(r"(?:Error|Failure) in \w+ |^(?:\d\d:\d\d:\d\d  )?  +\w", text))


def _excerpt(lines: Sequence[str]) -> tuple[str, ...]:
    clipped = (truncated(text.strip(), _EXCERPT_WIDTH) for text in lines)
    return tuple(dict.fromkeys(filter(None, clipped)))[:_EXCERPT_LINES]


def _verdict_without_a_match(attempt: Attempt) -> LogVerdict:
    ending = attempt.ending
    if ending == "success":
        sure = attempt.success_is_stored
        return LogVerdict(None, "high" if sure else "medium", "unclear", say("the task succeeded"), ending)
    if ending == "waiting":
        return LogVerdict(None, "medium", "unclear", say("the task is waiting, and has not failed"), ending)
    if ending == "no-log":
        excerpt = _excerpt([line.text for line in attempt.lines if line.preamble])
        return LogVerdict(
            LOG_MISSING, "medium", "unclear", say("the task left no log"), ending, excerpt=excerpt
        )
    if ending == "cut-off" and attempt.is_a_component_log:
        return LogVerdict(None, "low", "unclear", say("this log shows no failure that is known"), ending)
    last = [passage.chain[-1] for passage in attempt.passages if passage.start <= attempt.failed_at][-4:]
    excerpt = _excerpt([raised.first_line for raised in last])
    if ending == "cut-off" and attempt.is_a_task_log and not attempt.would_show_success:
        summary = say("the log stops with no error: the task succeeded, was killed, or is still running")
        return LogVerdict(
            "unknown", "low", "unclear", summary, ending, excerpt=excerpt, may_have_succeeded=True
        )
    if ending == "cut-off" and attempt.is_a_task_log:
        summary = say("the log stops with no error: the task was killed, or is still running")
        return LogVerdict(ZOMBIE, "low", "unclear", summary, ending, excerpt=excerpt)
    summary = say("the task failed, and its log does not say why")
    if ending == "cut-off":
        summary = say("this text shows no known error, and does not look like an Airflow log")
    return LogVerdict("unknown", "low", "unclear", summary, ending, excerpt=excerpt)


def _set_aside(match: Match | None, attempt: Attempt) -> Iterator[str]:
    """The errors in the log that are not the cause, described without quoting them."""
    decided_at = match.passage.start if match else len(attempt.lines)
    own = [line.text for line in attempt.lines if not line.relayed]
    if attempt.follows_others:
        yield "earlier tries in the same log"
    if attempt.other_files:
        yield "import errors in other DAG files"
    if any(found.is_traceback and found.start in attempt.while_parsing for found in attempt.passages):
        yield "an error logged while the DAG's file was parsed"
    earlier = (
        found
        for found in attempt.passages
        if found.end < decided_at - 1 and found.start not in attempt.not_this_task
    )
    went_on = (match or attempt.ending == "success") and not attempt.is_a_component_log
    if went_on and any(found.is_traceback for found in earlier):
        yield "earlier errors that the task went on from"
    if match and attempt.failure and decided_at < attempt.failure.start and not match.signature.event:
        yield "the final exception, which only follows from this error"
    if any(_CALLBACK_ERROR.match(text) for text in own):
        yield "an error in a callback or an email, after the task had ended"
    signalled = any(re.match(r"Received SIGTERM|Task killed!", text) for text in own)
    if signalled and (match.signature.cause != SIGTERM if match else attempt.ending == "success"):
        yield "the signal that followed"
