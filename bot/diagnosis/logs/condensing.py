"""Cuts a log of any size down to its start, its end, and the telling passages in between."""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from bot.core.masking import strip_controls
from bot.diagnosis.logs.margins import without_margin
from bot.diagnosis.logs.signature import compiled
from bot.diagnosis.logs.structured import as_plain_text

MAX_BYTES = 200_000
OMITTED = "[… lines left out …]"

_WORD_BYTES = bytes(set(range(33, 256)) - set(b'",{}[]'))
_PASSAGES_PER_BLOCK = 6  # keeps the time linear with a small factor when every line is an error

# The two kinds have separate allowances, so that a flood of errors cannot push out Airflow's own lines.
_TELLING = (
    r"task failed with exception|marking task as|starting attempt \d|externally set to|received sigterm"
    r"|server indicated|process timed out|timed out, killing|heartbeat time|did not emit heartbeat"
    r"|zombie job|failed to import:|terminated by signal|task exited with|dagrun timed out"
    r"|poking for (?:task|dag)"
    r"|view run status|tracking url|oomkilled|stuck in queued|state attribute is",
    r"traceback \(most|error:|exception:|\b(?-i:ERROR|FATAL|CRITICAL|FAIL)\b|(?:error"
    r"|failure) in (?:model|test)",
)


@dataclass(frozen=True)
class _Budget:
    head: int
    passages: int  # for each kind
    passage: int
    tail: int
    line: int


# JSON records are long and must be parsed whole, so a generous first cut precedes the final one.
_RAW = _Budget(head=64_000, passages=200_000, passage=16_000, tail=1_000_000, line=256_000)
_PLAIN = _Budget(head=12_000, passages=28_000, passage=9_000, tail=120_000, line=6_000)


def condense(chunks: Iterable[bytes]) -> str:
    """Returns plain text of at most MAX_BYTES, in constant memory. Mask the result, not the input."""
    raw = _cut(_as_utf8(chunks), _RAW).decode(errors="replace")
    plain = strip_controls(as_plain_text(without_margin(strip_controls(raw)))).encode()
    lines = b"\n".join(_clipped(line, _PLAIN.line) for line in plain.split(b"\n"))
    return (lines if len(lines) <= MAX_BYTES else _cut([lines], _PLAIN)).decode(errors="ignore")


def _as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """PowerShell's `>` writes UTF-16. A log that was truncated in place starts with NULs."""
    rest = iter(chunks)
    first = next(rest, b"").lstrip(b"\0")
    return map(str.encode, codecs.iterdecode(chain([first], rest), json.detect_encoding(first), "replace"))


class _Latest:
    """The most recent pieces that fit in a number of bytes, each with its offset in the log."""

    def __init__(self, size: int) -> None:
        self.pieces: deque[tuple[int, bytes]] = deque()
        self._room = size

    def add(self, offset: int, piece: bytes) -> list[tuple[int, bytes]]:
        """Returns the pieces that had to go."""
        self.pieces.append((offset, piece))
        self._room -= len(piece) + len(OMITTED) * 2
        dropped = []
        while self._room < 0:
            dropped.append(self.pieces.popleft())
            self._room += len(dropped[-1][1]) + len(OMITTED) * 2
        return dropped


def _cut(chunks: Iterable[bytes], budget: _Budget) -> bytes:
    head = b""
    tail = _Latest(budget.tail)
    kinds = [(compiled(pattern), _Latest(budget.passages)) for pattern in _TELLING]
    offset = 0
    for block in _blocks(chunks, budget.passage, budget.line):
        if offset == 0:
            head = block[: block.rfind(b"\n", 0, budget.head) + 1]
        for start, old in tail.add(offset, block):
            following = tail.pieces[0][1] if tail.pieces else b""
            for pattern, kept in kinds:
                for begin, end in islice(_passages(pattern, old, following, budget), _PASSAGES_PER_BLOCK):
                    kept.add(start + begin, (old + following)[begin:end])
        offset += len(block)
    return _stitched([(0, head), *(piece for _, kept in kinds for piece in kept.pieces), *tail.pieces])


def _blocks(chunks: Iterable[bytes], size: int, longest_line: int) -> Iterator[bytes]:
    """Regroups the input into runs of whole lines. An overlong line keeps its two ends."""
    pending = bytearray()
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            piece = chunk[start : start + size]
            pending += piece
            if len(pending) >= size and b"\n" in piece:
                end = pending.rfind(b"\n") + 1
                yield bytes(pending[:end])
                del pending[:end]
            elif len(pending) > longest_line * 3:
                pending = bytearray(_clipped(bytes(pending), longest_line))
    yield bytes(pending)


def _passages(
    pattern: re.Pattern[bytes], block: bytes, following: bytes, budget: _Budget
) -> Iterator[tuple[int, int]]:
    """Each telling line with the lines that belong to it: a traceback, or else the next two."""
    end = 0
    while found := pattern.search(block, end):
        start = block.rfind(b"\n", 0, found.start()) + 1
        text = (block + following)[start:]
        lines = text.split(b"\n", 3)
        length = sum(len(line) + 1 for line in lines[:3])
        if b"Traceback (most" in text[:length]:
            length = text.rfind(b"\n", 0, budget.passage) + 1
        end = start + max(min(length, len(text)), len(lines[0]))
        yield start, end
        if end >= len(block):
            return


def _stitched(pieces: list[tuple[int, bytes]]) -> bytes:
    parts = []
    done = 0
    for offset, piece in sorted(pieces):
        if offset > done:
            parts.append(f"{OMITTED}\n".encode())
        parts.append(piece[max(0, done - offset) :])
        done = max(done, offset + len(piece))
    return b"".join(parts)


def _clipped(line: bytes, longest: int) -> bytes:
    """Cuts between words, because the masker would not know half a secret."""
    if len(line) <= longest:
        return line
    start, end = line[: longest * 2 // 3], line[-(longest // 4) :]
    return start.rstrip(_WORD_BYTES) + " … ".encode() + end.lstrip(_WORD_BYTES)
