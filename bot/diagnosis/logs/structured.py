"""Rewrites JSON logs in Airflow 2's text layout, so that one parser and one masker serve them all."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_MESSAGE_KEYS = ("event", "message", "textPayload", "msg", "log")
_ENVELOPE_KEYS = ("textPayload", "log")  # a collector's, around one line as the program wrote it
_LEVEL_KEYS = ("level", "levelname", "severity")
_TIME_KEYS = ("timestamp", "asctime", "@timestamp", "time", "when")
_SOURCE_KEYS = ("chan", "logger", "logger_name", "filename")
_DETAIL_KEYS = ("error_detail", "exception", "exc_info", "exc_text")
_LIST_KEYS = ("content", "event_logs", "events")
_ROUTINE_KEYS = {*_LEVEL_KEYS, *_TIME_KEYS, *_SOURCE_KEYS, *_DETAIL_KEYS, "lineno", "ti_id"}
_MAX_GROUP_DEPTH = 3
_NO_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)

_SALVAGE = re.compile(r'"(event|level|exc_type|exc_value)": ?"((?:[^"\\]|\\.)*)')
_CHAINED = "\nDuring handling of the above exception, another exception occurred:\n"


def as_plain_text(text: str) -> str:
    """Lines that are not JSON records pass through."""
    whole = _document(text) if text.lstrip()[:1] in ("{", "[") else None
    return "\n".join(map(_line, text.split("\n"))) if whole is None else whole


def _line(line: str) -> str:
    if not line.startswith('{"'):
        return _console_line(line) if " error_detail=[{" in line else line
    return _document(line.rstrip().removesuffix(",")) or _salvaged(line)


def _console_line(line: str) -> str:
    """A worker's console repeats the task's exception in the Python spelling of its JSON."""
    start, _, rest = line.partition(" error_detail=")
    detail, end, fields = rest.rpartition("}]")
    try:
        return f"{start}{fields}\n{_chain(ast.literal_eval(detail + end), 0)}"
    except _NO_LITERAL:
        return line


def _document(text: str) -> str | None:
    """One record, a list of them, or an answer of the REST API."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict):
        value = _first(value, _LIST_KEYS) or [value]
    if isinstance(value, str):
        return _airflow_2_content(value)
    if not isinstance(value, list):
        return None
    records = [item if isinstance(item, str) else _record(item) for item in value]
    return "\n".join(filter(None, records)) or None


def _airflow_2_content(content: str) -> str:
    """Airflow 2 answers with the Python spelling of a list of (host, text) pairs."""
    try:
        return "\n".join(str(text) for _, text in ast.literal_eval(content))
    except _NO_LITERAL:
        return content


def _record(record: object) -> str | None:
    if not isinstance(record, dict):
        return None
    key = next((key for key in _MESSAGE_KEYS if isinstance(record.get(key), str)), None)
    time, level = _first(record, _TIME_KEYS), _first(record, _LEVEL_KEYS)
    if key is None or not (time or level or key == "event"):
        return None
    if key in _ENVELOPE_KEYS and not level:
        return _line(record[key].rstrip("\n"))
    extras = [
        f"{name}={value}"
        for name, value in record.items()
        if name != key and name not in _ROUTINE_KEYS and value is not None
    ]
    text = " ".join([record[key].rstrip("\n"), *extras])
    if level:
        text = f"{{{_first(record, _SOURCE_KEYS) or ''}}} {str(level).upper()} - {text}"
    if time:
        text = f"[{time}] {text}"
    detail = _first(record, _DETAIL_KEYS)
    return "\n".join(filter(None, [text, detail if isinstance(detail, str) else _chain(detail, 0)]))


def _chain(stacks: object, depth: int) -> str:
    """Airflow 3 lists the last exception first; Python prints it last."""
    tracebacks = []
    for stack in reversed(list(_dicts(stacks))):
        members = stack.get("exceptions")
        if isinstance(members, list) and depth < _MAX_GROUP_DEPTH:
            tracebacks += [_chain(member, depth + 1) for member in members]
        tracebacks.append("\n".join(_traceback(stack)))
    return f"\n{_CHAINED}\n".join(tracebacks)


def _traceback(stack: Mapping[str, Any]) -> Iterator[str]:
    yield "Traceback (most recent call last):"
    for frame in _dicts(stack.get("frames")):
        yield f'  File "{frame.get("filename")}", line {frame.get("lineno")}, in {frame.get("name")}'
    yield f"{stack.get('exc_type')}: {stack.get('exc_value') or ''}".rstrip(": ")
    notes = stack.get("exc_notes")
    yield from map(str, notes if isinstance(notes, list) else ())


def _salvaged(line: str) -> str:
    """A record that was too long to keep whole still names its event and its exceptions."""
    fields = [
        (name, value.replace("\\n", "\n").replace('\\"', '"')) for name, value in _SALVAGE.findall(line)
    ]
    record: dict[str, Any] = {name: value for name, value in reversed(fields) if name in ("event", "level")}
    types, values = ([value for name, value in fields if name == key] for key in ("exc_type", "exc_value"))
    record["error_detail"] = [{"exc_type": t, "exc_value": v} for t, v in zip(types, values, strict=False)]
    return _record(record) or line


def _first(record: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if record.get(key)), None)


def _dicts(items: object) -> Iterator[dict[str, Any]]:
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))
