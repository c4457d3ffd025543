"""The fixes that can be typed as commands."""

from bot.fixes.action import TypedFix
from bot.fixes.actions import ACTIONS
from bot.fixes.backfill.procedure import Backfill
from bot.fixes.bulk.retry_later import RetryLater

TYPED: dict[str, TypedFix | type[TypedFix]] = {**ACTIONS, RetryLater.id: RetryLater, Backfill.id: Backfill}
