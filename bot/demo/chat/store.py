"""The workspace's messages, modals and files, and a record of refused calls and of mentions."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.demo.chat.controls import new_id, with_ids
from bot.demo.chat.limits import Refusal, check_blocks, check_view
from bot.demo.chat.markup import spans
from bot.demo.chat.shapes import objects
from bot.demo.chat.surfaces import File, Message, Modal
from bot.demo.chat.workspace import BOT_USER, Json, Workspace

T = TypeVar("T")

_TEXT_LENGTH = 40_000


@dataclass(frozen=True)
class Rejection:
    method: str
    error: str
    details: tuple[str, ...]


@dataclass(frozen=True)
class Mention:
    """A live mention in the app's message. Edits and private replies show one but notify nobody."""

    target: str
    pinged: frozenset[str]
    message: Message


@dataclass
class ChatStore:
    workspace: Workspace
    clock: Callable[[], float]
    url: str = ""
    messages: list[Message] = field(default_factory=list)
    modals: list[Modal] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    version: int = 0
    _last_microsecond: int = 0
    _change: asyncio.Event = field(default_factory=asyncio.Event)

    def mark_changed(self) -> int:
        self.version += 1
        self._change.set()
        self._change = asyncio.Event()
        return self.version

    async def until(self, find: Callable[[], T | None]) -> T:
        """Calls `find` after every change, until it returns something truthy."""
        while not (found := find()):
            await self._change.wait()
        return found

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, int(self.clock() * 1e6))
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def reject(self, method: str, refusal: Refusal) -> None:
        self.rejections.append(Rejection(method, refusal.error, refusal.details))
        self.mark_changed()

    def find(self, channel: str, ts: object) -> Message | None:
        return next((each for each in self.messages if (each.channel, each.ts) == (channel, ts)), None)

    def replies(self, parent: Message) -> list[Message]:
        return [
            each for each in self.messages if (each.channel, each.thread_ts) == (parent.channel, parent.ts)
        ]

    def post(self, channel: str, content: Json, **attributes: Any) -> Message:
        message = Message(workspace=self.workspace, channel=channel, ts=self.next_ts(), **attributes)
        # A reply to a reply joins the same thread; with an unknown parent it lands in the channel.
        if (parent := self.find(channel, content.get("thread_ts"))) and not parent.ephemeral:
            message.thread_ts = parent.thread_ts or parent.ts
        self._fill(message, content)
        self.messages.append(message)
        return message

    def edit(self, message: Message, content: Json) -> None:
        self._fill(message, content, editing=True)
        message.edits += 1

    def delete(self, message: Message) -> None:
        self.messages.remove(message)
        self.mark_changed()

    def open_modal(self, view: Any, user: str, trigger_id: str) -> Modal:
        modal = Modal(workspace=self.workspace, id=new_id("V"), user=user, trigger_id=trigger_id)
        self.update_modal(modal, view)
        self.modals.append(modal)
        return modal

    def update_modal(self, modal: Modal, view: Any) -> None:
        check_view(view)
        self._check_images(view, "invalid_arguments")
        modal.view, modal.blocks, modal.errors = view, with_ids(view["blocks"]), {}
        modal.hash = f"{int(self.clock())}.{secrets.token_hex(4)}"
        modal.changed = self.mark_changed()

    def find_modal(self, view_id: object) -> Modal | None:
        return next((modal for modal in self.modals if modal.id == view_id), None)

    def close_modal(self, modal: Modal) -> None:
        modal.open = False
        self.mark_changed()

    def _fill(self, message: Message, content: Json, *, editing: bool = False) -> None:
        text, blocks = str(content.get("text") or ""), content.get("blocks") or []
        check_blocks(blocks)
        self._check_images(blocks, "invalid_blocks")
        if content.get("attachments"):
            raise Refusal("invalid_attachments", "the stand-in does not show legacy attachments")
        if not (text or blocks or message.files):
            raise Refusal("no_text")
        if (metadata := content.get("metadata")) is not None:
            match metadata:
                case {"event_type": str(), "event_payload": dict()}:
                    message.metadata = metadata
                case _:
                    raise Refusal("invalid_metadata_schema")
        message.fallback, message.blocks = text[:_TEXT_LENGTH], with_ids(blocks)
        message.link_names = bool(content.get("link_names")) or content.get("parse") == "full"
        message.changed = self.mark_changed()
        if message.user == BOT_USER:
            self._record_mentions(message, silent=editing or message.ephemeral)

    def _check_images(self, content: Any, error: str) -> None:
        for image in (each["slack_file"] for each in objects(content) if "slack_file" in each):
            file = self.files.get(file_id(image))
            if not (file and file.complete):
                raise Refusal(error, f"invalid slack file {image}")

    def _record_mentions(self, message: Message, *, silent: bool) -> None:
        everything = message.spans + spans(message.fallback_text, self.workspace)
        channel = self.workspace.channels[message.channel]
        for target in dict.fromkeys(span.mention for span in everything):
            if reached := self.workspace.reached_by(target, channel):
                self.mentions.append(Mention(target, frozenset(() if silent else reached), message))


def file_id(slack_file: Json) -> str:
    return str(slack_file.get("id") or slack_file.get("url", "").rpartition("/")[2])
