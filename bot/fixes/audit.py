"""The audit log: who asked for what, who confirmed it, what they were shown, and what happened."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from bot.access.readers import ReadAccess
from bot.core.errors import UserError
from bot.deployments.fleet import Fleet
from bot.fixes.model import FixRequest, Json, Step
from bot.fixes.store import find_requests, steps_of
from bot.fixes.tables import fix_requests, fix_steps
from bot.parsing.locate import locate
from bot.parsing.words import bare
from bot.store.database import Database, Transaction

MOST_SHOWN = 12
_MOST_READ = 60
OUTCOMES = {
    "previewed": "not confirmed",
    "running": "under way",
    "handed-over": "handed over",
    "failed": "did not work",
    "unknown": "outcome unknown",
}
COLUMNS = (
    "asked_at",
    "asked_by",
    "fix",
    "deployment",
    "dag_id",
    "run_id",
    "subject",
    "confirmed_by",
    "confirmed_at",
    "outcome",
    "remark",
    "ended_at",
    "channel",
    "preview",
    "steps",
)


@dataclass(frozen=True)
class Entry:
    request: FixRequest
    steps: list[Step]  # none until it is confirmed

    @property
    def outcome(self) -> str:
        return OUTCOMES.get(self.request.state, self.request.state)

    @property
    def dags(self) -> set[tuple[str, str | None]]:
        return {(each.deployment, each.fix.dag_id) for each in self.steps or (self.request,)}

    def exported(self) -> Json:
        """The entry for export. It leaves out the token, which could confirm the request."""
        request = self.request
        return {
            "asked_at": request.asked_at,
            "asked_by": request.asked_by,
            "fix": request.fix.remedy,
            "deployment": request.deployment or None,
            "dag_id": request.fix.dag_id,
            "run_id": request.fix.run_id,
            "subject": str(request.what),
            "confirmed_by": request.confirmed_by,
            "confirmed_at": request.confirmed_at,
            "outcome": self.outcome,
            "remark": str(request.remark),
            "ended_at": request.ended_at,
            "channel": request.place.channel,
            "preview": request.preview,
            "steps": [_exported(step) for step in self.steps],
        }


async def entries(
    transaction: Transaction,
    *,
    deployment: str | None = None,
    dag_id: str | None = None,
    since: datetime | None = None,
    most: int | None = None,
) -> list[Entry]:
    """Newest first. A bulk retry belongs to every DAG that it touched."""
    request, step = fix_requests.c, fix_steps.c
    conditions = [request.asked_at >= since] if since else []
    if dag_id:
        # Someone who is turned away at once is recorded with the name as typed, and no deployment.
        own, in_steps = (
            (sa.func.lower(table.dag_id) == dag_id.lower())
            & (table.deployment.in_((deployment, "")) if deployment else sa.true())
            for table in (request, step)
        )
        conditions.append(own | request.id.in_(sa.select(step.order_id).where(in_steps)))
    return [
        Entry(each, await steps_of(transaction, each) if each.confirmed_at else [])
        for each in await find_requests(transaction, *conditions, most=most)
    ]


@dataclass(frozen=True)
class AuditLog:
    database: Database
    fleet: Fleet
    access: ReadAccess

    async def latest(self, user: str, dag: str | None = None) -> tuple[str | None, list[Entry]]:
        """The id of the DAG as typed, if any, and the newest entries that the user may read."""
        await self.access.require_insider(user)
        deployment, dag_id = None, dag and (bare(dag) or dag)[:250]
        # A plain name is not looked up, as Airflow may be down or may have lost the DAG.
        if dag and dag_id and "/" in dag_id:
            located = await locate(self.fleet, dag)
            deployment, dag_id = located.deployment.name, located.dag_id
        async with self.database.transaction() as transaction:
            found = await entries(transaction, deployment=deployment, dag_id=dag_id, most=_MOST_READ)
        shown: list[Entry] = []
        for entry in found:
            if len(shown) < MOST_SHOWN and await self._may_read(user, entry):
                shown.append(entry)
        return dag_id, shown

    async def _may_read(self, user: str, entry: Entry) -> bool:
        if not self.access.settings.fixes.readers or await self.access.is_operator(user):
            return True
        if entry.request.fix.dag_id is None and not entry.steps:
            return entry.request.asked_by == user  # its words may name any DAG
        try:
            for name, dag_id in entry.dags:
                for deployment in [self.fleet.named(name)] if name else self.fleet.deployments:
                    await self.access.require_reader(user, deployment, dag_id, existed=True)
        except UserError:
            return False
        return True


def _exported(step: Step) -> Json:
    return {
        "deployment": step.deployment,
        **{name: value for name, value in asdict(step.fix).items() if value not in (None, {})},
        "state": step.state,
        "remark": str(step.remark),
        "sent_at": step.sent_at,
        "ended_at": step.ended_at,
    }
