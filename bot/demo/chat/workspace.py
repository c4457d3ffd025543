"""The stand-in's users, channels and groups. Tests may change them while it runs."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

TEAM = "T0DATATEAM"
PARTNER_TEAM = "T0PARTNERS"
APP = "A0DAGMEDIC"
BOT = "B0DAGMEDIC"

BOT_USER = "U0DAGMEDIC"
ON_CALL = "U0ONCALL01"
ENGINEER = "U0ENGINEER"
ANALYST = "U0ANALYST1"
PARTNER = "U0PARTNER1"
OPERATORS = "S0OPERATOR"

ALERTS = "C0ALERTS01"
DATA_TEAM = "C0DATATEAM"
FINANCE = "C0FINANCE1"
SHARED = "C0SHARED01"
GENERAL = "C0GENERAL1"
LOCKED = "C0LOCKED01"
ARCHIVED = "C0ARCHIVED"

_BROADCASTS = ("here", "channel", "everyone")

ALL_SCOPES = frozenset(
    {
        "app_mentions:read",
        "channels:history",
        "channels:read",
        "chat:write",
        "chat:write.public",
        "commands",
        "files:write",
        "groups:history",
        "groups:read",
        "usergroups:read",
        "users:read",
    }
)


@dataclass
class User:
    id: str
    name: str
    title: str = ""
    team: str = TEAM

    @property
    def handle(self) -> str:
        return self.name.lower()

    @property
    def outsider(self) -> bool:
        return self.team != TEAM


@dataclass
class Channel:
    id: str
    name: str
    members: set[str]
    topic: str = ""
    private: bool = False
    archived: bool = False
    shared: bool = False

    def open_to(self, user: User) -> bool:
        return user.id in self.members or not (self.private or user.outsider)


@dataclass
class Group:
    id: str
    handle: str
    members: set[str]


def _users() -> dict[str, User]:
    users = [
        User(ON_CALL, "On-call", "may apply fixes"),
        User(ENGINEER, "Engineer", "may apply fixes"),
        User(ANALYST, "Analyst", "may only ask"),
        User(PARTNER, "Partner", "from another organisation", PARTNER_TEAM),
        User(BOT_USER, "dagmedic"),
    ]
    return {user.id: user for user in users}


def _channels() -> dict[str, Channel]:
    staff = {ON_CALL, ENGINEER, ANALYST}
    channels = [
        Channel(ALERTS, "data-alerts", {*staff, BOT_USER}, "Airflow incidents"),
        Channel(DATA_TEAM, "data-team", {*staff, BOT_USER}, "Questions about pipelines"),
        Channel(FINANCE, "finance-data", {*staff, BOT_USER}, "Finance pipelines", private=True),
        Channel(SHARED, "partner-feeds", {*staff, BOT_USER, PARTNER}, "Shared with a partner", shared=True),
        Channel(GENERAL, "general", {*staff}, "The bot has not been invited here"),
        Channel(LOCKED, "leads", {ENGINEER}, "The bot has not been invited here", private=True),
        Channel(ARCHIVED, "old-alerts", {*staff, BOT_USER}, archived=True),
    ]
    return {channel.id: channel for channel in channels}


def _groups() -> dict[str, Group]:
    return {OPERATORS: Group(OPERATORS, "data-operators", {ON_CALL, ENGINEER})}


@dataclass
class Workspace:
    name: str = "Data Platform"
    command: str = "/airflow"
    scopes: set[str] = field(default_factory=lambda: set(ALL_SCOPES))
    users: dict[str, User] = field(default_factory=_users)
    channels: dict[str, Channel] = field(default_factory=_channels)
    groups: dict[str, Group] = field(default_factory=_groups)

    def find_channel(self, id_or_name: str) -> Channel | None:
        named = (channel for channel in self.channels.values() if channel.name == id_or_name.lstrip("#"))
        return self.channels.get(id_or_name) or next(named, None)

    def direct_channel(self, user: User) -> Channel:
        channel = Channel(f"D{user.id[1:]}", self.users[BOT_USER].name, {user.id, BOT_USER}, private=True)
        return self.channels.setdefault(channel.id, channel)

    def label(self, target: str) -> str:
        """How a mention of a user, group, channel or `here` reads."""
        if target in self.channels:
            return f"#{self.channels[target].name}"
        if target in self.groups:
            return f"@{self.groups[target].handle}"
        return f"@{self.users[target].name if target in self.users else target}"

    def find_handle(self, word: str) -> str | None:
        """What a bare `@name` or `#name` turns into where Slack links names."""
        targets = [*self.users, *self.groups, *self.channels, *_BROADCASTS]
        return next((target for target in targets if self.label(target).lower() == word.lower()), None)

    def reached_by(self, target: str, channel: Channel) -> set[str]:
        if target in self.groups:
            return set(self.groups[target].members)
        if target in _BROADCASTS:
            return channel.members - {BOT_USER}
        # An id that is unknown here would be somebody's in a real workspace.
        return {target} - {BOT_USER} if target.startswith(("U", "W", "S")) else set()
