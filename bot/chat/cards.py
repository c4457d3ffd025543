"""Findings as chat messages with their buttons, and the buttons that only show or share."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from bot.access.restrictions import has_readers, hidden_among, routes_into, shown_behind
from bot.access.rights import Rights
from bot.access.withholding import WITHHELD, dags_in, finding_without, without
from bot.advice import layout
from bot.advice.adviser import Adviser, other_findings
from bot.advice.picture import timeline_picture
from bot.chat.router import Router
from bot.core.blocks import Button, Buttons, Form, Message, Note, Paragraph, Picture
from bot.core.errors import UserError
from bot.core.ports import ChatError, Conversation
from bot.core.text import join, listing, person, say
from bot.deployments.fleet import Deployment
from bot.diagnosis.findings import Diagnosis, Finding, Subject
from bot.fixes.service import FixService
from bot.runtime import Runtime
from bot.store.memos import Memos, subject_memo
from bot.store.payloads import PayloadStore

MOST_FIX_BUTTONS = 3
_TIMELINE = "shared-timeline"


@dataclass(frozen=True)
class Shown:
    deployment: str
    finding: Finding


@dataclass(frozen=True)
class Shareable:
    message: Message
    for_outsiders: Message | None = None
    timeline: str | None = None  # a finding on the shelf
    dags: tuple[tuple[str, str], ...] = ()  # those that it names, each with its deployment
    diagnosis: Diagnosis | None = None  # to draw it again for a channel that may not see all of them
    nonce: str = ""  # each answer can be shared once, even if it reads like an earlier one
    asked_about: str | None = None  # which of `dags` its thread will be about, if not all


class Cards:
    def __init__(self, runtime: Runtime, remedies: FixService) -> None:
        self._runtime = runtime
        self._remedies = remedies
        self._findings = PayloadStore(Shown, runtime.database, runtime.clock)
        self._shareables = PayloadStore(Shareable, runtime.database, runtime.clock)

    def install(self, router: Router) -> None:
        router.add_action("runbook", self._open_runbook)
        router.add_action("finding", self._show_finding)
        router.add_action("share", self._share)
        router.add_action("link", _ignore)
        self._runtime.outbox.register(_TIMELINE, self._draw_timeline)

    async def draw(
        self,
        deployment: Deployment,
        finding: Finding,
        *,
        not_checked: Sequence[str] = (),
        with_fixes: bool = True,
        buttons: Sequence[Button] = (),
        more: Sequence[Button] = (),
        opens: Subject | None = None,
    ) -> Message:
        """`opens` is what to link to in Airflow, where the finding's own subject has no page."""
        card = self._adviser(deployment).card(finding, not_checked)
        fixes = await self._fix_buttons(deployment, finding) if with_fixes else ()
        row = Buttons(
            (*fixes, *buttons, *await self._reading_buttons(deployment, finding, opens)), tuple(more)
        )
        return replace(card, blocks=(*card.blocks, row))

    async def answer(self, user: str, deployment: Deployment, diagnosis: Diagnosis) -> Message:
        """A private answer, with the button that shares it. The user may read about the DAG in question."""
        reached = _named_in(diagnosis) - {diagnosis.dag_id or ""}
        diagnosis = without(diagnosis, await self._hidden_from(user, deployment, reached))
        return await self._with_share_button(await self._versions_of(deployment, diagnosis))

    async def shareable(
        self, message: Message, about: Iterable[tuple[Deployment, str | None]] = ()
    ) -> Message:
        """For messages that hold no log text. `about` lists the DAGs that it names."""
        dags = tuple(dict.fromkeys((deployment.name, dag_id) for deployment, dag_id in about if dag_id))
        return await self._with_share_button(Shareable(message, dags=dags))

    async def _versions_of(self, deployment: Deployment, diagnosis: Diagnosis) -> Shareable:
        allowed = diagnosis.limited_to(self._runtime.settings.excerpts)
        pictured = [each for each in allowed.findings[:1] if each.timeline]
        unknown = {each.subject.dag_id for each in allowed.findings if each.cause == "dag-not-found"}
        return Shareable(
            await self._answer(deployment, allowed),
            await self._answer(deployment, diagnosis.limited_to("none")),
            await self._findings.put(Shown(deployment.name, pictured[0])) if pictured else None,
            tuple((deployment.name, dag_id) for dag_id in sorted(_named_in(allowed) - unknown)),
            allowed if has_readers(self._runtime.settings, deployment.name) else None,
            asked_about=diagnosis.dag_id,
        )

    async def _hidden_from(self, user: str, deployment: Deployment, dag_ids: Collection[str]) -> set[str]:
        may_read = await Rights(self._runtime).readable_by(user, deployment.name)
        return await hidden_among(
            self._runtime.settings, deployment, dag_ids, lambda dag_id, tags, _: may_read(dag_id, tags)
        )

    def _adviser(self, deployment: Deployment) -> Adviser:
        return deployment.adviser(self._runtime.library, self._runtime.settings.slack.command)

    async def _answer(self, deployment: Deployment, diagnosis: Diagnosis) -> Message:
        message = self._adviser(deployment).answer(diagnosis)
        if not diagnosis.findings:
            return message
        first = diagnosis.findings[0]
        others = [
            Button(
                f"Also: {self._runtime.library.get(other.cause).title}",
                "finding",
                await self._findings.put(Shown(deployment.name, other)),
            )
            for other in other_findings(diagnosis)
        ]
        buttons = (
            *await self._fix_buttons(deployment, first),
            *await self._reading_buttons(deployment, first),
        )
        return replace(message, blocks=(*message.blocks, Buttons(buttons, tuple(others))))

    async def _fix_buttons(self, deployment: Deployment, finding: Finding) -> tuple[Button, ...]:
        root = finding.root or finding
        offered = await self._remedies.buttons(deployment, finding.fixes or root.fixes)
        return tuple(
            replace(button, style="primary" if position == 0 and _is_safe_bet(button, root) else None)
            for position, button in enumerate(offered[:MOST_FIX_BUTTONS])
        )

    async def _reading_buttons(
        self, deployment: Deployment, finding: Finding, opens: Subject | None = None
    ) -> tuple[Button, ...]:
        if finding.root and finding.root.cause == WITHHELD:
            finding = replace(finding, root=None)
        runbook = Button("Runbook", "runbook", await self._findings.put(Shown(deployment.name, finding)))
        url = self._adviser(deployment).page_of(finding, opens)
        if url is None or finding.cause == "dag-not-found":
            return (runbook,)
        return runbook, Button("Open in Airflow", "link", url=url)

    async def _with_share_button(self, shareable: Shareable) -> Message:
        share = Button(
            "Share", "share", await self._shareables.put(replace(shareable, nonce=uuid.uuid4().hex))
        )
        blocks = shareable.message.blocks
        if blocks and isinstance(row := blocks[-1], Buttons):
            blocks = (*blocks[:-1], replace(row, buttons=(*row.buttons, share)))
        else:
            blocks = (*blocks, Buttons((share,)))
        return replace(shareable.message, blocks=blocks)

    async def _shown(self, conversation: Conversation) -> tuple[Deployment, Finding]:
        shown = await self._findings.get(conversation.value)
        deployment = self._runtime.fleet.named(shown.deployment)
        finding, user = shown.finding, conversation.user
        await self._remedies.require_reader(user, deployment, finding.subject.dag_id)
        own = {finding.subject.dag_id} if finding.cause == "dag-not-found" else set()
        hidden = await self._hidden_from(user, deployment, dags_in(finding) - own)
        if finding.subject.dag_id in hidden:
            raise UserError(
                "Airflow no longer tells me that DAG's tags, so I cannot tell who may read about it."
            )
        return deployment, finding_without(finding, hidden)

    async def _open_runbook(self, conversation: Conversation) -> None:
        deployment, finding = await self._shown(conversation)
        if finding.root and finding.root.cause == WITHHELD:
            raise UserError("That runbook is for a DAG that you are not allowed to read about.")
        subject = (finding.root or finding).subject
        runbook = self._adviser(deployment).runbook(finding)
        name = deployment.qualify(subject.dag_id or subject.name or "Airflow")
        title = Paragraph(say("`{}`: *{}*", name, runbook.title))
        await conversation.show_form(Form("Runbook", (title, *layout.runbook_blocks(runbook))))

    async def _show_finding(self, conversation: Conversation) -> None:
        deployment, finding = await self._shown(conversation)
        diagnosis = Diagnosis(dag_id=finding.subject.dag_id, findings=(finding,))
        await conversation.reply(await self.answer(conversation.user, deployment, diagnosis))

    async def _share(self, conversation: Conversation) -> None:
        key, channel = conversation.value, conversation.place.channel
        shareable = await self._fit_for(channel, await self._shareables.get(key))
        message, notes = shareable.message, [say("Shared by {}", person(conversation.user))]
        if shareable.for_outsiders and not await is_private_to_us(self._runtime, channel):
            message = shareable.for_outsiders
            notes += [say("Log text is left out here.")] if _quotes_logs(shareable) else []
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
            await Memos(self._runtime.database, self._runtime.clock).add(subject_memo(thread), about)
        await conversation.dismiss()
        if shareable.timeline and thread.thread:
            async with self._runtime.database.transaction() as transaction:
                await self._runtime.outbox.show(transaction, _TIMELINE, shareable.timeline, thread)

    async def _fit_for(self, channel: str, shareable: Shareable) -> Shareable:
        """The one who shares may read about restricted DAGs that the channel may not."""
        settings = self._runtime.settings
        routes = await routes_into(settings, self._runtime.directory, channel)
        for deployment in self._runtime.fleet.deployments:
            dag_ids = [dag_id for name, dag_id in shareable.dags if name == deployment.name]
            shows = shown_behind(settings, deployment.name, routes)
            if hidden := await hidden_among(settings, deployment, dag_ids, shows):
                if shareable.diagnosis is None or shareable.diagnosis.dag_id in hidden:
                    raise UserError(
                        f"I did not share it. Only some people may read about {listing(sorted(hidden))}, "
                        "and no route names this channel for that."
                    )
                return await self._versions_of(deployment, without(shareable.diagnosis, hidden))
        return shareable

    async def _draw_timeline(self, key: str, _channel: str) -> Picture:
        return timeline_picture((await self._findings.get(key)).finding)


async def is_private_to_us(runtime: Runtime, channel: str) -> bool:
    """A channel that cannot be looked up may be shared with another organisation."""
    try:
        return not await runtime.directory.is_shared_outside(channel)
    except ChatError:
        return False


def _named_in(diagnosis: Diagnosis) -> set[str]:
    return dags_in(*diagnosis.findings).union(diagnosis.named_dags, filter(None, [diagnosis.dag_id]))


def _quotes_logs(shareable: Shareable) -> bool:
    """The two versions always differ in their buttons, which carry the finding."""
    first, second = (
        [block for block in each.blocks if not isinstance(block, Buttons)] if each else []
        for each in (shareable.message, shareable.for_outsiders)
    )
    return first != second


def _is_safe_bet(button: Button, finding: Finding) -> bool:
    return finding.retry == "helps" and button.action.startswith("fix:retry")


async def _ignore(_conversation: Conversation) -> None:
    """The chat opens a link button's address by itself, but still reports the click."""
