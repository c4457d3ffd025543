"""Many DAGs that are due in the same minute, and so wait for one another."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low

from bot.airflow.model import Dag
from bot.airflow.queries import ListDags
from bot.core.text import Text, say
from bot.diagnosis import timetable
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.queries import tasks_in
from bot.diagnosis.rules.slots import DEFAULT_PARALLELISM
from bot.reports.common import timed_runs

MOST_DAGS = 2000
UNPAUSED_DAGS = ListDags(paused=False, limit=MOST_DAGS)

_SMALLEST_CROWD = 5
_LONG_WAIT = timedelta(minutes=1)
_RUNS_SAMPLED = 3


@dataclass(frozen=True, kw_only=True)
class Stampede:
    minute: datetime
    dags: int
    evidence: Text


def crowds(dags: Iterable[Dag], now: datetime) -> dict[datetime, list[Dag]]:
    """The DAGs by the minute in which they are next due."""
    by_minute = defaultdict(list)
    for dag in dags:
        reported = timetable.reported_next(dag)
        if reported and reported.run_after and reported.run_after > now and not dag.is_stale:
            by_minute[reported.run_after.replace(second=0, microsecond=0)].append(dag)
    return by_minute


def stampede(evidence: Evidence, minute: datetime, size: int, sample: Dag) -> Stampede | None:
    """Reports DAGs due together if they outnumber the task slots, or if `sample` usually waits."""
    configured = evidence.rule_config.limits.parallelism
    slots = configured or DEFAULT_PARALLELISM
    if size > slots:
        assumed = "" if configured else " (assuming the default)"
        reason = say("Airflow runs {} tasks at once{}.", slots, assumed)
    elif size >= _SMALLEST_CROWD and (wait := _usual_wait(evidence, sample)) >= _LONG_WAIT:
        reason = say("The first task of `{}` usually starts {} late.", sample.dag_id, wait)
    else:
        return None
    return Stampede(minute=minute, dags=size, evidence=reason)


def _usual_wait(evidence: Evidence, dag: Dag) -> timedelta:
    """How long a run's first task waits, counted from the run's start and not its due time."""
    runs = [run for run in timed_runs(evidence, dag.dag_id) if run.run_type == "scheduled"][:_RUNS_SAMPLED]
    queries = [tasks_in(run, "success") for run in runs]
    evidence.need(*queries)
    waits = []
    for run, page in zip(runs, map(evidence.get, queries), strict=True):
        if page and not page.truncated and run.start:
            # An empty task is marked done at once, with no slot, and a retry hides the first start.
            starts = [each.start for each in page.items if each.start and each.start != each.end]
            if starts and all(each.try_number <= 1 for each in page.items):
                waits.append(min(starts) - run.start)
    return median_low(waits) if waits else timedelta()
