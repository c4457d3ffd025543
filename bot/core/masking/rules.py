"""The rule type, patterns and tests that the finders of secrets share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import re2

from bot.core.errors import UserError

Span = tuple[int, int]
Finder = Callable[[bytes], Iterator[Span]]

# A closing quote is not required, because logs cut long lines.
QUOTED = r"""(?:b?"((?:[^"\\\n]|\\.)*)|b?'((?:[^'\\\n]|\\.)*)|\\+["']((?:[^\\\n]|\\+[^\\"'\n])*))"""

# A variable, template or marker in place of a secret.
PLACEHOLDER = re.compile(
    rb"\$[A-Z_]+|\$\{[\w.]+\}|\$\(.*|\$?\{\{.*|\{[a-z_.]{,40}(?:pass|pw|token|secret|key)[a-z_]{,40}\}"
    rb"|%s|%\(\w+\)s|\{\}|<[A-Za-z_ -]+>|\[?(?i:redacted|hidden|masked)\]?"
)
_UUID = re.compile(rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CHUNK = re.compile(rb"[A-Za-z0-9+]{8,}")
_RUN = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|\d+")
_WORD_OR_TIME = re.compile(rb"(?:^|[A-Z])[a-z]{3,}|\d{8}T\d{4,}")


def compile_pattern(pattern: str | bytes) -> Any:
    """Compiles with RE2, whose matching takes linear time whoever wrote the pattern or the text."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise UserError(
            f"Not a valid pattern ({reason}). Patterns use RE2 syntax: no look-around, no back-references."
        ) from error


@cache
def compiled(pattern: str) -> Any:
    return compile_pattern(pattern.encode())


@dataclass(frozen=True)
class Rule:
    """Finds the pattern's groups, or its whole match if it has none. With `inner`, what that finds there."""

    pattern: str
    unless: Callable[[bytes], object] = lambda _: False
    inner: Finder | None = None

    def __call__(self, data: bytes) -> Iterator[Span]:
        pattern = compiled(self.pattern)
        for found in pattern.finditer(data):
            for group in range(1, pattern.groups + 1) or (0,):
                start, end = found.span(group)
                if self.inner:
                    yield from ((start + first, start + last) for first, last in self.inner(data[start:end]))
                elif start < end and not self.unless(data[start:end]):
                    yield start, end


def looks_random(value: bytes) -> bool:
    """Whether the value looks generated, like a key, rather than written by a person."""
    return bool(_UUID.fullmatch(value)) or any(
        len(_RUN.findall(chunk)) >= 4 and len(_WORD_OR_TIME.sub(b"", chunk)) > 0.4 * len(chunk)
        for chunk in _CHUNK.findall(value[:200])
    )
