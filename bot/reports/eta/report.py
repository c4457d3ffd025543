"""When the data was last good, what holds it up, and when it should be ready. No log text gets into it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal, get_args

from bot.airflow.model import Asset, Dag, Run
from bot.airflow.queries import GetDag, GetTaskInstance, ListAssetEvents, ListTaskInstances
from bot.diagnosis.causes import UNKNOWN, WITHHELD
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.queries import need_outline, tasks_in
from bot.diagnosis.rules.ids import ALL_SKIPPED, DYNAMIC_START_DATE, MAX_ACTIVE_RUNS
from bot.diagnosis.why import why
from bot.evidence.answers import side_by_side
from bot.reports.common import green_runs, green_runs_query, required_dag
from bot.reports.eta.forecast import Forecast, forecast, unfinished_runs

Effect = Literal["stops", "retries", "delays", "caveat"]  # worst first

_RUNS_VERIFIED = 3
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
    plainly: str  # completes "the pipeline ..."

    def without_cause(self) -> "Obstacle":
        """The obstacle as shown to someone who may not read about its DAG."""
        return replace(self, cause=WITHHELD, dag_id=None, task_id=None, owners=(), since=None, plainly="")


@dataclass(frozen=True, kw_only=True)
class Eta:
    dag_id: str | None  # None for an asset that no DAG produces
    now: datetime
    last_good: datetime | None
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
    skipped = {each.subject.run_id for each in diagnosis.findings if each.cause == ALL_SKIPPED}
    good = _last_good(evidence, dag_id, skipped)
    obstacle = _obstacle(evidence, dag, diagnosis.findings)
    if obstacle and obstacle.effect != "caveat":
        expected = replace(expected, finish=None)
    return Eta(
        dag_id=dag_id,
        now=evidence.now,
        last_good=good.end if good else None,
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
        return replace(eta(evidence, producer), last_good=updated, covers_until=None)
    unscheduled = Forecast(stage="unscheduled")
    return Eta(
        dag_id=None,
        now=evidence.now,
        last_good=updated,
        forecast=unscheduled,
        not_checked=not_checked(evidence),
    )


def _last_good(evidence: Evidence, dag_id: str, skipped: Collection[str | None] = ()) -> Run | None:
    """The latest green run that did some work and hides no failed task."""
    runs = green_runs(evidence, dag_id)
    since = min((run.start for run in runs if run.start), default=None)
    failures = (
        evidence.items(ListTaskInstances(dag_id=dag_id, states=("failed",), started_since=since))
        if since
        else ()
    )
    spoiled = {*skipped, *(each.run_id for each in failures)}
    for run in [run for run in runs if run.run_id not in spoiled][:_RUNS_VERIFIED]:
        succeeded = ListTaskInstances(dag_id=dag_id, run_id=run.run_id, states=("success",), limit=1)
        evidence.need(succeeded, tasks_in(run, "failed"))
        if evidence.total(succeeded) and not evidence.total(tasks_in(run, "failed")):
            return run
    return None


def _effect(evidence: Evidence, root: Finding) -> Effect | None:
    subject = root.subject
    if subject.name == "dag-processor" or (root.cause == DYNAMIC_START_DATE and not root.alertable):
        return None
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
    # A doubtful cause is worse than none for someone who cannot weigh it.
    is_doubtful = root.confidence != "high" and effect != "delays"
    # These two are worded for a whole DAG, and do not fit one task.
    is_misworded = root.cause == UNKNOWN or "parse-failure" in cause.traits
    if cause.plainly and not (root.subject.task_id and (is_doubtful or is_misworded)):
        return cause.plainly
    has_failed = _task_state(evidence, root) in ("failed", "up_for_retry")
    return "has a step that failed" if has_failed else "has a step that failed or is stuck"


def _obstacle(evidence: Evidence, dag: Dag, findings: tuple[Finding, ...]) -> Obstacle | None:
    unfinished = unfinished_runs(evidence, dag.dag_id)
    current = {run.run_id for run in unfinished}
    is_at_work = any(run.state == "running" for run in unfinished)
    effects: list[tuple[Effect, Finding]] = []
    roots = [finding.root for finding in findings]
    for finding in (each for each in findings if each not in roots):
        is_harmless = "data-is-there" in evidence.cause(finding.cause).traits
        effect = None if is_harmless else _effect(evidence, finding.root or finding)
        subject = finding.subject
        # A newer run that is under way may well succeed where the last one failed.
        is_superseded = current and subject.dag_id == dag.dag_id and subject.run_id not in (None, *current)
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
        plainly=_plainly(evidence, root, effect),
    )
