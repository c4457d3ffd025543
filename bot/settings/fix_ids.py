"""The names of the fixes, as settings and runbooks spell them."""

from typing import Literal

FixId = Literal[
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
    "backfill",
]
