"""The buttons on an alert that change nothing in Airflow."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from bot.chat.commands.notes import note_form
from bot.chat.router import Handler
from bot.core.blocks import Choice, Form, Message, Note, Paragraph, TextInput
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import Conversation, Directory
from bot.core.text import Text, code, counted, duration, listing, say
from bot.deployments.fleet import Fleet
from bot.incidents.access import IncidentAccess
from bot.incidents.feedback import OTHER_CAUSE, FeedbackStore
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.silences import Matcher, add_mute
from bot.incidents.tables import PENDING, get_incident, locked, occurrences
from bot.incidents.view import IncidentView, subjects_of
from bot.notify.notifier import NO_SNOOZE, Notifier
from bot.notify.reminders import SNOOZE_JOB
from bot.notify.wording import Wording
from bot.runbooks import Library
from bot.settings.fields import parse_duration
from bot.store.database import Database, Transaction
from bot.store.jobs import Jobs
from bot.store.payloads import PayloadStore
from bot.store.schema import update

SNOOZES = ("30m", "1h", "4h", "12h", "1d", "3d", "7d")
MOST_OPTIONS = 100
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class Waiver:
    """The runs that a preview listed, and the newest of their failures."""

    reference: str
    runs: tuple[tuple[str, str], ...]
    newest: int


@dataclass(frozen=True)
class Expectation:
    """The cause and subject that a preview named."""

    reference: str
    subject: str
    cause: str

    @property
    def covers(self) -> sa.ColumnElement[bool]:
        return (occurrences.c.subject == self.subject) & (occurrences.c.cause == self.cause)


@dataclass(frozen=True)
class AlertButtons:
    command: str
    clock: Clock
    database: Database
    jobs: Jobs
    masker: Masker
    directory: Directory
    fleet: Fleet
    library: Library
    lifecycle: Lifecycle
    notifier: Notifier
    feedback: FeedbackStore
    access: IncidentAccess

    @property
    def actions(self) -> dict[str, Handler]:
        return {
            "acknowledge": self._acknowledge,
            "resolve": self._resolve,
            "snooze": self._ask_how_long,
            "snooze-for": self._snooze,
            "end-snooze": self._end_snooze,
            "waive": self._ask_to_waive,
            "waive-runs": self._waive,
            "expected": self._ask_why_expected,
            "expected-because": self._expect,
            "wrong-cause": self._ask_for_the_cause,
            "right-cause": self._take_feedback,
        }

    async def _acknowledge(self, conversation: Conversation) -> None:
        reference, newest = _as_shown(conversation.value)
        view = _still_open(await self.access.to_read(conversation.user, reference))
        async with locked(self.database, view.incident.deployment) as transaction:
            await self._require_unchanged(transaction, view, newest)
            taker = (await get_incident(transaction, view.incident.id)).acknowledged_by
            if taker is None:
                await update(transaction, view.incident, acknowledged_by=conversation.user)
                await self.notifier.refresh(transaction, view.incident.id)
        if taker and taker != conversation.user:
            raise UserError(f"{await self.directory.name_of(taker)} has already acknowledged it.")
        await _confirm_if_private(conversation, view, "acknowledged")

    async def _resolve(self, conversation: Conversation) -> None:
        reference, newest = _as_shown(conversation.value)
        view = _still_open(await self.access.to_silence(conversation.user, reference))
        deployment, shown = view.incident.deployment, view.covers & (occurrences.c.id <= newest)
        async with locked(self.database, deployment) as transaction:
            await self._require_unchanged(transaction, view, newest)
            await self.lifecycle.end(transaction, deployment, shown, "resolved", conversation.user)
        if later := subjects_of(line for line in view.open if line.newest > newest):
            text = say(
                "I resolved what that message showed. Newer trouble in {} is still open.",
                listing(map(code, later)),
            )
            await conversation.reply(Message(text))
        else:
            resolved = say("Incident {} is resolved.", view.incident.id)
            await conversation.show_form(note_form(view, "Resolved", resolved))

    async def _require_unchanged(self, transaction: Transaction, view: IncidentView, newest: int) -> None:
        is_left = sa.exists().where(view.covers, occurrences.c.id <= newest, occurrences.c.state == "open")
        if not await transaction.scalar(sa.select(is_left)):
            fresh = f"{self.command} incidents {view.incident.id}"
            raise UserError(
                f"What that message showed is over, so I did nothing. {fresh} shows how it stands now."
            )

    async def _ask_how_long(self, conversation: Conversation) -> None:
        view = _still_open(await self.access.to_silence(conversation.user, conversation.value))
        lengths = Choice("length", "For", {each: duration(parse_duration(each)) for each in SNOOZES}, ("1h",))
        effect = Note(say("I send no reminders meanwhile. If it is still open then, I tell you."))
        blocks = (self._about(view), lengths, effect)
        await conversation.show_form(Form("Snooze", blocks, "Snooze", "snooze-for", view.reference))

    async def _snooze(self, conversation: Conversation) -> None:
        view = _still_open(await self.access.to_silence(conversation.user, conversation.value))
        chosen = _typed(conversation, "length")
        until = self.clock() + (parse_duration(chosen) if chosen in SNOOZES else timedelta(hours=1))
        incident = view.incident
        async with locked(self.database, incident.deployment) as transaction:
            if (await get_incident(transaction, incident.id)).closed_at:
                raise UserError(f"Incident {incident.id} is already closed.")
            await update(transaction, incident, snoozed_until=until, snoozed_by=conversation.user)
            await self.jobs.schedule(transaction, SNOOZE_JOB, str(incident.id), due=until)
            await self.notifier.refresh(transaction, incident.id)
        await _done(conversation, "Snooze", say("Snoozed until {}.", until))

    async def _end_snooze(self, conversation: Conversation) -> None:
        """Anyone may, since it silences nothing."""
        view = await self.access.to_read(conversation.user, conversation.value)
        incident = view.incident
        if not incident.snoozed_until:
            raise UserError(f"Incident {incident.id} is not snoozed.")
        async with locked(self.database, incident.deployment) as transaction:
            await update(transaction, incident, **NO_SNOOZE)
            await self.notifier.schedule_reminder(transaction, incident.id)
            await self.notifier.refresh(transaction, incident.id)
        await _confirm_if_private(conversation, view, "no longer snoozed")

    async def _ask_to_waive(self, conversation: Conversation) -> None:
        view = await self.access.to_silence(conversation.user, conversation.value)
        if not view.owed_runs:
            raise UserError("No run of this incident is owed any more.")
        runs, owed = counted(len(view.owed_runs), "run"), Wording(self.fleet, self.library, view).owed
        blocks = (
            Paragraph(say("*Stop listing {} as owed:* {}.", runs, owed)),
            Note(say("Nothing changes in Airflow, and whatever they would have loaded stays missing.")),
        )
        newest = max(line.newest for line in view.in_state("owed"))
        waiver = await PayloadStore(Waiver, self.database, self.clock).put(
            Waiver(view.reference, tuple(view.owed_runs), newest)
        )
        await conversation.show_form(Form("Waive runs", blocks, "Waive", "waive-runs", waiver))

    async def _waive(self, conversation: Conversation) -> None:
        waiver, column = (
            await PayloadStore(Waiver, self.database, self.clock).get(conversation.value),
            occurrences.c,
        )
        view = await self.access.to_silence(conversation.user, waiver.reference)
        async with locked(self.database, view.incident.deployment) as transaction:
            waived = await transaction.execute(
                occurrences.update()
                .where(view.covers, column.state == "owed", column.id <= waiver.newest)
                .where(sa.tuple_(column.subject, column.run_id).in_(waiver.runs))
                .values(state="done", waived_by=conversation.user)
                .returning(column.subject, column.run_id)
            )
            runs = {tuple(row) for row in waived}
            await self.notifier.refresh(transaction, view.incident.id)
        text = say("Waived {}.", counted(len(runs), "run")) if runs else say("Those are no longer owed.")
        if others := set(view.owed_runs) - set(waiver.runs):
            text = say(
                "{} {} still owed: the preview did not show that.",
                text,
                counted(len(others), "newer run is", "newer runs are"),
            )
        await _done(conversation, "Waive runs", text)

    async def _ask_why_expected(self, conversation: Conversation) -> None:
        view = await self.access.to_silence(conversation.user, conversation.value)
        if len(view.subjects) > 1:
            raise UserError("This incident now covers several DAGs. Use mute, or tag each DAG.")
        accepted = Expectation(view.reference, view.subjects[0], view.lead.cause)
        owing = (
            sa.select(occurrences.c.run_id)
            .filter_by(deployment=view.incident.deployment, owes_a_run=True)
            .where(accepted.covers, occurrences.c.state.in_(PENDING))
        )
        async with self.database.transaction() as transaction:
            runs = set(await transaction.scalars(owing))
        effect = say(
            "I will never again alert on `{}` for `{}`. Other causes still alert.",
            accepted.cause,
            accepted.subject,
        )
        if runs:
            effect = say(
                "{} I also stop listing its {} with this cause.", effect, counted(len(runs), "failed run")
            )
        blocks = (Paragraph(effect), TextInput("reason", "Why is it expected?"))
        stored = await PayloadStore(Expectation, self.database, self.clock).put(accepted)
        await conversation.show_form(Form("Expected", blocks, "Accept it", "expected-because", stored))

    async def _expect(self, conversation: Conversation) -> None:
        user = conversation.user
        accepted = await PayloadStore(Expectation, self.database, self.clock).get(conversation.value)
        deployment = (await self.access.to_silence(user, accepted.reference)).incident.deployment
        matcher = Matcher(deployment, accepted.subject)
        reason = self.masker.mask(_typed(conversation, "reason"))
        async with locked(self.database, deployment) as transaction:
            await add_mute(
                transaction, matcher, accepted.cause, author=user, reason=reason, created_at=self.clock()
            )
            await self.lifecycle.end(transaction, deployment, accepted.covers, "expected", user)
        name = self.fleet.named(deployment).qualify(accepted.subject)
        undo = f"{self.command} unmute {name} {accepted.cause}"
        await _done(conversation, "Expected", say("Accepted. `{}` takes it back.", undo))

    async def _ask_for_the_cause(self, conversation: Conversation) -> None:
        view = await self.access.to_read(conversation.user, conversation.value)
        runbooks = self.library.runbooks
        options = {OTHER_CAUSE: "Something else, or I do not know"}
        options |= {
            cause: f"{cause}: {runbooks[cause].title}" for cause in sorted(runbooks)[: MOST_OPTIONS - 1]
        }
        blocks = (
            Paragraph(say("I said `{}`.", view.lead.cause)),
            Choice("cause", "What was it?", options, (OTHER_CAUSE,)),
            TextInput("note", "What showed you that?", optional=True),
            Note(say("This is kept in my database with the evidence that I saw, and is sent nowhere.")),
        )
        await conversation.show_form(Form("Wrong cause?", blocks, "Save", "right-cause", view.reference))

    async def _take_feedback(self, conversation: Conversation) -> None:
        view = await self.access.to_read(conversation.user, conversation.value)
        cause = _typed(conversation, "cause") or OTHER_CAUSE
        await self.feedback.add(view.incident, conversation.user, cause, _typed(conversation, "note"))
        await _done(conversation, "Wrong cause?", say("Saved, thank you. `dagmedic feedback` exports it."))

    def _about(self, view: IncidentView) -> Paragraph:
        return Paragraph(Wording(self.fleet, self.library, view).headline)


def _still_open(view: IncidentView) -> IncidentView:
    if not view.open:
        raise UserError(f"Incident {view.incident.id} is already closed.")
    return view


def _as_shown(value: str) -> tuple[str, int]:
    """The reference, and the newest occurrence that the button's message showed, if it says."""
    reference, _, newest = value.partition("@")
    return reference, min(int(newest), _LARGEST_ID) if newest.isdecimal() else _LARGEST_ID


def _typed(conversation: Conversation, name: str) -> str:
    return next(iter(conversation.inputs.get(name, ())), "").strip()


async def _done(conversation: Conversation, title: str, text: Text) -> None:
    await conversation.show_form(Form(title, (Paragraph(text),)))


async def _confirm_if_private(conversation: Conversation, view: IncidentView, result: str) -> None:
    """A public alert shows the change by itself. A private copy of one cannot."""
    if not view.receivers:
        await conversation.reply(Message(say("Incident {} is {}.", view.incident.id, result)))
