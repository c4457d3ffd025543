"""Which incident a new occurrence belongs to."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from bot.detection.tables import failures
from bot.incidents.fingerprint import GroupKeys
from bot.incidents.tables import incidents, occurrences
from bot.settings.alerts import AlertSettings
from bot.store.database import Transaction

STALE_AFTER = timedelta(hours=36)  # a repeat after longer is news again, even if nobody closed the old one
BURST_WINDOW = timedelta(minutes=10)
BURST_SUBJECTS = 10  # so many DAGs or files in trouble within the window make a burst
ALERTS_BEFORE_A_BURST = 2
OUTAGE_SUBJECTS = 3


@dataclass(frozen=True)
class Home:
    incident_id: int
    by: Literal["own", "shared", "outage", "burst"]


@dataclass(frozen=True)
class Grouping:
    transaction: Transaction
    deployment: str
    settings: AlertSettings
    now: datetime

    async def home_for(self, group_keys: GroupKeys) -> Home | None:
        repeats = occurrences.c.own_key == group_keys.own
        if group_keys.run:
            repeats |= occurrences.c.run_key == group_keys.run
        is_current = (incidents.c.grew_at > self.now - STALE_AFTER) | occurrences.c.scope.is_not(None)
        if found := await self._holding(repeats & is_current):
            return Home(found, "own")
        lately = occurrences.c.filed_at > self.now - self.settings.group_within
        if group_keys.shared and (
            found := await self._holding((occurrences.c.shared_key == group_keys.shared) & lately)
        ):
            return Home(found, "shared")
        if group_keys.may_follow_an_outage and (found := await self._outage()):
            return Home(found, "outage")
        burst = self._live().where(incidents.c.is_burst, incidents.c.kind_key == group_keys.kind)
        if found := await self._newest(burst.where(incidents.c.grew_at > self.now - BURST_WINDOW)):
            return Home(found, "burst")
        return None

    async def starts_a_burst(self, group_keys: GroupKeys, still_to_file: int) -> bool:
        """Whether so much is going wrong in the same way that a message for each would flood the channel."""
        since = self.now - BURST_WINDOW
        alike = self._live().where(incidents.c.kind_key == group_keys.kind, incidents.c.opened_at > since)
        if await self._count(alike) < ALERTS_BEFORE_A_BURST:
            return False
        troubled = sa.union(
            sa.select(failures.c.dag_id).filter_by(deployment=self.deployment),
            sa.select(occurrences.c.subject)
            .filter_by(deployment=self.deployment)
            .where(occurrences.c.filed_at > since, occurrences.c.incident_id.is_not(None)),
        )
        return await self._count(troubled) + still_to_file >= BURST_SUBJECTS

    async def _outage(self) -> int | None:
        """The one incident in which several DAGs have just lost the same host."""
        outages = await self.transaction.scalars(
            self._live()
            .join(occurrences)
            .where(occurrences.c.cause == "network", occurrences.c.shared_key.is_not(None))
            .where(incidents.c.closed_at.is_(None), incidents.c.grew_at > self.now - BURST_WINDOW)
            .where(occurrences.c.filed_at > self.now - self.settings.group_within, ~incidents.c.is_burst)
            .group_by(incidents.c.id)
            .having(sa.func.count(occurrences.c.subject.distinct()) >= OUTAGE_SUBJECTS)
        )
        found = list(outages)
        return found[0] if len(found) == 1 else None

    def _live(self) -> sa.Select[int]:
        closed = incidents.c.closed_at
        return sa.select(incidents.c.id).where(
            incidents.c.deployment == self.deployment,
            closed.is_(None) | (closed > self.now - self.settings.reopen_within),
        )

    async def _holding(self, kin: sa.ColumnElement[bool]) -> int | None:
        return await self._newest(self._live().join(occurrences).where(kin))

    async def _newest(self, query: sa.Select[int]) -> int | None:
        return await self.transaction.scalar(query.order_by(incidents.c.id.desc()).limit(1))

    async def _count(self, query: sa.SelectBase) -> int:
        return await self.transaction.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
