from datetime import timedelta

import sqlalchemy as sa

from bot.detection.callbacks import FailureHint
from bot.detection.tables import watches
from bot.incidents.tables import incidents
from bot.store.jobs import jobs
from tests.incidents.harness import BUG
from tests.support.fake_airflow import FakeAirflow

DEPLOYMENT = '[deployments.{0}]\nurl = "http://{0}.test"\n'


async def test_a_removed_deployment_leaves_nothing_behind_in_the_end(start, airflow, clock):
    old = FakeAirflow(clock)
    shift = await start(DEPLOYMENT.format("prod") + DEPLOYMENT.format("old"), {"prod": airflow, "old": old})
    for each in (airflow, old):
        each.add_failure("orders", BUG)
    await shift.polls()
    await shift.desk.report(FailureHint("old", "orders", "monday"))
    shift = await start(DEPLOYMENT.format("prod"), {"prod": airflow})

    async def left_after_pruning():
        async with shift.runtime.database.transaction() as transaction:
            await shift.desk.prune(transaction, clock() - timedelta(days=90))
            kinds = await transaction.scalars(sa.select(jobs.c.kind).where(jobs.c.kind.contains(":")))
            return [
                {kind.partition(":")[2] for kind in kinds},
                set(await transaction.scalars(sa.select(watches.c.deployment))),
                set(await transaction.scalars(sa.select(incidents.c.deployment))),
            ]

    assert await left_after_pruning() == [{"prod", "old"}] * 3
    clock.advance(days=91)
    assert await left_after_pruning() == [{"prod"}] * 3
