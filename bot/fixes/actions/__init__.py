"""One file per fix."""

from bot.fixes.action import FixAction
from bot.fixes.actions.clear_run import ClearRun
from bot.fixes.actions.mark_failed import MarkFailed
from bot.fixes.actions.mark_success import MarkSuccess
from bot.fixes.actions.pause import Pause
from bot.fixes.actions.reparse import Reparse
from bot.fixes.actions.resize_pool import ResizePool
from bot.fixes.actions.restart import Restart
from bot.fixes.actions.resume import Resume
from bot.fixes.actions.retry import Retry
from bot.fixes.actions.trigger import TriggerRun
from bot.fixes.actions.unpause import Unpause

ACTIONS: dict[str, FixAction] = {
    remedy.id: remedy
    for remedy in (
        Retry(),
        ClearRun(),
        Resume(),
        Restart(),
        MarkSuccess(),
        MarkFailed(),
        TriggerRun(),
        Pause(),
        Unpause(),
        ResizePool(),
        Reparse(),
    )
}
