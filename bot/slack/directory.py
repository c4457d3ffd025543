"""Who is in which group and organisation, and which channels reach outside it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.ports import ChatError, Posted
from bot.slack.api import call, next_cursor
from bot.slack.handles import Handles
from bot.slack.markup import is_channel_id

# Short, because someone taken out of a group keeps its rights for this long.
GROUP_SECONDS = 30
OTHER_SECONDS = 300


@dataclass
class _ChannelList:
    """The channels read so far. Slack allows 20 pages a minute, so a search must be able to resume."""

    ids: dict[str, str] = field(default_factory=dict)
    cursor: str | None = None


class SlackDirectory:
    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._groups: TTLCache[str, Any] = TTLCache(1000, GROUP_SECONDS)
        self._lookups: TTLCache[str, Any] = TTLCache(10_000, OTHER_SECONDS)
        self._team_of: TTLCache[str, str] = TTLCache(10_000, OTHER_SECONDS)
        self._channel_ids: dict[str, str] = {}
        self._channels = _ChannelList()
        self._listing = asyncio.Lock()
        self.handles = Handles(client, self.identity)

    def note_team(self, user: str, team: str | None) -> None:
        """Every interaction names its user's team, which spares a look-up and the scope for it."""
        if team:
            self._team_of[user] = team

    def note_channel(self, name: str, channel_id: str) -> None:
        self._channel_ids[name] = channel_id

    async def is_among(self, user: str, users_and_groups: tuple[str, ...]) -> bool:
        if user in users_and_groups:
            return True
        failure = None
        for group in (each for each in users_and_groups if each.startswith("S")):
            try:
                if user in await self.members(group):
                    return True
            except ChatError as error:
                failure = error
        if failure:
            raise failure
        return False

    async def members(self, group: str) -> list[str]:
        team = (await self.identity()).get("team_id")
        found = await _cached(
            self._groups,
            group,
            lambda: call(self._client.usergroups_users_list(usergroup=group, team_id=team)),
        )
        return list(found["users"])

    async def is_outsider(self, user: str) -> bool:
        identity = await self.identity()
        ours = {identity.get("team_id"), identity.get("enterprise_id")} - {None}
        if self._team_of.get(user) in ours:
            return False
        # On Enterprise Grid a colleague can belong to another workspace of the same organisation.
        profile = await self._profile(user)
        theirs = {self._team_of.get(user) or profile.get("team_id")}
        theirs.add((profile.get("enterprise_user") or {}).get("enterprise_id"))
        return bool(profile.get("is_stranger")) or not ours & theirs

    async def is_shared_outside(self, channel: str) -> bool:
        info = await self.channel(channel)
        return bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared"))

    async def name_of(self, user: str) -> str:
        try:
            profile = await self._profile(user)
        except ChatError:
            return user
        return str(profile.get("real_name") or profile.get("name") or user)

    async def link_to(self, posted: Posted) -> str:
        """Built from the workspace's address, which spares a call for each link."""
        workspace = (await self.identity())["url"].rstrip("/")
        return f"{workspace}/archives/{posted.channel}/p{posted.message_id.replace('.', '')}"

    async def identity(self) -> Any:
        return await _cached(self._lookups, "identity", lambda: call(self._client.auth_test()))

    async def channel(self, channel: str) -> Any:
        key = await self.channel_id(channel)
        found = await _cached(self._lookups, key, lambda: call(self._client.conversations_info(channel=key)))
        return found.get("channel") or {}

    async def channel_id(self, channel: str) -> str:
        if is_channel_id(channel):
            return channel
        if channel not in self._channel_ids:
            async with self._listing:
                self._channel_ids[channel] = await self._find_channel(channel.lstrip("#").lower())
        return self._channel_ids[channel]

    async def reach(self, channel: str, send: Callable[[str], Awaitable[Any]]) -> Any:
        """Posts with `send`. A public channel's name needs no look-up; a private one takes only its id."""
        address = self._channel_ids.get(channel, channel)
        try:
            return await send(address)
        except ChatError as refusal:
            if refusal.code != "channel_not_found" or is_channel_id(address):
                raise
            try:
                channel_id = await self.channel_id(channel)
            except ChatError as error:
                raise (refusal if error.code == "missing_scope" else error) from None
        return await send(channel_id)

    async def _find_channel(self, name: str) -> str:
        listed = self._channels
        while name not in listed.ids:
            if "all channels" in self._lookups:
                raise ChatError("destination", "channel_not_found")
            cursor = listed.cursor
            try:
                page = await call(
                    self._client.conversations_list(
                        types="public_channel,private_channel", limit=1000, cursor=cursor
                    )
                )
            except ChatError as error:
                if error.code == "invalid_cursor":  # it has expired
                    listed.cursor = None
                raise
            listed.ids |= {each["name"]: each["id"] for each in page.get("channels") or ()}
            listed.cursor = next_cursor(page)
            if listed.cursor in (None, cursor):
                self._lookups["all channels"] = True
        return listed.ids[name]

    async def _profile(self, user: str) -> Any:
        found = await _cached(self._lookups, user, lambda: call(self._client.users_info(user=user)))
        return found.get("user") or {}


async def _cached(cache: TTLCache[str, Any], key: str, look_up: Callable[[], Awaitable[Any]]) -> Any:
    if (found := cache.get(key)) is None:
        found = cache[key] = await look_up()
    return found
