"""The fixes that can be typed as commands."""

from bot.fixes.action import TypedFix
from bot.fixes.actions import ACTIONS
from bot.fixes.backfill.procedure import Backfill

TYPED: dict[str, TypedFix | type[TypedFix]] = {**ACTIONS, Backfill.id: Backfill}
