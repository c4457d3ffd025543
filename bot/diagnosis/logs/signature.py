"""A signature says how one cause shows in a log, and what to do about it. See docs/runbooks.md."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

from bot.core.masking import compile_pattern
from bot.diagnosis.findings import Confidence, RetryOutlook

Hides = Literal["nothing", "last-error", "output"]
Quoted = Literal["ignore", "match"]  # the SQL, values and commands that an error quotes

DEFAULT_RANK = 50
PATTERN_FIELDS = ("event", "exception", "message", "frame", "unless", "log", "unless_log")

_GROUP_NAME = re.compile(r"(?<!\\)\(\?P?<(\w+)>")
_ESCAPE_OR_CLASS = re.compile(r"\\(?:[xpP]\{?\w+\}?|.)|\[\^?\]?(?:\\.|[^\]\\])*\]")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_NOT_LITERAL = re.compile(r".(?:[?*]|\{[\d,]+\})|[.^$+?*]")


@dataclass(frozen=True, kw_only=True)
class Advice:
    """`summary`, `next` and `because` are templates: see wording.py."""

    summary: str = ""
    next: str = ""
    retry: RetryOutlook = "unclear"
    because: str = ""  # why a retry will or will not help
    confidence: Confidence = "high"
    branch: str = ""  # of the runbook


@dataclass(frozen=True, kw_only=True)
class Case:
    """Other advice for a signature, used when all of these conditions hold."""

    advice: Advice
    when: Mapping[str, str] = field(default_factory=dict)
    message: str | None = None
    frame: str | None = None
    log: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Signature:
    """Every pattern given must hold. An `event` is a line of Airflow's own; the rest describe an error."""

    cause: str
    title: str  # plain text, for when there is no summary or it lacks a value
    advice: Advice
    read_cases: Callable[[], tuple[Case, ...]] = tuple  # put off, as one log needs the cases of very few
    built_in: bool = True
    rank: int = DEFAULT_RANK
    hides: Hides = "nothing"
    quoted: Quoted = "ignore"
    event: str | None = None
    exception: str | None = None
    message: str | None = None
    frame: str | None = None
    unless: str | None = None
    log: str | None = None
    unless_log: str | None = None
    when: Mapping[str, str] = field(default_factory=dict)  # a value's name, and a pattern for all of it
    capture: tuple[str, ...] = ()  # patterns that only supply values

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return self.read_cases()

    @property
    def patterns(self) -> list[str]:
        of_cases = (pattern for case in self.cases for pattern in (case.message, case.frame, case.log))
        return list(
            filter(None, [*(getattr(self, name) for name in PATTERN_FIELDS), *self.capture, *of_cases])
        )

    @property
    def group_names(self) -> list[str]:
        return group_names(" ".join(self.patterns))


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """Patterns ignore letter case, and `^` and `$` match at each line."""
    # RE2 reports only one group of each name, so each gets a number, which `groups_of` takes off.
    numbered = _GROUP_NAME.sub(lambda group: f"(?P<{group[1]}__{group.start()}>", pattern)
    return compile_pattern(f"(?im){numbered}".encode())


def search(pattern: str, text: bytes) -> Any:
    return compiled(pattern).search(text)


def groups_of(found: Any) -> dict[str, str]:
    """The named groups that a match of `search` filled."""
    groups = found.groupdict() if found else {}
    return {
        name.decode().rpartition("__")[0]: value.decode(errors="ignore")
        for name, value in groups.items()
        if value
    }


def group_names(pattern: str) -> list[str]:
    return _GROUP_NAME.findall(pattern)


def may_match(pattern: str, lower_case_text: str) -> bool:
    """A quick test that spares compiling and running most of our patterns on any one log."""
    return any(map(lower_case_text.__contains__, _needed_words(pattern)))


@lru_cache(maxsize=4096)
def _needed_words(pattern: str) -> tuple[str, ...]:
    """The longest literal text of each alternative. A match must hold one of them."""
    rest, groups = _ESCAPE_OR_CLASS.sub("\0", pattern), 1
    while groups:
        rest, groups = _INNERMOST_GROUP.subn("\0", rest)
    alternatives = _NOT_LITERAL.sub("\0", rest).lower().split("|")
    return tuple({max(alternative.split("\0"), key=len) for alternative in alternatives})
