"""`why`, `status`, `eta`, `when` and `check` in the chat, and the buttons on their answers."""

from contextlib import aclosing
from dataclasses import dataclass, replace

from bot.advice.layout import runbook_blocks
from bot.cards import OPEN_LINK, OPEN_RUNBOOK, SHOW_FINDING, Cards
from bot.chat.router import Command, Handler
from bot.chat.sharing import SHARE, Sharing
from bot.core import metrics
from bot.core.blocks import Form, Paragraph
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import say
from bot.diagnosis.causes import WITHHELD
from bot.parsing.arguments import why_arguments
from bot.parsing.words import words
from bot.questions.answers import WhyAnswer
from bot.questions.service import Questions


@dataclass(frozen=True)
class QuestionCommands:
    questions: Questions
    cards: Cards
    sharing: Sharing
    slash_command: str

    @property
    def commands(self) -> list[Command]:
        return [
            Command("why", self._why, "Ask", "my_dag", "what is wrong, the evidence and the fix"),
            Command("status", self._status, "Ask", "", "everything that needs attention, worst first"),
            Command("eta", self._eta, "Ask", "my_dag", "when the data will be ready, in plain words"),
            Command(
                "when",
                self._when,
                "Ask",
                "my_dag",
                "the next runs, and what unpausing would start",
                takes="count",
            ),
            Command("check", self._check, "Ask", "my_dag", "trouble that has not happened yet"),
        ]

    @property
    def actions(self) -> dict[str, Handler]:
        return {
            OPEN_RUNBOOK: self._open_runbook,
            SHOW_FINDING: self._show_finding,
            OPEN_LINK: _ignore,
            SHARE: self.sharing.share,
        }

    async def _why(self, conversation: Conversation) -> None:
        answer = await self.questions.why(conversation.user, *why_arguments(conversation.value))
        findings = answer.diagnosis.findings
        metrics.answers.labels(findings[0].cause if findings else "healthy").inc()
        await conversation.reply(await self.sharing.offer_diagnosis(answer.deployment, answer.diagnosis))

    async def _status(self, conversation: Conversation) -> None:
        async with aclosing(self.questions.status_in_parts(conversation.user, conversation.value)) as parts:
            async for answer in parts:
                message = answer.message(self.slash_command)
                public = answer.limited_to("none").message(self.slash_command)
                await conversation.reply(await self.sharing.offer(message, answer.dags, public))

    async def _eta(self, conversation: Conversation) -> None:
        answer = await self.questions.eta(conversation.user, conversation.value)
        await conversation.reply(await self.sharing.offer(answer.message(), answer.dags))

    async def _when(self, conversation: Conversation) -> None:
        typed = [word for word in words(conversation.value) if word != "--count"]
        count = int(typed.pop()) if len(typed) > 1 and typed[-1].isdecimal() else None
        dag = _one_dag(typed, "when my_dag, or when my_dag 10 for more runs")
        answer = await self.questions.when(conversation.user, dag, count)
        await conversation.reply(await self.sharing.offer(answer.message(), answer.dags))

    async def _check(self, conversation: Conversation) -> None:
        dag = _one_dag(words(conversation.value), "check my_dag")
        answer = await self.questions.check(conversation.user, dag)
        # What is shared quotes no source, because outsiders may read the channel.
        public = replace(answer, report=answer.report.limited_to("none")).message(self.slash_command)
        await conversation.reply(
            await self.sharing.offer(answer.message(self.slash_command), answer.dags, public)
        )

    async def _show_finding(self, conversation: Conversation) -> None:
        answer = await self._clicked_finding(conversation)
        await conversation.reply(await self.sharing.offer_diagnosis(answer.deployment, answer.diagnosis))

    async def _open_runbook(self, conversation: Conversation) -> None:
        answer = await self._clicked_finding(conversation)
        (finding,) = answer.diagnosis.findings
        if finding.root and finding.root.cause == WITHHELD:
            raise UserError("That runbook is for a DAG that you are not allowed to read about.")
        subject, runbook = (finding.root or finding).subject, answer.adviser.runbook(finding)
        name = answer.deployment.qualify(subject.dag_id or subject.name or "Airflow")
        title = Paragraph(say("`{}`: *{}*", name, runbook.title))
        await conversation.show_form(Form("Runbook", (title, *runbook_blocks(runbook))))

    async def _clicked_finding(self, conversation: Conversation) -> WhyAnswer:
        shown = await self.cards.findings.get(conversation.value)
        return await self.questions.about_finding(conversation.user, shown.deployment, shown.finding)


def _one_dag(typed: list[str], usage: str) -> str:
    if len(typed) != 1:
        raise UserError(f"Which DAG? Write: {usage}.")
    return typed[0]


async def _ignore(_conversation: Conversation) -> None:
    """The chat opens a link button's address by itself, but still reports the click."""
