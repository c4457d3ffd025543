"""A sensor that waits for a run of another DAG."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import Dag, Run, TaskInstance
from bot.airflow.queries import GetDag, GetDetails, GetSource, ListRuns
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower, chained, is_unfollowed
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Confidence, Finding, Fix
from bot.diagnosis.graph import is_sensor
from bot.diagnosis.history import is_finished
from bot.diagnosis.naming import names, run_name, task_fix, task_name, task_subject
from bot.diagnosis.queries import (
    every_task_in,
    known_runs,
    log_of,
    log_text,
    need_outline,
    tasks_of,
    verdict_on,
)
from bot.diagnosis.rules.ids import MAX_ACTIVE_RUNS
from bot.diagnosis.rules.sensor_wait import WAITING_STATES
from bot.diagnosis.timetable import has_run_at
from bot.evidence.answers import side_by_side

MOST_SENSORS_FOLLOWED = 5
MOST_DATES = 5
NEARLY = timedelta(minutes=5)

_MAY_SHIFT_THE_DATE = re.compile(r"execution_delta|execution_date_fn|\*\*\w|default_args=[^{]")


def explain_sensors(
    evidence: Evidence, under_way: Sequence[TaskInstance], follower: Follower
) -> list[Finding]:
    sensors = {
        each.task_id: each
        for each in under_way
        if each.state in WAITING_STATES and is_sensor(each)
        if each.external_dag_id or "ExternalTask" in each.operator
    }
    followed = [sensors[name] for name in sorted(sensors)[:MOST_SENSORS_FOLLOWED]]
    if more := len(sensors) - len(followed):
        evidence.skip(f"{counted(more, 'more waiting sensor')}, so a wait that cannot end may be missed")
    found = side_by_side(partial(explain_awaited, evidence, each, follower) for each in followed)
    return list(filter(None, found))


def explain_awaited(evidence: Evidence, sensor: TaskInstance, follower: Follower) -> Finding | None:
    """Why the run that a sensor waits for has not succeeded. None while it is making progress."""
    if known := sensor.external_dag_id:
        evidence.while_reading([log_of(sensor)], [partial(need_outline, evidence, known)])
    verdict = verdict_on(evidence, sensor)
    awaited = verdict.awaited if verdict else None
    dag_id = awaited.dag_id if awaited else sensor.external_dag_id
    if dag_id is None:
        return None
    task_ids = awaited.task_ids if awaited else sensor.external_task_ids
    dates = _parsed(awaited.dates) if awaited else _implied_dates(evidence, sensor)
    if awaited and len(awaited.dates) > MOST_DATES:
        evidence.skip(f"all but {MOST_DATES} of the runs that a sensor waits for, so one may never come")
    listed = ListRuns(dag_id=dag_id, logical_from=min(dates), logical_to=max(dates)) if dates else None
    evidence.while_reading(filter(None, [listed]), [partial(need_outline, evidence, dag_id)])
    if evidence.is_missing(GetDag(dag_id)):
        return _missing(evidence, sensor, dag_id, "high", say("Airflow has no DAG called `{}`.", dag_id))
    if group := sensor.external_task_group:
        task_ids = tuple(name for name in tasks_of(evidence, dag_id) if name.startswith(f"{group}."))
    dag, page = evidence.get(GetDag(dag_id)), evidence.get(listed) if listed else None
    if dag is None or page is None or page.truncated:
        return _held_by(evidence, sensor, dag_id, follower.behind_dag(dag_id, task_ids), "medium")
    runs = {run.logical_date: run for run in page.items}
    for date in dates:
        if date not in runs:
            finding = _absent_run(evidence, sensor, dag, date, follower)
        else:
            finding = _present_run(evidence, sensor, runs[date], task_ids, follower)
        if finding:
            return finding
    return _came_late(evidence, sensor, dag_id, [runs.get(date) for date in dates])


def _implied_dates(evidence: Evidence, sensor: TaskInstance) -> list[datetime]:
    """A deferred sensor logs no date. It asks for its own, unless the DAG's code may give it another."""
    if sensor.logical_date is None or "Pausing task as DEFERRED" not in log_text(evidence, sensor):
        return []
    source = evidence.get(GetSource(sensor.dag_id)) or ""
    is_plain = sensor.operator == "ExternalTaskSensor" and "ExternalTaskSensor(" in source
    return [sensor.logical_date] if is_plain and not _MAY_SHIFT_THE_DATE.search(source) else []


