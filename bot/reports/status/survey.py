"""Finds a deployment's problems from a few lists that each cover every DAG."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Literal

from bot.airflow.model import ACTIVE_RUN_STATES, RUN_STATES, Dag, Run, TaskInstance
from bot.airflow.queries import (
    MOST_ROWS,
    GetDag,
    GetHealth,
    GetServer,
    ListBrokenFiles,
    ListDags,
    ListPools,
    ListRuns,
    ListTaskInstances,
)
from bot.core.text import Text, counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Subject
from bot.diagnosis.history import due_time, is_overdue, is_suspiciously_instant
from bot.diagnosis.naming import dag_subject, run_subject
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.outcomes.deadlines import Due, deadlines_in, due_of_dags, due_of_run
from bot.diagnosis.rules.components import explain_components, scheduling_stopped
from bot.diagnosis.rules.ids import DAG_VANISHED, POOL_FULL
from bot.diagnosis.rules.parsing import explain_broken_file
from bot.diagnosis.rules.start_date import JUST_NOW
from bot.reports.check.stampede import MOST_DAGS, UNPAUSED_DAGS, Stampede, crowds, stampede
from bot.reports.status.last_runs import by_dag, last_runs
from bot.settings.alerts import AlertSettings

# A DAG, or None for what is no DAG's; and its tags, or None when they are not known.
MayRead = Callable[[str | None, tuple[str, ...] | None], bool]
# Worst first.
Kind = Literal["component", "file", "deadline", "failed", "vanished", "overdue", "pool", "candidate"]

FAILURES_SINCE = timedelta(days=7)

_DAY = timedelta(days=1)
_FURTHER_DAGS = ListDags(paused=False, offset=MOST_DAGS, limit=8_000)
_MOST_RECENT_RUNS = 1000
_MOST_SKIPS = 1000
_MOST_LOOK_UPS = 15


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """One line of the report. A `candidate` or a `deadline` is shown only once the rules confirm it."""

    kind: Kind
    subject: Subject
    summary: Text
    since: datetime | None = None
    cause: str | None = None  # once it is known
    first_failure: TaskInstance | None = None
    deadline: Due | None = None
    in_critical_dag: bool = False
    named_dags: tuple[str, ...] = ()  # the DAGs that its line gives away, beside its subject


@dataclass(frozen=True, kw_only=True)
class Survey:
    troubles: tuple[Trouble, ...]
    dags: int
    paused: int | None  # None when some may be hidden from the reader
    running: int
    queued: int
    stampede: Stampede | None
    listed: Mapping[str, Dag]
    is_cut_short: bool  # there may be more troubles than these
    not_checked: tuple[str, ...]


def survey(evidence: Evidence, may_read: MayRead, alerts: AlertSettings, deployment: str) -> Survey:
    now = evidence.now
    active = ListRuns(states=ACTIVE_RUN_STATES, limit=MOST_ROWS)
    failed = ListRuns(states=("failed",), updated_since=now - FAILURES_SINCE, limit=MOST_ROWS)
    recent = ListRuns(updated_since=now - _DAY, limit=_MOST_RECENT_RUNS)
    failed_tasks, skipped_tasks = _ended_as("failed", now, MOST_ROWS), _ended_as("skipped", now, _MOST_SKIPS)
    paused = ListDags(paused=True, limit=100)
    evidence.need(
        *(GetHealth(), UNPAUSED_DAGS, paused, ListBrokenFiles(), ListPools()),
        *(active, failed, recent, *failed_tasks, *skipped_tasks),
    )
    failures = [task for query in failed_tasks for task in evidence.items(query)]
    skips = {(task.dag_id, task.run_id): task for query in skipped_tasks for task in evidence.items(query)}
    first_failures = {
        (task.dag_id, task.run_id): task
        for task in sorted(failures, key=lambda each: each.end or now, reverse=True)
    }
    latest = last_runs(evidence, evidence.items(failed), recent)
    red = [run for runs in latest.values() for run in runs if run.state == "failed"]
    in_unknown_state = [run for run in evidence.items(recent) if run.state not in RUN_STATES]
    known_failed = {(run.dag_id, run.run_id) for run in evidence.items(failed)}
    named = [each.dag for each in deadlines_in(alerts, deployment) if each.dag]
    others = [*named, *(dag_id for dag_id, run_id in first_failures if (dag_id, run_id) not in known_failed)]
    others += [run.dag_id for run in (*in_unknown_state, *evidence.items(active))]
    listed, unlisted = _dags(evidence, paused, [run.dag_id for run in red], others)
    dags = {dag_id: dag for dag_id, dag in listed.items() if may_read(dag_id, dag.tags)}
    live = {dag_id: dag for dag_id, dag in dags.items() if not dag.fails_to_parse}
    critical = {dag.dag_id for dag in dags.values() if alerts.is_critical(dag.dag_id, dag.tags, dag.owners)}

    under_way = [run for run in evidence.items(active) if run.dag_id in live]
    of_dags = [
        *(_failed(run, first_failures.get((run.dag_id, run.run_id))) for run in red if run.dag_id in live),
        *_unscheduled(evidence, dags, {run.dag_id for run in under_way}),
        *(_candidate(run.dag_id) for run in in_unknown_state if run.dag_id in live),
        *(_candidate(each) for each in sorted(critical) if _has_missed_a_run(dags[each], now)),
        *(_candidate(each) for each in _candidates(evidence, live, under_way, latest, first_failures, skips)),
    ]
    worst_of_each = {each.subject.dag_id: each for each in reversed(of_dags)}
    runs = [*under_way, *(run for its in latest.values() for run in its if run.dag_id in live)]
    troubles = (
        *_of_airflow(evidence, listed, may_read, _is_whole(evidence, UNPAUSED_DAGS, paused)),
        *_deadlines(now, alerts, deployment, dags, runs, {*first_failures, *skips}),
        *reversed(worst_of_each.values()),
    )
    biggest = max(
        crowds((d for d in live.values() if not d.is_paused), now).items(),
        key=lambda each: len(each[1]),
        default=None,
    )
    limits = {
        f"the schedules of DAGs beyond the first {MOST_DAGS:,}": evidence.total(UNPAUSED_DAGS) > MOST_DAGS,
        f"{counted(unlisted, 'more DAG')} with a failed task or an active run": unlisted,
        f"empty runs beyond the newest {recent.limit:,}": evidence.total(recent) > recent.limit,
        f"skipped tasks beyond {_MOST_SKIPS:,}": evidence.total(skipped_tasks[0]) > _MOST_SKIPS,
    }
    gaps = [gap for gap, is_reached in limits.items() if is_reached]
    sees_all = len(dags) == len(listed)
    unseen = evidence.total(UNPAUSED_DAGS) - len(evidence.items(UNPAUSED_DAGS)) if sees_all else 0
    return Survey(
        troubles=tuple(
            replace(each, in_critical_dag=not critical.isdisjoint((each.subject.dag_id, *each.named_dags)))
            for each in troubles
        ),
        dags=sum(not dag.is_stale and dag.dag_id in dags for dag in evidence.items(UNPAUSED_DAGS)) + unseen,
        paused=evidence.total(paused) if sees_all else None,
        running=sum(run.state == "running" for run in under_way),
        queued=sum(run.state == "queued" for run in under_way),
        stampede=stampede(evidence, biggest[0], len(biggest[1]), biggest[1][-1]) if biggest else None,
        listed=listed,
        is_cut_short=bool(unlisted or evidence.total(UNPAUSED_DAGS) > MOST_DAGS or evidence.cut_short()),
        not_checked=(*not_checked(evidence), *gaps),
    )


def _ended_as(state: str, now: datetime, limit: int) -> tuple[ListTaskInstances, ListTaskInstances]:
    """The last day's apart from the earlier ones, so that a list which is cut short keeps the newest."""
    today = ListTaskInstances(states=(state,), ended_since=now - _DAY, limit=limit)
    return today, replace(today, ended_since=now - FAILURES_SINCE, ended_before=now - _DAY)


