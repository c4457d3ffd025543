"""A DAG's file as statements: which belong to a task, and which of them an edit changed."""

import ast
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from bot.core.masking import MASK
from bot.diagnosis.logs.verdict import Frame

Function = ast.FunctionDef | ast.AsyncFunctionDef

_DEEPEST_USE = 3  # a task calls a helper, which reads a constant


@dataclass(frozen=True)
class Statement:
    """A simple statement, or the heading of a compound one. Neither its layout nor its comments count."""

    lines: range
    meaning: str
    functions: tuple[str, ...] = ()  # those that it stands in, outermost first
    uses: frozenset[str] = frozenset()
    defines: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    task_id: str | None = None  # of the operator that it makes
    dag_id: str | None = None  # of the DAG whose block it stands in, if that is spelled out


@dataclass(frozen=True)
class Hunk:
    removed: tuple[Statement, ...]
    added: tuple[Statement, ...]


@dataclass(frozen=True)
class Source:
    lines: tuple[str, ...]
    statements: tuple[Statement, ...]
    is_parsed: bool

    def at(self, line: int) -> Statement | None:
        return next((each for each in self.statements if line in each.lines), None)

    def text_of(self, statements: Iterable[Statement]) -> str:
        return "\n".join(self.lines[number - 1] for each in statements for number in each.lines)

    def fits(self, frame: Frame) -> bool:
        """Whether a traceback's frame can have come from this text."""
        statement = self.at(frame.line)
        if statement is None:
            return False
        if frame.source and MASK not in frame.source + self.lines[frame.line - 1]:
            return frame.source.strip() == self.lines[frame.line - 1].strip()
        return (
            not self.is_parsed or not frame.function.isidentifier() or frame.function in statement.functions
        )

    def of_tasks(
        self, dag_id: str, task_ids: Collection[str], frames: Sequence[Frame] = ()
    ) -> set[Statement]:
        """The tasks' functions and operators, and the helpers and constants that those use."""
        ids = {task_id.rpartition(".")[2] for task_id in task_ids}
        statements = [each for each in self.statements if each.dag_id in (None, dag_id)]
        names = ids | {frame.function for frame in frames}
        found = {each for each in statements if each.task_id in ids or names.intersection(each.functions)}
        found.update(filter(None, (self.at(frame.line) for frame in frames)))
        # What an operator is called with is part of it, but another task that feeds it is not.
        for _ in range(_DEEPEST_USE if found else 0):
            used = {"default_args"}.union(*(each.uses for each in found))
            found.update(
                each
                for each in statements
                if used.intersection(each.functions[:1] or each.defines) and not each.task_id
            )
        return found


@lru_cache(maxsize=8)  # the rules run again after each wave
def parsed(text: str) -> Source:
    lines = tuple(text.split("\n"))
    try:
        # A mask may stand where a value stood.
        statements = tuple(_statements(ast.parse(text.replace(MASK, "___")).body, (), None))
    except (SyntaxError, ValueError, RecursionError):
        by_line = (
            Statement(range(number, number + 1), line.strip())
            for number, line in enumerate(lines, start=1)
            if line.strip() and not line.lstrip().startswith("#")
        )
        return Source(lines, tuple(by_line), is_parsed=False)
    return Source(lines, statements, is_parsed=True)


def hunks_between(old: Source, new: Source) -> list[Hunk]:
    def keys(source: Source) -> list[str]:
        if old.is_parsed and new.is_parsed:
            return [each.meaning for each in source.statements]
        return [source.text_of([each]).strip() for each in source.statements]

    return [
        Hunk(old.statements[old_start:old_end], new.statements[start:end])
        for tag, old_start, old_end, start, end in SequenceMatcher(None, keys(old), keys(new)).get_opcodes()
        if tag != "equal"
    ]


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _statements(
    body: Iterable[ast.AST], functions: tuple[str, ...], dag_id: str | None
) -> Iterable[Statement]:
    for node in body:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue  # a docstring
        call = _dag_call(node)
        within = (
            (*functions, node.name) if isinstance(node, Function | ast.ClassDef) and not call else functions
        )
        its_dag = _dag_id(node, call) if call else dag_id
        blocks = ast.stmt | ast.ExceptHandler | ast.match_case
        children = list(ast.iter_child_nodes(node))
        own = [each for each in children if not isinstance(each, blocks)]
        inner = [each for each in children if isinstance(each, blocks)]
        yield replace(_statement(node, own, within, is_compound=bool(inner)), dag_id=its_dag)
        yield from _statements(inner, within, its_dag)


def _dag_call(node: ast.AST) -> ast.expr | None:
    """The `DAG(...)` of a `with`, or a function's `@dag`."""
    items = [each.context_expr for each in node.items] if isinstance(node, ast.With) else []
    heads = node.decorator_list if isinstance(node, Function) else items
    return next(
        (each for each in heads if re.match(r"(?:\w+\.)*(?:DAG|dag)(?:\(|$)", ast.unparse(each))), None
    )


def _dag_id(node: ast.AST, call: ast.expr) -> str | None:
    given: list[ast.expr] = []
    if isinstance(call, ast.Call):
        given = [*call.args[:1], *(each.value for each in call.keywords if each.arg in ("dag_id", None))]
    if not given:
        return getattr(node, "name", None)
    return str(given[0].value) if isinstance(given[0], ast.Constant) else None


def _statement(
    node: ast.AST, own: Sequence[ast.AST], functions: tuple[str, ...], *, is_compound: bool
) -> Statement:
    parts = [part for each in own for part in ast.walk(each)]
    starts = [each.lineno for each in (node, *parts) if hasattr(each, "lineno")]
    ends = [getattr(each, "end_lineno", 0) for each in (parts if is_compound else [node])]
    names = [each for each in parts if isinstance(each, ast.Name)]
    imported = {(each.asname or each.name).partition(".")[0] for each in parts if isinstance(each, ast.alias)}
    task_ids = (
        str(each.value.value)
        for each in parts
        if isinstance(each, ast.keyword) and each.arg == "task_id" and isinstance(each.value, ast.Constant)
    )
    heading = f"{type(node).__name__} {getattr(node, 'name', '')} {[ast.dump(each) for each in own]}"
    return Statement(
        lines=range(min(starts), max([*starts, *ends]) + 1),
        meaning=heading if is_compound else ast.dump(node),
        functions=functions,
        uses=frozenset(each.id for each in names if isinstance(each.ctx, ast.Load)),
        defines=frozenset(imported.union(each.id for each in names if isinstance(each.ctx, ast.Store))),
        strings=frozenset(
            each.value for each in parts if isinstance(each, ast.Constant) and isinstance(each.value, str)
        ),
        task_id=next(task_ids, None),
    )
