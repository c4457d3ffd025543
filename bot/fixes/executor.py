"""Carries confirmed orders to their end. All that it knows is in the store, so any replica can go on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core.blocks import Message
from bot.core.text import Text, person, say
from bot.fixes import store
from bot.fixes.journal import ORDER, Journal, job_kind
from bot.fixes.model import HALTED, IN_FLIGHT, Order, Step, among
from bot.fixes.procedure import Procedure
from bot.fixes.steps import Stepper
from bot.notify.outbox.queue import outbox
from bot.notify.outbox.retries import TRIES
from bot.store.database import Transaction
from bot.store.jobs import Job

QUICKEST_LOOK = timedelta(seconds=3)
SLOWEST_LOOK = timedelta(seconds=30)
PAUSE_PER_STEP = timedelta(milliseconds=6)  # each look reads all the steps
TIME_TO_APPEAR = timedelta(seconds=10)
_UNSEEN_JOB = "fix-unseen"


@dataclass(frozen=True)
class Driver:
    journal: Journal
    stepper: Stepper
    procedures: Mapping[str, Procedure]

    def install(self) -> None:
        runtime = self.journal.runtime
        for deployment in ("", *(each.name for each in runtime.fleet.deployments)):
            runtime.jobs.register(job_kind(deployment), self._work, at_once=8)
        runtime.jobs.register(_UNSEEN_JOB, self._copy_if_unseen)
        runtime.outbox.register(ORDER, self._draw)

    async def make_sure_it_is_seen(self, transaction: Transaction, order: Order) -> None:
        runtime = self.journal.runtime
        await runtime.jobs.schedule(
            transaction, _UNSEEN_JOB, order.token, due=runtime.clock() + TIME_TO_APPEAR
        )

    async def cancel(self, transaction: Transaction, order: Order, reason: Text) -> bool:
        """End a paused or stopped order, and tell whoever started it. What is in flight is still watched."""
        if not await store.change_order(transaction, order, HALTED, state="cancelled", remark=reason):
            return False
        await self.journal.wake(transaction, order)
        news = say("🚫 {}, this is cancelled. {}", person(order.confirmed_by or ""), reason)
        await self.journal.announce(transaction, order, Message(news))
        return True

    async def _work(self, job: Job) -> datetime | None:
        runtime = self.journal.runtime
        loaded = await self.journal.load(job.key)
        if loaded is None or loaded[0].ended_at:
            return None
        order, steps = loaded
        procedure = self.procedures[order.fix.remedy]
        for step in among(steps, *IN_FLIGHT):
            await self.stepper.watch(order, step)
        if among(steps, "waiting") and (reason := procedure.rights.why_off(procedure.right_for(order.fix))):
            for step in among(steps, "waiting"):
                await self.stepper.skip(order, step, say("{}", reason))
        order, steps = await self.journal.load(job.key) or loaded
        if not any(step.is_resting(runtime.clock()) for step in steps):
            await procedure.advance(order, steps)
        async with runtime.database.transaction() as transaction:
            # This holds the order, so that no step is added meanwhile.
            await store.remember(transaction, order, {})
            order = await store.get_order(transaction, job.key) or order
            steps = await store.steps_of(transaction, order)
            if procedure.is_settled(steps):
                if order.state == "cancelled" or not among(steps, "waiting"):
                    await procedure.conclude(transaction, order, steps)
                    return None
                if order.state != "running":
                    return None
        return runtime.clock() + _pause_between_looks(steps, runtime.clock())

    async def _copy_if_unseen(self, job: Job) -> datetime | None:
        """A command can be typed where the bot may not post. The person then gets the message directly."""
        runtime = self.journal.runtime
        async with runtime.database.transaction() as transaction:
            order = await store.get_order(transaction, job.key)
            ours = outbox.select().where(outbox.c.kind == ORDER, outbox.c.key == job.key)
            entry = (await transaction.execute(ours)).first()
            if not (order and entry) or order.place.thread or (entry.message_id and not entry.refusal):
                return None
            if not entry.refusal and entry.failures < TRIES:
                return runtime.clock() + TIME_TO_APPEAR
            await store.remember(transaction, order, {"copy_to": order.confirmed_by})
            await self.journal.show(transaction, order)
        return None

    async def _draw(self, token: str, _channel: str) -> Message | None:
        loaded = await self.journal.load(token)
        return loaded and await self.procedures[loaded[0].fix.remedy].draw(*loaded)


def _pause_between_looks(steps: list[Step], now: datetime) -> timedelta:
    """Often just after a write, and less often as the wait or the order grows."""
    latest = max((step.sent_at for step in steps if step.sent_at), default=now - 3 * SLOWEST_LOOK)
    return min(SLOWEST_LOOK, max(QUICKEST_LOOK, (now - latest) / 10, len(steps) * PAUSE_PER_STEP))