def _came_late(
    evidence: Evidence, sensor: TaskInstance, dag_id: str, awaited: list[Run | None]
) -> Finding | None:
    ends = [run.end for run in awaited if run and run.state == "success" and run.end]
    if sensor.state != "failed" or not sensor.end or len(ends) < len(awaited) or max(ends) < sensor.end:
        return None
    return replace(
        _waiting(evidence, sensor, dag_id, "high"),
        retry="helps",
        retry_reason=say("The run that it waited for has since succeeded, at {}.", max(ends)),
        next_step=say("Retry the sensor. If that DAG is often this late, raise the sensor's `timeout`."),
    )


def _parsed(spellings: tuple[str, ...]) -> list[datetime]:
    dates = []
    for spelling in spellings[:MOST_DATES]:
        with suppress(ValueError):
            dates.append(datetime.fromisoformat(spelling))
    return [date for date in dates if date.tzinfo]


def _present_run(
    evidence: Evidence, sensor: TaskInstance, run: Run, task_ids: tuple[str, ...], follower: Follower
) -> Finding | None:
    if follower.came_from(run, task_ids):
        if is_finished(run):
            return None
        finding = _waiting(evidence, sensor, run.dag_id, "medium")
        return replace(
            finding,
            summary=say("{} waits for `{}`, which is waiting for it in turn", task_name(sensor), run.dag_id),
            evidence=(*finding.evidence, say("The sensors wait in a circle, so none of them can pass.")),
            next_step=say("Break the circle: remove one of the sensors, or point it at an earlier run."),
        )
    unknown = sorted(set(task_ids) - set(tasks_of(evidence, run.dag_id)))
    if unknown and tasks_of(evidence, run.dag_id):
        finding = _missing(
            evidence, sensor, run.dag_id, "high", say("`{}` has no task {}.", run.dag_id, names(unknown))
        )
        return replace(finding, next_step=say("Correct the sensor's `external_task_id`."))
    behind = follower.behind_run(run, task_ids)
    if behind is None and is_finished(run):
        skipped = [
            each.task_id for each in every_task_in(evidence, run, "skipped") if each.task_id in task_ids
        ]
        if skipped:
            finding = _waiting(evidence, sensor, run.dag_id, "medium")
            line = say("{} was skipped in {}, so it will never succeed.", names(skipped), run_name(run))
            step = say("Add `skipped` to the sensor's `allowed_states` or `skipped_states`.")
            return replace(finding, evidence=(*finding.evidence, line), next_step=step)
    return _held_by(evidence, sensor, run.dag_id, behind, "high")


def _absent_run(
    evidence: Evidence, sensor: TaskInstance, dag: Dag, date: datetime, follower: Follower
) -> Finding | None:
    details = evidence.get(GetDetails(dag.dag_id))
    is_on_schedule = has_run_at(dag, details, date) if details else None
    upcoming = dag.next_run.logical_date
    asks = say("It asks for the run of `{}` with logical date {}.", dag.dag_id, date)
    is_to_come = is_on_schedule and upcoming and upcoming <= date
    if not is_to_come and (missed := _near_miss(evidence, sensor, dag, date)):
        return missed
    if dag.schedule.kind in ("none", "assets"):
        why_not = say(
            "That DAG has no timetable, so only a run triggered with exactly this date would match."
        )
        return _missing(evidence, sensor, dag.dag_id, "medium", asks, why_not)
    if is_on_schedule is False:
        why_not = say("That DAG's schedule, `{}`, has no run with this date.", dag.schedule.summary)
        return _off_schedule(evidence, sensor, dag, date, asks, why_not)
    if upcoming and upcoming > date:
        why_not = say("That DAG passed over this date: its next run is for {}.", upcoming)
        finding = _missing(
            evidence, sensor, dag.dag_id, "high" if is_on_schedule else "medium", asks, why_not
        )
        return replace(
            finding,
            next_step=say("Run `{}` for that date. The sensor will then pass.", dag.dag_id),
            fixes=(Fix(remedy="trigger", dag_id=dag.dag_id, arguments={"logical_date": date.isoformat()}),),
        )
    behind = follower.behind_dag(dag.dag_id)
    # An earlier run's failure does not keep the awaited one from being created.
    is_in_the_way = behind and (behind.subject.run_id is None or behind.cause == MAX_ACTIVE_RUNS)
    return _held_by(evidence, sensor, dag.dag_id, behind if is_in_the_way else None, "high")


