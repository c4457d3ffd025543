"""A query is a value that names something to read, so its answer can be cached, recorded and replayed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

Answer = TypeVar("Answer")
Answer_co = TypeVar("Answer_co", covariant=True)
Item = TypeVar("Item")

Mask = Callable[[str], str]


@dataclass(frozen=True)
class Page(Generic[Item]):
    """The first items of a list, and how many there are in all."""

    items: tuple[Item, ...]
    total: int

    @property
    def truncated(self) -> bool:
        return self.total > len(self.items)


@dataclass(frozen=True)
class Unreadable:
    """Why one query has no answer. `detail` is a clause for people: "this login may not read it"."""

    reason: Literal["missing", "forbidden", "unsupported", "failed", "skipped"]
    detail: str = ""


NOT_MASKED = Unreadable("skipped", "its query does not say how to mask it")
EXCLUDED = Unreadable("skipped", "the excerpts setting kept it out of the recording")


class Gap(NamedTuple):
    """The words under "Not checked": "{what} (the reason), so {cost}"."""

    what: str
    cost: str


@dataclass(frozen=True)
class Query(Generic[Answer_co]):
    """A subclass's fields are recorded as they are, so they hold ids and times, never text from a log."""

    source: ClassVar[str]
    recorded_as: ClassVar[str]  # stored in users' recordings: keep it when the class is renamed
    gap: ClassVar[Gap | None] = Gap("some evidence", "the answer may be incomplete")

    def masked(self, answer: Any, mask: Mask) -> Answer_co | Unreadable:
        """The answer with all of its free text masked. Until a query overrides this, it has no answer."""
        return NOT_MASKED

    def without_text(self, answer: Any) -> Answer_co | Unreadable:
        """What a recording may keep of the answer when `excerpts` allows no log or source text."""
        return EXCLUDED

    def is_worth_keeping(self, answer: Any) -> bool:
        """Whether an optional source's answer is final, and will be gone by the time someone asks again."""
        return False

    def not_checked(self) -> Gap | None:
        return self.gap

    @property
    def wants_whole_list(self) -> bool:
        """Whether a truncated page is a gap in the evidence, and not just a sample."""
        return False
