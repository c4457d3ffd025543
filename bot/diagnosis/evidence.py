"""What has been read so far. A rule that asks for more is stopped, and run again once it has been read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, cast

from bot.airflow.model import Item, Page
from bot.airflow.queries import Answer, Query, Unreadable
from bot.diagnosis.causes import Cause
from bot.diagnosis.logs import Signature
from bot.settings.deployments import Limits
from bot.settings.diagnosis import DiagnosisSettings

Result = TypeVar("Result")


class NotYetRead(BaseException):
    """Not an Exception, so that no rule can swallow it by accident."""

    def __init__(self, queries: Iterable[Query[object]]) -> None:
        self.queries = tuple(dict.fromkeys(queries))


@dataclass(frozen=True, kw_only=True)
class RuleConfig:
    """What rules know without asking Airflow."""

    signatures: Sequence[Signature] = ()
    causes: Any = None
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    settings: DiagnosisSettings = DiagnosisSettings()  # noqa: RUF009 - frozen
    # Whether a DAG, given by its id and tags, may be suggested to the person who asks.
    may_read: Callable[[str | None, tuple[str, ...]], bool] = lambda _dag_id, _tags: True

    def __post_init__(self) -> None:
        if self.causes:
            object.__setattr__(self, "signatures", self.causes.signatures)


@dataclass(frozen=True)
class Evidence:
    now: datetime
    answers: Mapping[Query[object], object]
    rule_config: RuleConfig

    @property
    def settings(self) -> DiagnosisSettings:
        return self.rule_config.settings

    def cause(self, cause_id: str) -> Cause:
        return cast(Cause, self.rule_config.causes.get(cause_id))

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
        self.need(query)
        answer = self.answers[query]
        return None if isinstance(answer, Unreadable) else cast(Answer, answer)

    def items(self, query: Query[Page[Item]]) -> tuple[Item, ...]:
        """The first page of a list; empty when it could not be read."""
        page = self.get(query)
        return page.items if page else ()

    def total(self, query: Query[Page[Item]]) -> int:
        page = self.get(query)
        return page.total if page else 0

    def is_missing(self, query: Query[object]) -> bool:
        """True when Airflow says that there is no such thing, as opposed to not saying."""
        problem = self.problem(query)
        return problem is not None and problem.reason == "missing"

    def problem(self, query: Query[object]) -> Unreadable | None:
        self.need(query)
        answer = self.answers[query]
        return answer if isinstance(answer, Unreadable) else None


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
