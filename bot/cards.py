"""Findings as chat messages with their buttons, for answers and alerts alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.advice.adviser import Adviser, other_findings
from bot.advice.picture import timeline_picture
from bot.core.blocks import Button, Buttons, Message, Picture
from bot.core.clock import Clock
from bot.deployments.fleet import Deployment
from bot.diagnosis.causes import WITHHELD
from bot.diagnosis.findings import Diagnosis, Finding, Fix, Subject
from bot.diagnosis.rules.ids import DAG_NOT_FOUND
from bot.runbooks import Library
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.payloads import PayloadStore

MOST_FIX_BUTTONS = 3

# The actions of a card's buttons. Posted messages hold them, so they must not change.
OPEN_RUNBOOK, SHOW_FINDING, OPEN_LINK = "runbook", "finding", "link"


class FixButtons(Protocol):
    async def buttons(self, deployment: Deployment, fixes: Sequence[Fix], /) -> Sequence[Button]: ...

    async def later_buttons(
        self, deployment: Deployment, finding: Finding, key: str = "", /
    ) -> list[Button]: ...

    def bulk_retry_button(self, key: str, /) -> Button: ...


@dataclass(frozen=True)
class Shown:
    """What a Runbook button or a timeline refers to."""

    deployment: str
    finding: Finding


class Cards:
    def __init__(
        self, settings: Settings, library: Library, database: Database, clock: Clock, fix_buttons: FixButtons
    ) -> None:
        self._command = settings.slack.command
        self._library = library
        self._offered = fix_buttons
        self.findings = PayloadStore(Shown, database, clock)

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
        row = (*fixes, *buttons, *await self._reading_buttons(deployment, finding, opens))
        return replace(card, blocks=(*card.blocks, Buttons(row, tuple(more))))

    async def draw_diagnosis(self, deployment: Deployment, diagnosis: Diagnosis) -> Message:
        """The first finding's card, with a menu of the others."""
        message = self._adviser(deployment).answer(diagnosis)
        if not diagnosis.findings:
            return message
        first = diagnosis.findings[0]
        menu = [
            Button(
                f"Also: {self._library.get(other.cause).title}",
                SHOW_FINDING,
                await self.findings.put(Shown(deployment.name, other)),
            )
            for other in other_findings(diagnosis)
        ]
        later = await self._offered.later_buttons(deployment, first)
        row = (
            *await self._fix_buttons(deployment, first),
            *later,
            *await self._reading_buttons(deployment, first),
        )
        return replace(message, blocks=(*message.blocks, Buttons(row, tuple(menu))))

    async def timeline(self, key: str, _channel: str) -> Picture:
        """Renders a stored finding's timeline for the outbox."""
        return timeline_picture((await self.findings.get(key)).finding)

    def _adviser(self, deployment: Deployment) -> Adviser:
        return deployment.adviser(self._library, self._command)

    async def _fix_buttons(self, deployment: Deployment, finding: Finding) -> list[Button]:
        """The first is highlighted when it is a retry that should help."""
        root = finding.root or finding
        offered = await self._offered.buttons(deployment, finding.fixes or root.fixes)
        buttons = [replace(button, style=None) for button in offered[:MOST_FIX_BUTTONS]]
        if buttons and root.retry == "helps" and buttons[0].action.startswith("fix:retry"):
            buttons[0] = replace(buttons[0], style="primary")
        return buttons

    async def _reading_buttons(
        self, deployment: Deployment, finding: Finding, opens: Subject | None = None
    ) -> list[Button]:
        if finding.root and finding.root.cause == WITHHELD:
            finding = replace(finding, root=None)
        runbook = Button("Runbook", OPEN_RUNBOOK, await self.findings.put(Shown(deployment.name, finding)))
        url = self._adviser(deployment).page_of(finding, opens)
        if url is None or finding.cause == DAG_NOT_FOUND:
            return [runbook]
        return [runbook, Button("Open in Airflow", OPEN_LINK, url=url)]
