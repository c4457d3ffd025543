"""Draws an incident's message, and the list in its thread, from its current state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from bot.access.restrictions import is_private_to_us
from bot.advice.changes import shared_origin
from bot.advice.picture import timeline_picture
from bot.cards import Cards, FixButtons, Shown
from bot.core.blocks import Block, Button, Buttons, Message, Note, Paragraph, Picture, Preformatted
from bot.core.ports import ChatError, Directory
from bot.core.text import Text, counted, quoted, say
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.causes import WITHHELD
from bot.diagnosis.findings import Finding, Fix, Subject
from bot.fixes.bulk.procedure import FailedRun
from bot.incidents.precedents import Precedents
from bot.incidents.quiet_hours import quiet_until, shared_quiet_hours
from bot.incidents.redaction import Redactor, is_partly_withheld, is_wholly_withheld
from bot.incidents.tables import State
from bot.incidents.view import IncidentView, Line, runs_of, view_by_reference, view_for
from bot.notify.notifier import ALERT, entry_key
from bot.notify.wording import Wording, pings, without_file_name
from bot.runbooks import Library
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.outbox import Entry, outbox
from bot.store.schema import fetch

OPEN_PRIVATELY = "incident"  # the action that answers as `incidents N` does
ADD_NOTE = "add-note"

_LETTERS_IN_A_BLOCK = 2800
_MOST_BLOCKS = 3
_RUNS_NAMED = 20  # more are only counted, unless all belong to one DAG
_STATES: dict[State, str] = {"open": "OPEN", "owed": "OWED", "done": "OVER"}


@dataclass(frozen=True)
class AlertMessages:
    settings: Settings
    database: Database
    fleet: Fleet
    library: Library
    directory: Directory
    redactor: Redactor
    cards: Cards
    fixes: FixButtons
    precedents: Precedents

    async def finding_of(self, view: IncidentView) -> Finding:
        """With what is known from earlier incidents, and no more text than `excerpts` allows."""
        finding = (
            await self.precedents.added_to(view.incident.deployment, view.finding, view.lead.own_key)
            if view.open
            else view.finding
        )
        return finding.limited_to(self.settings.excerpts)

    async def message(self, view: IncidentView, finding: Finding) -> Message:
        deployment = self.fleet.named(view.incident.deployment)
        words = Wording(self.fleet, self.library, view)
        if view.lead.cause == WITHHELD:
            return self._withheld(words)
        return await (self._open if view.open else self._closed)(deployment, words, finding)

    async def _redacted(self, key: str, channel: str) -> IncidentView | None:
        incident_id, _, meant_for = key.partition("/")
        async with self.database.transaction() as transaction:
            view = await view_for(transaction, int(incident_id), meant_for, "alert")
        if view is None or self.fleet.find(view.incident.deployment) is None:
            return None
        return await (await self.redactor.for_channel(channel)).view(view)

    async def render_alert(self, key: str, channel: str) -> Message | None:
        if (view := await self._redacted(key, channel)) is None:
            return None
        allowed = await self.finding_of(view)
        shown = allowed if await self._may_quote_logs(view, channel) else allowed.limited_to("none")
        message = await self.message(view, shown)
        notes = [say("Log text is left out here. `{} why` shows it.", self.settings.slack.command)]
        notes = notes if shown != allowed and view.open else []
        hours = reduce(shared_quiet_hours, (tuple(each.quiet_hours or ()) for each in view.receivers))
        if until := quiet_until(self.settings.alerts, hours, view.incident.opened_at):
            notes.append(say("Quiet hours held it until {}.", until))
        return replace(message, blocks=(*message.blocks, *map(Note, notes)))

    async def render_details(self, key: str, channel: str) -> Message | None:
        view = await self._redacted(key, channel)
        if view is None or is_wholly_withheld(view):
            return None
        return Message(say("*All of incident {}*", view.incident.id), tuple(details(view)))

    async def render_timeline(self, key: str, channel: str) -> Picture | None:
        view = await self._redacted(key, channel)
        return timeline_picture(view.finding) if view and view.finding.timeline else None

    async def _may_quote_logs(self, view: IncidentView, channel: str) -> bool:
        choices = {row.log_text for row in view.receivers}
        if False in choices:
            return False
        if choices == {True} and channel == view.receivers[0].channel:
            return True
        return await is_private_to_us(self.directory, channel)

    def _withheld(self, words: Wording) -> Message:
        """Says that something is wrong, and lets its readers see what."""
        view = words.view
        buttons = [_details_button(view)]
        if not view.open:
            return Message(words.headline, (Buttons(tuple(buttons)), Note(words.handling)))
        if not view.incident.acknowledged_by:
            buttons.append(Button("Acknowledge", "acknowledge", view.as_shown))
        why = say(
            "It began at {}. Operators, and those who may read about it, can open the details.",
            view.began_at,
        )
        body = _paragraphs(words.progress, why, pings(view.mentions))
        return Message(
            words.headline, (*body, Buttons(tuple(buttons), tuple(_menu(view))), Note(words.handling))
        )

    async def _open(self, deployment: Deployment, words: Wording, finding: Finding) -> Message:
        view = words.view
        is_one = len(view.subjects) == 1
        # After a fallback, a retry could load the data twice.
        is_covered = not finding.fixes and "data-is-there" in self.library.get(finding.cause).traits
        least = 2 if is_one and finding.fixes else 1
        buttons = [] if is_covered else await self._bulk_retry(deployment, view, least)
        if runs_of(view.open) and not is_covered and not is_partly_withheld(view):
            buttons += await self.fixes.later_buttons(deployment, finding, view.reference)
        if not view.incident.acknowledged_by:
            buttons.append(Button("Acknowledge", "acknowledge", view.as_shown))
        if is_partly_withheld(view) or (finding.root and finding.root.cause == WITHHELD):
            buttons.append(_details_button(view))
        card = await self.cards.draw(
            deployment,
            replace(_for_the_whole_run(view, finding), summary=without_file_name(finding)),
            not_checked=view.lead.not_checked,
            with_fixes=is_one or not runs_of(view.lines),
            buttons=buttons,
            more=_menu(view),
            opens=subject_to_open(view),
        )
        *diagnosis, row = card.blocks
        owed = say("*{} still owed:* {}.", counted(len(view.owed_runs), "run"), words.owed)
        extent = _paragraphs(words.progress, words.extent, owed if view.owed_runs else Text())
        foot = (*_paragraphs(pings(view.mentions)), row, Note(words.handling))
        if is_one:
            # The card's icon is the runbook's, and a critical DAG outranks that.
            headline = _with_icon(card.headline, words.icon) if view.lead.basis == "read" else words.headline
            return Message(headline, (*diagnosis, *extent, *foot))
        caveat = say("They went wrong alike and at once, but nothing shows that they share a cause.")
        example = say("*For example*{}", _with_icon(card.headline, ""))
        lead_in = _paragraphs(caveat if view.incident.is_burst else Text(), example)
        resource = None if view.incident.is_burst else (finding.root or finding).thing
        headline = say("{} ({})", words.headline, quoted(resource.name)) if resource else words.headline
        if not view.incident.is_burst:
            headline = say("{}{}", headline, shared_origin(finding.root or finding))
        return Message(headline, (*extent, *lead_in, *diagnosis, *foot))

    async def _closed(self, deployment: Deployment, words: Wording, finding: Finding) -> Message:
        view = words.view
        was = say("From {} to {}: {}.", view.began_at, view.last_to_end.ended_at, words.trouble)
        owed, buttons = Text(), []
        if view.owed_runs:
            owed = say("A later run does not load what these missed: {}.", words.owed)
            buttons = await self._bulk_retry(deployment, view, least=1)
            buttons.append(Button("Waive…", "waive", view.reference))
        # The buttons of the old diagnosis would aim at trouble that is over.
        stored = await self.cards.findings.put(Shown(deployment.name, replace(finding, fixes=())))
        row = Buttons(
            (*buttons, Button("Diagnosis", "finding", stored)),
            (
                Button("Add a note…", ADD_NOTE, view.reference),
                Button("Wrong cause?", "wrong-cause", view.reference),
            ),
        )
        return Message(words.headline, (*_paragraphs(was, owed), row, Note(words.handling)))

    async def _bulk_retry(self, deployment: Deployment, view: IncidentView, least: int) -> list[Button]:
        runs = runs_of(view.in_state("open", "owed"))
        if len(runs) < least or is_partly_withheld(view):
            return []
        retry = Fix(remedy="retry", dag_id=runs[0][0], run_id=runs[0][1])
        is_offered = await self.fixes.buttons(deployment, [retry])
        return [self.fixes.bulk_retry_button(view.reference)] if is_offered else []


async def failed_runs_of(database: Database, reference: str) -> list[FailedRun]:
    """The runs that an alert's "Retry runs" button stands for."""
    async with database.transaction() as transaction:
        view = await view_by_reference(transaction, reference)
    if view is None:
        return []
    runs: dict[tuple[str, str], FailedRun] = {}
    for line in sorted(view.in_state("open", "owed"), key=lambda line: line.basis != "read"):
        for ids in runs_of([line]):
            runs.setdefault(ids, FailedRun(view.incident.deployment, *ids, line.basis != "read", line.cause))
    return list(runs.values())


