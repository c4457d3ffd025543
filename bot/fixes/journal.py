"""Changes to orders and steps, each stored together with the request to update its message."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from bot.core import metrics
from bot.core.blocks import Message
from bot.core.ports import Place
from bot.core.text import Text
from bot.diagnosis.findings import Fix
from bot.fixes import store
from bot.fixes.model import IN_FLIGHT, OPEN, Order, OrderState, Step, StepState
from bot.notify.outbox.queue import Under
from bot.runtime import Runtime
from bot.store.database import Transaction, after_commit

ORDER = "fix"  # the kind of an order's message

Listener = Callable[[Transaction, Order], Awaitable[None]]


def job_kind(deployment: str) -> str:
    """One for each deployment, so that an Airflow that hangs holds up no other. A bulk retry names none."""
    return f"{ORDER}:{deployment.lower()}"


def count_outcome(transaction: Transaction, order: Order, state: OrderState) -> None:
    after_commit(transaction, metrics.fixes.labels(order.fix.remedy, state).inc)


@dataclass(frozen=True)
class Journal:
    runtime: Runtime
    listeners: list[Listener] = field(default_factory=list)

    async def load(self, token: str) -> tuple[Order, list[Step]] | None:
        async with self.runtime.database.transaction() as transaction:
            order = await store.get_order(transaction, token)
            return (order, await store.steps_of(transaction, order)) if order else None

    async def wake(self, transaction: Transaction, order: Order, after: timedelta = timedelta()) -> None:
        due = self.runtime.clock() + after
        await self.runtime.jobs.schedule(transaction, job_kind(order.deployment), order.token, due=due)
        await self._publish(transaction, order)

    async def show(self, transaction: Transaction, order: Order) -> None:
        await self.runtime.outbox.show(transaction, ORDER, order.token, order.place)
        if copy := await self._copy_of(transaction, order):
            await self.runtime.outbox.show(transaction, ORDER, order.token, copy)

    async def announce(self, transaction: Transaction, order: Order, message: Message) -> None:
        """A new message in the order's thread, since an edit notifies nobody."""
        thread = order.place if order.place.thread else Under(ORDER, order.token, order.place.channel)
        key = f"{ORDER}/{order.token}/{self.runtime.clock().isoformat()}"
        await self.runtime.outbox.say(
            transaction, key, await self._copy_of(transaction, order) or thread, message
        )

    async def move(
        self, order: Order, step: Step, starting: StepState, state: StepState, **values: Any
    ) -> None:
        if state not in ("waiting", *IN_FLIGHT):
            values["ended_at"] = step.ended_at or self.runtime.clock()
        async with self.runtime.database.transaction() as transaction:
            if await store.change_step(transaction, step, starting, state=state, **values):
                await self.show(transaction, order)

    async def remember(self, order: Order, remark: Text | None = None, **memory: object) -> None:
        changed = {name: value for name, value in memory.items() if order.memory.get(name) != value}
        if changed or remark not in (None, order.remark):
            async with self.runtime.database.transaction() as transaction:
                await store.remember(transaction, order, changed)
                if remark is not None:
                    await store.change_order(transaction, order, ("running",), remark=remark)
                await self.show(transaction, order)

    async def end(self, transaction: Transaction, order: Order, state: OrderState, remark: Text) -> bool:
        starting: Sequence[OrderState] = ("cancelled",) if state == "cancelled" else OPEN
        ended = {"state": state, "remark": remark, "ended_at": self.runtime.clock()}
        if has_ended := await store.change_order(transaction, order, starting, **ended):
            count_outcome(transaction, order, state)
            await self._publish(transaction, order)
        return has_ended

    async def record(
        self, user: str, place: Place, deployment: str, fix: Fix, what: Text, refusal: Text | None = None
    ) -> None:
        """For the audit: a request that was refused, or one that needs no confirmation."""
        now = self.runtime.clock()
        order = Order(
            deployment=deployment,
            fix=fix,
            what=what,
            state="refused" if refusal else "worked",
            remark=refusal or Text(),
            place=place,
            asked_by=user,
            asked_at=now,
            ended_at=now,
        )
        async with self.runtime.database.transaction() as transaction:
            await store.add_order(transaction, order)
            count_outcome(transaction, order, order.state)

    async def _publish(self, transaction: Transaction, order: Order) -> None:
        await self.show(transaction, order)
        for listener in self.listeners:
            await listener(transaction, order)

    async def _copy_of(self, transaction: Transaction, order: Order) -> Place | None:
        current = await store.get_order(transaction, order.token)
        return Place(current.memory["copy_to"]) if current and "copy_to" in current.memory else None
