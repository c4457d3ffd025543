"""Turns the `@handle` of a user group or a person into the id that a ping needs."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cachetools import TTLCache
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.blocks import Message, Paragraph
from bot.core.ports import ChatError
from bot.core.text import Span, Text
from bot.slack.api import call, next_cursor

LOOKUP_SECONDS = 3  # an alert waits no longer, and the look-up goes on without it
RECHECK_SECONDS = 0.5  # the same, when each handle has an id from earlier
CACHED_SECONDS = 300


class Handles:
    def __init__(self, client: AsyncWebClient, identity: Callable[[], Awaitable[Any]]) -> None:
        self._client = client
        self._identity = identity
        self._ids: dict[str, str] = {}
        self._checked: TTLCache[str, bool] = TTLCache(1000, CACHED_SECONDS)
        self._listing = asyncio.Lock()
        self._lookups: set[asyncio.Task[None]] = set()

    async def as_ids(self, message: Message) -> Message:
        """A handle that cannot be found stays as text, and says that it pinged nobody."""
        texts = [message.headline, *(each.text for each in message.blocks if isinstance(each, Paragraph))]
        handles = {span.value for text in texts for span in text.spans if _is_handle(span)}
        if not handles:
            return message
        patience = RECHECK_SECONDS if handles <= self._ids.keys() else LOOKUP_SECONDS
        await asyncio.wait([self.look_up_soon(handles)], timeout=patience)
        blocks = (Paragraph(self._text(e.text)) if isinstance(e, Paragraph) else e for e in message.blocks)
        return replace(message, headline=self._text(message.headline), blocks=tuple(blocks))

    def look_up_soon(self, mentions: Iterable[str]) -> asyncio.Task[None]:
        async def look_up() -> None:
            for handle in (each for each in mentions if each.startswith("@")):
                with suppress(ChatError):
                    await self.id_of(handle)

        task = asyncio.create_task(look_up())
        self._lookups.add(task)
        task.add_done_callback(self._lookups.discard)
        return task

    async def id_of(self, handle: str) -> str | None:
        if handle not in self._checked:
            async with self._listing:
                if handle not in self._checked:
                    if found := await self._find(handle.removeprefix("@")):
                        self._ids[handle] = found
                    else:
                        self._ids.pop(handle, None)
                    self._checked[handle] = True
        return self._ids.get(handle)

    async def _find(self, name: str) -> str | None:
        team, refusal = (await self._identity()).get("team_id"), None
        try:
            for group in (await call(self._client.usergroups_list(team_id=team)))["usergroups"]:
                if group["handle"].lower() == name:
                    return str(group["id"])
        except ChatError as error:  # a free workspace has no groups, but its people can still be found
            refusal = error
        people = await self._people_called(name, team)
        if refusal and not people:
            raise refusal
        return people[0] if len(people) == 1 else None

    async def _people_called(self, name: str, team: str | None) -> list[str]:
        """People see and type display names, which need not be unique."""
        found, cursor = [], None
        while True:
            try:
                page = await call(self._client.users_list(team_id=team, limit=1000, cursor=cursor))
            except ChatError as error:
                if not error.retry_after:
                    raise
                await asyncio.sleep(error.retry_after.total_seconds())
                continue
            for user in page["members"]:
                names = (user.get("name") or "", user.get("profile", {}).get("display_name") or "")
                if name in map(str.lower, names) and not user.get("deleted"):
                    found.append(user["id"])
            if not (cursor := next_cursor(page)):
                return found

    def _text(self, text: Text) -> Text:
        return Text(tuple(self._span(span) if _is_handle(span) else span for span in text.spans))

    def _span(self, span: Span) -> Span:
        if span.value in self._ids:
            return replace(span, value=self._ids[span.value])
        return Span("plain", f"{span.value} (not found, so not pinged)")


def _is_handle(span: Span) -> bool:
    return span.kind == "mention" and span.value.startswith("@")