async def link_to_alert(database: Database, directory: Directory, incident_id: int) -> str | None:
    its = outbox.select().filter_by(kind=ALERT).where(outbox.c.key.startswith(entry_key(incident_id, "")))
    async with database.transaction() as transaction:
        entries = await fetch(transaction, Entry, its.order_by(outbox.c.id))
    posted = next((each.posted for each in entries if each.posted), None)
    try:
        return await directory.link_to(posted) if posted else None
    except ChatError:
        return None


def subject_to_open(view: IncidentView) -> Subject:
    """A broken file has no page in Airflow, but the page of a DAG in it shows its import error."""
    finding = view.finding
    subject = finding.root.subject if finding.root and finding.root.cause != WITHHELD else finding.subject
    return replace(subject, dag_id=view.lead.dag_id) if view.lead.kind == "file" else subject


def details(view: IncidentView) -> Iterator[Block]:
    """Fixed-width text holds several times as many lines as a list does, within Slack's limits."""
    lines = list(_detail_lines(view))
    for _ in range(_MOST_BLOCKS):
        taken: list[str] = []
        while lines and sum(len(line) + 1 for line in (*taken, lines[0])) < _LETTERS_IN_A_BLOCK:
            taken.append(lines.pop(0))
        if taken:
            yield Preformatted("\n".join(taken))
    if lines:
        yield Note(say("{} did not fit.", counted(len(lines), "more line")))


