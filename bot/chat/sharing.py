"""The Share button, which posts a private answer with no more in it than the channel may see."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from bot.access.restrictions import has_readers, hidden_among, is_private_to_us, routes_into, shown_behind
from bot.access.withholding import without
from bot.cards import Cards, Shown
from bot.core.blocks import Block, Button, Buttons, Message, Note
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.ports import ChatError, Conversation, Directory
from bot.core.text import join, listing, person, say
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.findings import Diagnosis
from bot.questions.answers import NamedDag, dags_of_diagnosis
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.memos import Memos, subject_memo
from bot.store.outbox import Outbox
from bot.store.payloads import PayloadStore

SHARE = "share"  # the button's action
SHARED_TIMELINE = "shared-timeline"  # an outbox kind, which `Cards.timeline` renders


@dataclass(frozen=True)
class Shareable:
    message: Message
    for_outsiders: Message | None = None  # without log text
    timeline: str | None = None  # the key of a stored finding
    dags: tuple[NamedDag, ...] = ()
    diagnosis: Diagnosis | None = None  # to draw it again for a channel that may not see all of `dags`
    nonce: str = ""  # each answer can be shared once, even if it reads like an earlier one
    asked_about: str | None = None  # which of `dags` its thread will be about, if not all


@dataclass(frozen=True)
class Sharing:
    settings: Settings
    fleet: Fleet
    database: Database
    clock: Clock
    outbox: Outbox
    directory: Directory
    cards: Cards

    @cached_property
    def _shareables(self) -> PayloadStore[Shareable]:
        return PayloadStore(Shareable, self.database, self.clock)

    async def offer(
        self, message: Message, dags: Iterable[NamedDag], public: Message | None = None
    ) -> Message:
        """Adds the button. It posts `public`, or else the message itself, which must hold no log text."""
        return await self._with_button(message, Shareable(public or message, dags=tuple(dict.fromkeys(dags))))

    async def offer_diagnosis(self, deployment: Deployment, diagnosis: Diagnosis) -> Message:
        shareable = await self._shareable(deployment, diagnosis)
        return await self._with_button(shareable.message, shareable)

    async def share(self, conversation: Conversation) -> None:
        key, channel = conversation.value, conversation.place.channel
        shareable = await self._fit_for(channel, await self._shareables.get(key))
        message, notes = shareable.message, [say("Shared by {}", person(conversation.user))]
        if shareable.for_outsiders and not await is_private_to_us(self.directory, channel):
            message = shareable.for_outsiders
            notes += [say("Log text is left out here.")] if _body(message) != _body(shareable.message) else []
        if not await self._shareables.take_once(key):
            return
        try:
            thread = await conversation.share(
                replace(message, blocks=(*message.blocks, Note(join(notes, " · "))))
            )
        except ChatError as error:
            if error.kind == "unknown":
                raise UserError(
                    f"Slack did not confirm the post ({error.code}). If it is not there, ask again."
                ) from None
            await self._shareables.give_back(key)
            raise
        if thread.thread:
            about = [pair for pair in shareable.dags if shareable.asked_about in (None, pair[1])]
            await Memos(self.database, self.clock).add(subject_memo(thread), about)
        await conversation.dismiss()
        if shareable.timeline and thread.thread:
            async with self.database.transaction() as transaction:
                await self.outbox.show(transaction, SHARED_TIMELINE, shareable.timeline, thread)

    async def _shareable(self, deployment: Deployment, diagnosis: Diagnosis) -> Shareable:
        pictured = [Shown(deployment.name, each) for each in diagnosis.findings[:1] if each.timeline]
        return Shareable(
            await self.cards.draw_diagnosis(deployment, diagnosis),
            await self.cards.draw_diagnosis(deployment, diagnosis.limited_to("none")),
            await self.cards.findings.put(pictured[0]) if pictured else None,
            tuple(dags_of_diagnosis(deployment, diagnosis)),
            diagnosis if has_readers(self.settings, deployment.name) else None,
            asked_about=diagnosis.dag_id,
        )

    async def _with_button(self, message: Message, shareable: Shareable) -> Message:
        button = Button(
            "Share", SHARE, await self._shareables.put(replace(shareable, nonce=uuid.uuid4().hex))
        )
        blocks = message.blocks
        if blocks and isinstance(row := blocks[-1], Buttons):
            return replace(message, blocks=(*blocks[:-1], replace(row, buttons=(*row.buttons, button))))
        return replace(message, blocks=(*blocks, Buttons((button,))))

    async def _fit_for(self, channel: str, shareable: Shareable) -> Shareable:
        """The person who shares may read about restricted DAGs that the channel may not."""
        if not shareable.nonce and self.settings.fixes.readers:  # 0.1.0 did not record which DAGs it named
            raise UserError(
                "That answer is too old for me to tell who may read it. Ask again, and share that."
            )
        routes = await routes_into(self.settings, self.directory, channel)
        for deployment in self.fleet.deployments:
            dag_ids = [dag_id for name, dag_id in shareable.dags if name == deployment.name]
            shows = shown_behind(self.settings, deployment.name, routes)
            if hidden := await hidden_among(self.settings, deployment, dag_ids, shows):
                if shareable.diagnosis is None or shareable.diagnosis.dag_id in hidden:
                    raise UserError(
                        f"I did not share it. Only some people may read about {listing(sorted(hidden))}, "
                        "and no route names this channel for that."
                    )
                allowed = without(shareable.diagnosis, hidden).limited_to(self.settings.excerpts)
                return await self._shareable(deployment, allowed)
        return shareable


def _body(message: Message) -> list[Block]:
    """Leaves out the buttons, whose values differ between any two versions of a finding."""
    return [block for block in message.blocks if not isinstance(block, Buttons)]
