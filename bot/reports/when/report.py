"""When a DAG runs next, and what an unpause would start."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.airflow.model import AssetCondition, Dag, DagDetails, NextRun, Schedule
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.diagnosis import timetable
from bot.diagnosis.asset_conditions import leaves
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.queries import active_runs, need_outline
from bot.diagnosis.rules.components import scheduling_stopped
from bot.diagnosis.rules.run_slots import explain_run_slots
from bot.diagnosis.rules.start_date import explain_moving_start
from bot.reports.common import awaited_assets, details_of, required_dag

DEFAULT_COUNT = 5
MOST_COUNT = 50

_LOOPS = "later runs: before Airflow 2.8, this schedule repeats a date at the clock change, and may stall"


@dataclass(frozen=True, kw_only=True)
class When:
    dag_id: str
    now: datetime
    schedule: Schedule
    details: DagDetails | None
    is_paused: bool
    is_computed: bool  # otherwise `runs` holds only what Airflow reports
    runs: tuple[NextRun, ...]
    already_due: int | None  # None when they cannot be counted
    runs_at_once: int | None
    unfinished: int  # queued and running runs, which a pause holds back too
    awaited_assets: tuple[str, ...]
    awaited_condition: AssetCondition | None
    obstacles: tuple[Text, ...]  # why the runs will not start as listed
    not_checked: tuple[str, ...]


def when(evidence: Evidence, dag_id: str, count: int | None = None) -> When:
    count = DEFAULT_COUNT if count is None else count
    if not 1 <= count <= MOST_COUNT:
        raise UserError(f"I can list from 1 to {MOST_COUNT} runs.")
    need_outline(evidence, dag_id)
    dag, details = required_dag(evidence, dag_id), details_of(evidence, dag_id)
    runs = timetable.upcoming(dag, details, evidence.now, count) if details else None
    reported = timetable.reported_next(dag)
    if runs is None:
        runs = [reported] if reported else []
    sure = timetable.before_a_loop(dag, details, runs) if details else runs
    left = awaited_assets(evidence, dag_id, details)
    return When(
        dag_id=dag_id,
        now=evidence.now,
        schedule=dag.schedule,
        details=details,
        is_paused=dag.is_paused,
        is_computed=details is not None and timetable.is_computable(dag, details),
        runs=tuple(sure),
        already_due=timetable.missed(dag, details, evidence.now) if details else None,
        runs_at_once=dag.max_active_runs,
        unfinished=evidence.total(active_runs(dag_id)),
        awaited_assets=tuple(dict.fromkeys(str(each.uri) for each in leaves(left))) if left else (),
        awaited_condition=left,
        obstacles=tuple(_obstacles(evidence, dag)),
        not_checked=(*not_checked(evidence), *([_LOOPS] if sure != runs else [])),
    )


def _obstacles(evidence: Evidence, dag: Dag) -> Iterator[Text]:
    if dag.has_import_errors:
        yield say("its file does not import, so nothing is scheduled")
        return
    if dag.is_stale:
        yield say("Airflow no longer finds it in its files, so nothing is scheduled")
        return
    findings = (
        scheduling_stopped(evidence),
        explain_moving_start(evidence, dag),
        explain_run_slots(evidence, dag),
    )
    yield from (finding.summary for finding in findings if finding)
