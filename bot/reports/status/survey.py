"""Finds a deployment's problems from a few lists that each cover every DAG."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Literal

from bot.airflow.model import ACTIVE_RUN_STATES, RUN_STATES, Dag, Run, TaskInstance
from bot.airflow.queries import (
    MOST_ROWS,
    GetDag,
    GetHealth,
    ListBrokenFiles,
    ListDags,
    ListPools,
    ListRuns,
    ListTaskInstances,
)
from bot.core.text import Text, counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Subject
from bot.diagnosis.history import due_time, is_finished, is_overdue, is_suspiciously_instant
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.rules.components import explain_components, scheduling_stopped
from bot.diagnosis.rules.ids import POOL_FULL
from bot.diagnosis.rules.parsing import explain_broken_file
from bot.diagnosis.rules.start_date import JUST_NOW
from bot.reports.check.stampede import MOST_DAGS, UNPAUSED_DAGS, Stampede, crowds, stampede

# A DAG, or None for what is no DAG's; and its tags, or None when they are not known.
MayRead = Callable[[str | None, tuple[str, ...] | None], bool]
Kind = Literal["component", "file", "failed", "vanished", "overdue", "pool", "candidate"]  # worst first

FAILURES_SINCE = timedelta(days=7)

_DAY = timedelta(days=1)
_EVERY_DAG = ListDags(limit=10_000)
_MOST_LOOK_UPS = 15


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """One line of the report. A `candidate` is shown only if `why` finds something wrong."""

    kind: Kind
    subject: Subject
    summary: Text
    since: datetime | None = None
    cause: str | None = None  # once it is known
    first_failure: TaskInstance | None = None
    named_dags: tuple[str, ...] = ()  # the DAGs that its line gives away, beside its subject


@dataclass(frozen=True, kw_only=True)
class Survey:
    troubles: tuple[Trouble, ...]
    dags: int
    paused: int | None  # None when some may be hidden from the reader
    running: int
    queued: int
    stampede: Stampede | None
    tags: Mapping[str, tuple[str, ...]]  # of the DAGs that were listed
    is_cut_short: bool  # there may be more troubles than these
    not_checked: tuple[str, ...]


def survey(evidence: Evidence, may_read: MayRead) -> Survey:
    active = ListRuns(states=ACTIVE_RUN_STATES, limit=MOST_ROWS)
    failed = ListRuns(states=("failed",), updated_since=evidence.now - FAILURES_SINCE, limit=MOST_ROWS)
    recent = ListRuns(updated_since=evidence.now - _DAY, limit=MOST_ROWS)
    failed_tasks = ListTaskInstances(states=("failed",), ended_since=evidence.now - _DAY, limit=MOST_ROWS)
    # Apart from the last day's, so that a list which is cut short does not lose the newest.
    failed_earlier = replace(
        failed_tasks, ended_since=evidence.now - FAILURES_SINCE, ended_before=evidence.now - _DAY
    )
    paused = ListDags(paused=True, limit=100)
    evidence.need(
        GetHealth(),
        UNPAUSED_DAGS,
        paused,
        ListBrokenFiles(),
        ListPools(),
        active,
        failed,
        recent,
        failed_tasks,
        failed_earlier,
    )
    failures = [*evidence.items(failed_tasks), *evidence.items(failed_earlier)]

    strange = [run for run in evidence.items(recent) if run.state not in RUN_STATES]
    wanted = [run.dag_id for run in (*evidence.items(failed), *evidence.items(active), *strange)]
    wanted += [task.dag_id for task in failures]
    listed, unlisted = _dags(evidence, paused, wanted)
    dags = {dag_id: dag for dag_id, dag in listed.items() if may_read(dag_id, dag.tags)}
    live = {dag_id: dag for dag_id, dag in dags.items() if not (dag.is_stale or dag.has_import_errors)}

    under_way = [run for run in evidence.items(active) if run.dag_id in live]
    latest, unsettled = _latest_runs(
        evidence, [run for run in evidence.items(failed) if run.dag_id in live], recent
    )
    first_failures = {
        (task.dag_id, task.run_id): task
        for task in sorted(failures, key=lambda each: each.end or evidence.now, reverse=True)
    }
    of_dags = [
        *(
            _failed(run, first_failures.get((run.dag_id, run.run_id)))
            for run in latest.values()
            if run.state == "failed" and run.dag_id in live
        ),
        *_unscheduled(evidence, dags, {run.dag_id for run in under_way}),
        *(_candidate(run.dag_id) for run in strange if run.dag_id in live),
        *(_candidate(each) for each in _candidates(evidence, live, under_way, latest, first_failures)),
    ]
    worst_of_each = {each.subject.dag_id: each for each in reversed(of_dags)}
    biggest = max(
        crowds((d for d in live.values() if not d.is_paused), evidence.now).items(),
        key=lambda each: len(each[1]),
        default=None,
    )
    gaps = []
    if evidence.total(UNPAUSED_DAGS) > MOST_DAGS:
        gaps.append(f"the schedules of DAGs beyond the first {MOST_DAGS:,}")
    if more := unsettled + unlisted:
        gaps.append(f"{counted(more, 'more DAG')} with a failed or active run")
    sees_all = len(dags) == len(listed)
    unseen = evidence.total(UNPAUSED_DAGS) - len(evidence.items(UNPAUSED_DAGS)) if sees_all else 0
    knows_every_dag = all(
        (page := evidence.get(each)) and not page.truncated for each in (UNPAUSED_DAGS, paused)
    )
    return Survey(
        troubles=(
            *_of_airflow(evidence, listed, may_read, knows_every_dag),
            *reversed(worst_of_each.values()),
        ),
        dags=sum(not dag.is_stale and dag.dag_id in dags for dag in evidence.items(UNPAUSED_DAGS)) + unseen,
        paused=evidence.total(paused) if sees_all else None,
        running=sum(run.state == "running" for run in under_way),
        queued=sum(run.state == "queued" for run in under_way),
        stampede=stampede(evidence, biggest[0], len(biggest[1]), biggest[1][-1]) if biggest else None,
        tags={dag_id: dag.tags for dag_id, dag in listed.items()},
        is_cut_short=bool(gaps or evidence.cut_short()),
        not_checked=(*not_checked(evidence), *gaps),
    )


def _dags(evidence: Evidence, paused: ListDags, wanted: list[str]) -> tuple[dict[str, Dag], int]:
    """The listed DAGs and the `wanted` ones, and how many of those could not be looked up."""
    listed = {dag.dag_id: dag for query in (paused, UNPAUSED_DAGS) for dag in evidence.items(query)}
    if len(set(wanted) - listed.keys()) > _MOST_LOOK_UPS:
        listed |= {dag.dag_id: dag for dag in evidence.items(_EVERY_DAG)}
    look_ups = [GetDag(dag_id) for dag_id in dict.fromkeys(wanted) if dag_id not in listed]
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
        may_be_told = may_read(None, () if is_every_dag else None)
        if all(may_read(dag.dag_id, dag.tags) for dag in held) if held else may_be_told:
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


def _latest_runs(evidence: Evidence, failed: list[Run], recent: ListRuns) -> tuple[dict[str, Run], int]:
    """The last finished run of DAGs that ran lately or failed, and for how many it stays unknown."""
    runs = list(filter(is_finished, evidence.items(recent)))
    seen = {run.dag_id for run in runs}
    # The newest runs of all DAGs hold the last of every DAG that is among them; the others are asked for.
    older = [run for run in failed if run.dag_id not in seen]
    asks = [
        ListRuns(dag_id=dag_id, states=("success", "failed"), limit=1)
        for dag_id in dict.fromkeys(run.dag_id for run in older)
    ]
    if len(asks) > _MOST_LOOK_UPS:
        since = min(run.run_after for run in older)
        greens = evidence.get(ListRuns(states=("success",), updated_since=since, limit=MOST_ROWS))
        if greens and not greens.truncated:
            runs, asks = [*runs, *older, *(run for run in greens.items if run.dag_id not in seen)], []
    evidence.need(*asks[:_MOST_LOOK_UPS])
    runs += [run for query in asks[:_MOST_LOOK_UPS] for run in evidence.items(query) if is_finished(run)]
    oldest_first = sorted(runs, key=lambda run: run.run_after)
    return {run.dag_id: run for run in oldest_first}, len(asks[_MOST_LOOK_UPS:])


def _failed(run: Run, first_failure: TaskInstance | None) -> Trouble:
    subject = Subject(kind="run", dag_id=run.dag_id, run_id=run.run_id)
    return Trouble(
        kind="failed",
        subject=subject,
        summary=say("its last run failed"),
        since=run.end,
        first_failure=first_failure,
    )


def _unscheduled(evidence: Evidence, dags: Mapping[str, Dag], busy: set[str]) -> Iterator[Trouble]:
    """Vanished and overdue DAGs, except those behind a dead scheduler or a broken file."""
    for dag in [] if scheduling_stopped(evidence) else dags.values():
        subject, due = Subject(kind="dag", dag_id=dag.dag_id), due_time(dag)
        if dag.has_import_errors or dag.is_paused:
            continue
        # Airflow keeps every DAG that was ever removed, so only a recent disappearance is reported.
        if dag.is_stale and dag.last_parsed and evidence.now - dag.last_parsed < _DAY:
            yield Trouble(
                kind="vanished", subject=subject, summary=say("it is no longer parsed"), since=dag.last_parsed
            )
        elif dag.dag_id not in busy and is_overdue(dag, evidence.now, evidence.settings.late_after):
            yield Trouble(kind="overdue", subject=subject, summary=say("a run is overdue"), since=due)


def _candidates(
    evidence: Evidence,
    dags: Mapping[str, Dag],
    under_way: list[Run],
    latest: Mapping[str, Run],
    spoiled: Collection[tuple[str, str]],
) -> Iterator[str]:
    """The DAGs that may be stuck or hide a failure, likeliest first."""
    if scheduling_stopped(evidence):
        return
    last_runs = [run for run in latest.values() if run.dag_id in dags]
    yield from (run.dag_id for run in (*under_way, *last_runs) if (run.dag_id, run.run_id) in spoiled)
    # Past the limit on runs, a failed task is all that shows of a green run that hides it.
    yield from (dag_id for dag_id, _ in spoiled if dag_id in dags and dag_id not in latest)
    crowded = Counter(run.dag_id for run in under_way if run.run_type != "backfill")
    yield from (dag_id for dag_id, runs in crowded.most_common() if runs > 1)
    yield from (run.dag_id for run in sorted(under_way, key=lambda run: run.start or run.run_after))
    yield from (run.dag_id for run in last_runs if is_suspiciously_instant(run))
    for dag in dags.values():
        start, parsed = dag.next_run.interval_start, dag.last_parsed
        # A first interval that opens at the moment of the parse is the mark of a start date that moves.
        if start and parsed and start.microsecond and abs(parsed - start) < JUST_NOW and not dag.is_paused:
            yield dag.dag_id


def _candidate(dag_id: str) -> Trouble:
    return Trouble(kind="candidate", subject=Subject(kind="dag", dag_id=dag_id), summary=Text())
