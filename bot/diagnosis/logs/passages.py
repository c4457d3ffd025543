"""Groups a log's lines into passages: a chain of Python exceptions, or one message and its details."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.diagnosis.logs.lines import Line
from bot.diagnosis.logs.verdict import Frame

_HEADING = "Traceback (most recent call last):"
# A notebook's heading, which has its exception's name and no colon, belongs to the message that quotes it.
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):$")
_FRAME = re.compile(
    r'[\s|]*File ["“](?P<file>[^"”]+)["”], line (?P<line>\d{1,9})(?P<comma>,)?(?: in (?P<name>\S+))?'
)
_RAISED = re.compile(
    r"[\s|]*(?P<type>(?:[\w<>]+\.)*_?[A-Z]\w*[a-z]\w*|(?:\w+\.)+(?:\w*error\w*|timeout)|gaierror|timeout"
    r"|error(?:_[a-z]+)?)"
    r"(?::(?: (?P<message>.*))?)?$"
)
_LINK = re.compile(
    r"[\s|]*(?:During handling of the above|The above exception was the direct|\+[-+ ]*-- \d+ --)"
)
_STACK_LINE = re.compile(
    r"\s*(?:at [\w$./<>]+ ?\(|at .*:\d+:\d+\)?$|\.\.\. \d+ (?:more|common)|\[parameters: )"
)
_BELONGS = re.compile(
    r"\s|: |at [\w$./<>]+\(|Caused by|\.\.\. \d|\[SQL|\[parameters|\(Background|Reason: |HTTP response"
    r"|(?:DETAIL|HINT|CONTEXT|LINE \d+):|Driver stacktrace"
)
_MAX_SOURCE_LINES = 8  # between two frames
_MAX_LINES_TO_LINK = 12


@dataclass(frozen=True)
class Raised:
    """An exception, or, with no type, a plain message."""

    type: str
    message: str
    frames: tuple[Frame, ...] = ()
    child: "Raised | None" = None  # the last exception of a traceback that the message quotes

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def text(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    line: Line
    chain: tuple[Raised, ...]  # the first exception first

    @property
    def is_traceback(self) -> bool:
        return bool(self.chain[-1].type)


def parse_passages(lines: Sequence[Line]) -> list[Passage]:
    passages: list[Passage] = []
    done = 0
    for traceback in _tracebacks(lines):
        passages += _messages(lines, done, traceback.start)
        passages.append(traceback)
        done = traceback.end
    return [*passages, *_messages(lines, done, len(lines))]


def exception_in(passage: Passage) -> Raised | None:
    """An exception that stands under a message, with no traceback."""
    lines = passage.chain[0].text.split("\n")
    for index, line in enumerate(lines[1:], start=2):
        if raised := _RAISED.match(line):
            return Raised(raised["type"], "\n".join([raised["message"] or "", *lines[index:]]).strip())
    return None


def _tracebacks(lines: Sequence[Line]) -> Iterator[Passage]:
    pending: Passage | None = None
    index = 0
    while index < len(lines):
        floor = pending.end if pending else 0
        frame = _FRAME.match(lines[index].text)
        as_in_ui = bool(frame and frame["name"] and not frame["comma"])
        if as_in_ui:
            found, index = _ui_exception(lines, index, floor)
        elif frame or _TRACEBACK.search(lines[index].text):
            found, index = _python_exception(lines, index)
        else:
            found, index = None, index + 1
        if not found:
            continue
        if pending and as_in_ui and found.start == floor and not found.line.opens_record:
            pending = replace(pending, end=found.end, chain=found.chain + pending.chain)
        elif pending and _linked(lines[floor : found.start]):
            pending = replace(pending, end=found.end, chain=pending.chain + found.chain)
        else:
            yield from [pending] if pending else []
            pending = found
    yield from [pending] if pending else []


def _linked(between: Sequence[Line]) -> bool:
    return 0 < len(between) <= _MAX_LINES_TO_LINK and bool(_LINK.match(between[-1].text))


def _python_exception(lines: Sequence[Line], start: int) -> tuple[Passage | None, int]:
    """Frames, then the exception. Some operators strip the indentation, and others' lines may intrude."""
    frames: list[Frame] = []
    last_frame = start
    for index in range(start, len(lines)):
        text = lines[index].text
        if frame := _FRAME.match(text):
            frames.append(_frame(frame))
            last_frame = index
        elif index == start:
            continue
        elif (_TRACEBACK.search(text) and not _RAISED.match(text)) or index - last_frame > _MAX_SOURCE_LINES:
            break
        elif (raised := _RAISED.match(text)) and not _is_source(lines[index], lines[last_frame]):
            end = _end_of_message(lines, index + 1)
            message = _joined(raised["message"] or "", lines[index + 1 : end])
            return Passage(start, end, lines[start], _chain(raised["type"], message, frames)), end
        elif frames and index == last_frame + 1:
            frames[-1] = replace(frames[-1], source=text.strip(" \t|"))
    return None, last_frame + 1


