import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.schedulers import base

from bot.store import scheduler
from bot.store.jobs import LEASE, Jobs
from bot.store.migrate import open_database
from tests.store.test_jobs import recording, schedule
from tests.support.runtime import HandClock

MINUTE = timedelta(minutes=1)


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as opened:
        yield opened


async def test_a_wait_keeps_its_length_when_the_clock_goes_back(database):
    clock = HandClock()
    replicas = [Jobs(database, clock), Jobs(database, clock)]
    done = [recording(jobs) for jobs in replicas]
    await schedule(database, replicas[0], due=clock() + 5 * MINUTE)
    runs = []
    for minutes in (-60, 4, 1):
        clock.advance(minutes=minutes)
        for jobs in replicas:
            await jobs.settle()
        runs.append(sum(map(len, done)))
    assert runs == [0, 0, 1]


async def test_a_job_by_the_wall_clock_keeps_its_time(database):
    clock, done = HandClock(), []
    jobs, due = Jobs(database, clock), clock() + 5 * MINUTE

    async def work(_job):
        done.append(clock())

    jobs.register("work", work, by_wall_clock=True)
    await schedule(database, jobs, due=due)
    for minutes in (-60, 5, 60):
        clock.advance(minutes=minutes)
        await jobs.settle()
    assert done == [due]


async def test_the_clock_goes_back_while_a_job_runs(database):
    clock = HandClock()
    jobs = Jobs(database, clock)

    async def step_back_once(_job):
        if len(done) > 1:
            return None
        clock.advance(hours=-1)
        return clock() + 61 * MINUTE

    done = recording(jobs, step_back_once)
    await schedule(database, jobs)
    await jobs.settle()
    clock.advance(minutes=1)
    await jobs.settle()
    assert len(done) == 2


async def test_a_dead_replicas_lease_runs_out_though_the_clock_went_back(database):
    clock = HandClock()
    dead, alive = Jobs(database, clock), Jobs(database, clock)
    recording(dead, lambda _job: asyncio.Event().wait())
    taken_over = recording(alive)
    await schedule(database, dead)
    await dead.tick()
    clock.advance(hours=-1)
    await alive.settle()
    assert not taken_over
    clock.advance(seconds=LEASE.total_seconds())
    await alive.settle()
    assert len(taken_over) == 1
    await dead.drain(timedelta())


async def test_ticks_go_on_when_the_system_clock_goes_back(monkeypatch):
    class SteppedClock(datetime):
        step = timedelta()

        @classmethod
        def now(cls, tz=UTC):
            return datetime.now(tz) + cls.step

    class CountedJobs:
        ticks = asyncio.Queue()

        async def tick(self):
            self.ticks.put_nowait(SteppedClock.step)

        async def renew_leases(self):
            pass

        async def drain(self, _patience):
            pass

    for module in (base, scheduler):
        monkeypatch.setattr(module, "datetime", SteppedClock)
    async with scheduler.ticking(CountedJobs()), asyncio.timeout(30):
        await CountedJobs.ticks.get()
        SteppedClock.step = -60 * MINUTE
        assert [await CountedJobs.ticks.get() for _ in range(2)][-1] == -60 * MINUTE
