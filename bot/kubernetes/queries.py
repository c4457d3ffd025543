"""What can be asked of Kubernetes."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.evidence.query import Gap, Mask, Query
from bot.kubernetes.model import Pod

KUBERNETES = "kubernetes"


@dataclass(frozen=True, kw_only=True)
class GetPods(Query[tuple[Pod, ...]]):
    """The pods that ran one try, or were meant to, with what happened to them between `since` and `until`."""

    source = KUBERNETES
    recorded_as = "kubernetes.GetPods"
    gap = Gap("the task's pod", "a kill for memory, an eviction or a failed start may be missed")

    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    try_number: int
    since: datetime
    until: datetime | None = None  # None while the try has not ended
    hostname: str | None = None
    operator_pod: str | None = None

    def masked(self, answer: tuple[Pod, ...], mask: Mask) -> tuple[Pod, ...]:
        return tuple(
            replace(pod, troubles=tuple(replace(each, message=mask(each.message)) for each in pod.troubles))
            for pod in answer
        )

    def without_text(self, answer: tuple[Pod, ...]) -> tuple[Pod, ...]:
        return self.masked(answer, lambda _: "")

    def is_worth_keeping(self, answer: tuple[Pod, ...]) -> bool:
        return self.until is not None and any(pod.troubles for pod in answer)
