"""Tells the errors in a log from its routine lines, and from errors that the task went on from."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.frames import owner_of
from bot.diagnosis.logs.passages import Passage

_MAX_PASSAGES = 400


class Reach(Enum):
    """How many ordinary lines of progress may follow a line of this kind, if it is to be the cause."""

    WARNING = 1
    PLAIN = 2
    CAUGHT = 3
    ERROR = 10
    EXCEPTION = 25


# Lines that are neither progress nor a clue: Airflow's bookkeeping, echoes of the command, and shutdown.
_ROUTINE = re.compile(
    r"│\W*\d+ |::(?:end)?group::|P(?:re|ost) Execute|\[… lines left out|Running (?:command|statement)"
    r"|Executing(?: cmd|:| <Task)|Output:$"
    r"|\++ "
    r"|[\d:\s]*compiled [Cc]ode at "
    r"|Spark-Submit cmd|Exporting |Command exited with|Task exited with|Marking task as|Failed to execute job"
    r"|(?:Deleting|Skipping deleting|Building|Creating) pod|Pod \S+ (?:has phase|returned)"
    r"|Pod not yet started"
    r"|Task failed with exception|\d+ downstream tasks|Poking|Sleeping for|Dependencies all met"
    r"|Resuming after"
    r"|(?:Using|Retrieving) connection|Connection Retrieved|DAG bundles loaded|Filling up the DagBag"
    r"|Task instance"
    r"|Task (?:start|operator)|Trigger \S+ .*(?:fired|completed|starting)|Starting attempt"
    r"|Running <TaskInstance"
    r"|Process exited abnormally|When\s+Event|Audit Log|(?:\d\d:\d\d:\d\d)?\W*$|closed$"
    r"|No async queries|Tmp dir root|/tmp$|Worker startup parse|Failure caused by|Dag name:|Task hostname:"
    r"|Started process \d|Running: \[|Job \d+: Subtask|Heartbeat recovered|Process timed out"
    r"|Sending SIGTERM signal to process group"
    # After a clause, as in "connection refused, exiting", these words end a line that gives the reason.
    r"|(?!.*\w[,;.] (?i:stopping|exiting)\W*$)"
    r".{0,60}\b(?i:shut(?:ting)? ?down|clean(?:ing|ed)? ?up|stopp(?:ed|ing)|closing|rolling back"
    r"|exiting)\b(?!.*(?i:error|fail|denied|refused|memory))"
    r"|.{0,40}INFO \S*(?:ShutdownHook|BlockManager|MemoryStore|MapOutputTracker|OutputCommit"
    r"|SparkContext|SparkUI"
    r"|MetricsSystem|Scheduler(?:Impl|Backend)|YarnScheduler|AbstractConnector)"
)
# Alarming, and printed by healthy tasks every day.
_HARMLESS = re.compile(
    r"\b\w*(?:Deprecation|Future|User|Runtime|InsecureRequest|Resource|Syntax|RemovedInAirflow\d)Warning\b"
    r"|load-spark-env\.sh: line \d+: ps: |Unable to load native-hadoop|Using a password on the command line"
    r"|(?i:openlineage|statsd|datahub|sentry|telemetry|usage stat)|dependency resolver does not currently"
    r"|Error while looking for metadata directory|Compute Engine Metadata server unavailable|file_cache is"
    r"|\b(?:rm|rmdir|unlink): (?:cannot|failed to) remove .*No such file|setlocale: "
    r"|Permanently added .* known hosts"
    r"|Could not chdir to home|Connection pool is full|Running pip as the .root"
    r"|no version information available|Unable to do partial parsing"
)
_NOT_THE_TASK = re.compile(
    r"Exception ignored in|--- Logging error|Skipping mini scheduling|dagmedic may not have heard"
    r"|Reading of logs interrupted|log read interrupted|(?:events|pods/log) is forbidden"
    r"|(?i:(?:error|failed|could not|unable to).{0,40}"
    r"(?:callback|listener|notif|(?:send|post).{0,20}(?:e?mail|slack|alert)))"
)
_WATCHING_A_POD = ("_read_pod_events", "read_pod_events", "consume_logs", "patch_already_checked")
_RECOVERED = re.compile(
    r"(?i)\b(?:recovered|reconnected|succeeded (?:on|after)|(?:retry|attempt \d+) (?:succeeded|ok)|continuing"
    r"|(?:falling|fell) back|fallback|using (?:the )?(?:default|cached?)|ignor(?:ed|ing)|non-?fatal|skipping"
    r"|(?<!not )connected(?: to|$)|connection (?:re-?)?established|DAGScheduler: Job \d+ finished)\b"
)
_RETRYING = re.compile(
    r"(?i)\b(?:retrying|will (?:be )?retr(?:y|ied)|retry(?:ing)? in|backing off|trying again)\b"
)
_INNER_LEVEL = re.compile(
    r"\b(TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|SEVERE)\b"
    r"|(?i:(?:\[|level\W{1,3}|^)(debug|info|warn(?:ing)?|error|fatal)(?:\]|\W))"
)
_ALARMING = re.compile(
    r"(?i)error|exception|\bfail|fatal|panic|abort|denied|cannot|could not|unable to|killed|giving up"
    r"|exit (?:code|status)"
)
_EXCEPTION = re.compile(r"(?:Error|Exception)(?::|$)|^panic: ", re.MULTILINE)
_PROGRAM_START = ("<module>", "_run_module_as_main", "_bootstrap", "_bootstrap_inner")


def looking_back(end: int, attempt: Attempt) -> Iterator[tuple[Passage, Reach]]:
    """The passages before a line, newest first and without the noise, back to where the task recovered."""
    passages = [passage for passage in attempt.passages if passage.end <= end]
    for index in reversed(range(len(passages))[-_MAX_PASSAGES:]):
        passage = passages[index]
        has_heading = (
            passage.is_traceback and index and passages[index - 1].line.relayed == passage.line.relayed
        )
        heading = passages[index - 1].chain[0].text if has_heading else ""
        if passage.start in attempt.not_this_task or _is_noise(passage, heading):
            continue
        first_line = passage.chain[-1].first_line
        reach = _reach(passage, heading, attempt)
        if reach is Reach.ERROR and _heads_a_caught_error(passages[index : index + 2], attempt):
            reach = Reach.CAUGHT
        if reach in (Reach.PLAIN, Reach.ERROR) and _is_tried_again(passages[index + 1 : index + 2]):
            reach = Reach.WARNING
        if passage.is_traceback or reach is Reach.EXCEPTION or not _RECOVERED.search(first_line):
            yield passage, reach
        elif not _ALARMING.search(first_line) and "skipping" not in first_line.lower():
            return


def is_progress(passage: Passage) -> bool:
    is_indented = passage.line.text.startswith((" ", "\t"))
    return not is_indented and not _ALARMING.search(passage.chain[-1].first_line)


def is_retried(line: str) -> bool:
    return bool(_RETRYING.search(line))


def last_error_before(end: int, attempt: Attempt, within: int = Reach.EXCEPTION.value) -> Passage | None:
    """The line that most likely says why, known to a signature or not. An exception beats later remarks."""
    distance, candidates = 0, []
    for passage, reach in looking_back(end, attempt):
        is_error = reach not in (Reach.WARNING, Reach.PLAIN) or (
            reach is Reach.PLAIN and _ALARMING.search(passage.chain[-1].first_line)
        )
        if is_error and distance <= reach.value:
            candidates.append((passage, reach))
        elif is_progress(passage):
            distance += 1
            if candidates or distance > within:
                break
    return max(candidates, key=lambda each: (each[0].is_traceback, each[1].value))[0] if candidates else None


def last_line_before(end: int, attempt: Attempt) -> str | None:
    return next((passage.chain[-1].first_line for passage, _ in looking_back(end, attempt)), None)


def _is_noise(passage: Passage, heading: str) -> bool:
    if passage.is_traceback:
        if "No space left" in passage.chain[-1].message:
            return False  # a full disk often shows first where the log is written
        if any(frame.function in _WATCHING_A_POD for raised in passage.chain for frame in raised.frames):
            return True
        one_record = not passage.line.opens_record
        return bool(_NOT_THE_TASK.search(heading[:200]) or (one_record and _HARMLESS.search(heading[:200])))
    text, head = passage.line.text, passage.chain[0].text[:200]
    return bool(_ROUTINE.match(text) or _HARMLESS.search(text[:300]) or _NOT_THE_TASK.search(head))


def _reach(passage: Passage, heading: str, attempt: Attempt) -> Reach:
    text = heading if passage.is_traceback else passage.line.text
    inner = _INNER_LEVEL.search(text[:80])
    # Airflow gives relayed lines a level by their stream, whatever they say.
    outer = "" if passage.line.relayed or passage.line.level == "INFO" else passage.line.level
    level = (inner[1] or inner[2]).upper() if inner else outer
    if _RETRYING.search(text) or (passage.is_traceback and _RECOVERED.search(text)):
        return Reach.WARNING
    if passage.is_traceback:
        return Reach.CAUGHT if _was_caught(passage) and attempt.failure else Reach.EXCEPTION
    if level in ("TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING"):
        return Reach.WARNING
    if _EXCEPTION.search(text):
        return Reach.EXCEPTION
    return Reach.ERROR if level or re.search(r"(?i)\b(?:error|failure|fatal)\b", text) else Reach.PLAIN


def _heads_a_caught_error(pair: Sequence[Passage], attempt: Attempt) -> bool:
    """`log.exception` writes a message and its traceback as one record."""
    under = pair[-1]
    return under.is_traceback and not under.line.opens_record and _was_caught(under) and bool(attempt.failure)


def _is_tried_again(following: Sequence[Passage]) -> bool:
    """Programs such as curl and wget print the error on one line, and that they will retry on the next."""
    return any(not each.is_traceback and is_retried(each.line.text) for each in following)


def _was_caught(traceback: Passage) -> bool:
    """An exception that ends a program has frames from the program's start. A caught one has fewer."""
    frames = traceback.chain[-1].frames
    return bool(frames) and owner_of(frames[0]) == "dag" and frames[0].function not in _PROGRAM_START
