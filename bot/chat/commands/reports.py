"""`when`, `eta`, `status` and `check`."""

import asyncio
from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from bot.access.readers import ReadAccess
from bot.chat.cards import Cards
from bot.chat.router import Command, Router
from bot.core.blocks import Message
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.deployments.fleet import Deployment
from bot.fixes.service import FixService
from bot.parsing.locate import Located, locate
from bot.parsing.words import words
from bot.questions.reports import Source, ask_check, ask_when, chosen_deployments, sources_of, standings
from bot.reports.check.message import check_message
from bot.reports.eta.message import eta_message
from bot.reports.eta.report import Eta
from bot.reports.status.message import status_message
from bot.reports.when.message import when_message
from bot.runtime import Runtime


def install_reports(router: Router, runtime: Runtime, remedies: FixService, cards: Cards) -> None:
    reports = _Reports(runtime, remedies, cards)
    for name, handler, example, purpose in (
        ("status", reports.status, "", "everything that needs attention, worst first"),
        ("eta", reports.eta, "my_dag", "when the data will be ready, in plain words"),
        ("when", reports.when, "my_dag", "the next runs, and what unpausing would start"),
        ("check", reports.check, "my_dag", "trouble that has not happened yet"),
    ):
        router.add_command(Command(name, handler, "Ask", example, purpose))


@dataclass(frozen=True)
class _Reports:
    runtime: Runtime
    remedies: FixService
    cards: Cards

    async def when(self, conversation: Conversation) -> None:
        typed = [word for word in words(conversation.value) if word != "--count"]
        count = int(typed.pop()) if len(typed) > 1 and typed[-1].isdecimal() else None
        located = await self._readable_dag(
            conversation, typed, "when my_dag, or when my_dag 10 for more runs"
        )
        report = await ask_when(located, count)
        message = when_message(report, located.deployment.qualify(located.dag_id))
        await self._answer(conversation, message, [(located.deployment, located.dag_id)])

    async def check(self, conversation: Conversation) -> None:
        located = await self._readable_dag(conversation, words(conversation.value), "check my_dag")
        settings = self.runtime.settings
        report = await ask_check(located)
        name = located.deployment.qualify(located.dag_id)
        private, public = (
            check_message(report.limited_to(excerpts), name, settings.slack.command)
            for excerpts in (settings.excerpts, "none")
        )
        # What is shared quotes no source, because outsiders may read the channel.
        share_button = (await self.cards.shareable(public, [(located.deployment, located.dag_id)])).blocks[-1]
        await conversation.reply(replace(private, blocks=(*private.blocks, share_button)))

    async def eta(self, conversation: Conversation) -> None:
        fleet = await ReadAccess(self.runtime.settings, self.runtime.directory).fleet_for(
            conversation.user, self.runtime.fleet
        )
        name, sources = await sources_of(fleet, self.runtime.settings.reports, conversation.value)
        for source in sources:
            await self.remedies.require_reader(conversation.user, source.deployment, source.dag_id)
        parts = await asyncio.gather(*(self._readable_eta(conversation.user, each) for each in sources))
        about = [
            (source.deployment, dag_id)
            for source, (_, report) in zip(sources, parts, strict=True)
            for dag_id in (source.dag_id, report.obstacle.dag_id if report.obstacle else None)
        ]
        await self._answer(conversation, eta_message(name, parts), about)

    async def _readable_eta(self, user: str, source: Source) -> tuple[str, Eta]:
        name, report = await source.eta()
        obstacle = report.obstacle
        if (
            obstacle
            and obstacle.dag_id
            and await self.remedies.hidden_from(user, source.deployment, [obstacle.dag_id])
        ):
            return name, replace(report, obstacle=obstacle.without_cause())
        return name, report

    async def status(self, conversation: Conversation) -> None:
        deployments = chosen_deployments(self.runtime.fleet, conversation.value)
        rights = partial(self.remedies.readable_by, conversation.user)
        async with aclosing(standings(deployments, self.runtime.library, rights)) as batches:
            async for batch in batches:
                about = [
                    (self.runtime.fleet.named(standing.adviser.deployment or ""), dag_id)
                    for standing in batch
                    for trouble in standing.troubles
                    for dag_id in (trouble.subject.dag_id, *trouble.named_dags)
                ]
                await self._answer(
                    conversation, status_message(batch, self.runtime.settings.slack.command), about
                )

    async def _readable_dag(self, conversation: Conversation, typed: list[str], usage: str) -> Located:
        if len(typed) != 1:
            raise UserError(f"Which DAG? Write: {usage}.")
        fleet = await ReadAccess(self.runtime.settings, self.runtime.directory).fleet_for(
            conversation.user, self.runtime.fleet
        )
        located = await locate(fleet, typed[0])
        await self.remedies.require_reader(conversation.user, located.deployment, located.dag_id)
        return located

    async def _answer(
        self, conversation: Conversation, message: Message, about: Iterable[tuple[Deployment, str | None]]
    ) -> None:
        await conversation.reply(await self.cards.shareable(message, about))
