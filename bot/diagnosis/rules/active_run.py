"""Finds what holds up a queued or running run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from bot.airflow.model import UNDER_WAY_STATES, Run, TaskInstance
from bot.airflow.queries import GetDag, ListRuns
from bot.core.text import say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.chains import Follower
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.graph import is_sensor
from bot.diagnosis.logs.finding import finding_from_log
from bot.diagnosis.naming import run_fix, run_name, run_subject, task_subject
from bot.diagnosis.queries import every_task_in, known_runs, tasks_in, verdict_on
from bot.diagnosis.rules.components import explain_no_triggerer, scheduling_stopped
from bot.diagnosis.rules.failures import explain_failures
from bot.diagnosis.rules.heartbeat import explain_missed_heartbeats
from bot.diagnosis.rules.hung import explain_hangs
from bot.diagnosis.rules.ids import NOT_DUE_YET
from bot.diagnosis.rules.parsing import explain_parsing
from bot.diagnosis.rules.paused import explain_pause
from bot.diagnosis.rules.run_slots import explain_queued_run, slot_holders
from bot.diagnosis.scopes import Rule, RunScope, apply_rules
from bot.evidence.answers import side_by_side

CLOCK_TOLERANCE = timedelta(seconds=10)


def explain_running(scope: RunScope, wait_rules: Sequence[Rule[RunScope]]) -> list[Finding]:
    evidence, run, follower, only = scope.evidence, scope.run, scope.follower, scope.only
    evidence.need(
        *(tasks_in(run, *states) for states in (UNDER_WAY_STATES, ["failed"], ["success"], ["none"]))
    )
    steps: list[Callable[[], list[Finding]]] = [
        lambda: _frozen(evidence, run, follower) or _waits(scope, wait_rules),
        lambda: explain_failures(evidence, run, follower, only),
        lambda: _dead_or_hung(evidence, run, only),
    ]
    findings = [finding for found in side_by_side(steps) for finding in found]
    return findings or ([] if only else _idle(evidence, run))


def _dead_or_hung(evidence: Evidence, run: Run, only: Collection[str]) -> list[Finding]:
    dead, hung = side_by_side(
        partial(rule, evidence, run, only) for rule in (explain_missed_heartbeats, explain_hangs)
    )
    return [*dead, *(each for each in hung if all(each.subject != other.subject for other in dead))]


def _frozen(evidence: Evidence, run: Run, follower: Follower) -> list[Finding]:
    """What stops every task of the run from starting, and so explains any stall in it."""
    if stopped := scheduling_stopped(evidence):
        return [stopped]
    dag = evidence.get(GetDag(run.dag_id))
    if dag and dag.is_stale and (unparsed := explain_parsing(evidence, dag)):
        return [unparsed]
    if dag and (paused := explain_pause(evidence, dag, follower)):
        return [paused]
    date = max(run.data_date, run.run_after)
    if date > evidence.now + CLOCK_TOLERANCE:
        return [
            Finding(
                cause=NOT_DUE_YET,
                subject=run_subject(run),
                confidence="high",
                retry="futile",
                summary=say("a run waits for its date, which is in the future"),
                evidence=(
                    say("The date of {} is {}, {} from now.", run_name(run), date, date - evidence.now),
                    say("None of its tasks starts before then."),
                ),
                next_step=say("Wait, or mark this run failed and trigger one without a date."),
                fixes=(run_fix("mark-failed", run), Fix(remedy="trigger", dag_id=run.dag_id)),
                alertable=False,
            )
        ]
    return []


def explain_queued(evidence: Evidence, run: Run, follower: Follower) -> list[Finding]:
    if frozen := _frozen(evidence, run, follower):
        return frozen
    dag = evidence.get(GetDag(run.dag_id))
    if dag is None or run.run_type == "backfill":  # a backfill queues all its runs, and works them off
        return []
    if slot_holders(evidence, dag):
        return explain_queued_run(evidence, dag, follower)
    is_next = all(each.state != "running" for each in known_runs(evidence, run.dag_id))
    return _idle(evidence, run) if is_next else []


def _waits(scope: RunScope, wait_rules: Sequence[Rule[RunScope]]) -> list[Finding]:
    deferred = next((each for each in scope.under_way if each.state == "deferred"), None)
    if deferred and (triggerer := explain_no_triggerer(scope.evidence, deferred)):
        return [triggerer]
    return apply_rules(wait_rules, scope)


def explain_failing_start(evidence: Evidence, under_way: Sequence[TaskInstance]) -> Finding | None:
    """Airflow 3 reschedules a task whose worker cannot load the DAG, as if it were a sensor."""
    task = next(
        (each for each in under_way if each.state == "up_for_reschedule" and not is_sensor(each)), None
    )
    verdict = verdict_on(evidence, task) if task else None
    if task and verdict and verdict.cause in ("parse-timeout", "import-error", "dag-missing-on-worker"):
        return finding_from_log(verdict, task_subject(task))
    return None


def _was_just_queued(evidence: Evidence, run: Run) -> bool:
    """Airflow 2 does not say when. After an unpause or a clear, that can be long after the run was due."""
    if run.state != "queued" or run.queued_at:
        return False
    lately = evidence.now - evidence.settings.stalled_after
    touched = evidence.items(ListRuns(dag_id=run.dag_id, updated_since=lately))
    return any(each.run_id == run.run_id for each in touched)


def _idle(evidence: Evidence, run: Run) -> list[Finding]:
    moments = [run.run_after, run.queued_at, run.start]
    if run.state == "running":
        under_way = evidence.get(tasks_in(run, *UNDER_WAY_STATES))
        if under_way and any(each.state != "scheduled" for each in under_way.items):
            return []
        is_behind_another = any(
            each.state == "running" and each.run_after < run.run_after
            for each in known_runs(evidence, run.dag_id)
        )
        green = evidence.get(tasks_in(run, "success"))
        lately = evidence.now - evidence.settings.stalled_after
        just_ended = replace(tasks_in(run, "success"), ended_since=lately, limit=1)
        if is_behind_another or (green and green.truncated and evidence.total(just_ended)):
            return []
        moments += [each.end for each in every_task_in(evidence, run, "success")]
    since = max(filter(None, moments))
    if evidence.now - since <= evidence.settings.stalled_after or _was_just_queued(evidence, run):
        return []
    return [
        unexplained(
            subject=run_subject(run),
            summary=say(
                "a run has stood still for {}, and the evidence does not say why", evidence.now - since
            ),
            evidence=(
                say("No task of {} has started or ended since {}.", run_name(run), since),
                say("Nothing points to a pause, a dead scheduler, a pool, a limit or `depends_on_past`."),
            ),
            next_step=say("Look for the run's id in the scheduler's log."),
            since=since,
        )
    ]
