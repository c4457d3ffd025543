"""The commands, buttons and forms of fixes. Rights and everything else are in FixWorkflow."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial

from bot.chat.router import Command, Handler
from bot.core.blocks import Form, Message, Paragraph
from bot.core.ports import Conversation
from bot.core.text import say
from bot.fixes.buttons import CONTROL, PREVIEW, fix_in
from bot.fixes.model import Requester
from bot.fixes.procedures import TYPED
from bot.fixes.workflow import Confirmed, FixWorkflow, Preview, Refusal

CONFIRM = "confirm-fix"


@dataclass(frozen=True)
class FixCommands:
    workflow: FixWorkflow
    # A form must open within 3 s, so one that says "Reading" opens when the answer takes longer than this.
    patience_seconds: float = 0.5

    def commands(self) -> list[Command]:
        return [
            Command(
                fix.id,
                partial(self._typed, fix.id),
                "Fix",
                fix.example,
                fix.purpose,
                opens_form=True,
                takes=fix.takes,
                phrases=fix.phrases,
            )
            for fix in TYPED.values()
        ]

    def actions(self) -> dict[str, Handler]:
        return {PREVIEW: self._clicked, CONFIRM: self._submitted, CONTROL: self._controlled}

    async def _typed(self, fix_id: str, conversation: Conversation) -> None:
        answer = self.workflow.preview_typed(_who(conversation), fix_id, conversation.value)
        await self._open_form(conversation, self.workflow.title(fix_id), answer)

    async def _clicked(self, conversation: Conversation) -> None:
        wanted = fix_in(conversation.value)
        title = self.workflow.title(wanted.fix.remedy)
        await self._open_form(conversation, title, self.workflow.preview(_who(conversation), wanted))

    async def _open_form(
        self, conversation: Conversation, title: str, preview: Coroutine[None, None, Preview | Refusal]
    ) -> None:
        task = asyncio.create_task(preview)
        try:
            is_quick, _ = await asyncio.wait([task], timeout=self.patience_seconds)
            if not is_quick:
                await conversation.show_form(Form(title, (Paragraph(say("Reading Airflow…")),)))
            answer = await task
        finally:
            task.cancel()
        if is_quick and isinstance(answer, Refusal) and answer.kind == "denied":
            await conversation.reply(Message(say("🔒 {}", answer.reason)))
        else:
            await conversation.show_form(_form(answer))

    async def _submitted(self, conversation: Conversation) -> None:
        answer = await self.workflow.confirm(_who(conversation), conversation.value, conversation.inputs)
        if isinstance(answer, Confirmed):
            if answer.warning:
                await conversation.reply(Message(say("⚠️ {}", answer.warning)))
        elif isinstance(answer, Refusal) and answer.kind == "already-used":
            await conversation.reply(Message(answer.reason))
        else:
            await conversation.show_form(_form(answer))

    async def _controlled(self, conversation: Conversation) -> None:
        verb, _, token = conversation.value.partition(" ")
        if refusal := await self.workflow.control(_who(conversation), token, verb):
            await conversation.reply(Message(say("🔒 {}", refusal.reason)))


def _who(conversation: Conversation) -> Requester:
    return Requester(conversation.user, conversation.place)


def _form(answer: Preview | Refusal) -> Form:
    notice = (Paragraph(say("⚠️ *Nothing was changed.* {}", answer.notice)),) if answer.notice else ()
    if isinstance(answer, Preview):
        return Form(answer.title, (*notice, *answer.blocks), answer.title, CONFIRM, answer.token)
    reason = say("🔒 {}", answer.reason) if answer.kind == "denied" else answer.reason
    return Form(answer.title, notice if reason == answer.notice else (*notice, Paragraph(reason)))
