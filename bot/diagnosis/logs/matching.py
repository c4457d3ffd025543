"""Tries signatures against a log's exceptions, messages and events."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from bot.diagnosis.findings import Confidence
from bot.diagnosis.logs.advising import holds
from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.failure import Failure
from bot.diagnosis.logs.frames import as_lines, owner_of
from bot.diagnosis.logs.passages import Passage, Raised
from bot.diagnosis.logs.quotations import own_words
from bot.diagnosis.logs.signature import Signature, compiled, groups_of, may_match, search
from bot.diagnosis.rules.ids import CODE_ERROR

# Below this rank a signature says only what kind of failure it was, not what lay behind it.
SPECIFIC_RANK = 30
CLEAR_RANK = 40  # from here on it rests on a library's own wording
_RIVAL_DISTANCE = 10
_ABSENCE = re.compile(r"(?:FileNotFound|ModuleNotFound|Import)Error$|NotFound$|NoSuchKey$")
_ALERTING = re.compile(r"/slack_sdk/|:\w*(?:notify|alert|send_e?mail)\w*$")
_INSIDE_A_WORD = re.compile(rb"[^\\][A-Za-z][a-z]")  # but not after an escape such as \n
_ONE_WORD = re.compile(rb"\W*[A-Za-z][a-z]+\W*")
_MOST_HITS = 20
_CONFIDENCES: tuple[Confidence, ...] = ("low", "medium", "high")

# Wrappers quote other exceptions: "(psycopg2.errors.DiskFull) …", "failed with KeyError: …".
_QUOTED_TYPE = re.compile(
    r"(?<![\w.$])([\w.$]{1,150}(?:Error|Exception))(?=[:(]|$)|\(((?:\w+\.)+[A-Z]\w+)\) ", re.MULTILINE
)


@dataclass(frozen=True)
class Match:
    signature: Signature
    passage: Passage
    raised: Raised
    confidence: Confidence
    line: str  # the one that the signature's pattern found
    groups: dict[str, str] = field(default_factory=dict)
    handler_bug: Raised | None = None  # raised by the code that was handling this error

    @property
    def rank(self) -> int:
        return self.signature.rank

    @property
    def is_wrapper(self) -> bool:
        return self.signature.hides == "output"

    def failure(self, attempt: Attempt) -> Failure:
        return Failure(attempt, self.passage, self.raised, self.line, self.groups)

    def at_most(self, confidence: Confidence) -> "Match":
        return replace(self, confidence=min(self.confidence, confidence, key=_CONFIDENCES.index))


class Matcher:
    def __init__(self, signatures: Sequence[Signature], attempt: Attempt) -> None:
        self._attempt = attempt
        by_rank = sorted(signatures, key=lambda signature: -signature.rank)
        self._events = [signature for signature in by_rank if signature.event]
        # Hundreds of lines may be tried, so those that fit nothing in the whole log are dropped once.
        words = "\n".join({line.text.lower() for line in attempt.lines})
        self._errors = [each for each in by_rank if not each.event and _may_fit(each, words)]
        self._in_log = lru_cache(maxsize=None)(lambda pattern: bool(search(pattern, attempt.raw)))

    def best(self, passage: Passage) -> Match | None:
        """The highest rank in a chain wins, and among equals the last exception."""
        firsts = (next(self.all_matches(passage, raised), None) for raised in reversed(passage.chain))
        matches = _without_fallbacks(list(filter(None, firsts)))
        if not matches:
            return None
        best = max(matches, key=lambda match: match.rank)
        # A bug in an exception handler may hide the real failure, or may be the only fault.
        last = matches[0]
        if best is not last and last.signature.cause == CODE_ERROR and last.confidence == "high":
            return replace(best, handler_bug=last.raised).at_most("medium")
        return best.at_most("medium") if any(are_rivals(best, match) for match in matches) else best

    def events(self) -> Iterator[Match]:
        """Each event signature's first match in the lines that Airflow wrote itself."""
        attempt = self._attempt
        own = [
            "" if line.relayed or index in attempt.other_files else line.text
            for index, line in enumerate(attempt.lines)
        ]
        text = "\n".join(own).encode()
        lower_case = text.decode().lower()
        for signature in self._events:
            pattern = signature.event or ""
            found = (
                search(pattern, text) if not signature.built_in or may_match(pattern, lower_case) else None
            )
            if not found:
                continue
            index = text.count(b"\n", 0, found.start())
            if not (signature.unless and search(signature.unless, own[index].encode())):
                raised = Raised("", own[index])
                passage = Passage(index, index + 1, attempt.lines[index], (raised,))
                match = Match(
                    signature, passage, raised, signature.advice.confidence, own[index], groups_of(found)
                )
                if self._allows(match):
                    yield match

    def all_matches(self, passage: Passage, raised: Raised) -> Iterator[Match]:
        """Every signature that fits one exception or message, from the highest rank down."""
        whole, own = raised.text.encode(), own_words(raised).encode()
        lower_case = f"{raised.text}\n{own.decode()}".lower()
        frames = as_lines(raised.frames).encode()
        names = {
            spelling.encode() for name in type_names(raised) for spelling in (name, name.rpartition(".")[2])
        }
        for signature in self._errors:
            text = whole if signature.quoted == "match" else own
            if not _may_fit(signature, lower_case) or _takes_a_key_for_an_outage(signature, raised):
                continue
            if signature.exception and not (
                names and any(map(compiled(signature.exception).fullmatch, names))
            ):
                continue
            in_frames = search(signature.frame, frames) if signature.frame and frames else None
            found = _search_message(signature, text)
            if (signature.frame and not in_frames) or (signature.message and not found):
                continue
            if signature.unless and search(signature.unless, text + b"\n" + frames):
                continue
            # The match ignores what an error quotes, but that is where the values are.
            groups = groups_of(in_frames) | groups_of(_search_message(signature, whole) or found)
            confidence: Confidence = "medium" if _rests_on_one_word(signature, found) else "high"
            match = Match(signature, passage, raised, confidence, _line_of(found, text, whole), groups)
            if self._allows(match):
                yield match.at_most(signature.advice.confidence)

    def _allows(self, match: Match) -> bool:
        signature = match.signature
        return self._log_allows(signature) and holds(signature, match.failure(self._attempt))

    def _log_allows(self, signature: Signature) -> bool:
        return (not signature.log or self._in_log(signature.log)) and not (
            signature.unless_log and self._in_log(signature.unless_log)
        )


