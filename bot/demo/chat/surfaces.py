"""Messages, modals and files as a person sees them. They are live: an update changes the same object."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Self

from bot.demo.chat.controls import CONTROL_TYPES, FIELD_TYPES, Control, NotPossibleError
from bot.demo.chat.markup import Span, is_text, spans
from bot.demo.chat.shapes import objects
from bot.demo.chat.workspace import APP, BOT, BOT_USER, TEAM, Json, Workspace


@dataclass(kw_only=True, eq=False, repr=False)
class Surface:
    workspace: Workspace
    blocks: list[Json] = field(default_factory=list)
    changed: int = 0  # the store's version at the last change
    _text_at: tuple[int, str] | None = None

    @property
    def shown(self) -> list[Json]:
        return self.blocks

    @property
    def text(self) -> str:
        """What a reader sees, without markup or controls. Dates read as their fallback."""
        # Cached, because a wait reads every message again after each change.
        if not self._text_at or self._text_at[0] != self.changed:
            self._text_at = (self.changed, self._read())
        return self._text_at[1]

    def _read(self) -> str:
        lines = (
            "".join(span.text for span in run)
            for text in _prose(self.shown)
            for _, run in groupby(spans(text, self.workspace), lambda span: span.box)
        )
        return "\n".join(line.removesuffix("\n") for line in lines)

    @property
    def spans(self) -> list[Span]:
        return [span for text in objects(self.shown) if is_text(text) for span in spans(text, self.workspace)]

    @property
    def links(self) -> list[str]:
        buttons = [control.element["url"] for control in self.controls if "url" in control.element]
        return [span.url for span in self.spans if span.url] + buttons

    @property
    def controls(self) -> list[Control]:
        return [
            Control(block, element)
            for block in self.blocks
            for element in objects(block)
            if element.get("type") in CONTROL_TYPES
        ]

    @property
    def fields(self) -> list[Control]:
        return [control for control in self.controls if control.element["type"] in FIELD_TYPES]

    @property
    def buttons(self) -> dict[str, str]:
        """Labels by action id."""
        return {each.action_id: each.label for each in self.controls if each.element["type"] == "button"}

    def control(self, name: str) -> Control:
        """The control with this action id, label or block id, or else the first whose action id starts so."""
        controls = self.controls
        found = [
            each
            for each in controls
            if name in (each.key, each.action_id, each.label, each.block["block_id"])
        ]
        found += [each for each in controls if each.action_id.startswith(name)]
        if not found:
            raise NotPossibleError(f"No control {name!r} on {self!r}")
        return found[0]

    def snapshot(self) -> Self:
        """A copy that later updates leave alone, like a screen that has not refreshed."""
        return copy.copy(self)

    def _describe(self, heading: str) -> str:
        controls = "".join(f" [{control.label or '…'} → {control.action_id}]" for control in self.controls)
        return f"<{heading}: {self.text!r}{controls}>"


def _prose(value: Any) -> Iterator[Json]:
    if isinstance(value, dict) and is_text(value):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _prose(item)
    elif isinstance(value, dict) and value.get("type") not in CONTROL_TYPES:
        yield from _prose(
            [value.get(key) for key in ("title", "label", "text", "fields", "elements", "hint")]
        )


@dataclass
class File:
    id: str
    name: str
    title: str = ""
    content: bytes = field(default=b"", repr=False)
    complete: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class Message(Surface):
    channel: str
    ts: str
    user: str = BOT_USER
    fallback: str = ""  # the top-level `text`: all there is without blocks, else what notifications show
    link_names: bool = False
    thread_ts: str | None = None
    broadcast: bool = False
    only_for: str | None = None
    metadata: Json | None = None
    files: list[File] = field(default_factory=list)
    edits: int = 0

    @property
    def fallback_text(self) -> Json:
        return {"type": "mrkdwn", "text": self.fallback, "verbatim": not self.link_names}

    @property
    def shown(self) -> list[Json]:
        return self.blocks or [{"type": "section", "text": self.fallback_text}]

    @property
    def ephemeral(self) -> bool:
        return self.only_for is not None

    def payload(self, *, all_metadata: bool = True) -> Json:
        payload: Json = {
            "type": "message",
            "ts": self.ts,
            "user": self.user,
            "text": self.fallback,
            "team": TEAM,
        }
        if self.user == BOT_USER:
            payload |= {"bot_id": BOT, "app_id": APP}
        metadata = self.metadata
        if metadata and not all_metadata:
            metadata = {"event_type": metadata["event_type"]}
        files = [{"id": file.id, "name": file.name, "title": file.title} for file in self.files]
        optional = {"blocks": self.blocks, "thread_ts": self.thread_ts, "metadata": metadata, "files": files}
        return payload | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        thread = f" in thread {self.thread_ts}" if self.thread_ts else ""
        private = f" only for {self.workspace.label(self.only_for)}" if self.only_for else ""
        return self._describe(f"{self.workspace.label(self.channel)} {self.ts}{thread}{private}")


@dataclass(kw_only=True, eq=False, repr=False)
class Modal(Surface):
    id: str
    user: str
    trigger_id: str
    view: Json = field(default_factory=dict)
    hash: str = ""
    open: bool = True
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return str(self.view["title"]["text"])

    @property
    def submit_label(self) -> str | None:
        return self.view["submit"]["text"] if "submit" in self.view else None

    def payload(self, values: Json | None = None) -> Json:
        return {
            "private_metadata": "",
            "callback_id": "",
            **self.view,
            "id": self.id,
            "team_id": TEAM,
            "app_id": APP,
            "bot_id": BOT,
            "hash": self.hash,
            "blocks": self.blocks,
            "root_view_id": self.id,
            "previous_view_id": None,
            "state": {"values": values or {}},
        }

    def __repr__(self) -> str:
        state = f"submit={self.submit_label!r}" if self.open else "closed"
        return self._describe(f"modal {self.title!r} of {self.workspace.label(self.user)}, {state}")
