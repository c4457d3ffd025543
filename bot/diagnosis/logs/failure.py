"""The first stage of reading: what happened, whether or not a signature knows the error."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from bot.core.masking import MASK
from bot.diagnosis.logs import dbt, frames, python_names, things
from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.noise import last_error_before, last_line_before
from bot.diagnosis.logs.passages import Passage, Raised
from bot.diagnosis.logs.reasons import cleaned, message_in_body, reason_in
from bot.diagnosis.logs.verdict import DbtNode, Frame

_COMMAND = re.compile(
    r"""Running command: \[['"][^\]]*?'-c', ['"](.+)['"]\]|Running command: (.+)|Spark-Submit cmd: (.+)"""
    r"""|Executing cmd: (.+)|Command ['"](.+)['"] (?:returned non-zero|died with|timed out)"""
)
_PROGRAM = re.compile(r"""(?:(?:cd|set|export|source) [^;&]*[;&]+\s*|\w+=\S*\s+|[\s\['"]|\\n)*([\w./+-]+)""")
_EXIT_CODE = re.compile(r"(?i)(?:exit|return|error)[ _](?:code|status)(?: is)?\W{1,3}?(-?[1-9]\d{0,2})\b")
_SIGNAL = re.compile(r"\b(SIG[A-Z]{3,4})\b|(?:signal=|(?:exit|return)[ _]code\W)-(\d+)\b")
_SIGNALS = {
    "1": "HUP",
    "2": "INT",
    "4": "ILL",
    "6": "ABRT",
    "7": "BUS",
    "9": "KILL",
    "11": "SEGV",
    "15": "TERM",
}
_STATUS = re.compile(r"(?i)(?:^|: |\(|(?:status|code|HTTP|error)\W{1,4})([45]\d\d)(?:[):,\n]| [A-Z{-]|$)")
_PORT = re.compile(r"\bport[= ](\d{2,5})\b|[a-z\d]:(\d{2,5})(?:[/\s'\"]|: \[|$)|', (\d{2,5})\)")
_URL = re.compile(r"""(https?://[^\s'"<>?]*[\w/])""")
_OPERATOR = re.compile(r"<Task\((\w+)\)")
_GENERAL = re.compile(r"Airflow(?:Fail)?Exception|Exception|RuntimeError|RetryError")
_BARE = re.compile(r"(?:RetryError\[)?(?:<Future at .*)?")
_BODY_LINES = 4  # HttpHook logs the answer's body just before it raises


@dataclass(frozen=True)
class Failure:
    """One error in its log. `value` gives each of the facts that advice can use, by name."""

    attempt: Attempt
    passage: Passage
    raised: Raised
    line: str = ""  # the one that a signature matched
    captured: Mapping[str, str] = field(default_factory=dict)

    def value(self, name: str) -> str | None:
        value = self.captured.get(name) or (VALUES[name](self) if name in VALUES else None)
        return None if value == MASK else value

    @cached_property
    def error(self) -> Raised:
        """A child's exception stands for the message that quotes it, and a cause for a bare wrapper."""
        is_general = _GENERAL.fullmatch(self.raised.type.rpartition(".")[2])
        if self.earlier and is_general and _BARE.fullmatch(self.raised.message):
            return self.earlier
        return self.raised.child or self.raised

    @cached_property
    def earlier(self) -> Raised | None:
        """The exception that was being handled when this one was raised, if it says anything."""
        before = takewhile(lambda member: member is not self.raised, self.passage.chain)
        return next((member for member in reversed(list(before)) if member.message), None)

    @cached_property
    def text(self) -> str:
        """The words of the error and of the rest of its chain."""
        members = [self.line, self.raised.text, *(member.text for member in reversed(self.passage.chain))]
        return things.without_help_links("\n".join([*members, self.dbt_node.error if self.dbt_node else ""]))

    @cached_property
    def dbt_node(self) -> DbtNode | None:
        said, start = (self.line or self.raised.first_line).strip(), self.passage.start
        lines = enumerate(self.attempt.lines[start : self.passage.end], start)
        at = next((index for index, line in lines if said in line.text), start)
        return dbt.node_behind(said, at, self.attempt.dbt_reports)

    @property
    def location(self) -> str | None:
        if self.dbt_node:
            return self.dbt_node.file
        frame = self.users_frame
        return f"{PurePosixPath(frame.file).name}:{frame.line}" if frame else None

    @property
    def call(self) -> str | None:
        """Where the DAG calls a library itself. Behind a hook, the settings are a connection's."""
        frame = frames.innermost(self.frames, "dag", "provider")
        return self.location if frame is self.users_frame and not self.dbt_node else None

    @cached_property
    def frames(self) -> tuple[Frame, ...]:
        """From the task's entry to where the error was raised, through any child process."""
        ended = self.attempt.failure
        outer = ended.chain[-1].frames if ended and ended is not self.passage else ()
        last = self.passage.chain[-1].frames if self.passage.chain[-1] is not self.raised else ()
        return (*outer, *last, *self.raised.frames, *(self.raised.child.frames if self.raised.child else ()))

    @cached_property
    def users_frame(self) -> Frame | None:
        return frames.innermost(self.frames, "dag")

    @cached_property
    def output(self) -> Raised | None:
        """The last error that was logged before this one, if little came between."""
        found = last_error_before(self.passage.start, self.attempt)
        return found.chain[-1] if found else None

    @property
    def exception(self) -> str | None:
        return self.error.type.rpartition(".")[2] or None

    @cached_property
    def reason(self) -> str | None:
        if self.dbt_node and self.dbt_node.error:
            return reason_in(self.dbt_node.error, self.line)
        return reason_in(self.error.message, self.line)

    @cached_property
    def response(self) -> str | None:
        start = self.passage.start
        before = self.attempt.lines[max(start - _BODY_LINES, 0) : start]
        logged = [line.text for line in before if line.level == "ERROR" or not line.opens_record]
        is_refused = self.value("status") is not None
        if said := message_in_body("\n".join([self.text, *(logged if is_refused else ())])):
            return said
        body = re.search(r"^HTTP error: .*\n(?!Task failed with|<)(.+)", "\n".join(logged), re.MULTILINE)
        return body[1] if body else None

    @cached_property
    def symbol(self) -> str | None:
        return python_names.symbol_in(f"{self.error.text}\n{self.text}")

    @property
    def origin(self) -> str | None:
        frame = frames.innermost(self.error.frames, "dag", "provider", "library", "airflow")
        return frames.owner_of(frame) if frame else None

    @property
    def library(self) -> str | None:
        """The library that the DAG or the provider called, rather than one which that library uses."""
        called = None
        # A timeout's handler runs on top of whatever the task was doing.
        for frame in takewhile(lambda frame: frame.function != "handle_timeout", self.error.frames):
            if frames.owner_of(frame) in ("dag", "provider", "airflow"):
                called = None
            elif called is None:
                called = frames.library_of(frame)
        return called

    @property
    def provider(self) -> str | None:
        frame = frames.innermost(self.frames, "provider")
        return frames.provider_of(frame) if frame else None

    @property
    def component(self) -> str | None:
        if not self.attempt.is_a_component_log:
            return None
        return frames.component_of(self.frames) or self.attempt.component

    @property
    def command(self) -> str | None:
        commands = _COMMAND.findall(f"{self.attempt.text}\n{self.text}")
        return (
            "".join(commands[-1]).replace("\\n", " ").replace("', '", " ").strip("[] ") if commands else None
        )

    @property
    def signal(self) -> str | None:
        found = _SIGNAL.search(self.text)
        if found and found[2] in _SIGNALS:
            return f"SIG{_SIGNALS[found[2]]}"
        return found[1] if found else None


