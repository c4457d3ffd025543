"""APScheduler drives the jobs: a regular tick, and an early one whenever there is new work."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy.exc import SQLAlchemyError

from bot.store.jobs import LEASE, TICK, Jobs

LONGEST_TICK_SECONDS = 20
LAST_STEP_SECONDS = 3
RENEW_EVERY = LEASE / 6
DRAIN = timedelta(seconds=15)

log = structlog.get_logger()


@asynccontextmanager
async def ticking(jobs: Jobs) -> AsyncIterator[None]:
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    under_way: set[asyncio.Task[None]] = set()

    async def run(step: Callable[[], Awaitable[None]]) -> None:
        under_way.add(task := asyncio.create_task(_guarded(step)))
        task.add_done_callback(under_way.discard)
        await task

    scheduler.add_job(run, "interval", args=[jobs.tick], seconds=TICK.total_seconds())
    scheduler.add_job(run, "interval", args=[jobs.renew_leases], seconds=RENEW_EVERY.total_seconds())
    jobs.wake = lambda: scheduler.add_job(
        run, args=[jobs.tick], id="wake", replace_existing=True, max_instances=2
    )
    scheduler.start()
    jobs.wake()
    follower = asyncio.create_task(_follow_clock_back(scheduler))
    try:
        yield
    finally:
        # The scheduler stops last: it would cancel a running tick, and leases need renewing meanwhile.
        await jobs.drain(DRAIN)
        jobs.wake = lambda: None
        follower.cancel()
        scheduler.pause()
        await asyncio.sleep(0)
        if under_way:  # a step that is cancelled inside a transaction can keep SQLite's one connection
            await asyncio.wait(under_way, timeout=LAST_STEP_SECONDS)
        scheduler.shutdown()
        await asyncio.sleep(0)


async def _follow_clock_back(scheduler: AsyncIOScheduler) -> None:
    """APScheduler waits for times on the wall clock, so it would sleep through an hour that is repeated."""
    while True:
        await asyncio.sleep(1)
        now = datetime.now(UTC)
        for job in scheduler.get_jobs():
            if job.next_run_time > now + RENEW_EVERY:
                job.modify(next_run_time=now)


async def _guarded(step: Callable[[], Awaitable[None]]) -> None:
    try:
        async with asyncio.timeout(LONGEST_TICK_SECONDS):
            await step()
    except (SQLAlchemyError, TimeoutError) as error:
        log.warning("the database is unavailable", error=str(error).partition("\n")[0])
        await asyncio.sleep(2)  # holds the next ticks back, so that the log is not flooded
