"""The little that a diagnosis needs of a pod."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Role = Literal["executor", "operator", "worker"]
# Where a pod has several, the first of these is the cause and the others follow from it.
Kind = Literal[
    "over-storage",
    "preempted",
    "node-lost",
    "drained",
    "evicted",
    "oom-killed",
    "deadline",
    "rejected",
    "unschedulable",
    "image",
    "setup",
    "deleted",
    "exited",
]
WITH_THE_NODE: tuple[Kind, ...] = ("preempted", "node-lost", "drained", "evicted", "rejected")
BEFORE_THE_START: tuple[Kind, ...] = ("rejected", "unschedulable", "image", "setup")


@dataclass(frozen=True, kw_only=True)
class Trouble:
    kind: Kind
    when: datetime
    reason: str = ""  # Kubernetes's own word, such as OOMKilled
    message: str = ""  # the only free text
    exit_code: int | None = None
    node: str | None = None


@dataclass(frozen=True, kw_only=True)
class Pod:
    """Of a pod that is gone, only its name and what its events say are known."""

    name: str
    role: Role
    troubles: tuple[Trouble, ...] = ()
    is_gone: bool = False
    is_by_name_only: bool = False  # it is named after the task, but may be that of another run
    node: str | None = None
    image: str | None = None
    memory_limit: str | None = None
    memory_request: str | None = None
    cpu_request: str | None = None
    restarts: int = 0
