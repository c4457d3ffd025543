"""Calls an outside address while the bot does its work, so that its silence raises an alarm there."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.ports import ChatState
from bot.notify.http import send
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.jobs import Job
from bot.store.outbox import Outbox

HEARTBEAT_JOB = "heartbeat"
BEAT_EVERY = timedelta(minutes=1)
RECHECK_AFTER = timedelta(seconds=10)  # so that a start or a reconnection costs no whole beat
STUCK_AFTER = timedelta(minutes=10)

log = structlog.get_logger()


@dataclass(frozen=True)
class Heartbeat:
    settings: Settings
    clock: Clock
    database: Database
    outbox: Outbox
    chat_state: Callable[[], Awaitable[ChatState]]
    poll_lag: Callable[[], Awaitable[dict[str, timedelta]]]  # of polls that Airflow answers

    async def beat(self, _job: Job) -> datetime | None:
        url = self.settings.alerts.heartbeat_url
        if url is None:
            return None
        if not (chat := await self.chat_state()).is_working:
            log.warning("no heartbeat was sent, because Slack is not connected", slack=chat.summary)
            return self.clock() + RECHECK_AFTER
        if await self._is_stuck():
            log.warning("no heartbeat was sent, because polls or deliveries are stuck")
        else:
            try:
                await send("GET", url)
            except UserError as error:
                log.warning("the heartbeat was not taken", error=str(error))
        return self.clock() + BEAT_EVERY

    async def _is_stuck(self) -> bool:
        """A poll that fails because Airflow is down is not stuck: the bot alerts on that by itself."""
        longest = STUCK_AFTER + timedelta(seconds=self.settings.poll_seconds)
        if any(lag > longest for lag in (await self.poll_lag()).values()):
            return True
        async with self.database.transaction() as transaction:
            return await self.outbox.age(transaction) > STUCK_AFTER
