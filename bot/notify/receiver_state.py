"""Compares what one channel or webhook was last told of an incident with its state now."""

from collections.abc import Collection, Sequence

from bot.incidents.tables import Receiver, receivers
from bot.store.database import Transaction


class ReceiverState:
    """Each destination sees only its own subjects, so it opens and closes apart from the others."""

    def __init__(
        self,
        rows: Sequence[Receiver],
        firing: Collection[str],
        muted: Collection[int],
        worth_telling: Collection[str],
    ) -> None:
        self.channel = rows[0].channel
        self.mode = rows[0].mode
        self.told = [row for row in rows if row.told]
        self._untold = [r for r in rows if not r.told and r.id not in muted and r.subject in worth_telling]
        self.shown = [*self.told, *self._untold]

        firing_rows = [row for row in rows if row.subject in firing]
        self._over = [row for row in rows if row.subject not in firing and (row.in_trouble or row.held)]
        self._newly_held = [row for row in firing_rows if row.id in muted and not row.held]
        self.newly_firing = [
            row for row in firing_rows if row.id not in muted and (row.held or not row.in_trouble)
        ]
        self.released = [row for row in self.newly_firing if row.held]

        self.was_open = any(row.in_trouble for row in rows)
        # A muted subject that an open alert already lists keeps that alert open.
        self._listed = [row for row in firing_rows if self.was_open and row.told]
        self.is_open = bool(self.newly_firing or self._listed)
        self.comes_back = bool(self.told and self.newly_firing) and not self.was_open
        self.episode = max(row.episode for row in rows) + self.comes_back

    async def store(self, transaction: Transaction) -> None:
        await update_receivers(transaction, self._untold, told=True)
        await update_receivers(transaction, self._over, in_trouble=False, held=False)
        await update_receivers(transaction, self._newly_held, held=True)
        await update_receivers(
            transaction, [row for row in self._listed if not row.in_trouble], in_trouble=True
        )
        await update_receivers(
            transaction, self.newly_firing, in_trouble=True, held=False, episode=self.episode
        )


async def update_receivers(transaction: Transaction, rows: Sequence[Receiver], **values: object) -> None:
    if rows:
        them = receivers.c.id.in_([row.id for row in rows])
        await transaction.execute(receivers.update().where(them).values(values))