def _without_fallbacks(last_first: list[Match]) -> list[Match]:
    """Drops an alert that failed to send, and a "not found" after which the code tried another way."""
    matches = [match for match in last_first if not _is_an_alert(match.raised)] or last_first
    matches[1:] = [match for match in matches[1:] if not _was_handled_in_a_library(match)]
    if matches and matches[0].rank >= CLEAR_RANK and matches[0].confidence == "high":
        return [matches[0], *(match for match in matches[1:] if not _ABSENCE.search(match.raised.type))]
    return matches


def _was_handled_in_a_library(match: Match) -> bool:
    """A library catches its own KeyError, and raises the error that it means."""
    owners = {owner_of(frame) for frame in match.raised.frames}
    return match.signature.cause == CODE_ERROR and owners == {"library"}


def _is_an_alert(raised: Raised) -> bool:
    return any(_ALERTING.search(f"{frame.file}:{frame.function}") for frame in raised.frames)


def are_rivals(winner: Match, other: Match) -> bool:
    """Two specific causes of about equal rank: either could be the real one."""
    return (
        other.signature.cause != winner.signature.cause
        and other.rank >= max(SPECIFIC_RANK + 5, winner.rank - _RIVAL_DISTANCE)
        and not other.is_wrapper
    )


def type_names(raised: Raised) -> list[str]:
    """The exception's own type, then those that its message quotes."""
    quoted = [first or second for first, second in _QUOTED_TYPE.findall(own_words(raised))]
    return list(dict.fromkeys(filter(None, [raised.type, *quoted])))[:10]


def _line_of(found: re.Match[bytes] | None, searched: bytes, whole: bytes) -> str:
    """The line that a pattern was found in, as the log has it."""
    line = searched.split(b"\n")[searched.count(b"\n", 0, found.start()) if found else 0]
    start = line.partition("…".encode())[0].removesuffix(b"'")  # the log may quote with another mark
    return next((each for each in whole.split(b"\n") if start in each), line).decode()


def _may_fit(signature: Signature, lower_case_text: str) -> bool:
    return not (signature.message and signature.built_in) or may_match(signature.message, lower_case_text)


def _takes_a_key_for_an_outage(signature: Signature, raised: Raised) -> bool:
    """A KeyError's message is the key that was looked up, even if it reads "Service Unavailable"."""
    on_words_alone = signature.built_in and not (signature.exception or signature.frame)
    return raised.type == "KeyError" and on_words_alone and signature.advice.retry == "helps"


def _search_message(signature: Signature, text: bytes) -> Any:
    """Our patterns never start inside a word: `ENOTFOUND` is not in "ResourceNotFoundException"."""
    if not signature.message:
        return None
    for found in islice(compiled(signature.message).finditer(text), _MOST_HITS):
        before = text[max(found.start() - 2, 0) : found.start() + 1].rjust(3)
        if not (signature.built_in and _INSIDE_A_WORD.fullmatch(before)):
            return found
    return None


def _rests_on_one_word(signature: Signature, found: Any) -> bool:
    """One everyday word is never enough for high confidence. A code such as ENOSPC is."""
    has_more = signature.exception or signature.frame or signature.log or signature.when
    return bool(signature.built_in and found and not has_more and _ONE_WORD.fullmatch(found[0]))
