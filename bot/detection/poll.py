"""Reads the fleet-wide lists and passes on what is new. The job's lease makes one replica the poller."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import ACTIVE_RUN_STATES, Page, Run, TaskInstance
from bot.airflow.queries import GetHealth, ListBrokenFiles, ListRuns, ListTaskInstances, Unreadable
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.detection import activity, conditions, fallback
from bot.detection.callbacks import FailureHint, Signals
from bot.detection.candidates import Candidates, part_of
from bot.detection.failed_lists import OVERLAP, failed_runs, failed_tasks
from bot.detection.failures import Failure, last_failure_of_runs, notice
from bot.detection.reading import read_or_fail
from bot.detection.rechecks import schedule_recheck
from bot.detection.safe_filing import contained, file_or_tell
from bot.detection.tables import watches
from bot.diagnosis.queries import UNDER_WAY_STATES
from bot.incidents.lifecycle import Ending, Ledger, lock_incidents
from bot.incidents.tables import Row, occurrences
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import CLOCK_SKEW, Job

POLL_JOB = "poll"
FIRST_LOOK_BACK = timedelta(days=1)
MOST_RUNS = 2000
MOST_TASKS_UNDER_WAY = 400


def watched(runtime: Runtime) -> list[Deployment]:
    is_on = runtime.settings.poll_seconds > 0
    return [each for each in runtime.fleet.deployments if is_on and each.settings.mode != "off"]


async def watch_of(runtime: Runtime, name: str) -> tuple[Deployment, Row] | None:
    """None once the settings no longer ask for this deployment to be watched."""
    for deployment in watched(runtime):
        if deployment.name == name:
            async with runtime.database.transaction() as transaction:
                return deployment, (
                    await transaction.execute(watches.select().filter_by(deployment=name))
                ).one()
    return None


async def change_watch(transaction: Transaction, deployment: Deployment, **values: object) -> None:
    await transaction.execute(watches.update().filter_by(deployment=deployment.name).values(values))


@dataclass(frozen=True)
class _Lists:
    now: datetime  # on Airflow's clock, as are the others
    watched_since: datetime
    read_up_to: datetime
    active: Page[Run]
    finished: Page[Run]
    failed_runs: Sequence[Run]
    failed_tasks: Sequence[TaskInstance]
    long_active: Sequence[Run]
    under_way: Page[TaskInstance] | None


class Poll:
    def __init__(self, runtime: Runtime, ledger: Ledger, signals: Signals) -> None:
        self._runtime = runtime
        self._ledger = ledger
        self._signals = signals
        self._interval = timedelta(seconds=runtime.settings.poll_seconds)
        runtime.jobs.register(POLL_JOB, self._poll, at_once=max(1, len(runtime.fleet.deployments)))

    async def _poll(self, job: Job) -> datetime | None:
        runtime, began = self._runtime, self._runtime.clock()
        if (found := await watch_of(runtime, job.key)) is None:
            return None
        deployment, watch = found
        if (
            step := max(watch.started_at, watch.polled_at or began, watch.failing_since or began) - began
        ) > CLOCK_SKEW:
            await self._follow_clock_back(deployment, watch, step)
            return began
        try:
            if await self._check_health(deployment, watch):
                lists = await self._read(deployment, watch)
                await self._take_in(deployment, watch, lists)
                await self._check_files(deployment, watch)
                await self._ledger.reconcile(deployment, conditions.REACH, [])
                if lists.read_up_to < lists.now:
                    return runtime.clock()
            else:
                async with runtime.database.transaction() as transaction:
                    await change_watch(transaction, deployment, failing_since=watch.failing_since or began)
        except UserError as error:
            await self._cannot_read(deployment, watch.failing_since or began, error)
        return began + self._interval

    async def _follow_clock_back(self, deployment: Deployment, watch: Row, step: timedelta) -> None:
        """Otherwise the next failures would seem older than the first start, and get no alert."""
        runtime = self._runtime
        times = {name: getattr(watch, name) for name in ("started_at", "polled_at", "failing_since")}
        times["started_at"] -= 2 * self._interval + OVERLAP  # `step` lacks the time since the last poll
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            await change_watch(
                transaction, deployment, **{name: at and at - step for name, at in times.items()}
            )
            suspects = Candidates(
                transaction, deployment.name, runtime.clock(), runtime.settings.alerts.look_after
            )
            await suspects.move_back(step)

    async def _check_health(self, deployment: Deployment, watch: Row) -> bool:
        """Whether the lists are worth asking for."""
        health = await deployment.reader.read(GetHealth())
        if isinstance(health, Unreadable):
            return True
        down = conditions.unhealthy(self._runtime, deployment, health, inherited=watch.cursor is None)
        with contained("filing Airflow's health"):
            await self._ledger.reconcile(deployment, conditions.HEALTH, down)
        return all(each.subject != "database" for each in down)

    async def _cannot_read(self, deployment: Deployment, since: datetime, error: UserError) -> None:
        runtime = self._runtime
        async with runtime.database.transaction() as transaction:
            await change_watch(transaction, deployment, failing_since=since)
        if runtime.clock() - since >= runtime.settings.alerts.down_after:
            finding = fallback.unreachable(since, error, runtime.masker.mask)
            await file_or_tell(runtime, self._ledger, deployment, [conditions.unreachable(finding)])

    async def _check_files(self, deployment: Deployment, watch: Row) -> None:
        page = await deployment.reader.read(ListBrokenFiles())
        if isinstance(page, Unreadable):
            return
        by_key = {conditions.file_key(broken): broken for broken in page.items}
        filed = await self._ledger.keys_in(deployment, conditions.FILES)
        new = [
            await conditions.broken_file(self._runtime, deployment, broken, inherited=watch.cursor is None)
            for key, broken in by_key.items()
            if key not in filed
        ]
        await file_or_tell(self._runtime, self._ledger, deployment, new)
        if not page.truncated:
            await self._ledger.retire(deployment, filed - by_key.keys(), {each.subject for each in new})

    async def _read(self, deployment: Deployment, watch: Row) -> _Lists:
        now = deployment.reader.now()
        watched_since = now - (self._runtime.clock() - watch.started_at)
        since = watch.cursor - OVERLAP if watch.cursor else watched_since - FIRST_LOOK_BACK
        if watch.cursor and watch.cursor > now:  # Airflow's clock has gone back since the last poll
            since = now - max(self._runtime.clock() - watch.polled_at, self._interval) - OVERLAP
        # In this order, a run that ends meanwhile is in both lists, and a failed one's tasks are stored.
        active = await read_or_fail(deployment, ListRuns(states=ACTIVE_RUN_STATES, limit=MOST_RUNS), "runs")
        ended = ListRuns(states=("success", "failed"), updated_since=since, limit=MOST_RUNS)
        finished = await read_or_fail(deployment, ended, "runs")
        failed = await failed_runs(deployment, since) if finished.truncated else finished.items
        old = activity.long_active(active.items, now, self._runtime.settings.alerts.look_after)
        (tasks, read_up_to), under_way = await asyncio.gather(
            failed_tasks(deployment, since, now), _tasks_under_way(deployment, old)
        )
        return _Lists(
            now=now,
            watched_since=watched_since,
            read_up_to=read_up_to,
            active=active,
            finished=finished,
            failed_runs=[
                run for run in failed if run.state == "failed" and min(run.end or now, now) <= read_up_to
            ],
            failed_tasks=tasks,
            long_active=old,
            under_way=under_way,
        )

    async def _take_in(self, deployment: Deployment, watch: Row, lists: _Lists) -> None:
        runtime = self._runtime
        with contained("noting suspects"):
            async with runtime.database.transaction() as transaction:
                await lock_incidents(transaction, deployment.name)
                await self._note_suspects(transaction, deployment, lists, is_first=watch.cursor is None)
        # One transaction, so that the cursor never moves past a failure that has not been stored.
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            await self._note_failures(transaction, deployment, lists)
            await self._note_recoveries(transaction, deployment, lists)
            await change_watch(
                transaction,
                deployment,
                cursor=lists.read_up_to,
                polled_at=runtime.clock(),
                failing_since=None,
            )

    async def _note_failures(self, transaction: Transaction, deployment: Deployment, lists: _Lists) -> None:
        # Airflow also counts a note on an old failure as an update.
        oldest = lists.watched_since - FIRST_LOOK_BACK
        found = [
            Failure(task, end, inherited=end < lists.watched_since)
            for task in lists.failed_tasks
            if (end := task.end or lists.now) >= oldest
        ]
        await notice(self._runtime, transaction, deployment.name, found)
        explained = await last_failure_of_runs(transaction, deployment.name, lists.failed_runs)
        for run in lists.failed_runs:
            last, end = explained.get((run.dag_id, run.run_id)), run.end or lists.now
            if end >= oldest and (last is None or last < (run.start or run.run_after)):
                origin = "first-poll" if end < lists.watched_since else "poll"
                await self._signals.store(
                    transaction, FailureHint(deployment.name, run.dag_id, run.run_id), origin
                )

    async def _note_recoveries(self, transaction: Transaction, deployment: Deployment, lists: _Lists) -> None:
        """A green run of a DAG that only owes other runs costs no request."""
        column = occurrences.c
        pending = await transaction.execute(
            sa.select(column.dag_id, column.run_id, column.state)
            .where(column.deployment == deployment.name, column.kind.in_(("failure", "empty")))
            .where(column.state.in_(("open", "owed")))
            .distinct()
        )
        ended: dict[str, dict[str, str]] = {}
        for run in lists.finished.items:
            ended.setdefault(run.dag_id, {})[run.run_id] = run.state
        changed = {
            dag_id
            for dag_id, run_id, state in pending
            if lists.finished.truncated
            or ended.get(dag_id, {}).get(run_id) == "success"
            or (state == "open" and ended.get(dag_id, {}).keys() - {run_id})
        }
        for dag_id in sorted(changed):
            await schedule_recheck(self._runtime, transaction, deployment.name, dag_id)

    async def _note_suspects(
        self, transaction: Transaction, deployment: Deployment, lists: _Lists, *, is_first: bool
    ) -> None:
        settings = self._runtime.settings
        suspects = Candidates(transaction, deployment.name, self._runtime.clock(), settings.alerts.look_after)
        finished = lists.finished.items
        stalls = list(
            activity.stalls(lists.long_active, lists.under_way, lists.now, settings.diagnosis.stalled_after)
        )
        overlaps = activity.overlapping([*lists.active.items, *finished], lists.now)
        await suspects.note([*stalls, *overlaps], inherited=is_first)
        for is_old in (True, False):
            runs = [run for run in finished if ((run.end or lists.now) < lists.watched_since) == is_old]
            recent = [run for run in runs if (run.end or lists.now) >= lists.watched_since - FIRST_LOOK_BACK]
            await suspects.note(list(activity.instant(recent)), inherited=is_old)
        green = {run.dag_id for run in finished if run.state == "success"}
        await suspects.calm(
            [row for row in await suspects.known(("deadline", "late", "assets"), green) if row.is_alerted]
        )
        if lists.active.truncated:
            return
        scopes = {each.scope for each in stalls}
        failed = {(run.dag_id, run.run_id) for run in lists.failed_runs}
        over = [row for row in await suspects.known(["stall"]) if row.scope not in scopes]
        for row in over:
            if row.is_alerted:
                ending: Ending = "superseded" if (row.dag_id, part_of(row)) in failed else "cleared"
                await self._ledger.clear(
                    transaction, deployment.name, occurrences.c.scope == row.scope, ending
                )
        await suspects.drop([row.scope for row in over])


async def _tasks_under_way(deployment: Deployment, old: Sequence[Run]) -> Page[TaskInstance] | None:
    if all(run.state != "running" for run in old):
        return None
    page = await deployment.reader.read(
        ListTaskInstances(states=UNDER_WAY_STATES, limit=MOST_TASKS_UNDER_WAY)
    )
    return None if isinstance(page, Unreadable) else page
