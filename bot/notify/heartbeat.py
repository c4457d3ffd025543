"""Calls an outside address while the bot does its work, so that its silence raises an alarm there."""

from datetime import datetime, timedelta

import sqlalchemy as sa
import structlog

from bot.core.errors import UserError
from bot.detection.poll import watched
from bot.detection.tables import watches
from bot.notify.http import send
from bot.runtime import Runtime
from bot.store.jobs import Job

HEARTBEAT_JOB = "heartbeat"
BEAT_EVERY = timedelta(minutes=1)
RECHECK_AFTER = timedelta(seconds=10)  # so that a start or a reconnection costs no whole beat
STUCK_AFTER = timedelta(minutes=10)

log = structlog.get_logger()


async def beat(runtime: Runtime, _job: Job) -> datetime | None:
    url = runtime.settings.alerts.heartbeat_url
    if url is None:
        return None
    if not (chat := await runtime.chat_state()).is_working:
        log.warning("no heartbeat was sent, because Slack is not connected", slack=chat.summary)
        return runtime.clock() + RECHECK_AFTER
    if await _is_stuck(runtime):
        log.warning("no heartbeat was sent, because polls or deliveries are stuck")
    else:
        try:
            await send("GET", url)
        except UserError as error:
            log.warning("the heartbeat was not taken", error=str(error))
    return runtime.clock() + BEAT_EVERY


async def _is_stuck(runtime: Runtime) -> bool:
    """A poll that fails because Airflow is down is not stuck: the bot alerts on that by itself."""
    patience = STUCK_AFTER + timedelta(seconds=runtime.settings.poll_seconds)
    stalled = sa.select(watches.c.deployment).where(
        watches.c.deployment.in_([each.name for each in watched(runtime)]),
        watches.c.failing_since.is_(None),
        sa.func.coalesce(watches.c.polled_at, watches.c.started_at) < runtime.clock() - patience,
    )
    async with runtime.database.transaction() as transaction:
        return bool(await transaction.scalar(stalled)) or await runtime.outbox.age(transaction) > STUCK_AFTER
