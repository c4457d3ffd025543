"""A fix as a button carries it."""

from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from bot.core.blocks import Button
from bot.core.errors import UserError
from bot.diagnosis.findings import Fix

ASK = "fix"
LONGEST_VALUE = 2000


@dataclass(frozen=True)
class Request:
    deployment: str
    fix: Fix


_stored = TypeAdapter(Request)


def fix_button(label: str, deployment: str, fix: Fix, suffix: str = "") -> Button:
    value = _stored.dump_json(Request(deployment, fix), exclude_defaults=True).decode()
    return Button(f"{label}…", ":".join(filter(None, (ASK, fix.remedy, suffix))), value)


def request_in(value: str) -> Request:
    try:
        return _stored.validate_json(value)
    except ValidationError:
        raise UserError("I cannot read that button. Ask again for a fresh one.") from None
