"""Reads the traceback of an import error."""

import re
from dataclasses import dataclass

_FRAME = re.compile(
    r'^ *File "([^"\n]+)", line (\d+)(?:, in (\w+))?[^\n]*(?:\n {4,}(\S[^\n]*))?', re.MULTILINE
)
_EXCEPTION = re.compile(r"(?:\w+\.)*([A-Z]\w*)(?::|$)")
_NOT_THE_USERS = re.compile(r"^<|/(?:site|dist)-packages/|/lib/python\d")


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    source: str
    function: str | None  # None at the top level


@dataclass(frozen=True)
class Trace:
    error: str
    exception_type: str | None
    entry: SourceLine | None  # the outermost line of the DAG file that the traceback still holds
    own: SourceLine | None  # the deepest line of the DAG file itself
    helper: SourceLine | None  # a deeper line in another of the user's files


def read_trace(text: str, dag_file: str) -> Trace:
    found = list(_FRAME.finditer(text))
    frames = [SourceLine(each[1], int(each[2]), (each[4] or "").strip(), each[3]) for each in found]
    after_frames = text[found[-1].end() :] if found else text
    error = "\n".join(line for line in after_frames.splitlines() if line.strip(" ^~")).strip()
    exception = _EXCEPTION.match(error.partition("\n")[0])
    own = [frame for frame in frames if _is_file(frame.file, dag_file)]
    users = [frame for frame in frames if not _NOT_THE_USERS.search(frame.file)]
    return Trace(
        error="\n".join(error.splitlines()[:4]),
        exception_type=exception[1] if exception else None,
        entry=own[0] if own else None,
        own=own[-1] if own else None,
        helper=users[-1] if users and users[-1] not in own else None,
    )


def _is_file(path: str, dag_file: str) -> bool:
    return path == dag_file or path.endswith(f"/{dag_file}")
