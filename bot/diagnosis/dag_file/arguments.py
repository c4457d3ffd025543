"""Reads a DAG's arguments from its source, and shows how to change one. The source is never executed."""

import ast
from dataclasses import dataclass

from bot.diagnosis.dag_file.definitions import Definition, find_definition, parsed
from bot.diagnosis.findings import CodeChange

# A DAG takes these from `default_args` too. Its other arguments have no effect there.
_SHARED_WITH_TASKS = ("start_date", "end_date")
_TASK_ARGUMENTS = ("retries", "retry_delay", "execution_timeout", "depends_on_past", "pool", "owner")
_SPELLINGS = {"schedule": ("schedule", "schedule_interval", "timetable")}


@dataclass(frozen=True)
class Argument:
    text: str
    line: int


_Position = tuple[int, int]  # a line from 1, and a column in UTF-8 bytes, as `ast` counts them


@dataclass(frozen=True)
class _Edit:
    start: _Position
    end: _Position
    text: str


def argument_of(source: str | None, dag_id: str, name: str) -> Argument | None:
    """What the DAG is given as `name`. A variable that is assigned once stands for its value."""
    definition = find_definition(source, dag_id)
    value = _value_of(definition, name) if definition else None
    if definition is None or value is None:
        return None
    value = definition.resolve(value)
    return Argument(ast.get_source_segment(definition.source, value) or "", value.lineno)


def is_misplaced(source: str | None, dag_id: str, name: str) -> bool:
    """Whether an argument of the DAG itself, such as `catchup`, is only in `default_args`, and so ignored."""
    definition = find_definition(source, dag_id)
    return bool(definition and _value_of(definition, name) is None and name in definition.default_args)


def change_argument(source: str | None, dag_id: str, file: str, name: str, value: str) -> CodeChange:
    """The edit that sets `name` to the Python expression `value`; failing that, only the line to add."""
    setting = f'"{name}": {value} in default_args' if name in _TASK_ARGUMENTS else f"{name}={value}"
    definition = None if ".zip" in file.lower() else find_definition(source, dag_id)
    if definition and not definition.is_generated:
        old = _value_of(definition, name)
        edit = _Edit(_start(old), _end(old), value) if old else _addition(definition, name, value)
        if edit and (lines := _before_and_after(definition.source, edit)):
            advice = f"{'set' if old else 'add'} {setting}"
            return CodeChange(file=file, advice=advice, line=edit.start[0], before=lines[0], after=lines[1])
    return CodeChange(file=file, advice=f"set {setting} where the DAG is defined")


def _value_of(definition: Definition, name: str) -> ast.expr | None:
    for spelling in _SPELLINGS.get(name, (name,)):
        if spelling in definition.arguments:
            return definition.arguments[spelling]
    return definition.default_args.get(name) if name in _SHARED_WITH_TASKS + _TASK_ARGUMENTS else None


def _start(node: ast.expr | ast.keyword) -> _Position:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.keyword) -> _Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def _addition(definition: Definition, name: str, value: str) -> _Edit | None:
    if definition.has_hidden_arguments:
        return None
    if name not in _TASK_ARGUMENTS:
        return _appended(definition.source, definition.node, f"{name}={value}")
    if "default_args" not in definition.arguments:
        return _appended(definition.source, definition.node, f'default_args={{"{name}": {value}}}')
    defaults = definition.resolve(definition.arguments["default_args"])
    entry = f'"{name}": {value}' if isinstance(defaults, ast.Dict) else f"{name}={value}"
    return _appended(definition.source, defaults, entry) if definition.is_plain_mapping(defaults) else None


def _appended(source: str, node: ast.expr, entry: str) -> _Edit | None:
    """Add a last entry to a call or a dictionary, in the layout that it already has."""
    if not isinstance(node, ast.Call | ast.Dict):  # a bare `@dag`
        return _Edit(_end(node), _end(node), f"({entry})")
    entries: list[ast.expr | ast.keyword] = (
        [*node.args, *node.keywords] if isinstance(node, ast.Call) else [*node.values]
    )
    line, column = _end(node)
    closing = (line, column - 1)
    if not entries:
        return _Edit(closing, closing, entry)
    lines = source.encode().split(b"\n")
    if before_closing := lines[line - 1][: column - 1].strip():
        return _Edit(closing, closing, (" " if before_closing.endswith(b",") else ", ") + entry)
    last = max(entries, key=_end)
    end_line, end_column = _end(last)
    rest = lines[end_line - 1][end_column:].decode()
    comma = rest.partition("#")[0].strip()
    if comma not in ("", ","):
        return None
    first_line = lines[last.lineno - 1].decode()
    indent = first_line.removesuffix(first_line.lstrip())
    text = f"{'' if comma else ','}{rest}\n{indent}{entry},"
    return _Edit(_end(last), (end_line, len(lines[end_line - 1])), text)


def _before_and_after(source: str, edit: _Edit) -> tuple[str, str] | None:
    """The lines that the edit touches; None when it would break the file."""
    lines = source.encode().split(b"\n")
    above, touched, below = (
        lines[: edit.start[0] - 1],
        lines[edit.start[0] - 1 : edit.end[0]],
        lines[edit.end[0] :],
    )
    after = touched[0][: edit.start[1]] + edit.text.encode() + touched[-1][edit.end[1] :]
    if parsed(b"\n".join([*above, after, *below]).decode()) is None:
        return None
    return b"\n".join(touched).decode(), after.decode()
