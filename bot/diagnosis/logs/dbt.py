"""Reads dbt's report of the models and tests that failed, and picks their SQL from what Cosmos stored."""

import re
from collections.abc import Iterator, Sequence

from bot.diagnosis.logs.lines import Line
from bot.diagnosis.logs.reasons import reason_in
from bot.diagnosis.logs.verdict import DbtNode

Report = tuple[range, DbtNode]  # with the lines that it takes up

_HEADING = re.compile(
    r"(?:Error|Failure) in (model|test|unit_test|seed|snapshot|source) ([\w.]+) \(([^\s()]+)\)"
    r"|\b(Model|Test|Snapshot) '\w+\.\w+\.(\w+)[\w.]*' \(([^\s()]+)\)(?= depends on)"
)
_END = re.compile(r"(?i)compiled (?:code|sql) at |Done\.|Warning in |Command exited|Task failed with")
_TIME = re.compile(r"^\s*(?:\[\w+\] )?(?:\d\d:\d\d:\d\d(?:\s+|$))?")
_SKIPPED = re.compile(r"\d of \d+ SKIP relation ([\w.]*\w)")
_MOST_ERROR_LINES = 12
_PART = re.compile(r"^-- (target/\S+\.sql)\n", re.MULTILINE)
_FAULTY_WORDS = (
    re.compile(r"LINE \d+: +(?:\.\.\.)?(\S.*?)(?:\.\.\.)?$", re.MULTILINE),
    re.compile(r"""(?:["'`]|name: )(?:\w+\.)*(\w+)"""),
)
_SQL_LINES = 7  # with its heading, all that an answer shows of an excerpt


def node_behind(said: str, at: int, found: Sequence[Report]) -> DbtNode | None:
    """The model or test whose report holds line `at`, or which that line's words name."""
    holding = (node for span, node in found if at in span)
    naming = (node for _, node in reversed(found) if f" {node.name}:" in said or f" {node.name} .." in said)
    return next(holding, None) or next(naming, None)


def skipped_models(log: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_SKIPPED.findall(log)))


def sql_excerpt(node: DbtNode, compiled_sql: str) -> str | None:
    """The node's compiled SQL, or the part of it that the error points to."""
    _, *parts = _PART.split(compiled_sql)
    own = {
        path: sql
        for path, sql in zip(parts[::2], parts[1::2], strict=True)
        if path.startswith("target/compiled/") and path.endswith(f"/{node.name}.sql")
    }
    if len(own) != 1:
        return None
    ((path, sql),) = own.items()
    numbered = [(number, text.rstrip()) for number, text in enumerate(sql.split("\n"), 1) if text.strip()]
    reason = None if node.error.startswith("Got ") else reason_in(node.error)
    room = _SQL_LINES - bool(reason)
    first = max(min(_faulty_line(node, [text for _, text in numbered]) - room // 2, len(numbered) - room), 0)
    shown = numbered[first : first + room]
    if not shown:
        return None
    part = f", lines {shown[0][0]} to {shown[-1][0]}" if len(shown) < len(numbered) else ""
    return "\n".join([*filter(None, [reason]), f"-- {path}{part}", *(text for _, text in shown)])


def _faulty_line(node: DbtNode, sql: Sequence[str]) -> int:
    """The database counts the lines of a longer statement, so the words that it quotes are looked for."""
    for pattern in _FAULTY_WORDS:
        if found := pattern.search(node.error):
            words = re.compile(rf"(?i)(?<!\w){re.escape(found[1])}")
            for index, text in enumerate(sql):
                if words.search(text):
                    return index
    return 0


def reports(lines: Sequence[Line]) -> Iterator[Report]:
    for start, line in enumerate(lines):
        if not (heading := " (" in line.text and _HEADING.search(line.text)):
            continue
        kind, name, file = filter(None, heading.groups())
        error = []
        for following in lines[start + 1 : start + 1 + _MOST_ERROR_LINES]:
            text = _TIME.sub("", following.text)
            if not text or _END.match(text) or _HEADING.search(text) or text.startswith("File "):
                break
            error.append(text)
        # A missing `ref` is reported under a bare "Compilation Error".
        first = start - 1 if heading[4] else start
        said = line.text[heading.end() :].strip() if heading[4] else "\n".join(error)
        yield range(first, start + 1 + len(error)), DbtNode(kind.lower(), name, file, said)
