"""Records which channels and webhooks get each subject of an incident."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.core.clock import Clock
from bot.core.ports import ChatError, Directory
from bot.incidents.alert import About
from bot.incidents.routing import Destination, combined, plain_name
from bot.incidents.tables import Receiver, receivers
from bot.settings.model import Settings
from bot.store.database import Transaction
from bot.store.schema import fetch, update

LOOKUP_SECONDS = 1  # an alert does not wait longer for Slack's list of channels
LOOKUP_EVERY = timedelta(minutes=1)


class Receivers:
    def __init__(self, settings: Settings, directory: Directory, clock: Clock) -> None:
        self._directory = directory
        self._clock = clock
        channels = (settings.channel, *(route.channel for route in settings.alerts.routes))
        self._configured = list(dict.fromkeys(filter(None, channels)))
        self._ids = {each: each for each in self._configured if each.isupper() and each[0] != "#"}
        self._looked_up_at: datetime | None = None

    async def identify_channels(self) -> None:
        """Looks up the ids of named channels, if others are given by id. Call it outside a transaction."""
        now, last = self._clock(), self._looked_up_at
        if not self._ids or (last and abs(now - last) < LOOKUP_EVERY):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                for channel in (each for each in self._configured if each not in self._ids):
                    with suppress(ChatError):
                        self._ids[channel] = await self._directory.channel_id(channel)
        self._looked_up_at = now

    async def add(
        self, transaction: Transaction, incident_id: int, about: About, to: Destination, *, inherited: bool
    ) -> None:
        """Needs the deployment's lock. A second route to the same channel adds its options to the first."""
        channel = await self.spelling(transaction, incident_id, to)
        key = {"incident_id": incident_id, "channel": channel, "mode": to.mode, "subject": about.subject}
        for known in await fetch(transaction, Receiver, receivers.select().filter_by(**key)):
            before = replace(
                to,
                mentions=tuple(known.mentions),
                log_text=known.log_text,
                quiet_hours=tuple(known.quiet_hours or ()),
            )
            options = _options(combined(before, to), inherited=known.inherited and inherited)
            if options != _options(before, inherited=known.inherited):
                await update(transaction, known, **options)
            return
        options = _options(to, inherited=inherited)
        await transaction.execute(
            receivers.insert().values(**key, **options, dag_id=about.dag_id, told=False)
        )

    async def spelling(self, transaction: Transaction, incident_id: int, to: Destination) -> str:
        """One spelling for each channel, so that it gets one message: the incident's, or else the first."""
        same = [each for each in self._configured if self._identity(each) == self._identity(to.channel)]
        if to.mode == "webhook" or len(same) < 2:
            return to.channel
        in_use = receivers.select().filter_by(incident_id=incident_id, mode=to.mode)
        found = await fetch(transaction, Receiver, in_use.where(receivers.c.channel.in_(same)).limit(1))
        return found[0].channel if found else same[0]

    def _identity(self, channel: str) -> str:
        return self._ids.get(channel) or plain_name(channel)


def _options(to: Destination, *, inherited: bool) -> dict[str, object]:
    return {
        "mentions": to.mentions,
        "log_text": to.log_text,
        "quiet_hours": to.quiet_hours,
        "inherited": inherited,
    }
