import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.store.jobs import LEASE, Jobs
from bot.store.migrate import open_database
from tests.support.replica import eventually
from tests.support.runtime import HandClock


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as opened:
        yield opened


@pytest.fixture
def clock():
    return HandClock()


async def schedule(database, jobs, key="a", **options):
    async with database.transaction() as transaction:
        await jobs.schedule(transaction, "work", key, **options)


def recording(jobs, then=None):
    done = []

    async def handler(job):
        done.append(job)
        return await then(job) if then else None

    jobs.register("work", handler)
    return done


async def test_a_job_runs_once_when_it_is_due(database, clock):
    jobs = Jobs(database, clock)
    done = recording(jobs)
    await schedule(database, jobs, payload={"n": 1}, due=clock() + timedelta(minutes=1))
    await jobs.settle()
    assert done == []
    clock.advance(minutes=1)
    await jobs.settle()
    await jobs.settle()
    assert [job.payload for job in done] == [{"n": 1}]


async def test_asking_twice_keeps_the_earlier_time_and_the_newer_payload(database, clock):
    jobs = Jobs(database, clock)
    done = recording(jobs)
    await schedule(database, jobs, payload={"n": 1})
    await schedule(database, jobs, payload={"n": 2}, due=clock() + timedelta(hours=1))
    await jobs.settle()
    assert [job.payload for job in done] == [{"n": 2}]


async def test_a_request_made_while_the_job_runs_is_not_lost(database, clock):
    jobs = Jobs(database, clock)

    async def ask_again(job):
        if not job.payload:
            await schedule(database, jobs, payload={"again": True})

    done = recording(jobs, ask_again)
    await schedule(database, jobs)
    await jobs.settle()
    assert [job.payload for job in done] == [{}, {"again": True}]


async def test_a_failing_job_backs_off_and_is_kept(database, clock):
    jobs = Jobs(database, clock)

    async def fail(_job):
        raise RuntimeError("down")

    done = recording(jobs, fail)
    await schedule(database, jobs)
    attempts_after = []
    for seconds in (0, 1, 1, 3, 1):
        clock.advance(seconds=seconds)
        await jobs.settle()
        attempts_after.append(len(done))
    assert attempts_after == [1, 1, 2, 2, 3]
    assert [job.failures for job in done] == [0, 1, 2]


async def test_a_rolled_back_request_never_runs(database, clock):
    jobs = Jobs(database, clock)
    done = recording(jobs)

    async def schedule_then_fail():
        async with database.transaction() as transaction:
            await jobs.schedule(transaction, "work", "a")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        await schedule_then_fail()
    await jobs.settle()
    assert done == []


async def test_another_replica_takes_over_only_when_the_lease_has_run_out(database, clock):
    first, second = Jobs(database, clock), Jobs(database, clock)
    recording(first, lambda _job: asyncio.Event().wait())
    taken_over = recording(second)
    await schedule(database, first)
    await first.tick()
    clock.advance(seconds=LEASE.total_seconds() - 1)
    await first.renew_leases()
    clock.advance(seconds=LEASE.total_seconds() - 1)
    await second.settle()
    assert taken_over == []
    clock.advance(seconds=2)
    await second.settle()
    assert len(taken_over) == 1
    await first.drain(timedelta())


@pytest.mark.parametrize("keys", ["ab", "ba"])
async def test_renewing_leases_deadlocks_with_nobody(postgres, clock, keys):
    async def someone_waits():
        async with database.transaction() as transaction:
            return await transaction.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    async with open_database(postgres.create_database(f"renewing_{keys}")) as database:
        jobs = Jobs(database, clock)
        jobs.register("work", lambda _: asyncio.Event().wait(), at_once=2)
        for key in "ab":
            await schedule(database, jobs, key)
        await jobs.tick()
        async with database.transaction() as transaction:
            await jobs.schedule(transaction, "work", keys[0])
            renewing = asyncio.create_task(jobs.renew_leases())
            await eventually(someone_waits, "the renewal to reach that job")
            await jobs.schedule(transaction, "work", keys[1])
        assert await renewing is None
        await jobs.drain(timedelta())


async def test_a_job_that_waits_less_than_a_tick_needs_no_regular_tick(database, clock):
    async def again_soon(_):
        return clock() + timedelta(milliseconds=20)

    jobs, wakes = Jobs(database, clock), asyncio.Semaphore(0)
    recording(jobs, again_soon)
    await schedule(database, jobs)
    jobs.wake = wakes.release
    await jobs.settle()
    async with asyncio.timeout(60):
        await wakes.acquire()  # as it ends
        await wakes.acquire()  # as it falls due
    assert wakes.locked()


async def test_replicas_share_jobs_without_doubling_any(database_url, database, clock):
    async with open_database(database_url) as other:
        replicas = [Jobs(database, clock), Jobs(other, clock)]
        done = [recording(jobs) for jobs in replicas]
        for number in range(40):
            await schedule(database, replicas[0], key=str(number))
        await asyncio.gather(*(jobs.settle() for jobs in replicas))
    assert sorted(int(job.key) for each in done for job in each) == list(range(40))


async def test_jobs_that_nothing_does_any_more_are_pruned_once_they_are_old(database, clock):
    jobs = Jobs(database, clock)
    recording(jobs)
    async with database.transaction() as transaction:
        await jobs.schedule(transaction, "work", "old")
        await jobs.schedule(transaction, "signal:removed", "old")
        clock.advance(days=2)
        await jobs.schedule(transaction, "signal:removed", "recent")
        await jobs.prune(transaction, clock() - timedelta(days=1))
        assert [await jobs.backlog(transaction, kind) for kind in ("work", "signal:removed")] == [1, 1]
