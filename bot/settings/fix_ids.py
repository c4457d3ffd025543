"""The one list of fixes, as commands, settings and runbooks spell them."""

from typing import Literal

# Each has a file of its name in bot/fixes/actions. Help lists them in this order.
ActionId = Literal[
    "retry",
    "clear-run",
    "resume",
    "restart",
    "mark-success",
    "mark-failed",
    "trigger",
    "pause",
    "unpause",
    "resize-pool",
    "reparse",
]
FixId = Literal[ActionId, "retry-later", "backfill"]
