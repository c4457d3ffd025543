"""A green run that holds no tasks."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag, GetDetails, ListTasks
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.naming import run_name, run_subject
from bot.diagnosis.queries import tasks_of
from bot.diagnosis.rules.start_date import first_start_date, fixed_start_date, start_date_moves
from bot.diagnosis.ticks import zone_named

WIDEST_OFFSET = timedelta(hours=14)

_TOO_EARLY = say("a green run did nothing: its date is before `start_date`")
_NO_TASKS = say("Airflow creates no tasks for such a date, and calls a run with none a success.")
_AGAIN = "delete the run in Airflow, and trigger its date again"


def explain_empty_run(evidence: Evidence, run: Run) -> Finding:
    dag, date = evidence.get(GetDag(run.dag_id)), run.logical_date
    start, end = first_start_date(evidence, run.dag_id), _last_end_date(evidence, run.dag_id)
    finding = Finding(
        cause="empty-run",
        subject=run_subject(run),
        confidence="high",
        retry="futile",
        retry_reason=say("Clearing the run adds no tasks to it, even after a fix."),
        summary=say("a green run did nothing: it has no tasks"),
        since=run.end,
    )
    if evidence.get(ListTasks(run.dag_id)) == ():
        return replace(
            finding,
            evidence=(say("The DAG itself has no tasks, so {} had nothing to do.", run_name(run)),),
            next_step=say("Create the tasks inside the DAG's `with` block, and call each `@task` function."),
        )
    if dag and date and start and date < start:
        return _too_early(evidence, finding, dag, run, date, start)
    if date and end and date > end:
        return replace(
            finding,
            summary=say("a green run did nothing: its date is after `end_date`"),
            evidence=(_dates(run, date, "after", "end_date", end), _NO_TASKS),
            next_step=say("Remove or extend `end_date`, {}.", _AGAIN),
        )
    return replace(
        finding,
        confidence="medium",
        evidence=(
            say("Airflow created no task for {}.", run_name(run)),
            say("Its dates do not explain that now; `start_date` or `end_date` may have changed since."),
        ),
        next_step=say("Delete the run in Airflow, trigger its date again, and check that its tasks appear."),
    )


def _last_end_date(evidence: Evidence, dag_id: str) -> datetime | None:
    details = evidence.get(GetDetails(dag_id))
    ends = [task.end_date for task in tasks_of(evidence, dag_id).values()]
    if ends and all(ends):
        return max(filter(None, ends))
    return details.end_date if details else None


def _dates(run: Run, date: datetime, side: str, name: str, bound: datetime) -> Text:
    whose = run_name(run) if "__" not in run.run_id else say("the {} run", run.run_type)
    return say("The logical date of {} is {}, {} {} `{}`, {}.", whose, date, bound - date, side, name, bound)


def _too_early(
    evidence: Evidence, finding: Finding, dag: Dag, run: Run, date: datetime, start: datetime
) -> Finding:
    details = evidence.get(GetDetails(dag.dag_id))
    change = fixed_start_date(evidence, dag, date)
    lines = [_dates(run, date, "before", "start_date", start), _NO_TASKS]
    step = say("If that date was a slip, trigger a new run. If not, move `start_date` back, {}.", _AGAIN)
    if start_date_moves(evidence, dag):
        lines.append(say("`start_date` moves with every parse, so this will happen again."))
        step = say("Give the DAG a fixed `start_date` in the past, {}.", _AGAIN)
    elif details and details.start_date and details.start_date <= date:
        lines.append(say("That `start_date` is the tasks' own, and overrides the DAG's earlier one."))
        step = say("Remove `start_date` from the tasks or from `default_args`, {}.", _AGAIN)
        return replace(finding, summary=_TOO_EARLY, evidence=tuple(lines), next_step=step)
    elif hint := _zone_hint(date, start, details.timezone if details else "UTC"):
        lines.append(hint)
    return replace(
        finding,
        summary=_TOO_EARLY,
        evidence=tuple(lines),
        next_step=step,
        change=change,
        fixes=(Fix(remedy="trigger", dag_id=dag.dag_id),) if start <= evidence.now else (),
    )


def _zone_hint(date: datetime, start: datetime, zone: str) -> Text | None:
    gap = start - date
    offset = abs(start.astimezone(zone_named(zone) or UTC).utcoffset() or timedelta())
    if offset and gap <= offset:
        return say(
            "The gap is within the {} between UTC and the DAG's zone, {}: they may be mixed up.", offset, zone
        )
    if gap <= WIDEST_OFFSET and not gap % timedelta(minutes=30):
        return say(
            "A gap of exactly {} looks like a time zone's offset: a date with no zone is read as UTC.", gap
        )
    return None
