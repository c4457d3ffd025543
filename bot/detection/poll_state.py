"""Which deployments are polled, and how far each poll has got."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.core.clock import Clock
from bot.deployments.fleet import Deployment, Fleet
from bot.incidents.tables import PollState, poll_states
from bot.settings.model import Settings
from bot.store.database import Database, Transaction, upsert
from bot.store.schema import fetch


@dataclass(frozen=True)
class PollStates:
    settings: Settings
    clock: Clock
    database: Database
    fleet: Fleet

    @property
    def polled(self) -> list[str]:
        is_on = self.settings.poll_seconds > 0
        return [each.name for each in self.fleet.deployments if is_on and each.settings.mode != "off"]

    async def create(self, transaction: Transaction) -> None:
        """For the deployments that have never been polled."""
        fresh = {"started_at": self.clock(), "sweep_offset": 0, "swept_once": False}
        for name in self.polled:
            insert = upsert(transaction, poll_states).values(deployment=name, **fresh)
            await transaction.execute(insert.on_conflict_do_nothing())

    async def get(self, name: str) -> tuple[Deployment, PollState] | None:
        """None once the settings no longer ask for this deployment to be polled."""
        found = await self._of([name]) if name in self.polled else []
        return (self.fleet.named(name), found[0]) if found else None

    async def lag(self, *, unless_failing: bool = False) -> dict[str, timedelta]:
        """The time since each deployment's last complete poll. A clock that went back makes it zero."""
        return {
            state.deployment: max(self.clock() - (state.polled_at or state.started_at), timedelta())
            for state in await self._of(self.polled)
            if not (unless_failing and state.failing_since)
        }

    async def _of(self, names: Sequence[str]) -> list[PollState]:
        query = poll_states.select().where(poll_states.c.deployment.in_(names))
        async with self.database.transaction() as transaction:
            return await fetch(transaction, PollState, query)
