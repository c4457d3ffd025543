"""Which mutes and expected causes apply to an alert."""

from dataclasses import dataclass
from datetime import datetime

from bot.incidents.tables import Mute, mutes
from bot.settings.fields import matches_any
from bot.store.database import Transaction
from bot.store.schema import fetch


@dataclass(frozen=True)
class Matcher:
    """The subjects that a mute covers. Its text is what is typed after `mute` and `unmute`."""

    deployment: str | None  # None means every one
    pattern: str

    @classmethod
    def of(cls, mute: Mute) -> "Matcher":
        return cls(mute.deployment, mute.pattern)

    def covers(self, deployment: str, *names: str | None) -> bool:
        is_named = any(matches_any(name, (self.pattern,)) for name in names if name)
        return self.deployment in (None, deployment) and is_named

    def __str__(self) -> str:
        return f"{self.deployment}/{self.pattern}" if self.deployment else self.pattern


@dataclass(frozen=True)
class Silences:
    mutes: list[Mute]

    def is_muted(self, deployment: str, *names: str | None) -> bool:
        return any(Matcher.of(mute).covers(deployment, *names) for mute in self.mutes if not mute.cause)

    def expected(self, deployment: str, subject: str, cause: str) -> Mute | None:
        wanted = (deployment, subject, cause)
        return next(
            (each for each in self.mutes if (each.deployment, each.pattern, each.cause) == wanted), None
        )


async def active_silences(transaction: Transaction, now: datetime) -> Silences:
    query = mutes.select().where(mutes.c.until.is_(None) | (mutes.c.until > now))
    return Silences(await fetch(transaction, Mute, query.order_by(mutes.c.until, mutes.c.id)))


async def add_mute(
    transaction: Transaction, matcher: Matcher, cause: str | None = None, **values: object
) -> None:
    """Replaces any earlier one with the same matcher and cause."""
    key = {"deployment": matcher.deployment, "pattern": matcher.pattern, "cause": cause}
    await transaction.execute(mutes.delete().filter_by(**key))
    await transaction.execute(mutes.insert().values(**key, **values))
