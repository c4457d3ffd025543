"""Public messages in Slack."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.blocks import Message, Picture
from bot.core.ports import ChatError, Place, Posted
from bot.slack.api import call, next_cursor
from bot.slack.blockkit import message_payload, plain_payload
from bot.slack.directory import SlackDirectory
from bot.slack.markup import Json

DELIVERY_EVENT = "dagmedic_delivery"
CLOCK_SKEW = timedelta(minutes=2)
MOST_HISTORY_PAGES = 5
NO_PREVIEWS: Json = {"unfurl_links": False, "unfurl_media": False}

log = structlog.get_logger()


class SlackPublisher:
    def __init__(self, client: AsyncWebClient, directory: SlackDirectory) -> None:
        self._client = client
        self._directory = directory

    async def post(self, place: Place, message: Message, delivery_id: str) -> Posted:
        async def send(payload: Json) -> Any:
            marker = {"event_type": DELIVERY_EVENT, "event_payload": {"id": delivery_id}}
            return await self._directory.reach(
                place.channel,
                lambda address: call(
                    self._client.chat_postMessage(
                        channel=address,
                        thread_ts=place.thread,
                        reply_broadcast=True if message.broadcast and place.thread else None,
                        parse="none",
                        metadata=marker if payload["blocks"] else None,  # it may be what Slack refused
                        **NO_PREVIEWS,
                        **payload,
                    )
                ),
            )

        posted = await with_plain_fallback(send, await self._directory.handles.as_ids(message))
        self._directory.note_channel(place.channel, posted["channel"])
        return Posted(posted["channel"], posted["ts"])

    async def update(self, posted: Posted, message: Message) -> None:
        await with_plain_fallback(
            lambda payload: call(
                self._client.chat_update(
                    channel=posted.channel, ts=posted.message_id, parse="none", **payload
                )
            ),
            await self._directory.handles.as_ids(message),
        )

    async def find(self, place: Place, delivery_id: str, since: datetime) -> Posted | None:
        """None also when the app may not read the channel: a doubled alert beats a lost one."""
        try:
            return await self._search(place, delivery_id, since)
        except ChatError as error:
            if error.kind in ("wait", "unknown"):
                raise
            return None

    async def upload(self, place: Place, picture: Picture) -> None:
        await call(
            self._client.files_upload_v2(
                channel=await self._directory.channel_id(place.channel),
                thread_ts=place.thread,
                filename=picture.name,
                title=picture.description[:200],
                alt_txt=picture.description[:1000],
                file=picture.png,
            )
        )

    async def _search(self, place: Place, delivery_id: str, since: datetime) -> Posted | None:
        channel = await self._directory.channel_id(place.channel)
        query: Json = {"channel": channel, "oldest": f"{(since - CLOCK_SKEW).timestamp():.6f}", "limit": 200}
        for _ in range(MOST_HISTORY_PAGES):
            page = await call(
                self._client.conversations_replies(ts=place.thread, include_all_metadata=True, **query)
                if place.thread
                else self._client.conversations_history(include_all_metadata=True, **query)
            )
            for message in page.get("messages") or ():
                if ((message.get("metadata") or {}).get("event_payload") or {}).get("id") == delivery_id:
                    return Posted(channel, message["ts"])
            query["cursor"] = next_cursor(page)
            if not query["cursor"]:
                break
        return None


async def with_plain_fallback(send: Callable[[Json], Awaitable[Any]], message: Message) -> Any:
    try:
        return await send(message_payload(message))
    except ChatError as error:
        if error.kind != "content":
            raise
        log.warning("Slack refused a layout; sending plain text", error=error.code)
        return await send(plain_payload(message))
