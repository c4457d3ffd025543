"""The Bolt app: acknowledges everything at once, then hands it to the dispatcher."""

import asyncio
import logging
import re
from contextlib import suppress

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.blocks import Form, Paragraph
from bot.core.ports import ChatError
from bot.core.text import say
from bot.settings.model import SlackSettings
from bot.slack import payloads
from bot.slack.conversation import SlackConversation
from bot.slack.directory import SlackDirectory
from bot.slack.dispatch import Dispatcher
from bot.slack.markup import Json

SUBMISSION_PATIENCE_SECONDS = 1.5  # of the three that Slack allows

_ANYTHING = re.compile(".*")
_WORKING = Form("Working", (Paragraph(say("Checking with Airflow…")),))
_FINISHED = Form("Received", (Paragraph(say("Received. You can close this.")),))


def build_app(
    settings: SlackSettings, client: AsyncWebClient, directory: SlackDirectory, dispatcher: Dispatcher
) -> AsyncApp:
    async def authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
        # Bolt's own would call Slack before the first acknowledgement.
        return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id, bot_token=client.token)

    app = AsyncApp(
        client=AsyncWebClient(base_url=client.base_url),
        authorize=authorize,
        signing_secret=settings.signing_secret.get_secret_value() if settings.signing_secret else "",
        logger=logging.getLogger("slack_bolt"),
    )

    @app.command(_ANYTHING)
    async def on_command(ack: AsyncAck, body: Json) -> None:
        await ack()
        directory.note_team(body["user_id"], body.get("team_id"))  # outsiders cannot run our command
        await dispatcher.command(payloads.from_command(body, client))

    @app.event("app_mention")
    async def on_mention(body: Json, event: Json, context: AsyncBoltContext) -> None:
        if event.get("bot_id"):
            return
        shared = body.get("is_ext_shared_channel")
        directory.note_team(event["user"], event.get("user_team") or (None if shared else context.team_id))
        bot_user = (await directory.identity()).get("user_id")
        conversation = payloads.from_mention(event, bot_user, client)
        await dispatcher.mention(conversation, f"{event['channel']}/{event['ts']}")

    @app.action(_ANYTHING)
    async def on_click(ack: AsyncAck, body: Json) -> None:
        await ack()
        directory.note_team(body["user"]["id"], body["user"].get("team_id"))
        await dispatcher.action(*payloads.from_click(body, client))

    @app.view(_ANYTHING)
    async def on_submission(ack: AsyncAck, body: Json) -> None:
        directory.note_team(body["user"]["id"], body["user"].get("team_id"))
        await _submit(ack, dispatcher, *payloads.from_submission(body, client))

    return app


async def _submit(
    ack: AsyncAck, dispatcher: Dispatcher, action: str, conversation: SlackConversation
) -> None:
    """A quick handler closes the form or replaces it in the acknowledgement; a slow one keeps it open."""
    answer = conversation.acknowledgement = asyncio.get_running_loop().create_future()
    work = asyncio.create_task(dispatcher.action(action, conversation))
    await asyncio.wait(
        [work, answer], timeout=SUBMISSION_PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED
    )
    is_slow = not (answer.done() or work.done())
    if is_slow:
        conversation.acknowledge_with_placeholder(_WORKING)
    await ack(**(answer.result() if answer.done() else {}))
    await work
    if is_slow and not conversation.showed_form:
        with suppress(ChatError):  # the thread has the outcome
            await conversation.show_form(_FINISHED)
