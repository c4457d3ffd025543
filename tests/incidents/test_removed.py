from datetime import timedelta

import sqlalchemy as sa

from bot.detection.callbacks import FailureHint
from bot.incidents.tables import incidents, poll_states
from bot.store.jobs import jobs
from tests.incidents.harness import BUG
from tests.support.fake_airflow import FakeAirflow

DEPLOYMENT = '[deployments.{0}]\nurl = "http://{0}.test"\n'


async def test_a_removed_deployment_leaves_nothing_behind_in_the_end(start, airflow, clock):
    old = FakeAirflow(clock)
    bot = await start(DEPLOYMENT.format("prod") + DEPLOYMENT.format("old"), {"prod": airflow, "old": old})
    for each in (airflow, old):
        each.add_failure("orders", BUG)
    await bot.polls()
    await bot.service.callbacks.report(FailureHint("old", "orders", "monday"))
    bot = await start(DEPLOYMENT.format("prod"), {"prod": airflow})

    async def left_after_pruning():
        await bot.service.prune(clock() - timedelta(days=90))
        async with bot.service.database.transaction() as transaction:
            kinds = await transaction.scalars(sa.select(jobs.c.kind).where(jobs.c.kind.contains(":")))
            return [
                {kind.partition(":")[2] for kind in kinds},
                set(await transaction.scalars(sa.select(poll_states.c.deployment))),
                set(await transaction.scalars(sa.select(incidents.c.deployment))),
            ]

    assert await left_after_pruning() == [{"prod", "old"}] * 3
    clock.advance(days=91)
    assert await left_after_pruning() == [{"prod"}] * 3