def _is_whole(evidence: Evidence, *queries: ListDags) -> bool:
    return all((page := evidence.get(each)) and not page.truncated for each in queries)


def _dags(
    evidence: Evidence, paused: ListDags, failed: list[str], others: list[str]
) -> tuple[dict[str, Dag], int]:
    """The listed DAGs, every failed one and some `others`; and how many could not be looked up."""
    listed = {dag.dag_id: dag for query in (paused, UNPAUSED_DAGS) for dag in evidence.items(query)}
    wider = [_FURTHER_DAGS, replace(paused, offset=paused.limit, limit=MOST_DAGS)]
    if len(set(failed) - listed.keys()) > _MOST_LOOK_UPS:
        server = evidence.get(GetServer())
        if server and server.major == 3:
            wider.insert(0, ListDags(last_run_failed=True, limit=len(failed) + paused.limit))
    for query in wider:
        if len(set(failed) - listed.keys()) > _MOST_LOOK_UPS:
            listed |= {dag.dag_id: dag for dag in evidence.items(query)}
    look_ups = [GetDag(dag_id) for dag_id in dict.fromkeys((*failed, *others)) if dag_id not in listed]
    evidence.need(*look_ups[:_MOST_LOOK_UPS])
    listed |= {dag.dag_id: dag for dag in map(evidence.get, look_ups[:_MOST_LOOK_UPS]) if dag}
    return listed, len(look_ups[_MOST_LOOK_UPS:])


