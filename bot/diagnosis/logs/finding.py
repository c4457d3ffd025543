"""Puts what a log says into the shape that every diagnosis has."""

from collections.abc import Iterator
from dataclasses import replace

from bot.core.text import Text, listing, quoted, say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.logs.verdict import LogVerdict

# A provider that passes on a command's or a server's error is not at fault.
_PASSED_ON = {"output", "response", "exit_code"}


def finding_from_log(verdict: LogVerdict, subject: Subject) -> Finding:
    """For a task that failed. If its log shows no failure, the cause is `unknown`."""
    explained = verdict.cause is not None
    finding = Finding(
        cause=verdict.cause or UNKNOWN,
        subject=subject,
        confidence=verdict.confidence if explained else "low",
        retry=verdict.retry,
        summary=verdict.summary if explained else say("the task failed, but its log shows no failure"),
        next_step=verdict.next_step,
        retry_reason=verdict.retry_reason,
        facts={"branch": verdict.branch} if verdict.branch else {},
        found=verdict.values,
        evidence=tuple(_evidence(verdict)),
        excerpt="\n".join(verdict.excerpt),
        exception_type=verdict.exception_type,
        thing=verdict.thing,
        links={"Remote job": verdict.remote_url} if verdict.remote_url else {},
    )
    return _ended_by_policy(finding, verdict.retry_policy) if verdict.retry_policy else finding


def _ended_by_policy(finding: Finding, reason: str) -> Finding:
    return replace(
        finding,
        retry="unclear" if finding.retry == "helps" else finding.retry,
        retry_reason=say("Its retry policy ended its retries."),
        evidence=(say("Its retry policy said: {}", quoted(reason)), *finding.evidence),
        facts=finding.facts | {"retry_policy": "fail"},
    )


def _evidence(verdict: LogVerdict) -> Iterator[Text]:
    advice = f"{verdict.summary.in_detail()} {verdict.next_step.in_detail()}"
    if (response := verdict.values.get("response")) and response not in f"{advice} {verdict.excerpt}":
        yield say("The other system said: {}", quoted(response))
    if verdict.thing and verdict.thing.name not in advice:
        yield say("The {} is {}.", verdict.thing.kind, quoted(verdict.thing.name))
    node = verdict.dbt_node
    if node and node.file not in advice:
        yield say("dbt failed on {} {}, in {}.", node.kind, quoted(node.name), quoted(node.file))
    if others := [name for name in verdict.failed_items if not node or name != node.name]:
        yield say("{}: {}.", "Also failed" if node else "Failed", listing(map(quoted, others), most=5))
    if verdict.skipped_models:
        yield say("dbt skipped {}.", listing(map(quoted, verdict.skipped_models), most=5))
    yield from _where_raised(verdict)
    if awaited := verdict.awaited:
        names = [f"{awaited.dag_id}.{task_id}" for task_id in awaited.task_ids] or [awaited.dag_id]
        dates = say(" of {}", listing(map(quoted, awaited.dates))) if awaited.dates else ""
        yield say("It waited for {}{}.", listing(map(quoted, names)), dates)
    if verdict.set_aside:
        yield say("Not the cause: {}.", "; ".join(verdict.set_aside))


def _where_raised(verdict: LogVerdict) -> Iterator[Text]:
    if frame := verdict.frame:
        yield say(
            "Your code was at {}, line {}, in {}.", quoted(frame.file), frame.line, quoted(frame.function)
        )
    elif verdict.values.get("origin") == "provider" and not _PASSED_ON & verdict.values.keys():
        yield say("It was raised in {}, and no frame is in your code.", quoted(verdict.values["provider"]))
    if bug := verdict.handler_bug:
        where = say("{}, line {}", quoted(bug.frame.file), bug.frame.line)
        yield say("While handling this error, your code raised {} at {}.", quoted(bug.exception_type), where)
