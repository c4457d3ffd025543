"""Takes secrets and terminal control sequences out of text before it is stored or shown."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

import re2

from bot.core.masking import commands, named, personal, tokens, web
from bot.core.masking.rules import Finder, Rule, Span, compile_pattern, compiled

__all__ = ["MASK", "Masker", "compile_pattern", "strip_controls"]

MASK = "***"
_SHORTEST_LITERAL = 4  # a shorter secret occurs in ordinary words, so masking it would reveal it
_MAX_ROUNDS = 8

# One control character, then the rest of its sequence. Starting with a character class keeps the scan fast.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
    r"(?:(?:(?<=\x1b)\[|(?<=\x9b))[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|(?<=\x1b)[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles, links and clipboard writes
    r"|(?<=\x1b)[ -/]*[0-~])?"
)

_FINDERS: tuple[Finder, ...] = (
    named.named_values,
    named.values_before_names,
    named.random_values,
    personal.addresses,
    personal.text_in_rows,
)
_RULES = (*commands.RULES, *web.RULES, *tokens.RULES, *personal.RULES)


def strip_controls(text: str) -> str:
    """Returns the text with Unix line ends and nothing that could steer a terminal."""
    return _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


class Masker:
    """Replaces secrets with `***`. A team's pattern masks its groups, or its whole match if it has none.

    In a team's pattern, `^` and `$` are the ends of a line.
    """

    def __init__(self, extra_patterns: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        literals = {form for secret in secrets for form in _encodings(strip_controls(secret).strip())}
        self._literals = [literal.encode() for literal in literals]
        rules = [Rule(f"(?m){pattern}") for pattern in extra_patterns]
        for rule in rules:
            compiled(rule.pattern)  # refuse an invalid pattern now, not at the first log
        self._finders: tuple[Finder, ...] = (*_FINDERS, *rules)

    def mask(self, text: str) -> str:
        data = strip_controls(text).encode()
        # Masking one secret can make a rule match another, so repeat until nothing changes.
        for _ in range(_MAX_ROUNDS):
            masked = _replace_spans(data, sorted(self._spans(data)))
            if masked == data:
                break
            data = masked
        return data.decode(errors="ignore")

    def _spans(self, data: bytes) -> Iterator[Span]:
        for literal in self._literals:
            yield from (found.span() for found in re.finditer(re.escape(literal), data))
        possible = _prefilter().Match(data, potential=True) or ()
        finders: list[Finder] = [*self._finders, *(_RULES[index] for index in possible)]
        for find in finders:
            yield from find(data)


@cache
def _prefilter() -> Any:
    """Finds in one pass which of the rules can match, by the literal text that their patterns require."""
    prefilter = re2.Filter()
    for rule in _RULES:
        prefilter.Add(rule.pattern.encode())
    prefilter.Compile()
    return prefilter


def _encodings(secret: str) -> set[str]:
    """The secret as it is, and as a URL, JSON or base64 would encode it."""
    if len(secret) < _SHORTEST_LITERAL:
        return set()
    encoded = base64.b64encode(secret.encode()).decode().rstrip("=")
    return {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], encoded}


def _replace_spans(data: bytes, spans: list[Span]) -> bytes:
    """Puts one mask in place of each run of sorted spans that touch or overlap."""
    pieces: list[bytes] = []
    done = 0
    for start, end in spans:
        if start > done or not pieces:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]])
