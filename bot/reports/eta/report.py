"""When the data was last good, what holds it up, and when it should be ready. No log text gets into it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal, get_args

from bot.airflow.model import Asset, Dag, Run
from bot.airflow.queries import GetDag, GetTaskInstance, ListAssetEvents
from bot.diagnosis.causes import UNKNOWN, WITHHELD
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import is_finished
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.outcomes.outcome import Kind
from bot.diagnosis.outcomes.runs import data_order, last_delivered, latest_finished, outcome_of
from bot.diagnosis.queries import known_runs, need_outline, task_history
from bot.diagnosis.rules.ids import DYNAMIC_START_DATE, MAX_ACTIVE_RUNS, WAITING_FOR_ASSETS
from bot.diagnosis.why import why
from bot.evidence.answers import side_by_side
from bot.reports.common import green_runs, green_runs_query, required_dag
from bot.reports.eta.forecast import Forecast, forecast, unfinished_runs

Effect = Literal["stops", "retries", "delays", "caveat"]  # worst first

_NOTES: dict[Kind, str] = {
    "fallback": "a step failed, but another did its work, so the data is there",
    "teardown-failed": "only the clean-up afterwards failed, so the data is there",
    "idle": "its latest run had nothing to do",
}
_DEFAULT_OWNER = "airflow"


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    """The root of what `why` finds."""

    cause: str
    effect: Effect
    is_certain: bool
    dag_id: str | None  # None when it is Airflow's own trouble
    task_id: str | None
    owners: tuple[str, ...]
    since: datetime | None
    for_older_date: bool = False  # the run in trouble is for a date before that of the last good data
    plainly: str  # completes "the pipeline ..."

    def without_cause(self) -> "Obstacle":
        """The obstacle as shown to someone who may not read about its DAG."""
        return replace(self, cause=WITHHELD, dag_id=None, task_id=None, owners=(), since=None, plainly="")


@dataclass(frozen=True, kw_only=True)
class Eta:
    dag_id: str | None  # None for an asset that no DAG produces
    now: datetime
    last_good: datetime | None
    data_date: datetime | None = None  # the logical date of the last good run
    has_run: bool = False
    note: str | None = None
    covers_until: datetime | None = None
    forecast: Forecast
    obstacle: Obstacle | None = None
    not_checked: tuple[str, ...] = ()


def eta(evidence: Evidence, dag_id: str) -> Eta:
    side_by_side([partial(need_outline, evidence, dag_id), partial(evidence.need, green_runs_query(dag_id))])
    dag = required_dag(evidence, dag_id)
    steps = (
        partial(forecast, evidence, dag),
        partial(_last_good, evidence, dag_id),
        partial(why, evidence, dag_id),
    )
    side_by_side(steps)
    expected, diagnosis = forecast(evidence, dag), why(evidence, dag_id)
    good = _last_good(evidence, dag_id)
    obstacle = _obstacle(evidence, dag, diagnosis.findings, good)
    if obstacle and obstacle.effect != "caveat":
        expected = replace(expected, finish=None)
    return Eta(
        dag_id=dag_id,
        now=evidence.now,
        last_good=good.end if good else None,
        data_date=good.logical_date if good else None,
        has_run=any(map(is_finished, known_runs(evidence, dag_id))),
        note=_note(evidence, dag_id, good, obstacle),
        covers_until=good.interval_end if good and good.interval_start != good.interval_end else None,
        forecast=expected,
        obstacle=obstacle,
        not_checked=not_checked(evidence),
    )


def producer_of(evidence: Evidence, asset: Asset) -> str | None:
    """The DAG that produces the asset; of several, the one that updated it last."""
    producers = [dag_id for dag_id, _ in asset.producers]
    latest = [
        event.dag_id for event in evidence.items(ListAssetEvents(asset.asset_id)) if event.dag_id in producers
    ]
    return next(iter([*latest, *producers]), None)


def eta_of_asset(evidence: Evidence, asset: Asset) -> Eta:
    updated = max((event.when for event in evidence.items(ListAssetEvents(asset.asset_id))), default=None)
    if producer := producer_of(evidence, asset):
        return replace(eta(evidence, producer), last_good=updated, data_date=None, covers_until=None)
    unscheduled = Forecast(stage="unscheduled")
    return Eta(
        dag_id=None,
        now=evidence.now,
        last_good=updated,
        forecast=unscheduled,
        not_checked=not_checked(evidence),
    )


def _last_good(evidence: Evidence, dag_id: str) -> Run | None:
    runs = list(dict.fromkeys([*known_runs(evidence, dag_id), *green_runs(evidence, dag_id)]))
    if good := last_delivered(evidence, runs):
        return good
    # The latest green runs did not deliver, so look for one in which the task that they lack succeeded.
    last = latest_finished(run for run in runs if run.state == "success")
    outcome = outcome_of(evidence, last) if last else None
    lacking = (
        [name for name in outcome.in_state("failed", "skipped") if outcome.graph.is_work(name)]
        if outcome
        else []
    )
    instance = outcome.instance(lacking[0]) if outcome and lacking else None
    history = evidence.items(task_history(evidence, instance)) if instance else ()
    passed = {each.run_id for each in history if each.state == "success"}
    return last_delivered(evidence, (run for run in runs if run.run_id in passed))


def _note(evidence: Evidence, dag_id: str, good: Run | None, obstacle: Obstacle | None) -> str | None:
    """Explains a red task or an idle run that the reader may see in Airflow, and need not worry about."""
    last = latest_finished(known_runs(evidence, dag_id))
    if last is None or good is None or (obstacle and last != good):
        return None
    return _NOTES.get(outcome_of(evidence, last).kind)


def _effect(evidence: Evidence, root: Finding) -> Effect | None:
    subject = root.subject
    if subject.name == "dag-processor" or (root.cause == DYNAMIC_START_DATE and not root.alertable):
        return None
    if root.cause == WAITING_FOR_ASSETS and root.alertable:  # it has waited longer than it ever does
        return "delays"
    effect = evidence.cause(root.cause).effect
    if effect == "stops" and _task_state(evidence, root) == "up_for_retry":
        return "retries"
    return None if effect == "none" else effect


def _task_state(evidence: Evidence, finding: Finding) -> str | None:
    at = finding.subject
    if not (at.dag_id and at.run_id and at.task_id):
        return None
    task = evidence.get(GetTaskInstance(at.dag_id, at.run_id, at.task_id, at.map_index))
    return task.state if task else None


def _plainly(evidence: Evidence, root: Finding, effect: Effect) -> str:
    cause = evidence.cause(root.cause)
    # Someone who does not use Airflow cannot judge a doubtful cause, so none is named.
    is_doubtful = root.confidence != "high" and effect != "delays"
    # These two are worded for a whole DAG, and do not fit one task.
    is_misworded = root.cause == UNKNOWN or "parse-failure" in cause.traits
    if cause.plainly and not (root.subject.task_id and (is_doubtful or is_misworded)):
        return cause.plainly
    has_failed = _task_state(evidence, root) in ("failed", "up_for_retry")
    return "has a step that failed" if has_failed else "has a step that failed or is stuck"


def _obstacle(
    evidence: Evidence, dag: Dag, findings: tuple[Finding, ...], good: Run | None
) -> Obstacle | None:
    unfinished = unfinished_runs(evidence, dag.dag_id)
    runs = {run.run_id: run for run in known_runs(evidence, dag.dag_id)}

    def is_behind(finding: Finding, others: Iterable[Run | None]) -> bool:
        run = runs.get(finding.subject.run_id or "") if finding.subject.dag_id == dag.dag_id else None
        is_left = run is not None and run not in unfinished
        return is_left and any(run and each and data_order(each) > data_order(run) for each in others)

    is_at_work = any(run.state == "running" for run in unfinished)
    effects: list[tuple[Effect, Finding]] = []
    roots = [finding.root for finding in findings]
    for finding in (each for each in findings if each not in roots):
        is_harmless = "data-is-there" in evidence.cause(finding.cause).traits
        effect = None if is_harmless else _effect(evidence, finding.root or finding)
        if effect and is_behind(finding, [good]):
            effect = "caveat"
        # A newer run that is under way may well succeed where the last one failed.
        is_superseded = is_behind(finding, unfinished)
        # Runs that only wait their turn behind a healthy one are the forecast's backlog.
        is_backlog = is_at_work and finding.cause == MAX_ACTIVE_RUNS and finding.root is None
        if effect == "caveat" or (effect and not is_superseded and not is_backlog):
            effects.append((effect, finding))
    if not effects:
        return None
    effect, finding = min(effects, key=lambda each: get_args(Effect).index(each[0]))
    root = finding.root or finding
    owner_id = (
        None
        if root.subject.kind in ("component", "deployment", "pool")
        else root.subject.dag_id or dag.dag_id
    )
    owner = evidence.get(GetDag(owner_id)) if owner_id else None
    return Obstacle(
        cause=root.cause,
        effect=effect,
        is_certain=root.confidence == "high",
        dag_id=owner_id,
        task_id=root.subject.task_id,
        owners=tuple(name for name in (owner.owners if owner else ()) if name.lower() != _DEFAULT_OWNER),
        since=root.since or finding.since,
        for_older_date=is_behind(finding, [good]),
        plainly=_plainly(evidence, root, effect),
    )
