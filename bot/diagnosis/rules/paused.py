"""A paused DAG."""

import re
from dataclasses import replace

from bot.airflow.model import Dag, DagDetails, Event
from bot.airflow.queries import DAG_SWITCHED, GetDetails, ListEvents
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.history import due_time, is_finished
from bot.diagnosis.naming import dag_subject
from bot.diagnosis.queries import active_runs, known_runs
from bot.diagnosis.rules.ids import PAUSED
from bot.diagnosis.timetable import missed

_SET_TO = re.compile(r"""is_paused\W+(true|false)""", re.IGNORECASE)


def explain_pause(evidence: Evidence, dag: Dag, follower: Follower) -> Finding | None:
    if not dag.is_paused:
        return None
    event = _pausing_event(evidence, dag)
    runs = known_runs(evidence, dag.dag_id)
    is_automatic = event is not None and event.owner == "scheduler"
    frozen = evidence.total(active_runs(dag.dag_id))
    details = evidence.get(GetDetails(dag.dag_id))
    owed = missed(dag, details, evidence.now) if details else None
    lines = (
        _who(evidence, event, has_run=bool(runs)),
        say("{} until it is unpaused.", counted(frozen, "unfinished run waits", "unfinished runs wait"))
        if frozen
        else None,
        _what_unpausing_starts(dag, details, owed) if details and owed is not None else None,
    )
    finding = Finding(
        cause=PAUSED,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=say(
            "Airflow paused it after too many failed runs in a row" if is_automatic else "it is paused"
        ),
        evidence=tuple(filter(None, lines)),
        next_step=say("Before you unpause it, set `catchup=False`, unless you want all of those runs.")
        if owed and owed >= evidence.settings.flood_runs
        else Text(),
        fixes=(Fix(remedy="unpause", dag_id=dag.dag_id),),
        facts={"by": event.owner} if event and event.owner and not is_automatic else {},
        since=event.when if event else None,
        alertable=is_automatic,
    )
    finished = [run for run in runs if is_finished(run)]
    if is_automatic and finished:
        return chained(finding, follower.behind_run(finished[-1]), keep_fixes=True)
    return finding


def explain_missed_run(evidence: Evidence, dag: Dag, follower: Follower) -> Finding | None:
    """For a critical DAG, a pause by a person needs an alert too, once it has cost a run."""
    finding = explain_pause(evidence, dag, follower)
    if finding is None or finding.alertable:
        return finding
    runs, due = known_runs(evidence, dag.dag_id), due_time(dag)
    is_missed = due is not None and due <= evidence.now
    is_brief = finding.since is not None and evidence.now - finding.since < evidence.settings.late_after
    if not runs or is_brief or not (is_missed or evidence.total(active_runs(dag.dag_id))):
        return finding
    cost = say("missed the run that was due at {}", due) if is_missed else say("a run cannot go on")
    return replace(finding, summary=say("it is paused, and {}", cost), alertable=True)


def _pausing_event(evidence: Evidence, dag: Dag) -> Event | None:
    """The latest pause or unpause event, if it was a pause. Old events may have been deleted."""
    for event in evidence.items(ListEvents(dag_id=dag.dag_id, names=(DAG_SWITCHED, "paused"), limit=10)):
        if event.owner == "scheduler":
            return event
        if set_to := _SET_TO.search(event.extra):
            # The switch in Airflow 2's own pages sends the state that the DAG is leaving.
            is_pause = (set_to[1].lower() == "true") != (event.name == "paused")
            return event if is_pause else None
    return None


def _who(evidence: Evidence, event: Event | None, *, has_run: bool) -> Text | None:
    if event is None:
        return None if has_run else say("It has never run. New DAGs start paused.")
    ago = evidence.now - event.when
    if event.owner == "scheduler":
        return say("It reached `max_consecutive_failed_dag_runs` {} ago, at {}.", ago, event.when)
    who = say("`{}`", event.owner) if event.owner else "Someone"
    return say("{} paused it {} ago, at {}.", who, ago, event.when)


def _what_unpausing_starts(dag: Dag, details: DagDetails, count: int) -> Text | None:
    if dag.schedule.kind in ("none", "assets"):
        return None
    if count == 0:
        due = say(" The next run is due at {}.", dag.next_run.run_after) if dag.next_run.run_after else ""
        return say("Unpausing starts no new run at once.{}", due)
    if details.catchup:
        return say("Unpausing starts {}, because `catchup` is on.", counted(count, "missed run"))
    if count > 1:
        return say(
            "Unpausing starts {} at once. Any other missed ones are not made up.", counted(count, "run")
        )
    return say("Unpausing starts one run at once. Any earlier missed ones are not made up.")
