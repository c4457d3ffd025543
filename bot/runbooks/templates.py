"""Renders a runbook's Jinja in a sandbox that also bounds its time and its size."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bot.diagnosis.findings import Resource
from bot.runbooks.markdown import Placeholder, Slots, one_line
from bot.runbooks.model import Passage, RunbookContext, RunbookError
from bot.runbooks.quoting import Quoted
from bot.runbooks.settings import setting_markdown

MAX_CHARACTERS = 12_000  # of a passage, before and after rendering
_MAX_LOOP_CHARACTERS = 20_000  # of all the items that its loops visit
_MAX_LOOP_DEPTH = 2

_FUNCTIONS = ("setting", "branch")
VARIABLES = (*(field.name for field in fields(RunbookContext)), *_FUNCTIONS)
_JINJA_FILTERS = ("default", "first", "int", "last", "length", "lower", "round", "upper", "urlencode")
_MAPPING_METHODS = ("get", "items", "keys", "values")


class _Trusted(str):
    """Markdown of our own making."""


class _Missing(StrictUndefined):
    """An absent fact may be tested and compared, but not printed."""

    def __bool__(self) -> bool:  # type: ignore[override]
        return False

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return False

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return True


class _Unknown(Undefined):
    """A variable that has no value this time is false, and prints as its name."""

    def __str__(self) -> str:
        return f"<{self._undefined_name}>"

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("_") else self


class _Rendering:
    """The state of one rendering, kept in its context under a name that templates cannot spell."""

    KEY = "our rendering"

    def __init__(self, url: str | None) -> None:
        self.slots = Slots(url)
        self.loop_characters = 0


@pass_context
def _finalize(context: Context, value: object) -> str:
    if isinstance(value, _Trusted):
        return value
    if isinstance(value, Resource):
        value = value.name
    rendering: _Rendering = context[_Rendering.KEY]
    if isinstance(value, _Unknown):
        value = Placeholder(value)
    return rendering.slots.hold(value if isinstance(value, str) else "" if value is None else str(value))


@pass_context
def _metered(context: Context, items: Iterable[object]) -> Iterator[object]:
    rendering: _Rendering = context[_Rendering.KEY]
    for item in items:
        rendering.loop_characters += len(str(item)) + 1
        if rendering.loop_characters > _MAX_LOOP_CHARACTERS:
            raise OverflowError("its loops run too long")
        yield item


def _join(items: Iterable[object], separator: str = "") -> str:
    joined = ""
    for index, item in enumerate(items):
        joined += f"{separator if index else ''}{item}"
        if len(joined) > MAX_CHARACTERS:
            break
    return joined


def _quote(value: object) -> Quoted:
    # Shortened first, because a cut afterwards would take the closing quote.
    return Quoted(shlex.quote(one_line(value.name if isinstance(value, Resource) else str(value))))


def _round(value: float, precision: int = 0) -> float:
    return round(float(value), precision)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=_Missing, finalize=_finalize, lstrip_blocks=True)
        self.globals.clear()
        self.filters = {name: self.filters[name] for name in _JINJA_FILTERS} | {
            "join": _join,
            "round": _round,
            "quote": _quote,
            "our meter": _metered,
        }

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not all(isinstance(x, int | float) and abs(x) < 1e15 for x in (left, right)):
            raise ArithmeticError(f"{operator} is not allowed on these values")
        return super().call_binop(context, operator, left, right)


_SANDBOX = _Sandbox()
# A tag alone on its line leaves no blank line behind; one that ends a line of text leaves the line break.
_LONE_TAG = re.compile(r"^([ \t]*\{%(?:(?!%\}).)*?)(-?%\})[ \t]*\n", re.MULTILINE)


def render(passage: Passage, context: RunbookContext) -> str:
    """Returns the passage's Markdown, or raises RunbookError with the line in its file."""
    rendering = _Rendering(context.url)
    values = {field.name: getattr(context, field.name) for field in fields(context)}
    variables: Mapping[str, object] = {
        **{name: _Unknown(name=name) if value is None else value for name, value in values.items()},
        "facts": dict(context.facts or {}),
        "found": dict(context.found or {}),
        # With no branch known, as in `runbooks show`, every branch is shown.
        "branch": lambda *names: (context.facts or {}).get("branch") in (None, *names),
        "setting": lambda name: _Trusted(setting_markdown(name, context.airflow)),
        _Rendering.KEY: rendering,
    }
    try:
        markdown = ""
        for piece in _compile(passage.source).generate(variables):
            markdown = _bounded(markdown + piece)
        return re.sub(r"\n\s*\n", "\n\n", _bounded(rendering.slots.fill(markdown))).strip()
    except TemplateSyntaxError as error:
        raise RunbookError(passage.line + error.lineno - 1, error.message or "not valid Jinja") from error
    except Exception as error:  # a template can make its expressions raise anything
        raise RunbookError(passage.line + _template_line(error) - 1, str(error)) from error


def _bounded(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise OverflowError(f"this part is longer than {MAX_CHARACTERS:,} characters")
    return text


@lru_cache(maxsize=1024)
def _compile(source: str) -> Template:
    # Moving the line break into the tag keeps the line numbers true.
    tree = _SANDBOX.parse(_LONE_TAG.sub("\\1\n\\2", _bounded(source)))
    _vet(tree, loop_depth=0)
    unknown = meta.find_undeclared_variables(tree) - set(VARIABLES)
    for name in tree.find_all(nodes.Name):
        if name.name in unknown:
            message = f"there is no variable {name.name!r}; use {', '.join(VARIABLES)}"
            raise TemplateSyntaxError(message, name.lineno)
    for loop in list(tree.find_all(nodes.For)):
        loop.iter = nodes.Filter(loop.iter, "our meter", [], [], None, None, lineno=loop.lineno)
    return _SANDBOX.from_string(tree.set_environment(_SANDBOX))  # type: ignore[arg-type]


def _vet(node: nodes.Node, loop_depth: int) -> None:
    """Refuses whatever could recurse, or build a value that grows without bound."""
    refusal = None
    if isinstance(node, nodes.For):
        loop_depth += 1
        if node.recursive or loop_depth > _MAX_LOOP_DEPTH:
            refusal = f"loops may be {_MAX_LOOP_DEPTH} deep at most"
    elif isinstance(node, nodes.Stmt) and not isinstance(node, nodes.If | nodes.Output):
        refusal = "only the tags `if` and `for` are allowed"
    elif isinstance(node, nodes.Filter) and node.name not in _SANDBOX.filters:
        refusal = f"there is no filter {node.name!r}; use {', '.join(_JINJA_FILTERS)}, join or quote"
    elif isinstance(node, nodes.Call) and not _may_call(node.node):
        refusal = (
            "only setting() and branch() can be called, and a mapping's get(), items(), keys() and values()"
        )
    elif isinstance(node, nodes.Name) and node.name == "setting" and node.ctx != "load":
        refusal = "`setting` cannot be a loop's variable"
    if refusal:
        raise TemplateSyntaxError(refusal, node.lineno)
    for child in node.iter_child_nodes():
        _vet(child, loop_depth)


def _may_call(callee: nodes.Node) -> bool:
    if isinstance(callee, nodes.Name):
        return callee.name in _FUNCTIONS
    return isinstance(callee, nodes.Getattr) and callee.attr in _MAPPING_METHODS


def _template_line(error: Exception) -> int:
    line, trace = 1, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == "<template>":
            line = trace.tb_lineno
        trace = trace.tb_next
    return line
