"""One command, click or submission, and the ways Slack lets us answer it."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.core.blocks import Form, Message, Paragraph
from bot.core.ports import ChatError, Place
from bot.slack.api import TIMEOUT_SECONDS, call
from bot.slack.blockkit import view_payload
from bot.slack.markup import Json
from bot.slack.publisher import NO_PREVIEWS, with_plain_fallback

ACKNOWLEDGEMENT_FLIGHT_SECONDS = 0.5


@dataclass(kw_only=True)
class SlackConversation:
    client: AsyncWebClient
    user: str
    place: Place
    value: str = ""
    inputs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    reply_thread: str | None = None  # set when it began inside a thread, where private replies then go too
    response_url: str | None = None
    trigger_id: str | None = None
    view_id: str | None = None
    on_private_message: bool = False
    # A submission's acknowledgement, while it can still carry the next form.
    acknowledgement: asyncio.Future[Json] | None = None
    answered: bool = False
    showed_form: bool = False

    @property
    def has_open_form(self) -> bool:
        return self.view_id is not None

    async def reply(self, message: Message) -> None:
        self.answered = True
        await with_plain_fallback(self._send_privately, message)

    async def share(self, message: Message) -> Place:
        async def post(payload: Json) -> Any:
            where: Json = {"channel": self.place.channel, "thread_ts": self.reply_thread}
            return await call(self.client.chat_postMessage(parse="none", **where, **NO_PREVIEWS, **payload))

        try:
            posted = await with_plain_fallback(post, message)
        except ChatError as error:
            if error.kind != "destination":
                raise
            # A response URL reaches channels that the app has not joined.
            await with_plain_fallback(lambda payload: self._respond(payload, "in_channel"), message)
            return Place(self.place.channel)
        return Place(posted["channel"], self.reply_thread or posted["ts"])

    async def show_form(self, form: Form) -> None:
        self.answered = self.showed_form = True
        view = view_payload(form, self._metadata(form.value))
        if self.acknowledgement and not self.acknowledgement.done():
            self.acknowledgement.set_result({"response_action": "update", "view": view})
        elif self.view_id:
            await self._update_view(view, form)
        else:
            opened = await call(self.client.views_open(trigger_id=self.trigger_id or "", view=view))
            self.view_id = opened["view"]["id"]

    async def dismiss(self) -> None:
        if self.on_private_message:
            with suppress(ChatError):  # it only stays in view a while longer
                await self._post_to_response_url({"delete_original": True})

    def acknowledge_with_placeholder(self, form: Form) -> None:
        """Keep the submitted form open while its handler works on."""
        assert self.acknowledgement
        self.acknowledgement.set_result(
            {"response_action": "update", "view": view_payload(form, self._metadata(""))}
        )

    async def _update_view(self, view: Json, form: Form) -> None:
        if self.acknowledgement:
            # An update that overtook the acknowledgement would be overwritten by it.
            await asyncio.sleep(ACKNOWLEDGEMENT_FLIGHT_SECONDS)
        try:
            await call(self.client.views_update(view_id=self.view_id, view=view))
        except ChatError as error:
            if error.code != "not_found":
                raise
            # The user closed the form. A preview can be dropped, but an outcome is sent as a reply.
            self.view_id = None
            said = [block.text for block in form.blocks if isinstance(block, Paragraph)]
            if said and self.acknowledgement:
                await self.reply(Message(said[0]))

    def _metadata(self, value: str) -> str:
        """A submission names no channel, so the form carries where it came from."""
        origin = [self.place.channel, self.place.thread, self.reply_thread, self.response_url]
        return json.dumps({"value": value, "origin": origin}, separators=(",", ":"))

    async def _send_privately(self, payload: Json) -> None:
        with suppress(ChatError):
            await self._respond(payload, "ephemeral")
            return
        try:
            await call(
                self.client.chat_postEphemeral(
                    channel=self.place.channel, user=self.user, thread_ts=self.reply_thread, **payload
                )
            )
        except ChatError as error:
            if error.kind != "destination":
                raise
            await call(self.client.chat_postMessage(channel=self.user, **NO_PREVIEWS, **payload))

    async def _respond(self, payload: Json, visibility: str) -> None:
        # Without replace_original, a private reply to a click would overwrite the alert for everyone.
        options = {"response_type": visibility, "replace_original": False, **NO_PREVIEWS}
        thread = {"thread_ts": self.reply_thread} if self.reply_thread else {}
        await self._post_to_response_url({**payload, **options, **thread})

    async def _post_to_response_url(self, body: Json) -> None:
        if not self.response_url:
            raise ChatError("destination", "no response URL")
        webhook = AsyncWebhookClient(self.response_url, timeout=TIMEOUT_SECONDS, retry_handlers=[])
        try:
            response = await webhook.send_dict(body)
        except (ClientError, TimeoutError) as error:
            raise ChatError("unknown", f"no answer ({type(error).__name__})") from None
        if response.status_code != 200:
            raise ChatError("content" if response.status_code == 400 else "destination", response.body[:80])
