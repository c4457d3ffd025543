"""What the team has asked not to hear about: a pattern for a while, or one cause on one DAG for good."""

from dataclasses import dataclass
from datetime import datetime

from bot.incidents.tables import Row, mutes
from bot.settings.fields import matches_any
from bot.store.database import Transaction


@dataclass(frozen=True)
class Mutes:
    rows: tuple[Row, ...]

    def muting(self, deployment: str, *names: str | None) -> Row | None:
        for row in self.rows:
            applies = row.cause is None and row.deployment in (None, deployment)
            if applies and any(matches_any(name, (row.pattern,)) for name in names if name):
                return row
        return None

    def expecting(self, deployment: str, subject: str, cause: str) -> Row | None:
        wanted = (deployment, subject, cause)
        return next((row for row in self.rows if (row.deployment, row.pattern, row.cause) == wanted), None)


async def mutes_in_force(transaction: Transaction, now: datetime) -> Mutes:
    query = mutes.select().where(mutes.c.until.is_(None) | (mutes.c.until > now))
    return Mutes(tuple(await transaction.execute(query.order_by(mutes.c.until, mutes.c.id))))


def name_of(mute: Row) -> str:
    """As it is typed after `mute` and `unmute`."""
    return f"{mute.deployment}/{mute.pattern}" if mute.deployment else str(mute.pattern)
