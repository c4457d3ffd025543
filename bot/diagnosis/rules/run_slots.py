"""Runs that wait because the DAG already has as many active runs as it allows."""

from datetime import datetime

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDetails
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import due_time, green_lengths, is_overdue, length, typical
from bot.diagnosis.naming import dag_subject, run_name
from bot.diagnosis.queries import known_runs
from bot.diagnosis.rules.ids import MAX_ACTIVE_RUNS
from bot.diagnosis.timetable import period


def slot_holders(evidence: Evidence, dag: Dag) -> list[Run]:
    """The running runs, oldest first, if they leave no room for another. Backfills have their own limit."""
    runs = known_runs(evidence, dag.dag_id)
    running = [run for run in runs if run.state == "running" and run.run_type != "backfill"]
    return running if dag.max_active_runs and len(running) >= dag.max_active_runs else []


def explain_run_slots(evidence: Evidence, dag: Dag) -> Finding | None:
    holders = slot_holders(evidence, dag)
    waiting = _waiting(evidence, dag) if holders and not dag.is_paused else None
    if waiting is None:
        return None
    since, who = waiting
    usual = typical(green_lengths(known_runs(evidence, dag.dag_id)))
    oldest = max(holders, key=lambda run: length(run, evidence.now))
    more = f", and {len(holders) - 1} more" if len(holders) > 1 else ""
    return Finding(
        cause=MAX_ACTIVE_RUNS,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=say("runs wait their turn, because it has reached `max_active_runs={}`", dag.max_active_runs),
        evidence=(
            who,
            say(
                "Ahead is {}, running for {}{}.{}",
                run_name(oldest),
                length(oldest, evidence.now),
                more,
                say(" A run usually takes {}.", usual) if usual else "",
            ),
        ),
        facts={"limit": str(dag.max_active_runs)},
        since=since,
        alertable=evidence.now - since > evidence.settings.stalled_after,
    )


def explain_queued_run(evidence: Evidence, dag: Dag, follower: Follower) -> list[Finding]:
    """Why a queued run waits. If the active run is held up, that is the root cause."""
    waiting = explain_run_slots(evidence, dag)
    if waiting is None:
        return []
    return list(filter(None, (follower.behind_run(slot_holders(evidence, dag)[0]), waiting)))


def _waiting(evidence: Evidence, dag: Dag) -> tuple[datetime, Text] | None:
    queued = [
        run.queued_at or run.run_after
        for run in known_runs(evidence, dag.dag_id)
        if run.state == "queued" and run.run_type != "backfill" and run.run_after <= evidence.now
    ]
    if queued:
        count = counted(len(queued), "run is", "runs are")
        return min(queued), say("{} queued, for {} so far.", count, evidence.now - min(queued))
    details, due, grace = evidence.get(GetDetails(dag.dag_id)), due_time(dag), evidence.settings.late_after
    turn = period(dag, details, evidence.now) if details else None
    if due and is_overdue(dag, evidence.now, min(grace, turn or grace)):
        return due, say("The run due at {} has not been created.", due)
    return None
