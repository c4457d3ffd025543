"""Old path."""

from bot.store.outbox import DELIVERY_JOB, Outbox, Under, outbox

__all__ = ["DELIVERY_JOB", "Outbox", "Under", "outbox"]
