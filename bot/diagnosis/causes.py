"""How the bot treats a cause. Each runbook's front matter declares it, and `Causes.get` looks it up."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from bot.diagnosis.findings import Finding
from bot.diagnosis.logs.signature import Signature

UNKNOWN = "unknown"
WITHHELD = "withheld"  # stands in for a cause in a DAG that the reader may not see
FAILURE_RANK = 50

# A finding that something is wrong, for a reason that the evidence does not show.
unexplained = partial(Finding, cause=UNKNOWN, confidence="low", retry="unclear")

Grouping = Literal[
    "shared",  # DAGs that fail on the same named thing share an alert
    "per-thing",  # the same, and another thing is another alert even in the same task
    "own-dag",  # never grouped with another DAG
]
Effect = Literal["stops", "delays", "caveat", "none"]
Trait = Literal[
    "blocks-nothing",  # never the reason why another DAG or run waits
    "data-is-there",  # the alert is its own, owes no run, and is not critical even in a critical DAG
    "delays-nobody",  # the answer lists no tasks or DAGs that wait downstream
    "ends-abruptly",  # a remote job that the task started may still be running
    "load-related",  # too many runs at once can cause it, so a backfill slows down
    "nothing-to-retry",  # the task has not failed, so the answer has no retry outlook
    "outage",  # several DAGs that fail this way on one host are an outage
    "outage-symptom",  # with no host named, it joins an outage that is under way
    "parse-failure",  # about a file; when it is found in one task's log, it is that task's failure
    "slot-wait",  # clears by itself, unless what holds the slots is stuck
]


@dataclass(frozen=True, kw_only=True)
class Cause:
    """The defaults are the cautious ones: a cause that declares nothing stops the data and alerts."""

    rank: int = FAILURE_RANK  # where several causes apply, the highest is the answer
    stall_alert: bool = True  # whether work that waits for this reason raises an alert
    grouping: Grouping = "shared"
    effect: Effect = "stops"  # on the DAG's data, for `eta`
    plainly: str = ""  # completes "The pipeline ...", for `eta`
    traits: tuple[Trait, ...] = ()
    fixes: tuple[str, ...] = ()


class Causes(Protocol):
    """The runbooks, as the rules see them."""

    @property
    def signatures(self) -> tuple[Signature, ...]: ...

    def get(self, cause: str) -> Cause: ...
