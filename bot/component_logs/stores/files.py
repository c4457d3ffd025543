"""Log files on this machine. It reads only the part of each that lies in the window."""

import asyncio
import glob
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from bot.component_logs.search import Found, Line, NoAccessError, Search
from bot.core.errors import UserError
from bot.evidence.budget import MEGABYTE, Budget

MOST_FILES = 200
_BLOCK = 2**16
_MOST_TRACEBACK_LINES = 200
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A record's time is near its start, or in a field of its JSON.
_STAMP = re.compile(
    r'(?:\{.*?"(?:@?timestamp|time|asctime)": ?"|(?:\S{1,60} +\| )?\[?)'
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)"
)


class Files:
    def __init__(self, patterns: Sequence[Path], budget: Budget) -> None:
        self.name = ", ".join(map(str, patterns))
        self._patterns = patterns
        self._budget = budget

    async def search(self, search: Search) -> Found:
        self._budget.spend_request()
        found, size = await asyncio.to_thread(self._search, search)
        self._budget.spend_bytes(size)
        return found

    async def close(self) -> None:
        pass

    def _search(self, search: Search) -> tuple[Found, int]:
        lines: list[Line] = []
        most = left = int(self._budget.reply_megabytes * MEGABYTE)
        try:
            files = self._written_since(search.since)
            is_whole = len(files) <= MOST_FILES
            for place, path in enumerate(files[:MOST_FILES]):
                with path.open("rb") as file:
                    start, end = _window(file, search)
                    # The smallest files come first, and leave what they do not need to the larger.
                    size = min(end - start, left // (min(len(files), MOST_FILES) - place))
                    file.seek(end - size)
                    lines.extend(_matches(_decoded(file.read(size)), str(path), search))
                left, is_whole = left - size, is_whole and size == end - start
        except PermissionError as error:
            raise NoAccessError(f"the bot may not read {error.filename}") from None
        except OSError as error:
            raise UserError(f"{error.filename} cannot be read: {error.strerror}") from None
        return Found(tuple(lines), is_whole), most - left

    def _written_since(self, since: datetime) -> list[Path]:
        names = {name for each in self._patterns for name in glob.glob(str(each), recursive=True)}  # noqa: PTH207
        paths = [path for path in map(Path, names) if path.is_file() and path.suffix not in _COMPRESSED]
        if not paths:
            raise UserError(f"no log file matches {self.name}")
        recent = (path for path in paths if path.stat().st_mtime >= since.timestamp())
        return sorted(recent, key=lambda path: path.stat().st_size)


def _window(file: BinaryIO, search: Search) -> tuple[int, int]:
    """The offsets between which the window's records lie. A block with no time in it widens them."""
    size = file.seek(0, 2)
    blocks = range(0, size, _BLOCK)

    def first_time(offset: int) -> datetime | None:
        file.seek(offset)
        return next(filter(None, map(_time_of, _decoded(file.read(_BLOCK))[bool(offset) :])), None)

    first = bisect_left(blocks, True, key=lambda at: (first_time(at) or search.since) >= search.since)
    last = bisect_left(blocks, True, first, key=lambda at: (first_time(at) or search.until) > search.until)
    return max(first - 1, 0) * _BLOCK, min((last + 1) * _BLOCK, size)


def _decoded(content: bytes) -> list[str]:
    return _COLOUR.sub("", content.decode("utf-8-sig", errors="replace")).splitlines()


def _matches(lines: list[str], origin: str, search: Search) -> Iterator[Line]:
    """Each line with the traceback after it. One with no time of its own has that of the record before."""
    wanted = re.compile("|".join(map(re.escape, search.words)))
    for place in (place for place, line in enumerate(lines) if wanted.search(line)):
        before = lines[max(place - _MOST_TRACEBACK_LINES, 0) : place + 1]
        when = next(filter(None, map(_time_of, reversed(before))), None)
        if when and search.since <= when <= search.until:
            after = lines[place + 1 : place + 1 + _MOST_TRACEBACK_LINES]
            has_traceback = after and after[0].startswith("Traceback")
            rest = takewhile(lambda line: not _time_of(line), after) if has_traceback else ()
            yield Line(when, origin, "\n".join((lines[place], *rest)))


def _time_of(line: str) -> datetime | None:
    """Celery's own lines name no zone, and are taken to be in this machine's."""
    stamp = _STAMP.match(line)
    try:
        return datetime.fromisoformat(stamp[1]).astimezone(UTC) if stamp else None
    except (ValueError, OverflowError):
        return None
