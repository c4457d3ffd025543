"""Turns a log that Airflow 3 sends as one JSON document into lines, without holding the document."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

_OPENING = re.compile(r'\s*\{\s*"content"\s*:\s*\[')
_SEPARATOR = re.compile(r"[\s,]*")
_TOKEN = re.compile(r'"continuation_token"\s*:\s*"([\w.=-]+)"')
_DECODER = json.JSONDecoder(strict=False)


class JsonLog:
    """The records of one reply, as ndjson. Once they are read, `token` leads to the next page, if any."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.token: str | None = None
        self._texts = codecs.iterdecode(chunks, "utf-8", errors="replace")

    def __iter__(self) -> Iterator[bytes]:
        pending, needed, is_open = "", 100, False
        for text in chain(self._texts, [None]):
            pending += text or ""
            if text is not None and len(pending) < needed:
                continue
            if not is_open and (opening := _OPENING.match(pending)):
                pending, is_open = pending[opening.end() :], True
            if is_open:
                records, pending = _whole_records(pending)
                yield records.encode(errors="replace")
            needed = 2 * len(pending)  # so that a huge record is not parsed again for every chunk
        if not pending.startswith("]"):
            yield pending.encode(errors="replace")  # a record cut short, or a reply of another shape
        elif found := _TOKEN.search(pending):
            self.token = found[1]


def _whole_records(text: str) -> tuple[str, str]:
    """The records that `text` starts with, one to a line, and the rest of it."""
    lines: list[str] = []
    end = 0
    while True:
        start = separator.end() if (separator := _SEPARATOR.match(text, end)) else end
        try:
            record, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            return "".join(lines), text[start:]
        lines.append(f"{record if isinstance(record, str) else json.dumps(record)}\n")
