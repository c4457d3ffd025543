"""Picks the telling sentence out of an error's message, and drops the codes and prefixes around it."""

import re

from bot.diagnosis.logs.wording import LONGEST_VALUE

_LONGEST_LINE = 2000
_NOISE = tuple(
    re.compile(pattern)
    for pattern in (
        r"^(?:[\[(]?[\d/:,.TZ+-]{8,}[\])]?[\s|:-]+)+",  # a child's own time stamps
        r"^\[?(?:ERROR|FATAL|CRITICAL|WARN(?:ING)?|INFO)\]?(?: \w+:|:\w+:)?[\s|:-]+",
        r'^(?:Exception in thread "[^"]*" |Caused by: |: )',
        r"^\S*\b(?:ba)?sh: (?:line )?\d+: ",
        r"(?<![\w.])(?:[a-z_]\w*\.)+(?=[A-Z]\w*(?:Error|Exception)\b)",  # a type's module
        r"\((?:\w+\.)+[A-Z]\w+\) ",  # SQLAlchemy names the driver's type
        r"^SparkException: Job aborted due to stage failure: .*? Lost task .*?\): ",
        r"\[Errno -?\d+\] ",
        r"\b\d{6}(?: \(\w{5}\))?: (?:[0-9a-f-]{36}: |None: )?",  # Snowflake's code and query id
        r"Uncaught exception of type '\w+' on line \d+ at position -?\d+ : ",
        r"<[\w.]+ object at 0x\w+>[:,] ",
        r"^HTTPS?ConnectionPool\(.*?\): Max retries exceeded with url: \S+ \(Caused by ",
        r"^\d{3} (?:GET|POST|PUT|PATCH|DELETE) https?://\S+: ",
        r"^An error occurred \(\w+\) when calling the \w+ operation(?: \(.*?\))?: (?=.{25})",
        r"\s*\(Background on this error.*|, PID: \d+$",
    )
)
# MySQL's and ODBC's drivers raise a code and a message together.
_DRIVERS_TUPLE = re.compile(r"""^\((?:\d{3,5}|'\w{5}'), b?(["'])(?:\[[^\]]*\] ?)*+(.+)\1\)$""")
_MESSAGE_FIELDS = (
    "error_description|error_?message|state_message|FailureReason|StateChangeReason|message|detail|msg|error"
    "|(?-i:M)"  # PostgreSQL's wire protocol, as Redshift's driver and pg8000 print it
)
_JSON_MESSAGE = re.compile(
    rf"""(?i)["'](?:{_MESSAGE_FIELDS})["']: ?"""
    r"""(?:"(?P<a>(?:[^"\\]|\\.){4,})"|'(?P<b>(?:[^'\\]|\\.){4,})')"""
)
_XML_MESSAGE = re.compile(r"(?i)<(?:message|faultstring)>([^<]{4,})<")
_SAYS_NOTHING = re.compile(
    r"<[^>]*>$|\W*$|HTTP response headers|\[SQL|\(Background|Traceback \(most|File \""
    r"|(?:\S*Py4JJavaError: )?An error occurred while calling \S+$"  # the Java exception follows
)


def reason_in(message: str, start: str = "") -> str | None:
    """The message's first line, or the line `start`, with the next if it only leads up to that."""
    lines = [line.strip() for line in message.split("\n")[:200]]
    first = lines.index(start.strip()) if start.strip() in lines else 0
    sentence = ""
    for line in lines[first : first + 4]:
        if not _SAYS_NOTHING.match(line):
            sentence = f"{sentence} {cleaned(line)}".strip()
            if sentence and not sentence.endswith(":") and not re.fullmatch(r"\(\d+\)|\w+ Error", sentence):
                break
    if len(sentence) > LONGEST_VALUE or sentence.startswith(("{", "(")):
        sentence = message_in_body(message) or sentence
    return sentence.rstrip(":. ") or None


def cleaned(line: str) -> str:
    line = line.strip()[:_LONGEST_LINE]
    for noise in _NOISE:
        line = noise.sub("", line)
    return _DRIVERS_TUPLE.sub(r"\2", line)


def message_in_body(text: str) -> str | None:
    """What a JSON or XML answer gives as its message."""
    text = text[: _LONGEST_LINE * 3]
    found = _JSON_MESSAGE.finditer(text)
    # Short fields hold only a code, or the name of the status.
    best = max(found, key=lambda field: len(field["a"] or field["b"]), default=None)
    if best:
        return re.sub(r"\\+[nt]|\s+", " ", best["a"] or best["b"]).replace('\\"', '"').strip().rstrip(".")
    xml = _XML_MESSAGE.search(text)
    return xml[1].strip().rstrip(".") if xml else None
