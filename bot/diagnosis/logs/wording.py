"""Fills a signature's summary, next step and reason with values from the log.

    {host}               a value, shown as code
    [{host}|the host]    the first choice whose values are all known
    [ on port {port}]    left out if the value is not known
    `pip install {x}`    code; a value in it must be one plain word

Every sentence is filled twice, with the values and with none. See `Text.detailed`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from bot.core.text import Span, Text, join

Lookup = Callable[[str], str | None]

LONGEST_VALUE = 160

_VALUE = re.compile(r"\{([a-z][a-z0-9_]*)\}")
_TOKEN = re.compile(rf"(`[^`]+`|{_VALUE.pattern.replace('(', '(?:')}|[\[|\]])")
# Someone may paste the code into a shell or a query, so a value must not be able to change its meaning.
_PLAIN_WORD = re.compile(r"[\w./@][\w.:+@/,=%-]*")
_DEEPEST = 10


@dataclass(frozen=True)
class _Choice:
    options: tuple[tuple["str | _Choice", ...], ...]


def filled(template: str, lookup: Lookup, otherwise: str = "") -> Text:
    """`otherwise` stands in, as plain text, when a value outside any brackets is not known."""
    parts = _parsed(template)
    fallback = Text((Span("plain", otherwise),)) if otherwise else Text()
    plain, detailed = (_fill(parts, each) or fallback for each in (lambda _: None, lookup))
    return Text(plain.spans, detailed=detailed.spans if detailed != plain else ())


def names_in(template: str) -> list[str]:
    return _VALUE.findall(template)


def check(template: str) -> None:
    """Raises ValueError if the brackets do not pair up."""
    _parsed(template)


def clipped(value: str, longest: int = LONGEST_VALUE) -> str:
    """A sentence keeps its start. A path or an address keeps both ends."""
    value = " ".join(value.split())
    if len(value) <= longest:
        return value
    if " " not in value:
        return f"{value[: longest // 3]}…{value[-(longest // 2) :]}"
    return value[: longest - 1] + "…"


@lru_cache(maxsize=4096)
def _parsed(template: str) -> tuple[str | _Choice, ...]:
    tokens = list(filter(None, _TOKEN.split(template)))
    if not names_in(template):
        return tuple(tokens)  # with no values there is nothing to choose, so brackets are text
    choice = _choice(iter(tokens), depth=0)
    return choice.options[0]


def _choice(tokens: Iterator[str], depth: int) -> _Choice:
    options: list[list[str | _Choice]] = [[]]
    for token in tokens:
        if token == "[" and depth < _DEEPEST:
            options[-1].append(_choice(tokens, depth + 1))
        elif token == "|" and depth:
            options.append([])
        elif token == "]" and depth:
            return _Choice(tuple(map(tuple, options)))
        elif token in ("[", "]"):
            raise ValueError(f"a `{token}` has no partner; put brackets that are text between backticks")
        else:
            options[-1].append(token)
    if depth:
        raise ValueError("a `[` has no partner; put brackets that are text between backticks")
    return _Choice((tuple(options[0]),))


def _fill(parts: tuple[str | _Choice, ...], lookup: Lookup) -> Text | None:
    """None if a value that it needs is not known."""
    pieces = []
    for part in parts:
        piece = _chosen(part, lookup) if isinstance(part, _Choice) else _piece(part, lookup)
        if piece is None:
            return None
        pieces.append(piece)
    return join(pieces, "")


def _chosen(choice: _Choice, lookup: Lookup) -> Text:
    texts = (_fill(option, lookup) for option in choice.options)
    return next((text for text in texts if text is not None), Text())


def _piece(token: str, lookup: Lookup) -> Text | None:
    values = {name: lookup(name) or "" for name in names_in(token)}
    if len(token) > 2 and token[0] == token[-1] == "`":
        if not all(_PLAIN_WORD.fullmatch(value) and len(value) <= LONGEST_VALUE for value in values.values()):
            return None
        code = _VALUE.sub(lambda name: values[name[1]], token[1:-1])
        return Text((Span("quoted" if values else "code", code),))
    if not values:
        return Text((Span("plain", token),))
    (value,) = map(clipped, values.values())
    return Text((Span("quoted", value),)) if value else None
