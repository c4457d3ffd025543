"""Runs that the timetable has not produced: too many owed, one overdue, or none due."""

from datetime import UTC, datetime

from bot.airflow.model import Dag, DagDetails, NextRun, Run
from bot.airflow.queries import GetDetails, GetSource
from bot.core.text import Text, counted, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.dag_file.arguments import change_argument
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.history import due_time, green_lengths, is_finished, is_overdue, lateness, typical
from bot.diagnosis.naming import dag_subject
from bot.diagnosis.queries import known_runs, latest_due, tasks_of
from bot.diagnosis.rules.ids import CATCHUP_FLOOD, NOT_DUE_YET
from bot.diagnosis.rules.start_date import first_start_date
from bot.diagnosis.timetable import missed, period


def explain_flood(evidence: Evidence, dag: Dag) -> Finding | None:
    """Catchup is working through many runs. A backlog that does not move is left to the wait rules."""
    details = evidence.get(GetDetails(dag.dag_id))
    if details is None or not details.catchup or dag.is_stale:
        return None
    runs = [run for run in known_runs(evidence, dag.dag_id) if run.run_type == "scheduled"]
    turn = period(dag, details, evidence.now)
    active = [
        run for run in runs if not is_finished(run) and turn and (not run.start or lateness(run) > turn)
    ]
    # At its limit of runs, Airflow 2 still names the one under way as its next.
    created = [run for run in active if run.logical_date != dag.next_run.logical_date]
    known = missed(dag, details, evidence.now)
    owed = (
        _roughly_missed(dag, runs, min(details.end_date or evidence.now, evidence.now))
        if known is None
        else known
    ) + len(created)
    usual = typical(green_lengths(runs))
    patience = evidence.settings.stalled_after + (2 * usual if usual else evidence.settings.stalled_after)
    is_moving = any(run.start and evidence.now - run.start < patience for run in runs)
    if owed < evidence.settings.flood_runs or not (is_moving or dag.is_paused):
        return None
    at_once = dag.max_active_runs or 1
    oldest = active[0].logical_date if active else dag.next_run.logical_date
    verb = "will start when it is unpaused" if dag.is_paused else "are being caught up"
    pace = say(" At {} each, that takes about {}.", usual, usual * -(-owed // at_once)) if usual else ""
    return Finding(
        cause=CATCHUP_FLOOD,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=say("{}{} {}", "about " if known is None else "", counted(owed, "missed run"), verb),
        evidence=(
            say("`catchup` is on, so every missed date gets a run, back to {}.", oldest or "its start date"),
            say("They go oldest first, {} at a time, and today's comes last.{}", at_once, pace),
        ),
        change=change_argument(evidence.get(GetSource(dag.dag_id)), dag.dag_id, dag.file, "catchup", "False"),
        fixes=() if dag.is_paused else (Fix(remedy="pause", dag_id=dag.dag_id),),
        facts={"count": str(owed)},
        since=min((run.start for run in runs if run.start), default=None),
        alertable=not dag.is_paused,
    )


def _roughly_missed(dag: Dag, runs: list[Run], until: datetime) -> int:
    """For a custom timetable, whose dates only Airflow knows: as many as fit at its pace so far."""
    due = due_time(dag)
    if due is None or due > until:
        return 0
    earlier = {run.run_after for run in runs if run.run_after < due}
    return int((until - due) / ((due - min(earlier)) / len(earlier))) if earlier else 0


def explain_overdue(evidence: Evidence, dag: Dag) -> Finding | None:
    """A run is overdue, and no other rule has found a reason."""
    due, grace = due_time(dag), evidence.settings.late_after
    starts = [
        run.start for run in known_runs(evidence, dag.dag_id) if run.start and run.run_type == "scheduled"
    ]
    is_working_through = any(evidence.now - start < grace for start in starts)
    if due is None or is_working_through or not is_overdue(dag, evidence.now, grace):
        return None
    return unexplained(
        subject=dag_subject(dag.dag_id),
        summary=say("a run is {} overdue, and the evidence does not say why", evidence.now - due),
        evidence=(
            say("It was due at {}, and has not been created.", due),
            say("Nothing points to a pause, a broken file, a dead scheduler or `max_active_runs`."),
        ),
        next_step=say(
            "If it was unpaused a moment ago, ask again. Otherwise look for its id in the scheduler's log."
        ),
        since=due,
    )


def explain_not_due(evidence: Evidence, dag: Dag) -> Finding | None:
    """Why a DAG has never run. For one that has, the next run is part of the all-clear."""
    page, due = evidence.get(latest_due(dag.dag_id)), due_time(dag)
    if page is None or page.total or dag.schedule.kind == "assets" or (due and due <= evidence.now):
        return None
    details = evidence.get(GetDetails(dag.dag_id))
    if dag.schedule.kind == "none":
        summary = say("it has no schedule, and has never been triggered")
        lines = [say("With `schedule=None` it runs only when a person, the API or another DAG starts it.")]
        step = say("Trigger it, or give it a `schedule`.")
    elif due:
        summary = say("its first run is not due for another {}", due - evidence.now)
        lines = _first_run(evidence, dag)
        step = say("Wait until {}, or trigger a run now.", due)
    else:
        summary = say("its schedule holds no run")
        lines = [
            schedule_ended(evidence, dag, details)
            or say("Airflow plans no run for `{}`.", dag.schedule.summary)
        ]
        step = say("Check `schedule`, `start_date` and `end_date`, in `default_args` too.")
    return Finding(
        cause=NOT_DUE_YET,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=summary,
        evidence=tuple(lines),
        next_step=step,
        fixes=(Fix(remedy="trigger", dag_id=dag.dag_id),) if due or dag.schedule.kind == "none" else (),
        facts=_dates_of(dag.next_run),
        alertable=False,
    )


def schedule_ended(evidence: Evidence, dag: Dag, details: DagDetails | None) -> Text | None:
    ends = [task.end_date for task in tasks_of(evidence, dag.dag_id).values()]
    end = (details.end_date if details else None) or max(filter(None, ends), default=None)
    return say("No run is due after its `end_date`, {}.", end) if end and not due_time(dag) else None


def _dates_of(upcoming: NextRun) -> dict[str, str]:
    """For the runbook's table."""
    dates = (upcoming.logical_date, upcoming.interval_start, upcoming.interval_end, upcoming.run_after)
    spelled = [f"{date.astimezone(UTC):%Y-%m-%d %H:%M} UTC" for date in dates if date]
    names = ("logical_date", "interval_start", "interval_end", "starts")
    return dict(zip(names, spelled, strict=True)) if all(dates) and dates[1] != dates[2] else {}


def _first_run(evidence: Evidence, dag: Dag) -> list[Text]:
    upcoming, start = dag.next_run, first_start_date(evidence, dag.dag_id)
    lines = [say("Its `start_date` is in the future: {}.", start)] if start and start > evidence.now else []
    if upcoming.interval_start and upcoming.interval_start != upcoming.interval_end:
        return [
            *lines,
            say("A run starts when its data interval ends, and is named for the interval's start."),
            say("The first interval is from {} to {}.", upcoming.interval_start, upcoming.interval_end),
        ]
    return [*lines, say("Its schedule, `{}`, first falls due at {}.", dag.schedule.summary, due_time(dag))]
