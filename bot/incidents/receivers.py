"""Records which channels and webhooks get each subject of an incident."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Routed:
    """One subject of an incident, on its way to one destination."""

    incident_id: int
    about: About
    to: Destination
    inherited: bool

    @property
    def columns(self) -> dict[str, object]:
        options = {name: getattr(self.to, name) for name in ("mentions", "log_text", "quiet_hours")}
        return options | {"inherited": self.inherited}

    def merged_with(self, other: "Routed") -> "Routed":
        return replace(
            self,
            to=combined(self.to, replace(other.to, why="")),
            inherited=self.inherited and other.inherited,
        )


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

    async def add(self, transaction: Transaction, routed: Sequence[Routed]) -> None:
        """Needs the deployment's lock. A second route to the same channel adds its options to the first."""
        if not routed:
            return
        query = receivers.select().where(
            receivers.c.incident_id.in_({each.incident_id for each in routed}),
            receivers.c.subject.in_({each.about.subject for each in routed}),
        )
        stored = {
            (e.incident_id, e.channel, e.mode, e.subject): e
            for e in await fetch(transaction, Receiver, query)
        }
        spellings: dict[tuple[int, str, str], str] = {}
        wanted: dict[tuple[int, str, str, str], Routed] = {}
        for each in routed:
            if (place := (each.incident_id, each.to.channel, each.to.mode)) not in spellings:
                spellings[place] = await self.spelling(transaction, each.incident_id, each.to)
            key = (each.incident_id, spellings[place], each.to.mode, each.about.subject)
            before = wanted.get(key) or (key in stored and _as_routed(stored[key]))
            wanted[key] = before.merged_with(each) if before else each
        new = []
        for key, each in wanted.items():
            if key not in stored:
                names = dict(zip(("incident_id", "channel", "mode", "subject"), key, strict=True))
                new.append(names | each.columns | {"dag_id": each.about.dag_id, "told": False})
            elif each.columns != _as_routed(stored[key]).columns:
                await update(transaction, stored[key], **each.columns)
        if new:
            await transaction.execute(receivers.insert(), new)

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


def _as_routed(row: Receiver) -> Routed:
    to = Destination(
        channel=row.channel,
        mode=row.mode,
        why="",
        mentions=tuple(row.mentions),
        log_text=row.log_text,
        quiet_hours=tuple(row.quiet_hours or ()),
    )
    return Routed(row.incident_id, row, to, row.inherited)
