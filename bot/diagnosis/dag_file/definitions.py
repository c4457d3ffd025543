"""Finds the `DAG(...)` or `@dag` that defines one DAG in a file's syntax tree."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

LONGEST_SOURCE = 500_000

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_REPEATING = (*_FUNCTIONS, ast.For, ast.While, ast.Lambda, ast.ListComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Definition:
    source: str  # with plain line ends
    node: ast.expr
    function_name: str | None  # under `@dag`, the DAG's id by default
    repeats: bool  # in a loop or a function
    variables: Mapping[str, ast.expr]
    is_generated: bool = False

    def resolve(self, value: ast.expr) -> ast.expr:
        seen = set()
        while isinstance(value, ast.Name) and value.id in self.variables and value.id not in seen:
            seen.add(value.id)
            value = self.variables[value.id]
        return value

    @property
    def arguments(self) -> dict[str, ast.expr]:
        return self._entries(self.node)[0] if isinstance(self.node, ast.Call) else {}

    @property
    def has_hidden_arguments(self) -> bool:
        return isinstance(self.node, ast.Call) and not self._entries(self.node)[1]

    @property
    def default_args(self) -> dict[str, ast.expr]:
        defaults = self.arguments.get("default_args")
        return self._mapping(defaults)[0] if defaults else {}

    def is_plain_mapping(self, value: ast.expr) -> bool:
        return self._mapping(value)[1]

    @property
    def id_pattern(self) -> list[str | None]:
        """The id's parts, with None for each that only running the file would tell."""
        positional = self.node.args[0] if isinstance(self.node, ast.Call) and self.node.args else None
        given = self.arguments.get("dag_id", positional)
        if given is None:
            return [None if self.has_hidden_arguments else self.function_name]
        given = self.resolve(given)
        parts = given.values if isinstance(given, ast.JoinedStr) else [given]
        values = [self.resolve(p.value) if isinstance(p, ast.FormattedValue) else p for p in parts]
        return [str(value.value) if isinstance(value, ast.Constant) else None for value in values]

    def _mapping(self, value: ast.expr, depth: int = 0) -> tuple[dict[str, ast.expr], bool]:
        value = self.resolve(value)
        is_dict_call = isinstance(value, ast.Call) and ast.unparse(value.func) == "dict" and not value.args
        if depth < 5 and isinstance(value, ast.Dict | ast.Call) and (is_dict_call or type(value) is ast.Dict):
            return self._entries(value, depth + 1)
        return {}, False

    def _entries(self, node: ast.Call | ast.Dict, depth: int = 0) -> tuple[dict[str, ast.expr], bool]:
        """The named entries, and whether those are all of them."""
        if isinstance(node, ast.Call):
            pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
        else:
            pairs = list(zip(map(_key_name, node.keys), node.values, strict=True))
        entries, complete = {}, True
        for name, value in pairs:
            found, whole = self._mapping(value, depth) if name is None else ({name: value}, bool(name))
            entries.update(found)
            complete &= whole
        return entries, complete


def find_definition(source: str | None, dag_id: str) -> Definition | None:
    """None when the source cannot be parsed, or when no one definition is clearly this DAG's."""
    definitions = _definitions(source) if source and len(source) <= LONGEST_SOURCE else ()
    if named := [each for each in definitions if None not in each.id_pattern and _fits(each, dag_id)]:
        return named[0] if len(named) == 1 else None
    possible = [each for each in definitions if _fits(each, dag_id)]
    return replace(possible[0], is_generated=possible[0].repeats) if len(possible) == 1 else None


def parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a bad escape in the user's string
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _key_name(key: ast.expr | None) -> str | None:
    """None for `**more`, and "" for a key that is computed."""
    if key is None:
        return None
    return str(key.value) if isinstance(key, ast.Constant) else ""


def _fits(definition: Definition, dag_id: str) -> bool:
    known = [part for part in definition.id_pattern if part is not None]
    if len(known) == len(definition.id_pattern):
        return "".join(known) == dag_id
    return all(part in dag_id for part in known)


@lru_cache(maxsize=8)
def _definitions(source: str) -> tuple[Definition, ...]:
    source = re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff"))
    tree = parsed(source)
    if tree is None:
        return ()
    imported = {
        alias.asname: alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }

    def called(node: ast.expr) -> str | None:
        target = node.func if isinstance(node, ast.Call) else node
        if isinstance(target, ast.Name):
            return imported.get(target.id, target.id)
        return target.attr if isinstance(target, ast.Attribute) else None

    variables = _assigned_once(tree)
    found = []
    for node, repeats in _walk(tree):
        if isinstance(node, ast.Call) and called(node) == "DAG":
            found.append(Definition(source, node, None, repeats, variables))
        elif isinstance(node, _FUNCTIONS):
            decorators = [each for each in node.decorator_list if called(each) == "dag"]
            found.extend(Definition(source, each, node.name, repeats, variables) for each in decorators)
    return tuple(found)


def _walk(tree: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    pending = [(tree, False)]
    while pending:
        node, repeats = pending.pop()
        yield node, repeats
        pending.extend((each, repeats or isinstance(node, _REPEATING)) for each in ast.iter_child_nodes(node))


def _assigned_once(tree: ast.AST) -> dict[str, ast.expr]:
    """Variables whose value is certain: bound in one place, and never changed in place."""
    bindings: Counter[str] = Counter()
    values = {}
    for node in ast.walk(tree):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store())
                | ast.arg(arg=name)
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(id=name), attr="update" | "pop" | "setdefault")
            ):
                bindings[name] += 1
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                values[name] = value
    return {name: value for name, value in values.items() if bindings[name] == 1}
