"""The trigger ids and response URLs that come with a command or click, and when they expire."""

import secrets
from dataclasses import dataclass

from bot.demo.chat.limits import Refusal
from bot.demo.chat.store import ChatStore
from bot.demo.chat.surfaces import Message
from bot.demo.chat.workspace import Json

_RESPONSE_USES = 5
_RESPONSE_SECONDS = 30 * 60


@dataclass
class Trigger:
    user: str
    issued: float
    used: bool = False


@dataclass
class _ResponseUrl:
    user: str
    issued: float
    channel: str
    clicked_ts: str | None
    uses: int = 0


class Interactions:
    def __init__(self, store: ChatStore, trigger_seconds: float) -> None:
        self._store = store
        self._trigger_seconds = trigger_seconds
        self._triggers: dict[str, Trigger] = {}
        self._response_urls: dict[str, _ResponseUrl] = {}

    def trigger_id(self, user: str) -> str:
        key = f"{self._store.next_ts()}.{secrets.token_hex(16)}"
        self._triggers[key] = Trigger(user, self._store.clock())
        return key

    def live_trigger(self, trigger_id: str) -> Trigger:
        if not (trigger := self._triggers.get(trigger_id)):
            raise Refusal("invalid_trigger_id")
        if trigger.used:
            raise Refusal("exchanged_trigger_id")
        if self._store.clock() - trigger.issued > self._trigger_seconds:
            raise Refusal("expired_trigger_id")
        return trigger

    def response_url(self, user: str, channel: str, clicked: Message | None = None) -> str:
        key = secrets.token_hex(16)
        self._response_urls[key] = _ResponseUrl(
            user, self._store.clock(), channel, clicked.ts if clicked else None
        )
        return f"{self._store.url}/respond/{key}"

    def respond(self, key: str, content: Json) -> None:
        if not (url := self._response_urls.get(key)):
            raise Refusal("invalid_url")
        if self._store.clock() - url.issued > _RESPONSE_SECONDS:
            raise Refusal("expired_url")
        if url.uses >= _RESPONSE_USES:
            raise Refusal("used_url")
        url.uses += 1
        clicked = self._store.find(url.channel, url.clicked_ts)
        deleting = content.get("delete_original")
        # After a click, overwriting is Slack's default. A command's URL has no original to overwrite.
        if clicked and not deleting and content.get("replace_original", True):
            self._store.edit(clicked, content)
        elif not deleting or content.get("text") or content.get("blocks"):
            self.reply(url.user, url.channel, content)
        if clicked and deleting:
            self._store.delete(clicked)

    def reply(self, user: str, channel: str, content: Json) -> None:
        public = content.get("response_type") == "in_channel"
        self._store.post(channel, content, only_for=None if public else user)
