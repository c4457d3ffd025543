"""What a front end calls to make a fix: preview, confirm and control. Each checks the person's rights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from bot.access.readers import DeniedError
from bot.core.blocks import Block, Bullets, Choice, Message, Note, Paragraph, Preformatted, TextInput
from bot.core.errors import UserError
from bot.core.text import Text, code, person, say
from bot.fixes.batch import Batch
from bot.fixes.context import FixContexts
from bot.fixes.executor import TIME_TO_APPEAR, ChangedError
from bot.fixes.model import HALTED, FixRequest, Requester, Step, TargetedFix
from bot.fixes.parsing import CommandLine, first_guess
from bot.fixes.procedure import Inputs, Procedure
from bot.fixes.procedures import TYPED
from bot.fixes.store import UNSEEN_JOB, FixStore
from bot.parsing.words import words
from bot.store.database import Transaction, lock


@dataclass(frozen=True)
class Preview:
    """What a fix would change. `confirm` takes the token, and the values of the inputs among the blocks."""

    title: str
    blocks: tuple[Block | TextInput | Choice, ...]
    token: str
    notice: Text | None = None  # why the confirmation of an earlier preview changed nothing


@dataclass(frozen=True)
class Refusal:
    """Nothing was changed, and the audit says so."""

    kind: Literal["denied", "not-possible", "already-used"]
    title: str
    reason: Text
    notice: Text | None = None  # as in Preview


@dataclass(frozen=True)
class Confirmed:
    """The fix has started. Its progress and its end are posted through the outbox."""

    warning: Text | None = None  # Airflow refused the write, or gave no clear answer


class _AlreadyUsedError(Exception):
    """The confirmation has been used, or has been replaced by a new preview."""


@dataclass(frozen=True)
class FixWorkflow:
    """Its methods raise UserError for input that names no fix, DAG or stored request."""

    store: FixStore
    contexts: FixContexts
    procedures: dict[str, Procedure]
    mask: Callable[[str], str]
    command: str  # the slash command, for usage lines

    def title(self, fix_id: str) -> str:
        return self._procedure(fix_id).label

    async def preview(
        self, who: Requester, wanted: TargetedFix, text: str | None = None
    ) -> Preview | Refusal:
        """What the fix would change. With `text`, what it acts on is read from that."""
        procedure = self._procedure(wanted.fix.remedy)
        try:
            # Before parsing, which asks Airflow and may suggest the names of DAGs.
            await procedure.rights.require_some_right(who.user, procedure.permission)
            if text is not None:
                wanted = await self._parse(wanted.fix.remedy, text)
            await procedure.authorize(who.user, wanted.deployment, wanted.fix)
        except DeniedError as denial:
            await self._record_refusal(who, wanted, denial.text)
            return Refusal("denied", procedure.label, denial.text)
        return await self._preview(who, wanted)

    async def preview_typed(self, who: Requester, fix_id: str, text: str) -> Preview | Refusal:
        """`text` is what follows the fix's name in a command."""
        return await self.preview(who, first_guess(fix_id, text), text)

    async def confirm(self, who: Requester, token: str, inputs: Inputs) -> Confirmed | Preview | Refusal:
        """Starts a previewed fix. If the preview no longer holds, the answer is a new one."""
        if (loaded := await self.store.load(token)) is None:
            raise UserError(
                "That preview is no longer stored, so nothing was changed. Ask for the fix again."
            )
        request, steps = loaded
        try:
            return await self._confirm(who, request, steps, inputs)
        except _AlreadyUsedError:
            used = say("That confirmation was already used. I did nothing more.")
            await self.store.record(who, request.deployment, request.fix, request.what, used)
            return Refusal("already-used", self.title(request.fix.remedy), used)

    async def control(self, who: Requester, token: str, verb: str) -> Refusal | None:
        """Pauses, resumes or cancels a batch. That changes nothing in Airflow, so it needs no preview."""
        loaded = await self.store.load(token)
        batch = loaded and self.procedures[loaded[0].fix.remedy]
        if not (loaded and isinstance(batch, Batch)):
            raise UserError("That is no longer stored, so there is nothing to steer.")
        request, steps = loaded
        audited = replace(request.fix, remedy=f"{verb} {request.fix.remedy}")
        try:
            await batch.authorize_control(who.user, request, steps)
        except DeniedError as denial:
            await self.store.record(who, request.deployment, audited, request.what, denial.text)
            return Refusal("denied", batch.label, denial.text)
        await batch.control(who.user, request, verb)
        await self.store.record(who, request.deployment, audited, request.what)
        return None

    def _procedure(self, fix_id: str) -> Procedure:
        if fix_id not in self.procedures:
            raise UserError("This version of dagmedic does not know that fix.")
        return self.procedures[fix_id]

    async def _parse(self, fix_id: str, text: str) -> TargetedFix:
        usage = f"Write: {self.command} {fix_id} {TYPED[fix_id].example}"
        if not (typed := words(text)):
            raise UserError(usage)
        line = CommandLine(self.contexts, self.mask, fix_id, typed[0], typed[1:], usage, text)
        return await TYPED[fix_id].parse(line)

    async def _preview(
        self, who: Requester, wanted: TargetedFix, notice: Text | None = None
    ) -> Preview | Refusal:
        procedure, asked_at = self.procedures[wanted.fix.remedy], self.store.clock()
        try:
            proposal = await procedure.propose(who.user, wanted.deployment, wanted.fix)
        except UserError as error:
            reason = self._reason(error)
            await self._record_refusal(who, wanted, reason)
            return Refusal("not-possible", procedure.label, reason, notice)
        request = FixRequest(
            deployment=wanted.deployment,
            fix=proposal.fix,
            what=proposal.what,
            preview="\n".join(filter(None, map(_as_text, proposal.blocks))),
            scope=proposal.scope,
            memory=proposal.memory,
            place=who.place,
            asked_by=who.user,
            asked_at=asked_at,
        )
        await self.store.add(request, proposal.steps)
        return Preview(procedure.label, proposal.blocks, request.token, notice)

    async def _confirm(
        self, who: Requester, request: FixRequest, steps: list[Step], inputs: Inputs
    ) -> Confirmed | Preview | Refusal:
        procedure, limit = self.procedures[request.fix.remedy], self.contexts.settings.confirm_within
        if request.state != "previewed":
            raise _AlreadyUsedError
        try:
            await procedure.authorize(who.user, request.deployment, request.fix)
            if self.store.clock() - request.asked_at > limit:
                raise ChangedError(str(say("The preview expired after {}.", limit)))
            chosen = await procedure.recheck(who.user, request, steps, inputs)
            async with self.store.transaction() as transaction:
                request = await self._use_confirmation(transaction, request, who.user)
                await self._store_choices(transaction, request, steps, chosen)
                await procedure.begin(transaction, request, chosen)
                due = self.store.clock() + TIME_TO_APPEAR
                await self.store.jobs.schedule(transaction, UNSEEN_JOB, request.token, due=due)
        except UserError as error:
            reason = self._reason(error)
            if not await self.store.refuse(request, who.user, reason):
                raise _AlreadyUsedError from error
            if isinstance(error, DeniedError):
                return Refusal("denied", procedure.label, reason)
            again = await self._preview(who, TargetedFix(request.deployment, request.fix), reason)
            return self._with_typed(again, inputs) if isinstance(again, Preview) else again
        return Confirmed(await procedure.after_confirming(request, chosen))

    def _with_typed(self, preview: Preview, inputs: Inputs) -> Preview:
        blocks = (
            replace(each, initial=self.mask(" ".join(inputs[each.name])))
            if isinstance(each, TextInput) and each.name in inputs
            else each
            for each in preview.blocks
        )
        return replace(preview, blocks=tuple(blocks))

    async def _use_confirmation(self, transaction: Transaction, request: FixRequest, user: str) -> FixRequest:
        """Marks the request as running, and cancels those that its preview said it would replace."""
        now = self.store.clock()
        values = {"state": "running", "confirmed_by": user, "confirmed_at": now}
        if request.scope:
            await lock(transaction, request.scope)
        if not await self.store.change_request(transaction, request, ("previewed",), **values):
            raise _AlreadyUsedError
        for other in await self.store.overlapping(transaction, request):
            reason = say("{} started a new one in its place.", person(user))
            if other.token not in request.memory.get("replaces", ()) or not await self.store.change_request(
                transaction, other, HALTED, state="cancelled", remark=reason
            ):
                raise ChangedError("Someone else started or resumed the same just before.")
            await self.store.wake(transaction, other)  # its steps in flight are still watched
            news = say("🚫 {}, this is cancelled. {}", other.confirmer, reason)
            await self.store.announce(transaction, other, Message(news))
        return replace(request, state="running", confirmed_by=user, confirmed_at=now)

    async def _store_choices(
        self, transaction: Transaction, request: FixRequest, previewed: list[Step], chosen: list[Step]
    ) -> None:
        """Drops the steps that were unticked, and stores what the form added to the others' arguments."""
        await self.store.keep_only(transaction, request, chosen)
        fixes = {step.id: step.fix for step in previewed}
        for step in chosen:
            if step.fix != fixes[step.id]:
                await self.store.change_step(transaction, step, "waiting", fix=step.fix)

    def _reason(self, error: UserError) -> Text:
        return error.text if isinstance(error, DeniedError) else say("{}", self.mask(str(error)))

    async def _record_refusal(self, who: Requester, wanted: TargetedFix, reason: Text) -> None:
        name = wanted.fix.dag_id or wanted.fix.arguments.get("pool")
        known = self.contexts.fleet.find(wanted.deployment)
        what = code(known.qualify(name) if known else name) if name else Text()
        await self.store.record(who, wanted.deployment, wanted.fix, what, reason)


def _as_text(block: Block | TextInput | Choice) -> str:
    """A block of the preview as the audit keeps it."""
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