def _near_miss(evidence: Evidence, sensor: TaskInstance, dag: Dag, date: datetime) -> Finding | None:
    """Two runs that were each started "now" have dates that look alike, and are not."""
    gaps = {run: run.data_date - date for run in known_runs(evidence, dag.dag_id)}
    near = min(gaps, key=lambda run: abs(gaps[run]), default=None)
    if near is None or abs(gaps[near]) >= NEARLY:
        return None
    gap, is_by_schedule = gaps[near], near.run_type == "scheduled"
    if is_by_schedule and abs(gap) >= timedelta(minutes=1):
        return None
    by = (
        say("{}", abs(gap))
        if abs(gap.total_seconds()) >= 1
        else say("{} ms", f"{abs(gap.total_seconds()) * 1000:.3g}")
    )
    how = say("is dated {} {}", by, "later" if gap > timedelta() else "earlier")
    lines = (
        say("It asks for the logical date `{}`, and only an exact match counts.", date.isoformat()),
        say(
            "The nearest is {} ({}), which {}.",
            run_name(near),
            near.state,
            how if near.logical_date else "has no logical date",
        ),
    )
    finding = _missing(evidence, sensor, dag.dag_id, "high", *lines)
    return replace(
        finding,
        summary=say("{} misses its run of `{}` by {}", task_name(sensor), dag.dag_id, by)
        if near.logical_date
        else finding.summary,
        next_step=say(
            "If that is the run it needs, mark the sensor a success once that run is green. From now on, "
            "trigger both DAGs with the same logical date, or pick the run in `execution_date_fn`."
        ),
        fixes=(task_fix("mark-success", sensor),) if near.state == "success" else (),
    )


def _off_schedule(
    evidence: Evidence, sensor: TaskInstance, dag: Dag, date: datetime, *lines: Text
) -> Finding:
    finding = _missing(evidence, sensor, dag.dag_id, "high", *lines)
    own = _own_run(evidence, sensor)
    if own and own.run_type == "manual":  # the DAG's code may well be right
        return replace(
            finding,
            evidence=(*lines, say("This run was triggered by hand, and the sensor goes by its date.")),
            next_step=say(
                "If the data is there, mark the sensor a success. Or trigger a scheduled date instead."
            ),
            fixes=(task_fix("mark-success", sensor),),
        )
    scheduled = (run.logical_date for run in known_runs(evidence, dag.dag_id) if run.run_type == "scheduled")
    nearest = max((each for each in scheduled if each and each < date), default=None)
    if nearest is None or sensor.logical_date is None:
        return finding
    return replace(
        finding,
        evidence=(*lines, say("Its nearest earlier run is for {}, {} before.", nearest, date - nearest)),
        facts=finding.facts | {"delta": _as_code(sensor.logical_date - nearest)},
    )


def _as_code(delta: timedelta) -> str:
    minutes = round(delta.total_seconds() / 60)
    return f"timedelta(minutes={minutes})" if minutes % 60 else f"timedelta(hours={minutes // 60})"


def _own_run(evidence: Evidence, sensor: TaskInstance) -> Run | None:
    return next((run for run in known_runs(evidence, sensor.dag_id) if run.run_id == sensor.run_id), None)


def _missing(
    evidence: Evidence, sensor: TaskInstance, dag_id: str, confidence: Confidence, *lines: Text
) -> Finding:
    return replace(
        _waiting(evidence, sensor, dag_id, confidence),
        cause="waits-for-missing-run",
        summary=say("{} waits for a run of `{}` that is not coming", task_name(sensor), dag_id),
        evidence=tuple(filter(None, lines)),
        retry_reason=say("It would ask for the same run again."),
        alertable=confidence == "high",
    )


def _held_by(
    evidence: Evidence, sensor: TaskInstance, dag_id: str, behind: Finding | None, confidence: Confidence
) -> Finding | None:
    if behind is None:
        return None
    finding = chained(_waiting(evidence, sensor, dag_id, confidence), behind)
    if finding.root and finding.root.subject == finding.subject:  # a circle has no root
        return replace(finding.root, chain=finding.chain)
    if is_unfollowed(finding):
        return replace(finding, summary=say("{} waits for `{}`", task_name(sensor), dag_id))
    return finding


def _waiting(evidence: Evidence, sensor: TaskInstance, dag_id: str, confidence: Confidence) -> Finding:
    run = _own_run(evidence, sensor)
    # In reschedule mode a sensor's own start is only that of its last poke.
    since = run.start if run and sensor.state == "up_for_reschedule" else sensor.start
    waited = evidence.now - since if since else None
    return Finding(
        cause="waiting-for-dag",
        subject=task_subject(sensor),
        confidence=confidence,
        retry="futile",
        summary=say("{} waits for `{}`, which is held up", task_name(sensor), dag_id),
        evidence=(say("It has waited for {} in {}.", waited, run_name(run)),)
        if waited and run and sensor.state != "failed"
        else (),
        facts={"awaited_dag": dag_id},
        since=since,
        alertable=waited is not None and waited > evidence.settings.stalled_after,
    )