def _chain(name: str, message: str, frames: Sequence[Frame]) -> tuple[Raised, ...]:
    """An exception, after those of any child process whose traceback its message quotes."""
    _, heading, rest = message.partition(_HEADING)
    # The child's own messages are not searched in turn, which keeps the work linear.
    quoted = [Line(text) for text in rest.replace(_HEADING, "").split("\n")] if heading else []
    children = [raised for found in _tracebacks(quoted) for raised in found.chain]
    return (*children, Raised(name, message, tuple(frames), children[-1] if children else None))


def _is_source(line: Line, frame_line: Line) -> bool:
    def indent(text: str) -> int:
        return len(text) - len(text.lstrip(" \t|"))

    return indent(line.text) > max(indent(frame_line.text), 3)


def _ui_exception(lines: Sequence[Line], first_frame: int, floor: int) -> tuple[Passage | None, int]:
    """Airflow 3's UI shows each exception above its frames, and the last exception first."""
    end = first_frame
    frames = []
    while end < len(lines) and (frame := _FRAME.match(lines[end].text)):
        frames.append(_frame(frame))
        end += 1
    top = first_frame
    while top > floor and not lines[top].opens_record:
        top -= 1
    for start in range(top, first_frame):
        if raised := _RAISED.match(lines[start].text):
            message = _joined(raised["message"] or "", lines[start + 1 : first_frame])
            return Passage(start, end, lines[start], _chain(raised["type"], message, frames)), end
    return None, end


def _end_of_message(lines: Sequence[Line], index: int) -> int:
    """Where each line of a traceback was relayed as a record, only its shape shows what belongs to it."""
    line_by_line = lines[index - 1].opens_record
    while index < len(lines):
        line = lines[index]
        if _LINK.match(line.text) or (_TRACEBACK.search(line.text) and _TRACEBACK.match(line.text.strip())):
            break
        if line.opens_record and not (line_by_line and _BELONGS.match(line.text)):
            break
        index += 1
    return index


def _messages(lines: Sequence[Line], start: int, stop: int) -> Iterator[Passage]:
    while start < stop:
        end = start + 1
        while end < stop and _continues(lines[end], lines[start]):
            end += 1
        if not lines[start].preamble:
            yield Passage(
                start, end, lines[start], (Raised("", _joined(lines[start].text, lines[start + 1 : end])),)
            )
        start = end


def _continues(line: Line, first: Line) -> bool:
    if first.level and not first.relayed and not line.opens_record:
        return True
    return bool(_STACK_LINE.match(line.text) or _BELONGS.match(line.text.lstrip()))


def _joined(first: str, rest: Sequence[Line]) -> str:
    return "\n".join([first, *(line.text for line in rest if not _STACK_LINE.match(line.text))]).strip()


def _frame(found: re.Match[str]) -> Frame:
    return Frame(found["file"], int(found["line"]), found["name"] or "<module>")
