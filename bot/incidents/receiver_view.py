"""What one channel or webhook has heard of an incident, set against how the incident stands now."""

from collections.abc import Collection, Sequence

from bot.incidents.tables import Row, audiences
from bot.store.database import Transaction


class View:
    """Each destination sees only its own subjects, so it opens and closes apart from the others."""

    def __init__(
        self,
        rows: Sequence[Row],
        troubled: Collection[str],
        muted: Collection[int],
        worth_telling: Collection[str],
    ) -> None:
        self.channel: str = rows[0].channel
        self.mode: str = rows[0].mode
        self.told = [row for row in rows if row.told]
        self._untold = [r for r in rows if not r.told and r.id not in muted and r.subject in worth_telling]
        self.shown = [*self.told, *self._untold]

        wrong = [row for row in rows if row.subject in troubled]
        self._over = [row for row in rows if row.subject not in troubled and (row.in_trouble or row.held)]
        self._newly_held = [row for row in wrong if row.id in muted and not row.held]
        self.news = [row for row in wrong if row.id not in muted and (row.held or not row.in_trouble)]
        self.released = [row for row in self.news if row.held]

        self.was_open = any(row.in_trouble for row in rows)
        # A muted subject that an open alert already lists keeps that alert open.
        self._listed = [row for row in wrong if self.was_open and row.told]
        self.is_open = bool(self.news or self._listed)
        self.comes_back = bool(self.told and self.news) and not self.was_open
        self.episode: int = max(row.episode for row in rows) + self.comes_back

    async def store(self, transaction: Transaction) -> None:
        await change_audience(transaction, self._untold, told=True)
        await change_audience(transaction, self._over, in_trouble=False, held=False)
        await change_audience(transaction, self._newly_held, held=True)
        await change_audience(
            transaction, [row for row in self._listed if not row.in_trouble], in_trouble=True
        )
        await change_audience(transaction, self.news, in_trouble=True, held=False, episode=self.episode)


async def change_audience(transaction: Transaction, rows: Sequence[Row], **values: object) -> None:
    if rows:
        them = audiences.c.id.in_([row.id for row in rows])
        await transaction.execute(audiences.update().where(them).values(values))
