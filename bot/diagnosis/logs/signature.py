"""A signature says how one cause shows in a log. Runbooks declare them; see docs/runbooks.md."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from bot.core.masking import compile_pattern
from bot.diagnosis.findings import Confidence, RetryOutlook

Hides = Literal["nothing", "last-error", "output"]
Quoted = Literal["ignore", "match"]  # the SQL, values and commands that an error quotes

DEFAULT_RANK = 50
PATTERN_FIELDS = ("event", "exception", "message", "frame", "unless", "log", "unless_log")


@dataclass(frozen=True)
class Signature:
    """Every pattern given must hold. An `event` is a line of Airflow's own; the rest describe an error."""

    cause: str
    summary: str
    retry: RetryOutlook = "unclear"
    confidence: Confidence = "high"
    rank: int = DEFAULT_RANK
    hides: Hides = "nothing"
    quoted: Quoted = "ignore"
    event: str | None = None
    exception: str | None = None
    message: str | None = None
    frame: str | None = None
    unless: str | None = None
    log: str | None = None
    unless_log: str | None = None


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """Patterns ignore letter case, and `^` and `$` match at each line."""
    return compile_pattern(f"(?im){pattern}".encode())


def search(pattern: str, text: bytes) -> Any:
    return compiled(pattern).search(text)
