"""Reads and changes fix requests and their steps.

Every change names the state that it starts from, so a race between replicas has one winner.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

import sqlalchemy as sa

from bot.core import metrics
from bot.core.blocks import Message
from bot.core.clock import Clock
from bot.core.ports import Place
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.fixes.model import IN_FLIGHT, OPEN, FixRequest, Json, Requester, RequestState, Step, StepState
from bot.fixes.tables import fix_requests, fix_steps
from bot.store.database import Database, Transaction, after_commit, lock
from bot.store.jobs import Jobs
from bot.store.outbox import Outbox, Under

FIX_MESSAGE = "fix"  # the outbox kind of a request's message
UNSEEN_JOB = "fix-unseen"

# Called in the transaction that starts, pauses, resumes or ends a request.
Listener = Callable[[Transaction, FixRequest], Awaitable[None]]
Record = TypeVar("Record", FixRequest, Step)


def fix_job(deployment: str) -> str:
    """A job kind for each deployment, so an Airflow that hangs delays no other. A bulk retry uses ""."""
    return f"fix:{deployment.lower()}"


async def find_requests(
    transaction: Transaction, *conditions: sa.ColumnElement[bool], most: int | None = None
) -> list[FixRequest]:
    """The matching requests, newest first."""
    query = fix_requests.select().where(*conditions).order_by(fix_requests.c.id.desc()).limit(most)
    return [_record(FixRequest, row) for row in await transaction.execute(query)]


async def open_requests(transaction: Transaction) -> list[tuple[FixRequest, list[Step]]]:
    found = await find_requests(transaction, fix_requests.c.state.in_(OPEN))
    return [(request, await steps_of(transaction, request)) for request in found]


async def get_request(transaction: Transaction, token: str) -> FixRequest | None:
    return next(iter(await find_requests(transaction, fix_requests.c.token == token)), None)


async def find_steps(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> list[Step]:
    """The matching steps, oldest first."""
    rows = await transaction.execute(fix_steps.select().where(*conditions).order_by(fix_steps.c.id))
    return [_record(Step, row) for row in rows]


async def steps_of(transaction: Transaction, request: FixRequest) -> list[Step]:
    return await find_steps(transaction, fix_steps.c.order_id == request.id)


@dataclass(frozen=True)
class FixStore:
    """Stores each change in one transaction with the jobs and messages that follow from it."""

    database: Database
    jobs: Jobs
    outbox: Outbox
    clock: Clock
    on_progress: Listener | None = None

    def transaction(self) -> AbstractAsyncContextManager[Transaction]:
        return self.database.transaction()

    async def load(self, token: str) -> tuple[FixRequest, list[Step]] | None:
        async with self.transaction() as transaction:
            request = await get_request(transaction, token)
            return (request, await steps_of(transaction, request)) if request else None

    async def overlapping(self, transaction: Transaction, request: FixRequest) -> list[FixRequest]:
        """Other requests of the same scope that are open, or were confirmed after this one's preview."""
        if request.scope is None:
            return []
        column = fix_requests.c
        is_recent = column.state.in_(OPEN) | (column.confirmed_at >= request.asked_at)
        return await find_requests(
            transaction, column.scope == request.scope, column.id != request.id, is_recent
        )

    async def add(self, request: FixRequest, steps: Sequence[Step] = ()) -> None:
        insert = fix_requests.insert().values(**_values(request), dag_id=request.fix.dag_id)
        async with self.transaction() as transaction:
            new_id = (await transaction.execute(insert.returning(fix_requests.c.id))).scalar_one()
            await self.add_steps(transaction, replace(request, id=new_id), steps)
            if request.ended_at:
                _count_outcome(transaction, request, request.state)

    async def record(
        self, who: Requester, deployment: str, fix: Fix, what: Text, refusal: Text | None = None
    ) -> None:
        """Adds an audit entry for a request that was refused, or that needs no confirmation."""
        now = self.clock()
        request = FixRequest(
            deployment=deployment,
            fix=fix,
            what=what,
            state="refused" if refusal else "worked",
            remark=refusal or Text(),
            place=who.place,
            asked_by=who.user,
            asked_at=now,
            ended_at=now,
        )
        await self.add(request)

    async def change_request(
        self, transaction: Transaction, request: FixRequest, starting: Sequence[RequestState], **values: Any
    ) -> bool:
        """False unless it was in a `starting` state. Locks the row until the transaction ends."""
        update = fix_requests.update().filter_by(id=request.id).where(fix_requests.c.state.in_(starting))
        return (await transaction.execute(update.values(values))).rowcount == 1

    async def remember(self, transaction: Transaction, request: FixRequest, memory: Json) -> None:
        """Merges into the stored memory, which may be newer than the caller's copy. Locks the row."""
        ours = fix_requests.c.id == request.id
        current = await transaction.scalar(sa.select(fix_requests.c.memory).where(ours).with_for_update())
        await transaction.execute(fix_requests.update().where(ours).values(memory=(current or {}) | memory))

    async def note(self, request: FixRequest, **memory: object) -> None:
        """`remember`, in a transaction of its own."""
        async with self.transaction() as transaction:
            await self.remember(transaction, request, memory)

    async def update(self, request: FixRequest, remark: Text | None = None, **memory: object) -> None:
        """Stores a new remark and memory, and updates the message if either has changed."""
        changed = {name: value for name, value in memory.items() if request.memory.get(name) != value}
        if changed or remark not in (None, request.remark):
            async with self.transaction() as transaction:
                await self.remember(transaction, request, changed)
                if remark is not None:
                    await self.change_request(transaction, request, ("running",), remark=remark)
                await self.show(transaction, request)

    async def refuse(self, request: FixRequest, user: str, reason: Text) -> bool:
        """Ends a previewed request without applying it. False if it was already answered."""
        values = {"state": "refused", "remark": reason, "confirmed_by": user, "ended_at": self.clock()}
        async with self.transaction() as transaction:
            if is_refused := await self.change_request(transaction, request, ("previewed",), **values):
                await self.keep_only(transaction, request, [])
                _count_outcome(transaction, request, "refused")
        return is_refused

    async def end(
        self, transaction: Transaction, request: FixRequest, state: RequestState, remark: Text
    ) -> bool:
        starting: Sequence[RequestState] = ("cancelled",) if state == "cancelled" else OPEN
        ended = {"state": state, "remark": remark, "ended_at": self.clock()}
        if has_ended := await self.change_request(transaction, request, starting, **ended):
            _count_outcome(transaction, request, state)
            await self._publish(transaction, request)
        return has_ended

    async def add_steps(self, transaction: Transaction, request: FixRequest, steps: Sequence[Step]) -> None:
        if rows := [_values(step) | _searchable(step.fix) | {"order_id": request.id} for step in steps]:
            await transaction.execute(fix_steps.insert(), rows)

    async def keep_only(self, transaction: Transaction, request: FixRequest, kept: Sequence[Step]) -> None:
        unwanted = fix_steps.c.id.not_in([step.id for step in kept])
        await transaction.execute(fix_steps.delete().filter_by(order_id=request.id).where(unwanted))

    async def change_step(
        self, transaction: Transaction, step: Step, starting: StepState, **values: Any
    ) -> bool:
        """False unless it was in the `starting` state."""
        searchable = _searchable(values["fix"]) if "fix" in values else {}
        update = fix_steps.update().filter_by(id=step.id, state=starting)
        if starting == "sending" and step.sent_at:  # what was seen of one attempt says nothing of the next
            update = update.filter_by(sent_at=step.sent_at)
        return (await transaction.execute(update.values(values | searchable))).rowcount == 1

    async def move(
        self, request: FixRequest, step: Step, starting: StepState, state: StepState, **values: Any
    ) -> None:
        """Changes a step's state, and updates the request's message."""
        if state not in ("waiting", *IN_FLIGHT):
            values["ended_at"] = step.ended_at or self.clock()
        async with self.transaction() as transaction:
            if await self.change_step(transaction, step, starting, state=state, **values):
                await self.show(transaction, request)

    async def next_turn(self, target: str) -> int:
        """The number of the target's next write. Read it before reading Airflow.

        A write that is still being sent does not count, so `take_turn` will find its number taken.
        """
        last = sa.select(sa.func.max(fix_steps.c.turn)).filter_by(target=target)
        async with self.transaction() as transaction:
            turn = await transaction.scalar(last.where(fix_steps.c.state != "sending"))
        return 0 if turn is None else turn + 1

    async def take_turn(self, transaction: Transaction, step: Step) -> bool:
        """Marks the step as being sent, unless another was sent to its target since its turn was read."""
        await lock(transaction, step.target)
        taken = sa.exists().where(fix_steps.c.target == step.target, fix_steps.c.turn >= step.turn)
        if await transaction.scalar(sa.select(taken)):
            return False
        checked = {"fix": step.fix, "basis": step.basis, "before": step.before, "remark": Text()}
        return await self.change_step(
            transaction, step, "waiting", state="sending", turn=step.turn, sent_at=self.clock(), **checked
        )

    async def wake(
        self, transaction: Transaction, request: FixRequest, after: timedelta = timedelta()
    ) -> None:
        """Schedules the request's job, and updates its message."""
        due = self.clock() + after
        await self.jobs.schedule(transaction, fix_job(request.deployment), request.token, due=due)
        await self._publish(transaction, request)

    async def show(self, transaction: Transaction, request: FixRequest) -> None:
        """Posts or updates the request's message."""
        for place in filter(None, (request.place, await _direct_copy(transaction, request))):
            await self.outbox.show(transaction, FIX_MESSAGE, request.token, place)

    async def announce(self, transaction: Transaction, request: FixRequest, message: Message) -> None:
        """Posts a new message in the request's thread, since an edit notifies nobody."""
        place = request.place
        thread = place if place.thread else Under(FIX_MESSAGE, request.token, place.channel)
        key = f"{FIX_MESSAGE}/{request.token}/{self.clock().isoformat()}"
        await self.outbox.say(transaction, key, await _direct_copy(transaction, request) or thread, message)

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        column = fix_requests.c
        is_old = (column.ended_at < before) | ((column.state == "previewed") & (column.asked_at < before))
        await transaction.execute(fix_requests.delete().where(is_old))

    async def _publish(self, transaction: Transaction, request: FixRequest) -> None:
        await self.show(transaction, request)
        if self.on_progress:
            await self.on_progress(transaction, request)


async def _direct_copy(transaction: Transaction, request: FixRequest) -> Place | None:
    """The person's direct messages, if the request's own channel refused its message."""
    current = await get_request(transaction, request.token)
    return Place(current.memory["copy_to"]) if current and "copy_to" in current.memory else None


def _count_outcome(transaction: Transaction, request: FixRequest, state: RequestState) -> None:
    after_commit(transaction, metrics.fixes.labels(request.fix.remedy, state).inc)


def _values(record: FixRequest | Step) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record) if each.name != "id"}


def _searchable(fix: Fix) -> dict[str, Any]:
    return {"dag_id": fix.dag_id, "run_id": fix.run_id}


def _record(kind: type[Record], row: sa.Row[Any]) -> Record:
    return kind(**{each.name: getattr(row, each.name) for each in fields(kind)})
