"""Reads the fleet-wide lists and passes on what is new. The job's lease makes one replica the poller."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import ACTIVE_RUN_STATES, UNDER_WAY_STATES, Run, TaskInstance
from bot.airflow.queries import GetHealth, ListBrokenFiles, ListRuns, ListTaskInstances
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment
from bot.detection import conditions
from bot.detection.callbacks import Callbacks, FailureHint, Origin
from bot.detection.candidates import (
    Candidate,
    Candidates,
    empty_runs,
    long_active,
    overlapping_runs,
    retries,
    run_id_of,
    stalls,
)
from bot.detection.changes.keeper import note_runs
from bot.detection.deadlines import late_runs
from bot.detection.failures import Failure, enqueue, last_failure_of_runs
from bot.detection.fallback import SafeFiler, contained
from bot.detection.poll_state import PollStates
from bot.detection.reading import OVERLAP, failed_runs, failed_tasks, read_or_fail
from bot.detection.recovery import Recovery
from bot.diagnosis.outcomes.deadlines import deadlines_in
from bot.evidence.query import Page, Unreadable
from bot.incidents.dag_metadata import metadata_of, stored_dags
from bot.incidents.lifecycle import Lifecycle, recheck_job
from bot.incidents.tables import PENDING, Ending, PollState, locked, occurrences
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import CLOCK_SKEW, Job, Jobs
from bot.store.schema import update

POLL_JOB = "poll"
FIRST_LOOK_BACK = timedelta(days=1)
MOST_RUNS = 2000
MOST_TASKS_UNDER_WAY = 400


@dataclass(frozen=True)
class _Lists:
    now: datetime  # on Airflow's clock, as are the others
    polled_since: datetime
    read_up_to: datetime
    active: Page[Run]
    finished: Page[Run]
    failed_runs: Sequence[Run]
    failed_tasks: Sequence[TaskInstance]
    retrying: Sequence[TaskInstance]
    long_active: Sequence[Run]
    under_way: Page[TaskInstance] | None


@dataclass(frozen=True)
class Poll:
    settings: Settings
    clock: Clock
    database: Database
    jobs: Jobs
    masker: Masker
    states: PollStates
    callbacks: Callbacks
    lifecycle: Lifecycle
    filer: SafeFiler
    recovery: Recovery

    @property
    def _interval(self) -> timedelta:
        return timedelta(seconds=self.settings.poll_seconds)

    async def run(self, job: Job) -> datetime | None:
        began = self.clock()
        if (found := await self.states.get(job.key)) is None:
            return None
        deployment, state = found
        step = max(state.started_at, state.polled_at or began, state.failing_since or began) - began
        if step > CLOCK_SKEW:
            await self._follow_clock_back(deployment, state, step)
            return began
        try:
            if await self._check_health(deployment, state):
                lists = await self._read(deployment, state)
                await self._store(deployment, state, lists)
                await self._check_files(deployment, state)
                await self.lifecycle.reconcile(deployment, conditions.REACH, [])
                if lists.read_up_to < lists.now:
                    return self.clock()
            else:
                await self._note_failing(state, began)
        except UserError as error:
            await self._cannot_read(deployment, await self._note_failing(state, began), error)
        return began + self._interval

    async def _follow_clock_back(self, deployment: Deployment, state: PollState, step: timedelta) -> None:
        """Moves the stored times back, or new failures would seem older than the first start."""
        times = {name: getattr(state, name) for name in ("started_at", "polled_at", "failing_since")}
        times["started_at"] -= 2 * self._interval + OVERLAP  # `step` lacks the time since the last poll
        async with locked(self.database, deployment.name) as transaction:
            await update(transaction, state, **{name: at and at - step for name, at in times.items()})
            await self._candidates(transaction, deployment).move_back(step)

    def _candidates(self, transaction: Transaction, deployment: Deployment) -> Candidates:
        return Candidates(transaction, deployment.name, self.clock(), self.settings.alerts.look_after)

    async def _check_health(self, deployment: Deployment, state: PollState) -> bool:
        """Returns False if Airflow's database is down, so that the lists cannot be read."""
        health = await deployment.reader.read(GetHealth())
        if isinstance(health, Unreadable):
            return True
        down = conditions.unhealthy(
            deployment, health, self.settings.alerts.down_after, inherited=state.cursor is None
        )
        with contained("filing Airflow's health"):
            await self.lifecycle.reconcile(deployment, conditions.HEALTH, down)
        return all(each.subject != "database" for each in down)

    async def _note_failing(self, state: PollState, began: datetime) -> datetime:
        """Returns since when every poll has failed."""
        async with self.database.transaction() as transaction:
            await update(transaction, state, failing_since=state.failing_since or began)
        return state.failing_since or began

    async def _cannot_read(self, deployment: Deployment, since: datetime, error: UserError) -> None:
        if self.clock() - since >= self.settings.alerts.down_after:
            alert = conditions.unreachable(since, error, self.masker.mask)
            await self.filer.file(deployment, [alert])

    async def _check_files(self, deployment: Deployment, state: PollState) -> None:
        page = await deployment.reader.read(ListBrokenFiles())
        if isinstance(page, Unreadable):
            return
        by_key = {conditions.file_key(broken): broken for broken in page.items}
        filed = await self.lifecycle.keys_in(deployment, conditions.FILES)
        new = [
            await conditions.broken_file(self.database, deployment, broken, inherited=state.cursor is None)
            for key, broken in by_key.items()
            if key not in filed
        ]
        await self.filer.file(deployment, new)
        if not page.truncated:
            await self.lifecycle.retire(deployment, filed - by_key.keys(), {each.subject for each in new})

    async def _read(self, deployment: Deployment, state: PollState) -> _Lists:
        now = deployment.reader.now()
        polled_since = now - (self.clock() - state.started_at)
        since = state.cursor - OVERLAP if state.cursor else polled_since - FIRST_LOOK_BACK
        if state.cursor and state.cursor > now:  # Airflow's clock has gone back since the last poll
            since = now - max(self.clock() - (state.polled_at or state.started_at), self._interval) - OVERLAP
        # In this order, a run that ends meanwhile is in both lists, and a failed one's tasks are stored.
        active = await read_or_fail(deployment, ListRuns(states=ACTIVE_RUN_STATES, limit=MOST_RUNS), "runs")
        ended = ListRuns(states=("success", "failed"), updated_since=since, limit=MOST_RUNS)
        finished = await read_or_fail(deployment, ended, "runs")
        failed = await failed_runs(deployment, since) if finished.truncated else finished.items
        old = long_active(active.items, now, self.settings.alerts.look_after)
        (tasks, read_up_to), under_way = await asyncio.gather(
            failed_tasks(deployment, since, now), _tasks_under_way(deployment, old)
        )
        return _Lists(
            now=now,
            polled_since=polled_since,
            read_up_to=read_up_to,
            active=active,
            finished=finished,
            failed_runs=[
                run for run in failed if run.state == "failed" and min(run.end or now, now) <= read_up_to
            ],
            failed_tasks=[task for task in tasks if task.state == "failed"],
            retrying=[task for task in tasks if task.state == "up_for_retry"],
            long_active=old,
            under_way=under_way,
        )

    async def _store(self, deployment: Deployment, state: PollState, lists: _Lists) -> None:
        if not lists.active.truncated:
            with contained("looking for marked tasks"):
                going = {(run.dag_id, run.run_id) for run in (*lists.long_active, *lists.failed_runs)}
                await self.recovery.end_marked_stalls(
                    deployment, lambda each: (each.dag_id, each.run_id) not in going
                )
        with contained("storing candidates"):
            async with locked(self.database, deployment.name) as transaction:
                await self._store_candidates(transaction, deployment, lists, is_first=state.cursor is None)
        with contained("noting which DAGs ran"):
            if lists.finished.items:
                async with locked(self.database, deployment.name) as transaction:
                    await note_runs(transaction, deployment.name, lists.finished.items)
        # One transaction, so that the cursor never moves past a failure that has not been stored.
        async with locked(self.database, deployment.name) as transaction:
            await self._queue_failures(transaction, deployment, lists)
            await self._schedule_rechecks(transaction, deployment, lists)
            ends = (run.end for run in lists.finished.items if run.state == "success" and run.end)
            await update(
                transaction,
                state,
                cursor=lists.read_up_to,
                polled_at=self.clock(),
                failing_since=None,
                green_at=max(ends, default=state.green_at),
            )

    async def _queue_failures(self, transaction: Transaction, deployment: Deployment, lists: _Lists) -> None:
        # Airflow also counts a note on an old failure as an update.
        oldest = lists.polled_since - FIRST_LOOK_BACK
        found = [
            Failure(task, end, inherited=end < lists.polled_since)
            for task in lists.failed_tasks
            if (end := task.end or lists.now) >= oldest
        ]
        await enqueue(self.jobs, transaction, deployment.name, found)
        explained = await last_failure_of_runs(transaction, deployment.name, lists.failed_runs)
        for run in lists.failed_runs:
            last, end = explained.get((run.dag_id, run.run_id)), run.end or lists.now
            if end >= oldest and (last is None or last < (run.start or run.run_after)):
                origin: Origin = "first-poll" if end < lists.polled_since else "poll"
                await self.callbacks.store(
                    transaction, FailureHint(deployment.name, run.dag_id, run.run_id), origin
                )

    async def _schedule_rechecks(
        self, transaction: Transaction, deployment: Deployment, lists: _Lists
    ) -> None:
        """Schedules a recheck of each DAG whose finished runs may end an alert or an owed run."""
        column = occurrences.c
        pending = await transaction.execute(
            sa.select(column.dag_id, column.run_id, column.state)
            .where(column.deployment == deployment.name, column.kind.in_(("failure", "empty")))
            .where(column.state.in_(PENDING))
            .distinct()
        )
        ended: dict[str, dict[str, str]] = {}
        for run in lists.finished.items:
            ended.setdefault(run.dag_id, {})[run.run_id] = run.state
        changed = {
            dag_id
            for dag_id, run_id, its_state in pending
            if lists.finished.truncated
            or ended.get(dag_id, {}).get(run_id) == "success"
            or (its_state == "open" and ended.get(dag_id, {}).keys() - {run_id})
        }
        for dag_id in sorted(changed):
            await self.jobs.schedule(transaction, recheck_job(deployment.name), dag_id)

    async def _store_candidates(
        self, transaction: Transaction, deployment: Deployment, lists: _Lists, *, is_first: bool
    ) -> None:
        candidates, finished = self._candidates(transaction, deployment), lists.finished.items
        stalled = list(
            stalls(lists.long_active, lists.under_way, lists.now, self.settings.diagnosis.stalled_after)
        )
        overlaps = overlapping_runs([*lists.active.items, *finished], lists.now)
        late = await self._late_runs(transaction, deployment.name, lists)
        await candidates.add([*stalled, *overlaps, *late], inherited=is_first)
        for is_old in (True, False):
            runs = [run for run in finished if ((run.end or lists.now) < lists.polled_since) == is_old]
            recent = [run for run in runs if (run.end or lists.now) >= lists.polled_since - FIRST_LOOK_BACK]
            tries = [
                each for each in lists.retrying if ((each.end or lists.now) < lists.polled_since) == is_old
            ]
            await candidates.add([*empty_runs(recent), *retries(tries)], inherited=is_old)
        alerted = await candidates.alerted()
        green = {run.dag_id for run in finished if run.state == "success"}
        waiting = await candidates.known(("deadline", "late", "assets", "skips"), green)
        await candidates.calm([row for row in waiting if row.scope in alerted])
        if lists.active.truncated:
            return
        scopes = {each.scope for each in stalled}
        failed = {(run.dag_id, run.run_id) for run in lists.failed_runs}
        over = [row for row in await candidates.known(["stall"]) if row.scope not in scopes]
        for row in over:
            if row.scope in alerted:
                ending: Ending = "superseded" if (row.dag_id, run_id_of(row)) in failed else "cleared"
                await self.lifecycle.clear(
                    transaction, deployment.name, occurrences.c.scope == row.scope, ending
                )
        await candidates.drop([row.scope for row in over])

    async def _late_runs(self, transaction: Transaction, deployment: str, lists: _Lists) -> set[Candidate]:
        if not any(each.within for each in deadlines_in(self.settings.alerts, deployment)):
            return set()
        runs = [*lists.active.items, *lists.failed_runs]
        known = await stored_dags(transaction, deployment, {run.dag_id for run in runs})
        dags = {run.dag_id: metadata_of(run.dag_id, known.get(run.dag_id)) for run in runs}
        return set(late_runs(self.settings.alerts, deployment, runs, dags, lists.now))


async def _tasks_under_way(deployment: Deployment, old: Sequence[Run]) -> Page[TaskInstance] | None:
    if all(run.state != "running" for run in old):
        return None
    page = await deployment.reader.read(
        ListTaskInstances(states=UNDER_WAY_STATES, limit=MOST_TASKS_UNDER_WAY)
    )
    return None if isinstance(page, Unreadable) else page