def _of_airflow(
    evidence: Evidence, dags: Mapping[str, Dag], may_read: MayRead, is_every_dag: bool
) -> Iterator[Trouble]:
    for down in explain_components(evidence):
        yield Trouble(
            kind="component", subject=down.subject, summary=down.summary, since=down.since, cause=down.cause
        )
    for broken in evidence.items(ListBrokenFiles()):
        held = [dag for dag in dags.values() if (dag.file, dag.bundle) == (broken.file, broken.bundle)]
        may_see_unowned = may_read(None, () if is_every_dag else None)
        if all(may_read(dag.dag_id, dag.tags) for dag in held) if held else may_see_unowned:
            found = explain_broken_file(evidence, broken)
            subject = Subject(kind="file", name=PurePosixPath(broken.file).name)
            yield Trouble(
                kind="file",
                subject=subject,
                summary=found.summary,
                cause=found.cause,
                named_dags=tuple(dag.dag_id for dag in held),
            )
    for pool in evidence.get(ListPools()) or ():
        if pool.open_slots <= 0 < pool.waiting_slots and may_read(None, ()):
            summary = say("the pool is full, and tasks wait for {}", counted(pool.waiting_slots, "more slot"))
            yield Trouble(
                kind="pool", subject=Subject(kind="pool", name=pool.name), summary=summary, cause=POOL_FULL
            )


def _deadlines(
    now: datetime,
    alerts: AlertSettings,
    deployment: str,
    dags: Mapping[str, Dag],
    runs: Sequence[Run],
    with_failures: Collection[tuple[str, str]],
) -> Iterator[Trouble]:
    """Each DAG's last deadline, unless a plain green run has met it."""
    passed = [due for due in due_of_dags(alerts, deployment, [*dags.values()], now) if due.dag_id in dags]
    for run in runs:
        passed += due_of_run(alerts, deployment, run, dags[run.dag_id].tags, dags[run.dag_id].owners, now)
    plain = by_dag(
        run
        for run in runs
        if run.state == "success"
        and run.run_type not in ("manual", "backfill")
        and (run.dag_id, run.run_id) not in with_failures
        and not is_suspiciously_instant(run)
    )
    every = by_dag(runs)

    def is_met(due: Due) -> bool:
        cutoff, missing = due.run_due or due.at, due_time(dags[due.dag_id])
        before = [run.run_after for run in every.get(due.dag_id, ()) if run.run_after <= cutoff]
        needed = max([cutoff - _DAY, *before, *([missing] if missing and missing <= cutoff else [])])
        return any(run.run_after >= needed for run in plain.get(due.dag_id, ()))

    unmet = sorted((due for due in passed if due.at <= now and not is_met(due)), key=lambda due: due.at)
    for due in {due.dag_id: due for due in unmet}.values():
        yield replace(_candidate(due.dag_id), kind="deadline", since=due.at, deadline=due)


