"""Reads the YAML at the top of a runbook file, keeping each value's line for error messages."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import yaml

from bot.runbooks.model import RunbookError

_FRONT_MATTER = re.compile(r"\s*^---[ \t]*$(.*?)^---[ \t]*$", re.MULTILINE | re.DOTALL)
_MAX_BRACKETS = 2000  # libyaml recurses on nested collections, and would overflow the C stack


class Fields:
    """A YAML mapping whose values are read as text, so `no` and `404` mean what they say."""

    def __init__(self, node: yaml.Node | None, first_line: int, allowed: Collection[str] | None) -> None:
        self._first_line = first_line
        self._nodes: dict[str, yaml.Node] = {}
        self.line = self._line_of(node) if node else first_line
        if node is not None and not isinstance(node, yaml.MappingNode):
            raise RunbookError(self.line, "expected lines of `name: value` here")
        for key, value in node.value if node else ():
            name = self._scalar(key, "a name")
            if allowed is not None:
                name = _one_of(name.replace("-", "_"), allowed, self._line_of(key), "a field")
            if name in self._nodes:
                raise RunbookError(self._line_of(key), f"`{name}` is given twice")
            self._nodes[name] = value

    @property
    def names(self) -> list[str]:
        return list(self._nodes)

    def line_of(self, name: str) -> int:
        return self._line_of(self._nodes[name])

    def text(self, name: str) -> str:
        text = self._scalar(self._nodes[name], f"`{name}`")
        if not text:
            raise RunbookError(self.line_of(name), f"`{name}` is empty")
        return text

    def number(self, name: str, most: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.text(name)) or int(self.text(name)) > most:
            raise RunbookError(self.line_of(name), f"`{name}` must be a whole number from 0 to {most}")
        return int(self.text(name))

    def choice(self, name: str, choices: Collection[str]) -> str:
        return _one_of(self.text(name), choices, self.line_of(name), f"a value of `{name}`")

    def texts(self, name: str) -> list[tuple[int, str]]:
        """Each item with its line. One value stands for a list of one."""
        items = self._items(name)
        for item in items:
            # YAML keeps curly quotes in the value, and a pattern that holds them would never match.
            if isinstance(item, yaml.ScalarNode) and not item.style and item.value.startswith(("“", "‘")):
                raise RunbookError(self._line_of(item), f"`{name}` is in curly quotes; use straight ones: '")
        return [(self._line_of(item), self._scalar(item, f"`{name}`")) for item in items]

    def words(self, name: str, choices: Collection[str] | None = None) -> tuple[str, ...]:
        """A list, which may also be written `a, b`."""
        words = [(line, word) for line, text in self.texts(name) for word in text.replace(",", " ").split()]
        if choices is None:
            return tuple(word for _, word in words)
        return tuple(_one_of(word, choices, line, f"a value of `{name}`") for line, word in words)

    def mappings(self, name: str, allowed: Collection[str] | None) -> list["Fields"]:
        return [Fields(item, self._first_line, allowed) for item in self._items(name)]

    def _items(self, name: str) -> list[yaml.Node]:
        node = self._nodes.get(name)
        if node is None or node.value == "":
            return []
        return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]

    def _scalar(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise RunbookError(self._line_of(node), f"{what} must be text; put it in single quotes")
        return str(node.value).strip()

    def _line_of(self, node: yaml.Node) -> int:
        return int(self._first_line + node.start_mark.line)


def split(text: str, allowed: Collection[str], *, is_ours: bool) -> tuple[Fields, str, int]:
    """Returns the front matter, the body, and the line on which the body begins."""
    found = _FRONT_MATTER.match(text)
    if not found:
        if text.lstrip().startswith("---"):
            raise RunbookError(1, "the front matter is never closed; end it with a line of `---`")
        return Fields(None, 1, allowed), text, 1
    first_line = text.count("\n", 0, found.start(1)) + 1
    # Our advice is full of brackets that nest nothing, and the loader in Python is far slower.
    shallow = is_ours or sum(map(found[1].count, ("[", "{", "- ", "? "))) < _MAX_BRACKETS
    try:
        node = yaml.compose(found[1], yaml.CBaseLoader if shallow else yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "quoted" in (error.context or "") else error.problem_mark
        hint = "indent with spaces, and put patterns and text that holds `: ` in single quotes"
        line = first_line + (mark.line if mark else 0)
        raise RunbookError(line, f"not valid YAML: {error.problem}; {hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise RunbookError(first_line, "the front matter is not readable as YAML") from error
    return Fields(node, first_line, allowed), text[found.end() :], text.count("\n", 0, found.end()) + 1


def suggestion(word: str, choices: Collection[str]) -> str:
    near = get_close_matches(word, choices, n=1)
    return f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(choices)}"


def _one_of(word: str, choices: Collection[str], line: int, what: str) -> str:
    if word.lower() not in choices:
        raise RunbookError(line, f"`{word}` is not {what}; {suggestion(word.lower(), choices)}")
    return word.lower()
