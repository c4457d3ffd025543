"""Runs the handler for a conversation, and makes sure that the person always hears back."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog
from sqlalchemy.exc import SQLAlchemyError

from bot import metrics
from bot.chat.blocks import Button, Buttons, Form, Message, Paragraph
from bot.chat.ports import ChatError
from bot.chat.router import Router
from bot.errors import UserError
from bot.locate import AmbiguousError
from bot.remedies.rights import DeniedError
from bot.slack.conversation import SlackConversation
from bot.text import Text, say
from bot.typed import straightened

RUN_COMMAND = "command"
SILENCE_SECONDS = 6  # longer than the wait for the database, so that its failure is told first
LONGEST_SECONDS = 180
MOST_AT_ONCE = 200

log = structlog.get_logger()


class Dispatcher:
    def __init__(self, router: Router, mask: Callable[[str], str]) -> None:
        self._router = router
        self._mask = mask
        self.running: set[asyncio.Task[object]] = set()

    async def command(self, conversation: SlackConversation) -> None:
        await self._guarded(conversation, self._run_command)

    async def action(self, name: str, conversation: SlackConversation) -> None:
        if name.partition(":")[0] == RUN_COMMAND:
            await conversation.dismiss()
            await self.command(conversation)
        else:
            await self._guarded(conversation, self._router.handler_for(name) or _no_such_button)

    async def _run_command(self, conversation: SlackConversation) -> None:
        line = conversation.value
        command, conversation.value = self._router.command_in(line)
        if command.opens_form and not (conversation.trigger_id or conversation.has_open_form):
            # Slack lets a click open a form, but not a mention.
            offer = Buttons((Button("Show the preview", RUN_COMMAND, line[:2000], style="primary"),))
            await conversation.reply(Message(say("`{}` needs your confirmation.", line), (offer,)))
            return
        reassurance = asyncio.create_task(_reassure(conversation))
        try:
            await command.handler(conversation)
        except AmbiguousError as error:
            rest = straightened(conversation.value)
            choices = (
                Button(choice, RUN_COMMAND, f"{command.name} {rest.replace(error.word, choice, 1)}"[:2000])
                for choice in error.choices[:20]
            )
            await _tell(
                conversation, Message(say("{}", self._mask(error.question)), (Buttons(tuple(choices)),))
            )
        finally:
            reassurance.cancel()

    async def _guarded(
        self, conversation: SlackConversation, handler: Callable[[SlackConversation], Awaitable[None]]
    ) -> None:
        task = asyncio.current_task()
        assert task
        self.running.add(task)
        try:
            outcome, complaint = await self._attempt(conversation, handler)
            metrics.requests.labels(outcome).inc()
            if complaint:
                await _tell(conversation, Message(say("⚠️ {}", complaint)))
        except ChatError as error:
            log.warning("could not answer in Slack", error=error.code)
        finally:
            self.running.discard(task)

    async def _attempt(
        self, conversation: SlackConversation, handler: Callable[[SlackConversation], Awaitable[None]]
    ) -> tuple[str, Text | str | None]:
        """The outcome, and what to tell the person if the handler could not."""
        if len(self.running) > MOST_AT_ONCE:
            return "refused", f"I am already working on {MOST_AT_ONCE} requests. Try again in a moment."
        try:
            async with asyncio.timeout(LONGEST_SECONDS):
                await handler(conversation)
        except DeniedError as denial:
            return "refused", denial.text
        except UserError as error:
            return "refused", self._mask(str(error))
        except ChatError as error:
            log.warning("Slack refused a call", error=error.code)
            return "failed", f"Slack did not take my answer ({error.code}). Please try again."
        except SQLAlchemyError as error:
            log.warning("the database failed", error=str(error))
            return "failed", "I cannot reach my database, so I could not finish. Try again in a moment."
        except Exception as error:
            log.exception("a request failed")
            return "failed", f"I could not finish that ({type(error).__name__}). My log has the details."
        return "answered", None


async def _tell(conversation: SlackConversation, message: Message) -> None:
    if conversation.has_open_form:
        await conversation.show_form(Form("dagmedic", (Paragraph(message.headline), *message.blocks)))
    else:
        await conversation.reply(message)


async def _reassure(conversation: SlackConversation) -> None:
    await asyncio.sleep(SILENCE_SECONDS)
    if not conversation.answered:
        try:
            await conversation.reply(Message(say("This is taking longer than usual. Still reading…")))
        except ChatError as error:
            log.info("could not say that an answer is coming", error=error.code)


async def _no_such_button(_conversation: SlackConversation) -> None:
    raise UserError("This version of dagmedic does not know that button. Ask again for a fresh answer.")
