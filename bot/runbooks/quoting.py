"""Spells a value for its place in a command, a query or a program, so that it stays one value."""

import re
import shlex
from typing import Literal

Language = Literal["shell", "sql", "python", "text"]

_LABELS: dict[str, Language] = {
    **dict.fromkeys(("sh", "bash", "zsh", "shell", "console"), "shell"),
    **dict.fromkeys(("sql", "psql", "mysql", "postgresql"), "sql"),
    **dict.fromkeys(("py", "python", "python3"), "python"),
}
_QUERY = re.compile(
    r"(?i)\s*(?:select|insert|update|delete|with|alter|create|drop|grant|show|call|truncate)\s"
)
_COMMAND = re.compile(r"\s*(?:\$ )?(?:[A-Z_]+=|(?!import |from )[\w./~-]+ +(?![ =]))")
_PLAIN = re.compile(r"[\w.:+@/,=%-]*")
_COMMENTS = {"shell": r"(?<!\S)#.*", "sql": r"--.*", "python": r"#.*", "text": r"(?<!\S)#.*"}


class Quoted(str):
    """Already one word for a shell."""


def spelled(value: str, label: str | None, before: str) -> str:
    """`label` is a fence's language, or None in inline code. `before` is the code up to the value."""
    line = before.replace("\\\n", " ").rpartition("\n")[2]
    language = _LABELS.get(label or "") or _guessed(before, line)
    if quoted := _open_string(before, language):
        return _within(value, quoted, language)
    if isinstance(value, Quoted) or _PLAIN.fullmatch(value):
        return value
    if language == "shell":
        # A fence with no label may be a table, whose times have spaces in them.
        return value if label == "" and _PLAIN.fullmatch(value.replace(" ", "")) else shlex.quote(value)
    if language == "sql":
        return '"{}"'.format(_within(value, '"', "sql"))
    return repr(value) if language == "python" else value


def _guessed(before: str, line: str) -> Language:
    if _QUERY.match(before):
        return "sql"
    return "shell" if _COMMAND.match(line) else "text"


def _open_string(code: str, language: Language) -> str:
    """The string that is still open where the code ends, from its opening quote on."""
    single = r"'[^']*" if language in ("shell", "sql") else r"'(?:[^'\\]|\\.)*"
    backticks = r"|`[^`]*(?:`|(\Z))" if language == "sql" else ""
    tokens = rf"""\\.|{_COMMENTS[language]}|{single}(?:'|(\Z))|"(?:[^"\\]|\\[\s\S])*(?:"|(\Z)){backticks}"""
    return next((token[0] for token in re.finditer(tokens, code) if token.lastindex), "")


def _within(value: str, string: str, language: Language) -> str:
    mark = string[0]
    if language == "sql":
        # Some databases let a backslash escape the closing quote.
        return value.replace("\\", "\\\\").replace(mark, mark * 2)
    if language != "shell":
        return value.replace("\\", "\\\\").replace(mark, "\\" + mark)
    # The word may itself be a query or a program, with the value in a string of its own.
    inner = string[1:].replace('\\"', '"')
    inner_language: Language = "sql" if _QUERY.match(inner) else "text"
    if inner_string := _open_string(inner, inner_language):
        value = _within(value, inner_string, inner_language)
    if mark == "'":
        return value.replace("'", "'\\''")
    return re.sub(r'[\\"$`]', r"\\\g<0>", value).replace("!", "\"'!'\"")
