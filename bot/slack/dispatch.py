"""Runs the handler for a conversation, and makes sure that the person always hears back."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import structlog
from cachetools import TTLCache
from sqlalchemy.exc import SQLAlchemyError

from bot.access.readers import DeniedError
from bot.chat.router import RUN_COMMAND, Request, Router, confirmation
from bot.core import metrics
from bot.core.blocks import Button, Buttons, Form, Message, Paragraph
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.core.text import Text, say
from bot.parsing.locate import AmbiguousError
from bot.parsing.words import straightened
from bot.slack.conversation import SlackConversation

SILENCE_SECONDS = 6  # longer than the wait for the database, so that its failure is told first
LONGEST_SECONDS = 180
MOST_AT_ONCE = 200

log = structlog.get_logger()

_Handler = Callable[[SlackConversation], Awaitable[None]]


class Dispatcher:
    def __init__(self, router: Router, mask: Callable[[str], str]) -> None:
        self._router = router
        self._mask = mask
        self._seen_mentions: TTLCache[str, bool] = TTLCache(10_000, ttl=3600)
        self.running: set[asyncio.Task[object]] = set()

    async def mention(self, conversation: SlackConversation, message_id: str) -> None:
        """Slack sends a mention again when it is edited, and when it missed the acknowledgement."""
        if message_id in self._seen_mentions:
            return
        self._seen_mentions[message_id] = True
        try:
            is_new = await self._router.is_new(f"mention/{message_id}")
        except SQLAlchemyError:
            is_new = True  # the command will say that the database is down
        if is_new:
            await self.command(conversation)

    async def command(self, conversation: SlackConversation) -> None:
        later: list[Request] = []

        async def run_first(conversation: SlackConversation) -> None:
            async with _with_progress_note(conversation):
                command, conversation.value = self._router.command_in(conversation.value)
                later.extend(await self._router.interpret(conversation, command))
                if later:
                    await self._run(later.pop(0), conversation)

        await self._guarded(conversation, run_first)
        for request in later:  # each by itself, so that one refusal does not cost the other answers
            await self._guarded(conversation, partial(self._run, request))

    async def action(self, name: str, conversation: SlackConversation) -> None:
        if name.partition(":")[0] == RUN_COMMAND:
            await conversation.dismiss()
            await self._guarded(conversation, self._run_as_shown)
        else:
            await self._guarded(conversation, self._router.handler_for(name) or _no_such_button)

    async def _run_as_shown(self, conversation: SlackConversation) -> None:
        async with _with_progress_note(conversation):
            await self._run(self._router.command_in(conversation.value), conversation)

    async def _run(self, request: Request, conversation: SlackConversation) -> None:
        command, conversation.value = request
        if command.opens_form and not (conversation.trigger_id or conversation.has_open_form):
            # Slack lets a click open a form, but not a mention.
            await conversation.reply(confirmation(command, f"{command.name} {conversation.value}".strip()))
            return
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

    async def _guarded(self, conversation: SlackConversation, handler: _Handler) -> None:
        """Runs the handler, and tells the person of any error."""
        task = asyncio.current_task()
        assert task
        self.running.add(task)
        try:
            outcome, problem = await self._attempt(conversation, handler)
            metrics.requests.labels(outcome).inc()
            if problem:
                await _tell(conversation, Message(say("⚠️ {}", problem)))
        except ChatError as error:
            log.warning("could not answer in Slack", error=error.code)
        finally:
            self.running.discard(task)

    async def _attempt(
        self, conversation: SlackConversation, handler: _Handler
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


@asynccontextmanager
async def _with_progress_note(conversation: SlackConversation) -> AsyncIterator[None]:
    note = asyncio.create_task(_note_progress(conversation))
    try:
        yield
    finally:
        note.cancel()


async def _note_progress(conversation: SlackConversation) -> None:
    await asyncio.sleep(SILENCE_SECONDS)
    if not conversation.answered:
        try:
            await conversation.reply(Message(say("This is taking longer than usual. Still reading…")))
        except ChatError as error:
            log.info("could not say that an answer is coming", error=error.code)


async def _no_such_button(_conversation: SlackConversation) -> None:
    raise UserError("This version of dagmedic does not know that button. Ask again for a fresh answer.")
