"""What the fleet-wide lists make suspicious. The rules look at each, less often while it stays the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args

import sqlalchemy as sa

from bot.detection.tables import suspects
from bot.incidents.alert import key_of
from bot.incidents.tables import Row, occurrences
from bot.store.database import Transaction, upsert

# In the order in which they are looked at, when the budget is short.
Reason = Literal["deadline", "vanished", "empty", "overlap", "paused", "stall", "late", "assets"]

CALM = "calm"


@dataclass(frozen=True)
class Candidate:
    reason: Reason
    dag_id: str
    run_id: str = ""  # or whatever else tells two of one DAG apart
    detail: str = ""  # a change in it calls for an early look
    wait: timedelta = timedelta()

    @property
    def scope(self) -> str:
        return key_of(self.reason, self.dag_id, self.run_id)


def part_of(suspect: Row) -> str:
    """The `run_id` that it was noted with."""
    return str(suspect.scope).split("\n", 2)[2]


@dataclass(frozen=True)
class Candidates:
    transaction: Transaction
    deployment: str
    now: datetime
    look_after: timedelta

    async def known(self, reasons: Collection[Reason], dag_ids: Collection[str] | None = None) -> list[Row]:
        """Each row also says whether it `is_alerted`."""
        column = occurrences.c
        is_alerted = sa.exists().where(column.deployment == self.deployment, column.scope == suspects.c.scope)
        query = sa.select(suspects, is_alerted.label("is_alerted")).filter_by(deployment=self.deployment)
        query = query.where(suspects.c.reason.in_(reasons))
        if dag_ids is not None:
            query = query.where(suspects.c.dag_id.in_(dag_ids))
        return list(await self.transaction.execute(query))

    async def note(self, suspicions: Sequence[Candidate], *, inherited: bool) -> None:
        if not suspicions:
            return
        rows = await self.known({each.reason for each in suspicions}, {each.dag_id for each in suspicions})
        known = {row.scope: row for row in rows}
        new = []
        for each in suspicions:
            row = known.get(each.scope)
            if row is None:
                new.append(self._row(each) | {"inherited": inherited and not each.wait})
            elif row.detail != each.detail and (row.not_before or each.reason == "empty"):
                await self.hasten(row, detail=each.detail)
            elif row.not_before and not row.wanted:
                await self._change(row, wanted=True)
        if new:
            await self.transaction.execute(upsert(self.transaction, suspects).on_conflict_do_nothing(), new)

    async def calm(self, rows: Sequence[Row]) -> None:
        """These no longer look suspicious. Only a look may end an alert."""
        for row in rows:
            if row.is_alerted and row.detail != CALM:
                await self.hasten(row, detail=CALM)
            elif not row.is_alerted and row.wanted and row.looked_at:
                await self._change(row, wanted=False)

    async def hasten(self, row: Row, **changes: object) -> None:
        soonest = (
            self.now
            if row.is_alerted or not row.not_before
            else (row.looked_at or self.now) + self.look_after
        )
        await self._change(
            row, wanted=True, looks=0, not_before=min(row.not_before or soonest, soonest), **changes
        )

    async def move_back(self, step: timedelta) -> None:
        """Keeps each wait as long as it was, after the clock has gone back."""
        for row in await self.known(get_args(Reason)):
            if row.not_before:
                await self._change(
                    row, not_before=row.not_before - step, looked_at=row.looked_at and row.looked_at - step
                )

    async def drop(self, scopes: Collection[str]) -> None:
        await self.transaction.execute(
            suspects.delete().filter_by(deployment=self.deployment).where(suspects.c.scope.in_(scopes))
        )

    def _row(self, suspicion: Candidate) -> dict[str, object]:
        return {
            "deployment": self.deployment,
            "scope": suspicion.scope,
            "reason": suspicion.reason,
            "dag_id": suspicion.dag_id,
            "detail": suspicion.detail,
            "wanted": True,
            "not_before": self.now + suspicion.wait,
            "looks": 0,
        }

    async def _change(self, row: Row, **values: object) -> None:
        same = suspects.update().filter_by(deployment=self.deployment, scope=row.scope)
        await self.transaction.execute(same.values(values))
