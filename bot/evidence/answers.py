"""What has been read so far. Code that asks for more is stopped, and run again once it has been read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar, cast

from bot.evidence.query import Answer, Item, Page, Query, Unreadable

Result = TypeVar("Result")


class NotYetRead(BaseException):
    """Not an Exception, so that no rule can swallow it by accident."""

    def __init__(self, queries: Iterable[Query[object]]) -> None:
        self.queries = tuple(dict.fromkeys(queries))


@dataclass(frozen=True)
class Answers:
    now: datetime
    answers: Mapping[Query[object], object]
    _skipped: list[str] = field(default_factory=list, init=False, compare=False)

    def need(self, *queries: Query[object]) -> None:
        """Have all of these read in one wave."""
        if unread := [query for query in queries if query not in self.answers]:
            raise NotYetRead(unread)

    def while_reading(
        self, queries: Iterable[Query[object]], steps: Iterable[Callable[[], Result]]
    ) -> list[Result]:
        """Run the steps side by side, and have `queries` read in the same wave as what they lack."""
        unread = [query for query in queries if query not in self.answers]
        try:
            results = side_by_side(steps)
        except NotYetRead as stopped:
            raise NotYetRead([*stopped.queries, *unread]) from None
        self.need(*unread)
        return results

    def get(self, query: Query[Answer]) -> Answer | None:
        """The answer, or None when it could not be read."""
        return None if self.problem(query) else cast(Answer, self.answers[query])

    def items(self, query: Query[Page[Item]]) -> tuple[Item, ...]:
        """The first page of a list; empty when it could not be read."""
        page = self.get(query)
        return page.items if page else ()

    def total(self, query: Query[Page[Item]]) -> int:
        page = self.get(query)
        return page.total if page else 0

    def is_missing(self, query: Query[object]) -> bool:
        """True when the source says that there is no such thing, as opposed to not answering."""
        problem = self.problem(query)
        return problem is not None and problem.reason == "missing"

    def problem(self, query: Query[object]) -> Unreadable | None:
        self.need(query)
        answer = self.answers[query]
        return answer if isinstance(answer, Unreadable) else None

    def skip(self, what: str) -> None:
        """Note that a search stopped at its limit. `what` is shown under "Not checked"."""
        self._skipped.append(what)

    def unreadable(self) -> tuple[str, ...]:
        """One sentence for each kind of thing that was asked for and could not be read."""
        gaps: dict[str, str] = {}
        for query, answer in self.answers.items():
            if isinstance(answer, Unreadable) and answer.reason != "missing" and (gap := query.not_checked()):
                gaps.setdefault(gap.what, f"{gap.what} ({answer.detail or answer.reason}), so {gap.cost}")
        return tuple(gaps.values())

    def cut_short(self) -> tuple[str, ...]:
        """One sentence for each kind of list that was read only in part, and each search that stopped."""
        gaps: dict[str, str] = {}
        for query, page in self.answers.items():
            gap = query.not_checked()
            if gap and isinstance(page, Page) and page.truncated and query.wants_whole_list:
                read = f"{len(page.items):,} of {page.total:,}"
                gaps.setdefault(gap.what, f"{gap.what} beyond {read}, so {gap.cost}")
        return (*gaps.values(), *dict.fromkeys(self._skipped))


def side_by_side(steps: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run independent steps so that what they lack is read in the same wave."""
    results: list[Result] = []
    unread: list[Query[object]] = []
    for step in steps:
        try:
            results.append(step())
        except NotYetRead as stopped:
            unread.extend(stopped.queries)
    if unread:
        raise NotYetRead(unread)
    return results
