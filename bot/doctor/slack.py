"""Checks the Slack app's tokens, scopes, channels and user groups. It posts nothing."""

from collections.abc import Iterable, Iterator, Sequence

from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.doctor.airflow import Check
from bot.settings.model import SlackSettings
from bot.slack.api import call, web_client
from bot.slack.directory import SlackDirectory
from bot.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES


async def check_slack(settings: SlackSettings, channels: Iterable[str], people: Sequence[str]) -> list[Check]:
    try:
        client = web_client(settings)
        directory = SlackDirectory(client)
        identity = await directory.identity()
    except UserError as error:
        return [Check(False, "Bot token", str(error))]
    except ChatError as error:
        return [
            Check(False, "Bot token", _advice(error, "SLACK_BOT_TOKEN (xoxb-…) from OAuth & Permissions"))
        ]
    listed = identity.headers.get("x-oauth-scopes")
    scopes = None if listed is None else {scope.strip() for scope in listed.split(",")}
    return [
        Check(True, "Bot token", f"{identity.get('user')} in {identity.get('team')}"),
        await _check_transport(settings),
        *_check_scopes(scopes),
        *[await _check_channel(directory, channel, scopes or set()) for channel in dict.fromkeys(channels)],
        *[await _check_group(directory, each) for each in dict.fromkeys(people) if each.startswith("S")],
        *[await _check_handle(directory, each) for each in dict.fromkeys(people) if each.startswith("@")],
    ]


def _advice(error: ChatError, token: str) -> str:
    if error.kind == "credentials":
        return f"Slack rejects it ({error.code}). Copy {token}."
    return f"Slack cannot be reached: {error.code}. Check the network and SLACK_API_URL."


async def _check_transport(settings: SlackSettings) -> Check:
    if settings.app_token:
        try:
            await call(
                web_client(settings).apps_connections_open(app_token=settings.app_token.get_secret_value())
            )
        except ChatError as error:
            token = "SLACK_APP_TOKEN (xapp-…, with connections:write) from Basic Information"
            return Check(False, "Socket Mode", _advice(error, token))
        return Check(True, "Socket Mode", "the app token works")
    if settings.signing_secret:
        return Check(
            None, "HTTP mode", "only a request from Slack can test the signing secret and the address"
        )
    return Check(
        False, "Connection", "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP."
    )


def _check_scopes(granted: set[str] | None) -> Iterator[Check]:
    if granted is None:
        yield Check(None, "Scopes", "Slack did not list them")
        return
    if missing := [scope for scope in REQUIRED_SCOPES if scope not in granted]:
        yield Check(False, "Scopes", f"Add {' and '.join(missing)} under OAuth & Permissions, and reinstall.")
    else:
        yield Check(True, "Scopes", "the required ones are granted")
    for scopes, cost in OPTIONAL_SCOPES.items():
        if missing := [scope for scope in scopes if scope not in granted]:
            yield Check(None, f"No {' or '.join(missing)}", cost)


async def _check_channel(directory: SlackDirectory, channel: str, scopes: set[str]) -> Check:
    label = f"Channel {channel}"
    try:
        info = await directory.channel(channel)
    except ChatError as error:
        if error.kind == "destination":
            return Check(False, label, "Not found. Check the name; if it is private, /invite the bot there.")
        return Check(None, label, f"could not be looked up ({error.code})")
    if info.get("is_archived"):
        return Check(False, label, "It is archived. Choose another.")
    if not (info.get("is_member") or "chat:write.public" in scopes):
        return Check(False, label, "The bot is not in it. /invite the bot there.")
    if not info.get("is_member"):
        return Check(None, label, "the bot can post, but needs an /invite for pictures and mentions")
    return Check(True, label, "shared with another organisation" if info.get("is_ext_shared") else "joined")


async def _check_group(directory: SlackDirectory, group: str) -> Check:
    try:
        return Check(True, f"User group {group}", f"{len(await directory.members(group))} in it")
    except ChatError as error:
        advice = "Check the id and the usergroups:read scope; until then it grants nothing."
        return Check(False, f"User group {group}", f"Cannot be read ({error.code}). {advice}")


async def _check_handle(directory: SlackDirectory, handle: str) -> Check:
    try:
        found = await directory.handles.id_of(handle)
    except ChatError as error:
        advice = "It needs the usergroups:read and users:read scopes; until then it pings nobody."
        return Check(False, f"Mention {handle}", f"Cannot be looked up ({error.code}). {advice}")
    nobody = "No user group has this handle, nor does exactly one person. Correct it, or give the id."
    return Check(bool(found), f"Mention {handle}", found or nobody)
