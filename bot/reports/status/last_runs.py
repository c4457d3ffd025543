"""Finds the latest finished runs of many DAGs at once, in a few requests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from bot.airflow.model import Run
from bot.airflow.queries import ListRuns
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.outcomes.runs import last_words
from bot.evidence.answers import side_by_side

_DAGS_AT_ONCE = 100


def by_dag(runs: Iterable[Run]) -> dict[str, list[Run]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.dag_id].append(run)
    return grouped


def last_runs(evidence: Evidence, failed: Sequence[Run], recent: ListRuns) -> dict[str, list[Run]]:
    """For the DAGs that ran lately or failed, the finished runs that `why` would look at."""
    page, runs = evidence.get(recent), [*failed, *evidence.items(recent)]
    # If the list is whole, it also holds any success that followed a failure in it.
    complete = {*page.items} if page and not page.truncated else set()
    unconfirmed = [run for run in _still_failed(runs) if run not in complete]
    unconfirmed.sort(key=lambda run: run.end or run.run_after)
    steps = (
        partial(_greens_after, evidence, unconfirmed[first : first + _DAGS_AT_ONCE])
        for first in range(0, len(unconfirmed), _DAGS_AT_ONCE)
    )
    runs += [run for greens in side_by_side(steps) for run in greens]
    return {dag_id: last_words(its) for dag_id, its in by_dag(runs).items()}


def _still_failed(runs: Iterable[Run]) -> list[Run]:
    return [run for its in by_dag(runs).values() for run in last_words(its) if run.state == "failed"]


def _greens_after(evidence: Evidence, failed: Sequence[Run]) -> list[Run]:
    """A frequent DAG can fill the page, and then the others are asked for in halves."""
    if not failed:
        return []
    query = ListRuns(
        among=tuple(dict.fromkeys(run.dag_id for run in failed)),
        states=("success",),
        ended_since=min(run.start or run.run_after for run in failed),
    )
    page = evidence.get(query)
    if page is None or not page.truncated or len(failed) == 1:
        return list(evidence.items(query))
    left = _still_failed([*failed, *page.items])
    halves = left[: len(left) // 2], left[len(left) // 2 :]
    more = side_by_side(partial(_greens_after, evidence, half) for half in halves)
    return [*page.items, *more[0], *more[1]]