def _detail_lines(view: IncidentView) -> Iterator[str]:
    names_runs = len(view.subjects) == 1 or len(runs_of(view.in_state("open", "owed"))) <= _RUNS_NAMED
    for state, label in _STATES.items():
        by_subject: dict[str, list[Line]] = {}
        for line in view.in_state(state):
            by_subject.setdefault(line.subject, []).append(line)
        if by_subject:
            yield label
        for subject, lines in sorted(by_subject.items()):
            yield f"{subject}: {_about(lines, view.incident.cause)}"
            if names_runs and state != "done":
                yield from (f"  {run_id}" for _, run_id in runs_of(lines))


def _about(lines: Sequence[Line], usual_cause: str) -> str:
    runs, failures = runs_of(lines), sum(line.times for line in lines if line.kind == "failure")
    parts = [counted(len(runs), "run")] if runs else []
    parts += [counted(failures, "task")] if failures > len(runs) else []
    parts += dict.fromkeys(line.cause for line in lines if line.cause != usual_cause or not runs)
    bases = {line.basis for line in lines}
    return ", ".join([*parts, *([] if "read" in bases else sorted(bases))])


def _for_the_whole_run(view: IncidentView, finding: Finding) -> Finding:
    """One failure was diagnosed, but its retry must reach the others that this incident has in that run."""
    lead = view.lead
    same_run = [line for line in view.open if (line.subject, line.run_id) == (lead.subject, lead.run_id)]
    if lead.kind != "failure" or sum(line.times for line in same_run if line.kind == "failure") < 2:
        return finding
    task_id = lead.task_id if {line.task_id for line in same_run} == {lead.task_id} else None
    fixes = (
        replace(fix, task_id=task_id, map_index=None)
        if (fix.remedy, fix.run_id) == ("retry", lead.run_id)
        else fix
        for fix in finding.fixes
    )
    return replace(finding, fixes=tuple(fixes))


def _details_button(view: IncidentView) -> Button:
    return Button("Details", OPEN_PRIVATELY, str(view.incident.id))


def _menu(view: IncidentView) -> list[Button]:
    entries = {"End snooze": "end-snooze"} if view.incident.snoozed_until else {"Snooze…": "snooze"}
    entries["Resolve"] = "resolve"
    if len(view.subjects) == 1:
        entries["Expected…"] = "expected"
    entries["Wrong cause?"] = "wrong-cause"
    if view.owed_runs:
        entries["Waive owed runs…"] = "waive"
    return [
        Button(label, action, view.as_shown if action == "resolve" else view.reference)
        for label, action in entries.items()
    ]


def _paragraphs(*texts: Text) -> tuple[Paragraph, ...]:
    return tuple(Paragraph(text) for text in texts if text)


def _with_icon(headline: Text, icon: str) -> Text:
    first, *rest = headline.spans
    return Text((replace(first, value=icon + first.value[1:]), *rest))
