"""One file for each fix that makes a single change. `mark-failed` is `MarkFailed` in `mark_failed.py`."""

from importlib import import_module
from typing import get_args

from bot.fixes.action import FixAction
from bot.settings.fix_ids import ActionId


def _load(fix_id: str) -> FixAction:
    module = import_module(f"{__name__}.{fix_id.replace('-', '_')}")
    action: FixAction = getattr(module, fix_id.title().replace("-", ""))()
    return action


ACTIONS: dict[str, FixAction] = {fix_id: _load(fix_id) for fix_id in get_args(ActionId)}
