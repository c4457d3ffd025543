"""Work for later: a row with a due time and a lease, done by whichever replica claims it first."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.store.database import Database, Transaction, after_commit, upsert
from bot.store.schema import Moment, metadata

TICK = timedelta(seconds=0.5)
LEASE = timedelta(seconds=30)
LONGEST_BACKOFF_SECONDS = 60
CLOCK_SKEW = timedelta(seconds=30)  # between replicas; a time further ahead means that the clock went back

log = structlog.get_logger()

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("due_at", Moment, nullable=False, index=True),
    sa.Column("asked_again_for", Moment),  # set when the job is scheduled anew while it runs
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("lease", sa.Text),
    sa.Column("leased_until", Moment, index=True),
    sa.Column("timed_at", Moment, index=True),  # what the clock said when `due_at` was set
)


@dataclass(frozen=True)
class Job:
    kind: str
    key: str
    payload: Mapping[str, Any]
    created_at: datetime
    failures: int  # how many times in a row the handler has raised


# Returns when to run again, or None when the work is done. After an exception or a crash it runs again.
JobHandler = Callable[[Job], Awaitable[datetime | None]]


@dataclass
class _Worker:
    handler: JobHandler
    at_once: int
    timeout: timedelta
    newest_first: bool
    by_wall_clock: bool
    running: dict[str, asyncio.Task[None]] = field(default_factory=dict)  # by lease


class Jobs:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._workers: dict[str, _Worker] = {}
        self._claiming = asyncio.Lock()
        self._draining = False
        self.wake: Callable[[], object] = lambda: None  # asks for a tick sooner than the next regular one

    def register(
        self,
        kind: str,
        handler: JobHandler,
        *,
        at_once: int = 4,
        timeout: timedelta = timedelta(minutes=5),
        newest_first: bool = False,
        by_wall_clock: bool = False,
    ) -> None:
        """When the clock goes back, a job keeps the length of its wait, unless it is `by_wall_clock`."""
        self._workers[kind] = _Worker(handler, at_once, timeout, newest_first, by_wall_clock)

    async def schedule(
        self,
        transaction: Transaction,
        kind: str,
        key: str,
        payload: Mapping[str, Any] | None = None,
        due: datetime | None = None,
    ) -> None:
        """There is one job per kind and key. Asking again keeps the earlier time and the newer payload."""
        await self.schedule_each(transaction, kind, {key: due}, payload)

    async def schedule_each(
        self,
        transaction: Transaction,
        kind: str,
        dues: Mapping[str, datetime | None],
        payload: Mapping[str, Any] | None = None,
    ) -> None:
        """Like `schedule` for each key, in one statement."""
        if not dues:
            return
        now, insert = self._clock(), upsert(transaction, jobs)
        same = {
            "kind": kind,
            "payload": dict(payload or {}),
            "failures": 0,
            "created_at": now,
            "timed_at": now,
        }
        rows = [same | {"key": key, "due_at": dues[key] or now} for key in sorted(dues)]
        asked = insert.excluded.due_at
        await transaction.execute(
            insert.on_conflict_do_update(
                index_elements=["kind", "key"],
                set_={
                    "payload": insert.excluded.payload,
                    "due_at": sa.case((jobs.c.due_at < asked, jobs.c.due_at), else_=asked),
                    "timed_at": sa.case(
                        (jobs.c.due_at < asked, jobs.c.timed_at), else_=insert.excluded.timed_at
                    ),
                    "asked_again_for": sa.case(
                        (jobs.c.asked_again_for < asked, jobs.c.asked_again_for), else_=asked
                    ),
                },
            ),
            rows,
        )
        after_commit(transaction, self.wake)

    async def cancel(self, transaction: Transaction, kind: str, key: str) -> None:
        await transaction.execute(jobs.delete().where(jobs.c.kind == kind, jobs.c.key == key))

    async def backlog(self, transaction: Transaction, kind: str) -> int:
        return await transaction.scalar(sa.select(sa.func.count()).where(jobs.c.kind == kind)) or 0

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        """Deletes old jobs of kinds that nothing does any more, such as a removed deployment's."""
        await transaction.execute(
            jobs.delete().where(jobs.c.kind.not_in(self._workers), jobs.c.due_at < before)
        )

    async def tick(self) -> None:
        """Starts the jobs that are due, without waiting for them."""
        async with self._claiming:
            if self._draining:
                return
            async with self._database.transaction() as transaction:
                await self._follow_clock_back(transaction)
                claimed = await self._claim(transaction)
            for lease, job in claimed.items():
                self._workers[job.kind].running[lease] = asyncio.create_task(self._run(job, lease))

    async def renew_leases(self) -> None:
        # One row at a time: to lock several would deadlock with whatever schedules them in another order.
        for lease in [lease for worker in self._workers.values() for lease in worker.running]:
            async with self._database.transaction() as transaction:
                its = jobs.update().where(jobs.c.leased_until.is_not(None), jobs.c.lease == lease)
                await transaction.execute(its.values(leased_until=self._clock() + LEASE))

    async def settle(self) -> None:
        """Runs jobs until none is due."""
        await self.tick()
        while tasks := self._tasks():
            await asyncio.wait(tasks)
            await self.tick()

    async def drain(self, grace: timedelta) -> None:
        """Starts nothing more and lets running jobs end. One that is cut short runs again after its lease."""
        async with self._claiming:
            self._draining = True
        if tasks := self._tasks():
            await asyncio.wait(tasks, timeout=grace.total_seconds())
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _tasks(self) -> list[asyncio.Task[None]]:
        return [task for worker in self._workers.values() for task in worker.running.values()]

    async def _follow_clock_back(self, transaction: Transaction) -> None:
        """Moves back the due times and leases that were set before the clock was stepped back."""
        now = self._clock()
        latest = now + CLOCK_SKEW
        movable = [kind for kind, worker in self._workers.items() if not worker.by_wall_clock]
        ahead = await transaction.execute(
            jobs.select()
            .where((jobs.c.timed_at > latest) | (jobs.c.leased_until > latest + LEASE))
            .where(jobs.c.kind.in_(movable) | (jobs.c.leased_until > latest + LEASE))
            .with_for_update(skip_locked=True)
        )
        for row in ahead.all():
            moved = {"leased_until": row.leased_until and min(row.leased_until, now + LEASE)}
            if row.kind in movable and row.timed_at and row.timed_at > latest:
                moved |= {"due_at": row.due_at - (row.timed_at - now), "timed_at": now}
            await transaction.execute(jobs.update().filter_by(kind=row.kind, key=row.key).values(moved))

    async def _claim(self, transaction: Transaction) -> dict[str, Job]:
        now = self._clock()
        is_due = (jobs.c.due_at <= now) & (jobs.c.leased_until.is_(None) | (jobs.c.leased_until <= now))
        claimed = {}
        for kind in list(await transaction.scalars(sa.select(jobs.c.kind).where(is_due).distinct())):
            worker = self._workers.get(kind)
            if worker is None or len(worker.running) >= worker.at_once:
                continue
            due = await transaction.execute(
                jobs.select()
                .where(is_due, jobs.c.kind == kind, sa.func.coalesce(jobs.c.lease, "").not_in(worker.running))
                .order_by(jobs.c.due_at.desc() if worker.newest_first else jobs.c.due_at)
                .limit(worker.at_once - len(worker.running))
                .with_for_update(skip_locked=True)
            )
            for row in due.all():
                lease = uuid.uuid4().hex
                await transaction.execute(
                    jobs.update()
                    .where(jobs.c.kind == kind, jobs.c.key == row.key)
                    .values(lease=lease, leased_until=now + LEASE, asked_again_for=None)
                )
                claimed[lease] = Job(kind, row.key, row.payload, row.created_at, row.failures)
        return claimed

    async def _run(self, job: Job, lease: str) -> None:
        worker, began = self._workers[job.kind], self._clock()
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(job=job.kind, key=job.key)
        try:
            try:
                async with asyncio.timeout(worker.timeout.total_seconds()):
                    again, failures = await worker.handler(job), 0
            except Exception as error:
                first = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
                log.warning("job failed", error=str(first), exc_info=not isinstance(first, UserError))
                failures = job.failures + 1
                again = self._clock() + timedelta(seconds=min(2**failures, LONGEST_BACKOFF_SECONDS))
            # A handler may count `again` from its start, and the clock may have gone back since.
            await self._release(job, lease, again, failures, timed_at=max(began, self._clock()))
            if again and timedelta() < (wait := again - self._clock()) <= TICK:
                # The regular tick could double so short a wait.
                asyncio.get_running_loop().call_later(wait.total_seconds(), lambda: self.wake())
        except SQLAlchemyError as error:
            log.warning("job will run again: its end could not be stored", error=str(error))
        finally:
            del worker.running[lease]
            self.wake()

    async def _release(
        self, job: Job, lease: str, again: datetime | None, failures: int, *, timed_at: datetime
    ) -> None:
        ours = (jobs.c.kind == job.kind) & (jobs.c.key == job.key) & (jobs.c.lease == lease)
        async with self._database.transaction() as transaction:
            asked = await transaction.scalar(sa.select(jobs.c.asked_again_for).where(ours).with_for_update())
            if times := [time for time in (again, asked) if time]:
                released = {"due_at": min(times), "failures": failures, "lease": None, "leased_until": None}
                await transaction.execute(jobs.update().where(ours).values(released | {"timed_at": timed_at}))
            else:
                await transaction.execute(jobs.delete().where(ours))
