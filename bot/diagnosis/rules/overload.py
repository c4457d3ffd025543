"""Tasks that die when many run at once."""

from collections.abc import Sequence
from datetime import timedelta

from bot.airflow.model import TaskInstance
from bot.airflow.queries import ListTaskInstances
from bot.core.text import say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import dag_subject

OVERLOAD_SYMPTOMS = (
    "zombie",
    "out-of-memory",
    "sigterm",
    "pod-evicted",
    "stuck-queued",
    "executor-state-mismatch",
    "log-missing",
    "metadata-db",
)
WINDOW = timedelta(hours=1)
MOST_COMPARED = 300
CROWD = 8
SMALLEST_SAMPLE = 5


def _ended_around(instance: TaskInstance) -> ListTaskInstances | None:
    if instance.end is None:
        return None
    return ListTaskInstances(
        states=("success", "failed", "up_for_retry"),
        ended_since=instance.end - WINDOW,
        ended_before=instance.end + WINDOW,
        limit=MOST_COMPARED,
    )


def explain_overload(evidence: Evidence, instance: TaskInstance) -> Finding | None:
    """Compares failure rates under high and low concurrency, in the hours around this failure."""
    query = _ended_around(instance)
    page = evidence.get(query) if query else None
    if page is None:
        return None
    loads = [(each, _running_beside(each, page.items)) for each in page.items if each.start != each.end]
    peak = max((load for _, load in loads), default=0)
    crowd = max(CROWD, peak // 2)
    busy = [each.state != "success" for each, load in loads if load >= crowd]
    calm = [each.state != "success" for each, load in loads if load < crowd]
    if (
        min(len(busy), len(calm)) < SMALLEST_SAMPLE
        or sum(busy) < 3
        or _running_beside(instance, page.items) < crowd
    ):
        return None
    if sum(busy) / len(busy) < max(0.2, 3 * sum(calm) / len(calm)):
        return None
    return Finding(
        cause="overload",
        subject=dag_subject(instance.dag_id),
        confidence="low" if page.truncated else "medium",
        retry="helps",
        summary=say("tasks fail more often when {} or more run at once", crowd),
        evidence=(
            say("With {} to {} running, {} of {} tasks failed.", crowd, peak, sum(busy), len(busy)),
            say("With fewer, {} of {} did.", sum(calm), len(calm)),
        ),
        facts={"crowd": str(crowd)},
        alertable=False,
    )


def _running_beside(instance: TaskInstance, others: Sequence[TaskInstance]) -> int:
    """How many tasks were running at its midpoint. Its end will not do, as a zombie's is recorded late."""
    if not instance.start or not instance.end:
        return 0
    middle = instance.start + (instance.end - instance.start) / 2
    return sum(1 for each in others if each.start and each.end and each.start <= middle < each.end)
