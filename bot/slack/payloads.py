"""What Slack sends, as conversations."""

import json
import re

from slack_sdk.web.async_client import AsyncWebClient

from bot.core.ports import Place
from bot.parsing.intents import is_courtesy
from bot.slack.blockkit import MORE_MENU
from bot.slack.conversation import SlackConversation
from bot.slack.markup import Json, incoming


def from_command(body: Json, client: AsyncWebClient) -> SlackConversation:
    return SlackConversation(
        client=client,
        user=body["user_id"],
        place=Place(body["channel_id"]),
        value=incoming(body.get("text") or ""),
        response_url=body.get("response_url"),
        trigger_id=body.get("trigger_id"),
    )


def from_mention(event: Json, bot_user: str | None, client: AsyncWebClient) -> SlackConversation:
    before, *after = re.split(rf"<@{bot_user}(?:\|[^>]*)?>[:,]?", event.get("text") or "", maxsplit=1)
    asked = "".join(after)  # unless the mention comes last, as in "why did this fail @dagmedic?"
    return SlackConversation(
        client=client,
        user=event["user"],
        place=Place(event["channel"], event.get("thread_ts")),
        value=incoming(f"{before} {asked}" if is_courtesy(asked) else asked).strip(),
        reply_thread=event.get("thread_ts"),
    )


def from_click(body: Json, client: AsyncWebClient) -> tuple[str, SlackConversation]:
    """The action that was asked for, and its conversation."""
    clicked = body["actions"][0]
    action, value = clicked["action_id"], clicked.get("value") or ""
    if action == MORE_MENU:
        action, _, value = clicked["selected_option"]["value"].partition(" ")
    if body.get("view"):
        conversation = _in_form(body, client)
        conversation.value = value
        return action, conversation
    container, message = body.get("container") or {}, body.get("message") or {}
    is_private = bool(container.get("is_ephemeral"))
    thread = container.get("thread_ts") or message.get("thread_ts")
    clicked_message = container.get("message_ts") or message.get("ts")
    return action, SlackConversation(
        client=client,
        user=body["user"]["id"],
        place=Place(
            container.get("channel_id") or body["channel"]["id"],
            thread or (None if is_private else clicked_message),
        ),
        value=value,
        reply_thread=thread if thread != clicked_message else None,
        response_url=body.get("response_url"),
        trigger_id=body.get("trigger_id"),
        on_private_message=is_private,
    )


def from_submission(body: Json, client: AsyncWebClient) -> tuple[str, SlackConversation]:
    return body["view"]["callback_id"], _in_form(body, client)


def _in_form(body: Json, client: AsyncWebClient) -> SlackConversation:
    view = body["view"]
    metadata = json.loads(view["private_metadata"])
    channel, thread, reply_thread, response_url = metadata["origin"]
    values = (view.get("state") or {}).get("values") or {}
    return SlackConversation(
        client=client,
        user=body["user"]["id"],
        place=Place(channel, thread),
        value=metadata["value"],
        inputs={name: _entered(state) for block in values.values() for name, state in block.items()},
        reply_thread=reply_thread,
        response_url=response_url,
        view_id=view["id"],
    )


def _entered(state: Json) -> tuple[str, ...]:
    chosen = state.get("selected_options") or [state.get("selected_option") or state]
    return tuple(each["value"] for each in chosen if each.get("value"))
