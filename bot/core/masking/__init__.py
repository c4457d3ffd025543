"""Takes secrets and terminal control sequences out of text before it is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from bot.core.masking import commands, named, personal, tokens, web
from bot.core.masking.rules import Finder, Rule, Span, compile_pattern, compiled

__all__ = ["MASK", "Masker", "compile_pattern", "strip_controls"]

MASK = "***"
_SHORTEST_LITERAL = 4  # masking a shorter one would shred the text, and reveal it by its holes
_MAX_ROUNDS = 8

_CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles, links and clipboard writes
    r"|\x1b[ -/]*[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)

_FINDERS: tuple[Finder, ...] = (
    named.named_values,
    named.values_before_names,
    named.random_values,
    *commands.FINDERS,
    *web.FINDERS,
    *tokens.FINDERS,
    *personal.FINDERS,
)


def strip_controls(text: str) -> str:
    """Returns the text with Unix line ends and nothing that could steer a terminal."""
    return _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


class Masker:
    """Replaces secrets with `***`. A team's pattern masks its groups, or its whole match if it has none.

    In a team's pattern, `^` and `$` are the ends of a line.
    """

    def __init__(self, extra_patterns: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        literals = {form for secret in secrets for form in _spellings(strip_controls(secret).strip())}
        self._literals = [literal.encode() for literal in literals]
        rules = [Rule(f"(?m){pattern}") for pattern in extra_patterns]
        for rule in rules:
            compiled(rule.pattern)  # a faulty one is refused now, not at the first log
        self._finders: tuple[Finder, ...] = (*_FINDERS, *rules)

    def mask(self, text: str) -> str:
        data = strip_controls(text).encode()
        # Masking one secret can bring another into a rule's reach, so repeat until nothing changes.
        for _ in range(_MAX_ROUNDS):
            masked = _blank(data, sorted(self._spans(data)))
            if masked == data:
                break
            data = masked
        return data.decode(errors="ignore")

    def _spans(self, data: bytes) -> Iterator[Span]:
        for literal in self._literals:
            yield from (found.span() for found in re.finditer(re.escape(literal), data))
        for find in self._finders:
            yield from find(data)


def _spellings(secret: str) -> set[str]:
    if len(secret) < _SHORTEST_LITERAL:
        return set()
    encoded = base64.b64encode(secret.encode()).decode().rstrip("=")
    return {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], encoded}


def _blank(data: bytes, spans: list[Span]) -> bytes:
    """Puts one mask in place of each run of sorted spans that touch or overlap."""
    pieces: list[bytes] = []
    done = 0
    for start, end in spans:
        if start > done or not pieces:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]])
