"""Draws an incident's message, and the list in its thread, as things stand now."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.access.redaction import Screen, is_partly_withheld, is_wholly_withheld
from bot.access.withholding import WITHHELD
from bot.advice.picture import timeline_picture
from bot.chat.cards import Cards, Shown, is_private_to_us
from bot.core.blocks import Block, Button, Buttons, Message, Note, Paragraph, Picture, Preformatted
from bot.core.text import Text, counted, quoted, say
from bot.deployments.fleet import Deployment
from bot.diagnosis.findings import Finding, Fix, Subject
from bot.fixes.service import FixService
from bot.incidents.tables import Row
from bot.incidents.view import IncidentView, runs_of, tally_for
from bot.notify.wording import Wording, pings, without_file_name
from bot.runtime import Runtime
from bot.store.payloads import PayloadStore

ALERT = "incident"
DETAILS = "incident-details"
TIMELINE = "incident-timeline"
OPEN_PRIVATELY = "incident"  # the action that answers as `incidents N` does

_LETTERS_IN_A_BLOCK = 2800
_MOST_BLOCKS = 3
_RUNS_NAMED = 20  # more are only counted, unless all belong to one DAG
_STATES = {"open": "OPEN", "owed": "OWED", "done": "OVER"}


def entry_key(incident_id: int, channel: str) -> str:
    """Names the channel that it is meant for, which is not where it appears if that one refuses."""
    return f"{incident_id}/{channel}"


class AlertMessages:
    def __init__(self, runtime: Runtime, remedies: FixService, cards: Cards) -> None:
        self._runtime = runtime
        self._remedies = remedies
        self._cards = cards
        self._findings = PayloadStore(Shown, runtime.database, runtime.clock)
        runtime.outbox.register(ALERT, self._draw_alert)
        runtime.outbox.register(DETAILS, self._draw_details)
        runtime.outbox.register(TIMELINE, self._draw_timeline)

    async def message(self, tally: IncidentView, finding: Finding) -> Message:
        deployment = self._runtime.fleet.named(tally.incident.deployment)
        if tally.lead.cause == WITHHELD:
            return self._withheld(Wording(self._runtime, tally))
        draw = self._open if tally.open else self._closed
        return await draw(deployment, Wording(self._runtime, tally), finding)

    async def _tally(self, key: str) -> IncidentView | None:
        incident_id, _, channel = key.partition("/")
        async with self._runtime.database.transaction() as transaction:
            tally = await tally_for(transaction, int(incident_id), channel, "alert")
        return tally if tally and self._runtime.fleet.find(tally.incident.deployment) else None

    async def _screened(self, key: str, channel: str) -> IncidentView | None:
        tally = await self._tally(key)
        return tally and await (await Screen.of_channel(self._runtime, channel)).tally(tally)

    async def _draw_alert(self, key: str, channel: str) -> Message | None:
        if (tally := await self._screened(key, channel)) is None:
            return None
        allowed = tally.finding.limited_to(self._runtime.settings.excerpts)
        shown = allowed if await self._may_quote_logs(tally, channel) else allowed.limited_to("none")
        message = await self.message(tally, shown)
        if shown == allowed or not tally.open:
            return message
        withheld = Note(say("Log text is left out here. `{} why` shows it.", self._command))
        return replace(message, blocks=(*message.blocks, withheld))

    async def _draw_details(self, key: str, channel: str) -> Message | None:
        tally = await self._screened(key, channel)
        if tally is None or is_wholly_withheld(tally):
            return None
        return Message(say("*All of incident {}*", tally.incident.id), tuple(details(tally)))

    async def _draw_timeline(self, key: str, channel: str) -> Picture | None:
        tally = await self._screened(key, channel)
        return timeline_picture(tally.finding) if tally and tally.finding.timeline else None

    async def _may_quote_logs(self, tally: IncidentView, channel: str) -> bool:
        wishes = {row.log_text for row in tally.audience}
        if False in wishes:
            return False
        if wishes == {True} and channel == tally.audience[0].channel:
            return True
        return await is_private_to_us(self._runtime, channel)

    def _withheld(self, words: Wording) -> Message:
        """Says that something is wrong, and lets its readers see what."""
        tally = words.tally
        buttons = [_details_button(tally)]
        if not tally.open:
            return Message(words.headline, (Buttons(tuple(buttons)), Note(words.handling)))
        if not tally.incident.acknowledged_by:
            buttons.append(Button("Acknowledge", "acknowledge", tally.as_shown))
        why = say(
            "It began at {}. Operators, and those who may read about it, can open the details.",
            tally.began_at,
        )
        body = _paragraphs(words.progress, why, pings(tally.mentions))
        return Message(
            words.headline, (*body, Buttons(tuple(buttons), tuple(_menu(tally))), Note(words.handling))
        )

    async def _open(self, deployment: Deployment, words: Wording, finding: Finding) -> Message:
        tally = words.tally
        is_one = len(tally.subjects) == 1
        buttons = await self._bulk_retry(deployment, tally, least=2 if is_one and finding.fixes else 1)
        if not tally.incident.acknowledged_by:
            buttons.append(Button("Acknowledge", "acknowledge", tally.as_shown))
        if is_partly_withheld(tally) or (finding.root and finding.root.cause == WITHHELD):
            buttons.append(_details_button(tally))
        card = await self._cards.draw(
            deployment,
            replace(_for_the_whole_run(tally, finding), summary=without_file_name(finding)),
            not_checked=tally.lead.not_checked,
            with_fixes=is_one or not runs_of(tally.lines),
            buttons=buttons,
            more=_menu(tally),
            opens=subject_to_open(tally),
        )
        *diagnosis, row = card.blocks
        owed = say("*{} still owed:* {}.", counted(len(tally.owed_runs), "run"), words.owed)
        extent = _paragraphs(words.progress, words.extent, owed if tally.owed_runs else Text())
        foot = (*_paragraphs(pings(tally.mentions)), row, Note(words.handling))
        if is_one:
            # The card's icon is the runbook's, and a critical DAG outranks that.
            headline = _with_icon(card.headline, words.icon) if tally.lead.basis == "read" else words.headline
            return Message(headline, (*diagnosis, *extent, *foot))
        caveat = say("They went wrong alike and at once, but nothing shows that they share a cause.")
        example = say("*For example*{}", _with_icon(card.headline, ""))
        lead_in = _paragraphs(caveat if tally.incident.is_burst else Text(), example)
        thing = None if tally.incident.is_burst else (finding.root or finding).thing
        headline = say("{} ({})", words.headline, quoted(thing.name)) if thing else words.headline
        return Message(headline, (*extent, *lead_in, *diagnosis, *foot))

    async def _closed(self, deployment: Deployment, words: Wording, finding: Finding) -> Message:
        tally = words.tally
        was = say("From {} to {}: {}.", tally.began_at, tally.last_to_end.ended_at, words.trouble)
        debt, buttons = Text(), []
        if tally.owed_runs:
            debt = say("A later run does not load what these missed: {}.", words.owed)
            buttons = await self._bulk_retry(deployment, tally, least=1)
            buttons.append(Button("Waive…", "waive", tally.reference))
        # The buttons of the old diagnosis would aim at trouble that is over.
        shelved = await self._findings.put(Shown(deployment.name, replace(finding, fixes=())))
        row = Buttons(
            (*buttons, Button("Diagnosis", "finding", shelved)),
            (Button("Wrong cause?", "wrong-cause", tally.reference),),
        )
        return Message(words.headline, (*_paragraphs(was, debt), row, Note(words.handling)))

    async def _bulk_retry(self, deployment: Deployment, tally: IncidentView, least: int) -> list[Button]:
        runs = runs_of(tally.in_state("open", "owed"))
        if len(runs) < least or is_partly_withheld(tally):
            return []
        retry = Fix(remedy="retry", dag_id=runs[0][0], run_id=runs[0][1])
        is_offered = await self._remedies.buttons(deployment, [retry])
        return [self._remedies.bulk_retry_button(tally.reference)] if is_offered else []

    @property
    def _command(self) -> str:
        return self._runtime.settings.slack.command


def subject_to_open(tally: IncidentView) -> Subject:
    """A broken file has no page in Airflow, but the page of a DAG in it shows its import error."""
    finding = tally.finding
    subject = finding.root.subject if finding.root and finding.root.cause != WITHHELD else finding.subject
    return replace(subject, dag_id=tally.lead.dag_id) if tally.lead.kind == "file" else subject


def details(tally: IncidentView) -> Iterator[Block]:
    """Fixed-width text holds several times as many lines as a list does, within Slack's limits."""
    lines = list(_detail_lines(tally))
    for _ in range(_MOST_BLOCKS):
        taken: list[str] = []
        while lines and sum(len(line) + 1 for line in (*taken, lines[0])) < _LETTERS_IN_A_BLOCK:
            taken.append(lines.pop(0))
        if taken:
            yield Preformatted("\n".join(taken))
    if lines:
        yield Note(say("{} did not fit.", counted(len(lines), "more line")))


