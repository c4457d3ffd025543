"""The one path that every fix takes: rights, preview, confirmation, re-check, and then its steps."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from bot.access.rights import DeniedError
from bot.core.blocks import Block, Bullets, Choice, Form, Message, Note, Paragraph, Preformatted, TextInput
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, code, person, say
from bot.diagnosis.findings import Fix
from bot.fixes import store
from bot.fixes.buttons import Request
from bot.fixes.executor import Driver
from bot.fixes.journal import Journal, count_outcome
from bot.fixes.model import Order, Step
from bot.fixes.procedure import Procedure
from bot.fixes.steps import ChangedError
from bot.store.database import Transaction, lock

CONFIRM = "confirm-fix"
# A form must open within 3 s. A refusal that comes sooner than this is given without one.
PATIENCE_BEFORE_FORM_SECONDS = 0.5


class AlreadyAnsweredError(Exception):
    """The confirmation has been used, or has been replaced by a new preview."""


@dataclass(frozen=True)
class Path:
    journal: Journal
    driver: Driver
    procedures: Mapping[str, Procedure]

    async def ask(
        self, conversation: Conversation, guess: Request, understand: Callable[[], Awaitable[Request]]
    ) -> None:
        """`guess` is the request as far as it is known without Airflow, and `understand` gives all of it."""
        procedure = self.procedures.get(guess.fix.remedy)
        if procedure is None:
            raise UserError("This version of dagmedic does not know that fix.")
        request, is_open = guess, False

        async def authorized() -> None:
            nonlocal request
            request = await understand()
            await procedure.authorize(conversation.user, request.deployment, request.fix)

        try:
            await procedure.rights.require_some_right(conversation.user, procedure.right_for(guess.fix))
            check = asyncio.create_task(authorized())
            try:
                await asyncio.wait([check], timeout=PATIENCE_BEFORE_FORM_SECONDS)
                if not (check.done() and check.exception()):
                    reading = Form(procedure.label(guess.fix), (Paragraph(say("Reading Airflow…")),))
                    await conversation.show_form(reading)
                    is_open = True
                await check
            finally:
                check.cancel()
        except DeniedError as denial:
            await self._record_refusal(conversation, request, denial.text)
            await self._tell(
                conversation, procedure.label(guess.fix), say("🔒 {}", denial.text), in_form=is_open
            )
            return
        await self._preview(conversation, request)

    async def confirm(self, conversation: Conversation) -> None:
        loaded = await self.journal.load(conversation.value)
        if loaded is None:
            raise UserError(
                "That preview is no longer stored, so nothing was changed. Ask for the fix again."
            )
        order, steps = loaded
        try:
            await self._confirm(conversation, order, steps)
        except AlreadyAnsweredError:
            used = say("That confirmation was already used. I did nothing more.")
            await self.journal.record(
                conversation.user, conversation.place, order.deployment, order.fix, order.what, used
            )
            await conversation.reply(Message(used))

    async def _preview(
        self, conversation: Conversation, request: Request, notice: Text | None = None
    ) -> None:
        runtime, procedure = self.journal.runtime, self.procedures[request.fix.remedy]
        title, asked_at = procedure.label(request.fix), runtime.clock()
        warning = (Paragraph(say("⚠️ *Nothing was changed.* {}", notice)),) if notice else ()
        try:
            proposal = await procedure.propose(conversation.user, request.deployment, request.fix)
        except UserError as error:
            reason = (
                error.text if isinstance(error, DeniedError) else say("{}", runtime.masker.mask(str(error)))
            )
            await self._record_refusal(conversation, request, reason)
            more = () if reason == notice else (Paragraph(reason),)
            await conversation.show_form(Form(title, (*warning, *more)))
            return
        order = Order(
            deployment=request.deployment,
            fix=proposal.fix,
            what=proposal.what,
            preview="\n".join(filter(None, map(_as_text, proposal.blocks))),
            scope=proposal.scope,
            memory=proposal.memory,
            place=conversation.place,
            asked_by=conversation.user,
            asked_at=asked_at,
        )
        async with runtime.database.transaction() as transaction:
            order = await store.add_order(transaction, order)
            await store.add_steps(transaction, order, proposal.steps)
        await conversation.show_form(Form(title, (*warning, *proposal.blocks), title, CONFIRM, order.token))

    async def _confirm(self, conversation: Conversation, order: Order, steps: list[Step]) -> None:
        runtime, procedure, user = self.journal.runtime, self.procedures[order.fix.remedy], conversation.user
        if order.state != "previewed":
            raise AlreadyAnsweredError
        try:
            await procedure.authorize(user, order.deployment, order.fix)
            if runtime.clock() - order.asked_at > runtime.settings.fixes.confirm_within:
                raise ChangedError(
                    str(say("The preview expired after {}.", runtime.settings.fixes.confirm_within))
                )
            chosen = await procedure.recheck(user, order, steps, conversation.inputs)
            async with runtime.database.transaction() as transaction:
                order = await self._use_up(transaction, order, user)
                await store.keep_only(transaction, order, chosen)
                await store.store_answers(transaction, steps, chosen)
                await procedure.begin(transaction, order, chosen)
                await self.driver.make_sure_it_is_seen(transaction, order)
        except DeniedError as denial:
            await self._refuse(order, user, denial.text)
            await self._tell(
                conversation, procedure.label(order.fix), say("🔒 {}", denial.text), in_form=True
            )
        except UserError as error:
            reason = say("{}", runtime.masker.mask(str(error)))
            await self._refuse(order, user, reason)
            await self._preview(conversation, Request(order.deployment, order.fix), reason)
        else:
            if news := await procedure.after_confirming(order, chosen):
                await conversation.reply(Message(say("⚠️ {}", news)))

    async def _use_up(self, transaction: Transaction, order: Order, user: str) -> Order:
        confirmed = replace(
            order, state="running", confirmed_by=user, confirmed_at=self.journal.runtime.clock()
        )
        values = {"state": "running", "confirmed_by": user, "confirmed_at": confirmed.confirmed_at}
        if order.scope:
            await lock(transaction, order.scope)
        if not await store.change_order(transaction, order, ("previewed",), **values):
            raise AlreadyAnsweredError
        for rival in await store.rivals_of(transaction, order):
            reason = say("{} started a new one in its place.", person(user))
            was_previewed = rival.token in order.memory.get("replaces", ())
            if not (was_previewed and await self.driver.cancel(transaction, rival, reason)):
                raise ChangedError("Someone else started or resumed the same just before.")
        return confirmed

    async def _refuse(self, order: Order, user: str, reason: Text) -> None:
        now = self.journal.runtime.clock()
        refused = {"state": "refused", "remark": reason, "confirmed_by": user, "ended_at": now}
        async with self.journal.runtime.database.transaction() as transaction:
            if not await store.change_order(transaction, order, ("previewed",), **refused):
                raise AlreadyAnsweredError
            await store.keep_only(transaction, order, [])
            count_outcome(transaction, order, "refused")

    async def _record_refusal(self, conversation: Conversation, request: Request, reason: Text) -> None:
        what = _subject(self.journal, request.deployment, request.fix)
        await self.journal.record(
            conversation.user, conversation.place, request.deployment, request.fix, what, reason
        )

    async def _tell(self, conversation: Conversation, title: str, text: Text, *, in_form: bool) -> None:
        if in_form:
            await conversation.show_form(Form(title, (Paragraph(text),)))
        else:
            await conversation.reply(Message(text))


def _subject(journal: Journal, deployment: str, fix: Fix) -> Text:
    name, known = fix.dag_id or fix.arguments.get("pool"), journal.runtime.fleet.find(deployment)
    return code(known.qualify(name) if known else name) if name else Text()


def _as_text(block: Block | TextInput | Choice) -> str:
    match block:
        case Paragraph(text) | Note(text):
            return str(text)
        case Bullets(lines):
            return "\n".join(f"- {line}" for line in lines)
        case Preformatted(content):
            return content
        case Choice(options=options, several=True):
            return "\n".join(f"[x] {label}" for label in options.values())
    return ""
