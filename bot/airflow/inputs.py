"""What a task was run with, as flat names and masked values that two runs can be compared by."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from bot.core.masking import MASK
from bot.evidence.query import Mask

_MOST_VALUES = 100
_LONGEST_VALUE = 4096  # Airflow's own default limit on a rendered field


def of_task(row: Mapping[str, Any], mask: Mask) -> dict[str, str]:
    settings = {name: row.get(name) or "" for name in ("queue", "executor", "executor_config")}
    return flattened(settings | (row.get("rendered_fields") or {}), mask)


def flattened(fields: Mapping[str, object], mask: Mask) -> dict[str, str]:
    """Each value is masked beside its name, since the name is often all that marks it as a secret."""
    pairs = list(_pairs(fields))[:_MOST_VALUES]
    return masked({name: text[:_LONGEST_VALUE] for name, text in pairs}, mask)


def masked(values: Mapping[str, str], mask: Mask) -> dict[str, str]:
    def value(name: str, text: str) -> str:
        label = f"{name}: "
        both = mask(label + text)
        if not both.startswith(label) or both.startswith(label + MASK):
            return MASK
        return both.removeprefix(label)

    return {mask(name): text and value(name, text) for name, text in values.items()}


def _pairs(fields: Mapping[str, object], within: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict) and not within:
            yield from _pairs(value, f"{name}.")
        else:
            yield within + name, value if isinstance(value, str) else json.dumps(value, sort_keys=True)
