"""Buttons that open a fix's preview. Their action ids and values are on posted messages, so they stay."""

from pydantic import TypeAdapter, ValidationError

from bot.core.blocks import Button
from bot.core.errors import UserError
from bot.diagnosis.findings import Fix
from bot.fixes.model import TargetedFix

PREVIEW = "fix"
CONTROL = "steer"  # Pause, Resume and Cancel
LONGEST_VALUE = 2000

_stored = TypeAdapter(TargetedFix)


def fix_button(label: str, deployment: str, fix: Fix, suffix: str = "") -> Button:
    value = _stored.dump_json(TargetedFix(deployment, fix), exclude_defaults=True).decode()
    return Button(f"{label}…", ":".join(filter(None, (PREVIEW, fix.remedy, suffix))), value)


def fix_in(value: str) -> TargetedFix:
    try:
        return _stored.validate_json(value)
    except ValidationError:
        raise UserError("I cannot read that button. Ask again for a fresh one.") from None
