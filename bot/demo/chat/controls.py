"""Buttons, menus and inputs: their ids, their options and how Slack reports their state."""

import copy
import secrets
from dataclasses import dataclass, field

from bot.demo.chat.shapes import objects
from bot.demo.chat.workspace import Json

Answer = str | list[str] | None

FIELD_TYPES = ("plain_text_input", "static_select", "radio_buttons", "checkboxes")
CONTROL_TYPES = ("button", "overflow", *FIELD_TYPES)


class NotPossibleError(Exception):
    """Slack's own client would not let the person do this."""


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(5).upper()


def with_ids(blocks: list[Json]) -> list[Json]:
    """Gives an id to each block and control that lacks one, as Slack does."""
    named = [{"block_id": new_id(""), **block} for block in copy.deepcopy(blocks)]
    for element in objects(named):
        if element.get("type") in CONTROL_TYPES:
            element.setdefault("action_id", new_id(""))
    return named


@dataclass(frozen=True)
class Control:
    """A button, menu or input."""

    block: Json = field(repr=False)
    element: Json

    @property
    def action_id(self) -> str:
        return str(self.element["action_id"])

    @property
    def key(self) -> str:
        """Unique on its surface, which an action id alone need not be."""
        return f"{self.block['block_id']}/{self.action_id}"

    @property
    def label(self) -> str:
        return str((self.element.get("text") or self.block.get("label") or {"text": ""})["text"])

    @property
    def options(self) -> dict[str, str]:
        """Labels by value."""
        return {option["value"]: option["text"]["text"] for option in self.element.get("options", [])}

    @property
    def initial(self) -> Answer:
        if self.element["type"] == "checkboxes":
            return [option["value"] for option in self.element.get("initial_options", [])]
        value: Answer = self.element.get("initial_option", {}).get("value", self.element.get("initial_value"))
        return value

    def option(self, wanted: str) -> Json:
        """The option with this value or label, or else the first whose value or label starts so."""
        options: list[Json] = self.element.get("options", [])
        for fits in (str.__eq__, str.startswith):
            for option in options:
                if fits(option["value"], wanted) or fits(option["text"]["text"], wanted):
                    return option
        raise NotPossibleError(f"{self.action_id} has no option {wanted!r}, only {self.options}")

    def state(self, answer: Answer) -> Json:
        """How Slack reports this control holding that answer."""
        kind = self.element["type"]
        if kind == "button":
            return {
                key: self.element[key] for key in ("type", "text", "value", "style") if key in self.element
            }
        if kind == "plain_text_input":
            return {"type": kind, "value": answer or None}
        chosen = [self.option(value) for value in ([answer] if isinstance(answer, str) else answer or [])]
        if kind == "checkboxes":
            return {"type": kind, "selected_options": chosen}
        return {"type": kind, "selected_option": chosen[0] if chosen else None}