def _has_missed_a_run(dag: Dag, now: datetime) -> bool:
    return dag.is_paused and not dag.is_stale and (due_time(dag) or now) < now


def _failed(run: Run, first_failure: TaskInstance | None) -> Trouble:
    return Trouble(
        kind="failed",
        subject=run_subject(run),
        summary=say("`{}` failed", first_failure.task_id) if first_failure else say("its last run failed"),
        since=run.end,
        first_failure=first_failure,
    )


def _unscheduled(evidence: Evidence, dags: Mapping[str, Dag], busy: set[str]) -> Iterator[Trouble]:
    """Vanished and overdue DAGs, except those behind a dead scheduler or a broken file."""
    for dag in [] if scheduling_stopped(evidence) else dags.values():
        subject, due = dag_subject(dag.dag_id), due_time(dag)
        if dag.has_import_errors or dag.is_paused:
            continue
        # Airflow keeps every DAG that was ever removed, so only a recent disappearance is reported.
        if dag.is_stale and dag.last_parsed and evidence.now - dag.last_parsed < _DAY:
            yield Trouble(
                kind="vanished",
                subject=subject,
                summary=say("it is no longer parsed"),
                since=dag.last_parsed,
                cause=DAG_VANISHED,
            )
        elif dag.dag_id not in busy and is_overdue(dag, evidence.now, evidence.settings.late_after):
            yield Trouble(kind="overdue", subject=subject, summary=say("a run is overdue"), since=due)


def _candidates(
    evidence: Evidence,
    dags: Mapping[str, Dag],
    under_way: list[Run],
    latest: Mapping[str, list[Run]],
    with_failures: Collection[tuple[str, str]],
    skipping: Collection[tuple[str, str]],
) -> Iterator[str]:
    """The DAGs that may be stuck, or be green without their data, likeliest first."""
    if scheduling_stopped(evidence):
        return
    ended = [run for runs in latest.values() for run in runs if run.dag_id in dags]
    yield from (run.dag_id for run in (*under_way, *ended) if (run.dag_id, run.run_id) in with_failures)
    # Past the limit on runs, a failed task is all that shows of a green run that hides it.
    yield from (dag_id for dag_id, _ in with_failures if dag_id in dags and dag_id not in latest)
    crowded = Counter(run.dag_id for run in under_way if run.run_type != "backfill")
    yield from (dag_id for dag_id, runs in crowded.most_common() if runs > 1)
    yield from (run.dag_id for run in sorted(under_way, key=lambda run: run.start or run.run_after))
    yield from (run.dag_id for run in ended if is_suspiciously_instant(run))
    for dag_id, run_id in skipping:
        is_last = dag_id not in latest or any(run.run_id == run_id for run in latest[dag_id])
        if is_last and dag_id in dags and not dags[dag_id].is_paused:
            yield dag_id
    for dag in dags.values():
        start, parsed = dag.next_run.interval_start, dag.last_parsed
        # A first interval that opens at the moment of the parse is the mark of a start date that moves.
        if start and parsed and start.microsecond and abs(parsed - start) < JUST_NOW and not dag.is_paused:
            yield dag.dag_id


def _candidate(dag_id: str) -> Trouble:
    return Trouble(kind="candidate", subject=dag_subject(dag_id), summary=Text())
