"""Prints docs/settings.md from the settings' classes and the metrics: `python -m bot.settings.reference`."""

import ast
import inspect
from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby, pairwise
from typing import get_origin

from prometheus_client.metrics import MetricWrapperBase

from bot.core import metrics
from bot.core.text import duration
from bot.settings.fields import Section
from bot.settings.load import AIRFLOW_VARIABLES, VARIABLES, sections_in
from bot.settings.model import Settings

_INTRODUCTION = """\
# Settings

The environment alone runs one deployment, called `default` unless `DAGMEDIC_DEPLOYMENT` names it.
`dagmedic.toml` adds the rest. It is found by `--config`, then `DAGMEDIC_CONFIG`, then in the current folder.
The environment wins.

- Durations are written `"90s"`, `"15m"`, `"2h"` or `"7d"`. Paths are relative to the file.
- `deployments`, `dags`, `tags`, `owners`, `tasks` and `causes` take shell-style patterns in any letter
  case, as a list or with commas. Write `[,]` for a comma inside a tag.
- A secret can be `{ env = "NAME" }` or `{ file = "path" }`. In the environment, add `_FILE` to its name.

This page is the output of `python -m bot.settings.reference`.
"""
_VARIABLE_OF = {key: name for name, key in VARIABLES.items()} | {
    ("deployments", "NAME", key): name for name, key in AIRFLOW_VARIABLES.items()
}


def as_markdown() -> str:
    return "\n".join([_INTRODUCTION, *_tables(Settings, (), "## General"), _metrics()])


def _tables(section: type[Section], path: tuple[str, ...], heading: str) -> Iterator[str]:
    """Keys that need no explaining share a row."""
    meanings, rows = _meanings(section), []
    below: list[str] = []
    for name, field in section.model_fields.items():
        key = field.alias or name
        if inner := next(sections_in(field.annotation), None):
            origin = get_origin(field.annotation)
            place = (*path, key, "NAME") if origin is dict else (*path, key)
            table = ("[[{}]]" if origin is tuple else "[{}]").format(".".join(place))
            below += _tables(inner, place, f"## `{table}`")
        else:
            names = ", ".join(f"`{each}`" for each in (key, _VARIABLE_OF.get((*path, key))) if each)
            rows.append((names, _default(field.default), meanings.get(name, "")))
    lines = []
    for is_bare, some in groupby(rows, key=lambda row: not (row[1] or row[2])):
        its = list(some)
        lines += [("; ".join(row[0] for row in its), "", "")] if is_bare else its
    about = f"{inspect.cleandoc(section.__doc__)}\n\n" if section.__doc__ else ""
    if any(default or meaning for _, default, meaning in lines):
        body = "".join(f"|{'|'.join(line)}|\n" for line in lines)
        yield f"{heading}\n\n{about}|Key|Default|Meaning|\n|---|---|---|\n{body}"
    else:
        yield f"{heading}\n\n{about}Keys: {lines[0][0]}.\n"
    yield from below


def _meanings(section: type[Section]) -> dict[str, str]:
    """The docstring under each field. They are read here, since pydantic would do so at every start."""
    found = {}
    for base in reversed(section.__mro__[: section.__mro__.index(Section)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for field, below in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[ast.unparse(field.target)] = " ".join(ast.literal_eval(below.value).split()).rstrip(".")
    return found


def _default(value: object) -> str:
    match value:
        case timedelta():
            return duration(value)
        case bool():
            return str(value).lower()
        case str() | int() | float() | (str(),):
            return str(value[0] if isinstance(value, tuple) else value)
        case (str(host), int(port)):
            return f"{host}:{port}"
    return ""


def _metrics() -> str:
    families = [
        e for each in vars(metrics).values() if isinstance(each, MetricWrapperBase) for e in each.describe()
    ]
    rows = (f"|`{e.name}{'_total' * (e.type == 'counter')}`|{e.documentation}|\n" for e in families)
    return f"## Metrics\n\n|Name|Meaning|\n|---|---|\n{''.join(rows)}"


if __name__ == "__main__":
    print(as_markdown(), end="")
