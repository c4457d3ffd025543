"""A `start_date` that moves with every parse."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.airflow.model import Dag
from bot.airflow.queries import GetDetails, GetSource
from bot.core.text import say
from bot.diagnosis.dag_file.arguments import argument_of, change_argument
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import CodeChange, Finding
from bot.diagnosis.naming import dag_subject
from bot.diagnosis.queries import known_runs, tasks_of
from bot.diagnosis.rules.ids import DYNAMIC_START_DATE
from bot.diagnosis.ticks import zone_named
from bot.diagnosis.timetable import period

# A start date this close to the time of its parse can make any timetable miss a run.
JUST_NOW = timedelta(minutes=5)

_READS_THE_CLOCK = re.compile(r"\b(?:now|utcnow|today|yesterday|days_ago)\s*\(")
_IMPORTS_DATETIME = re.compile(r"^from (?:datetime|pendulum) import .*\bdatetime\b(?! as)", re.MULTILINE)
# Airflow does not report a zone that comes from another file.
_ZONE_VARIABLE = re.compile(r"(?:\btz(?:info)?=|\b(?:now|today)\()(?![\w.]*utc\b|tz)[a-z_]", re.IGNORECASE)
_IMPORTS_PENDULUM = re.compile(r"^import pendulum$", re.MULTILINE)


def first_start_date(evidence: Evidence, dag_id: str) -> datetime | None:
    """The earliest start date. One in `default_args` shows only on the tasks, so they come first."""
    details = evidence.get(GetDetails(dag_id))
    of_tasks = [task.start_date for task in tasks_of(evidence, dag_id).values() if task.start_date]
    return min(of_tasks, default=details.start_date if details else None)


def start_date_moves(evidence: Evidence, dag: Dag) -> bool:
    start = first_start_date(evidence, dag.dag_id)
    if start is None:
        return False
    if start.microsecond:  # only a date that was read from the clock has them
        return True
    source = evidence.get(GetSource(dag.dag_id))
    argument = argument_of(source, dag.dag_id, "start_date") if source else None
    return bool(argument and _READS_THE_CLOCK.search(argument.text))


def fixed_start_date(evidence: Evidence, dag: Dag, before: datetime) -> CodeChange:
    """Keeps the DAG's zone, which comes from its start date and decides when its cron schedule fires."""
    source, details = evidence.get(GetSource(dag.dag_id)), evidence.get(GetDetails(dag.dag_id))
    zone = details.timezone if details else "UTC"
    day = before.astimezone(zone_named(zone) or UTC)
    numbers = f"{day.year}, {day.month}, {day.day}"
    old = argument_of(source, dag.dag_id, "start_date")
    named = _ZONE_VARIABLE.search(old.text) if old else None
    is_plain = zone == "UTC" and not named and _IMPORTS_DATETIME.search(source or "")
    value = f"datetime({numbers})" if is_plain else f'pendulum.datetime({numbers}, tz="{zone}")'
    change = change_argument(source, dag.dag_id, dag.file, "start_date", value)
    notes = [
        *(["import pendulum"] if source and not is_plain and not _IMPORTS_PENDULUM.search(source) else []),
        *(["check that tz is the DAG's own zone"] if named and zone == "UTC" else []),
    ]
    return replace(change, advice=", and ".join([change.advice, *notes]))


def explain_moving_start(evidence: Evidence, dag: Dag) -> Finding | None:
    """Reported only if runs are lost. A start date that stays a whole period behind still works."""
    details = evidence.get(GetDetails(dag.dag_id))
    start = first_start_date(evidence, dag.dag_id)
    if not details or not start or dag.schedule.kind not in ("cron", "interval", "other"):
        return None
    turn = period(dag, details, evidence.now)
    has_intervals = dag.next_run.interval_start != dag.next_run.interval_end
    parsed = dag.last_parsed or evidence.now
    if parsed - start >= (turn if has_intervals and turn else JUST_NOW):
        return None
    evidence.need(GetSource(dag.dag_id))
    if not start_date_moves(evidence, dag):
        return None
    ran = [run.run_after for run in known_runs(evidence, dag.dag_id) if run.run_type == "scheduled"]
    is_blocked = has_intervals and not (ran and turn and evidence.now - ran[-1] < 2 * turn)
    if is_blocked:
        summary = say("its `start_date` moves with every parse, so no run ever comes due")
        effect = say("A run starts one full period after `start_date`, and that moment keeps moving away.")
    else:
        summary = say("its `start_date` moves with every parse, so runs can be missed")
        effect = say("A run is dropped without a trace when the file is parsed just as it falls due.")
    return Finding(
        cause=DYNAMIC_START_DATE,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=summary,
        evidence=(
            say("It is read from the clock: the last parse set it to {}.", start),
            effect,
            say("The last scheduled run was due at {}.", ran[-1])
            if ran
            else say("It has had no scheduled run."),
        ),
        change=fixed_start_date(evidence, dag, min(start, evidence.now) - (turn or timedelta())),
        alertable=is_blocked and not dag.is_paused,
    )