def _detail_lines(tally: IncidentView) -> Iterator[str]:
    names_runs = len(tally.subjects) == 1 or len(runs_of(tally.in_state("open", "owed"))) <= _RUNS_NAMED
    for state, label in _STATES.items():
        by_subject: dict[str, list[Row]] = {}
        for line in tally.in_state(state):
            by_subject.setdefault(line.subject, []).append(line)
        if by_subject:
            yield label
        for subject, lines in sorted(by_subject.items()):
            yield f"{subject}: {_about(lines, tally.incident.cause)}"
            if names_runs and state != "done":
                yield from (f"  {run_id}" for _, run_id in runs_of(lines))


def _about(lines: Sequence[Row], usual_cause: str) -> str:
    runs, failures = runs_of(lines), sum(line.times for line in lines if line.kind == "failure")
    parts = [counted(len(runs), "run")] if runs else []
    parts += [counted(failures, "task")] if failures > len(runs) else []
    parts += dict.fromkeys(line.cause for line in lines if line.cause != usual_cause or not runs)
    bases = {line.basis for line in lines}
    return ", ".join([*parts, *([] if "read" in bases else sorted(bases))])


def _for_the_whole_run(tally: IncidentView, finding: Finding) -> Finding:
    """One failure was diagnosed, but its retry must reach the others that this incident has in that run."""
    lead = tally.lead
    same_run = [line for line in tally.open if (line.subject, line.run_id) == (lead.subject, lead.run_id)]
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


def _details_button(tally: IncidentView) -> Button:
    return Button("Details", OPEN_PRIVATELY, str(tally.incident.id))


def _menu(tally: IncidentView) -> list[Button]:
    entries = {"End snooze": "end-snooze"} if tally.incident.snoozed_until else {"Snooze…": "snooze"}
    entries["Resolve"] = "resolve"
    if len(tally.subjects) == 1:
        entries["Expected…"] = "expected"
    entries["Wrong cause?"] = "wrong-cause"
    if tally.owed_runs:
        entries["Waive owed runs…"] = "waive"
    return [
        Button(label, action, tally.as_shown if action == "resolve" else tally.reference)
        for label, action in entries.items()
    ]


def _paragraphs(*texts: Text) -> tuple[Paragraph, ...]:
    return tuple(Paragraph(text) for text in texts if text)


def _with_icon(headline: Text, icon: str) -> Text:
    first, *rest = headline.spans
    return Text((replace(first, value=icon + first.value[1:]), *rest))