def _with_type(raised: Raised | None, reason: str | None = None) -> str | None:
    """A type as general as `Exception` adds nothing to its message."""
    if raised is None:
        return None
    raised = raised.child or raised
    name, reason = raised.type.rpartition(".")[2], reason or reason_in(raised.message)
    is_general = name in ("Exception", "AirflowException", "AirflowFailException")
    return ": ".join(filter(None, ["" if is_general and reason else name, reason])) or None


def _first(pattern: re.Pattern[str], text: str | None) -> str | None:
    found = pattern.search(text or "")
    return found[found.lastindex or 0] if found else None


def _of_users_frame(read: Callable[[Frame], str]) -> Callable[[Failure], str | None]:
    return lambda failure: read(failure.users_frame) if failure.users_frame else None


def _named(kind: str) -> Callable[[Failure], str | None]:
    return lambda failure: things.name_in(kind, failure.text)


def _dbt_name(*kinds: str) -> Callable[[Failure], str | None]:
    return lambda failure: node.name if (node := failure.dbt_node) and node.kind in kinds else None


def _last_line(failure: Failure) -> str | None:
    line = last_line_before(failure.passage.start, failure.attempt)
    return cleaned(line) if line else None


VALUES: Mapping[str, Callable[[Failure], str | None]] = {
    **{kind: _named(kind) for kind in things.KINDS},
    "exception": lambda failure: failure.exception,
    "reason": lambda failure: failure.reason,
    "error": lambda failure: _with_type(failure.error, failure.reason),
    "response": lambda failure: failure.response,
    "output": lambda failure: _with_type(failure.output),
    "last_line": _last_line,
    "file": _of_users_frame(lambda frame: frame.file),
    "line": _of_users_frame(lambda frame: str(frame.line)),
    "function": _of_users_frame(lambda frame: frame.function),
    "location": lambda failure: failure.location,
    "call": lambda failure: failure.call,
    "dbt_model": _dbt_name("model", "seed", "snapshot"),
    "dbt_test": _dbt_name("test", "unit_test"),
    "code": _of_users_frame(lambda frame: frame.source),
    "symbol": lambda failure: failure.symbol,
    "package": lambda failure: python_names.package_of(failure.symbol or ""),
    "replacement": lambda failure: python_names.REPLACEMENTS.get(failure.symbol or ""),
    "origin": lambda failure: failure.origin,
    "library": lambda failure: failure.library,
    "provider": lambda failure: failure.provider,
    "component": lambda failure: failure.component,
    "operator": lambda failure: _first(_OPERATOR, failure.attempt.text),
    "airflow": lambda failure: str(failure.attempt.airflow or "") or None,
    "command": lambda failure: failure.command,
    "executable": lambda failure: _first(_PROGRAM, failure.command),
    "exit_code": lambda failure: _first(_EXIT_CODE, failure.text) or _first(_EXIT_CODE, failure.attempt.text),
    "signal": lambda failure: failure.signal,
    "connection": lambda failure: (
        things.name_in("connection", failure.text) or things.only_connection(failure.attempt.text)
    ),
    "port": lambda failure: _first(_PORT, failure.text),
    "url": lambda failure: _first(_URL, failure.text),
    "status": lambda failure: _first(_STATUS, failure.text),
}
