"""Old path."""

from bot.store.outbox import TRIES

__all__ = ["TRIES"]
