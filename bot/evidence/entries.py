"""Queries and their answers as the JSON entries of a recording."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from bot.core.errors import UserError
from bot.evidence.query import NOT_MASKED, Mask, Query, Unreadable

QueryType = type[Query[Any]]


class Entry(BaseModel):
    query: str
    arguments: dict[str, Any] = {}
    answer: Any = None
    unreadable: Unreadable | None = None


def to_entries(
    answers: Mapping[Query[object], object], mask: Mask, *, keep_text: bool
) -> Iterator[dict[str, object]]:
    """Leaves out a query that does not say how it is masked."""
    for query, answer in answers.items():
        if isinstance(answer, Unreadable):
            kept: object = Unreadable(answer.reason, mask(answer.detail))
        else:
            kept = query.masked(answer, mask)
        if kept == NOT_MASKED:
            continue
        if not keep_text and not isinstance(kept, Unreadable):
            kept = query.without_text(kept)
        entry = {"query": query.recorded_as, "arguments": plain(type(query), query)}
        if isinstance(kept, Unreadable):
            yield {**entry, "unreadable": plain(Unreadable, kept)}
        else:
            yield {**entry, "answer": plain(_answer_type(type(query)), kept)}


def from_entries(entries: Iterable[Entry], types: Iterable[QueryType]) -> dict[Query[object], object]:
    """Raises UserError for a query that is not among `types`, and ValidationError for a damaged entry."""
    by_name: dict[str, Any] = {each.recorded_as: each for each in types}
    answers = {}
    for entry in entries:
        if entry.query not in by_name:
            raise UserError(
                f"This recording holds an answer to {entry.query!r}, which this dagmedic does not know."
            )
        kind = by_name[entry.query]
        query = _adapter(kind).validate_python(entry.arguments)
        answers[query] = entry.unreadable or _adapter(_answer_type(kind)).validate_python(entry.answer)
    return answers


def plain(kind: Any, value: object) -> Any:
    """The value as JSON data, without the fields that hold their defaults."""
    return _adapter(kind).dump_python(value, mode="json", exclude_defaults=True)


def _answer_type(kind: Any) -> Any:
    return get_args(kind.__orig_bases__[0])[0]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
