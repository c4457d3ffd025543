"""The buttons on an alert that change nothing in Airflow."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from bot.access.incidents import Access
from bot.chat.router import Router
from bot.core.blocks import Choice, Form, Message, Note, Paragraph, TextInput
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, code, counted, duration, listing, say
from bot.incidents.feedback import store_feedback
from bot.incidents.lifecycle import Ledger, lock_incidents
from bot.incidents.tables import mutes, occurrences
from bot.incidents.view import IncidentView, subjects_of
from bot.notify.notifier import NO_SNOOZE, Notifier, change_incident, incident_row
from bot.notify.reminders import SNOOZE_JOB
from bot.notify.wording import Wording
from bot.runtime import Runtime
from bot.settings.fields import parse_duration
from bot.store.database import Transaction
from bot.store.payloads import PayloadStore

SNOOZES = ("30m", "1h", "4h", "12h", "1d", "3d", "7d")
OTHER_CAUSE = "other"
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


class Actions:
    def __init__(self, runtime: Runtime, ledger: Ledger, notifier: Notifier, access: Access) -> None:
        self._runtime = runtime
        self._ledger = ledger
        self._notifier = notifier
        self._access = access
        self._waivers = PayloadStore(Waiver, runtime.database, runtime.clock)
        self._expectations = PayloadStore(Expectation, runtime.database, runtime.clock)

    def install(self, router: Router) -> None:
        for name, handler in {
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
        }.items():
            router.add_action(name, handler)

    async def _acknowledge(self, conversation: Conversation) -> None:
        reference, newest = _as_shown(conversation.value)
        tally = _still_open(await self._access.to_read(conversation.user, reference))
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, tally.incident.deployment)
            await self._require_unchanged(transaction, tally, newest)
            taker = (await incident_row(transaction, tally.incident.id)).acknowledged_by
            if taker is None:
                await change_incident(transaction, tally.incident.id, acknowledged_by=conversation.user)
                await self._notifier.refresh(transaction, tally.incident.id)
        if taker not in (None, conversation.user):
            raise UserError(f"{await self._runtime.directory.name_of(taker)} has already acknowledged it.")
        await _confirm_if_private(conversation, tally, "acknowledged")

    async def _resolve(self, conversation: Conversation) -> None:
        reference, newest = _as_shown(conversation.value)
        tally = _still_open(await self._access.to_quieten(conversation.user, reference))
        deployment, shown = tally.incident.deployment, tally.covers & (occurrences.c.id <= newest)
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment)
            await self._require_unchanged(transaction, tally, newest)
            await self._ledger.end(transaction, deployment, shown, "resolved", conversation.user)
        if later := subjects_of(line for line in tally.open if line.newest > newest):
            text = say(
                "I resolved what that message showed. Newer trouble in {} is still open.",
                listing(map(code, later)),
            )
            await conversation.reply(Message(text))
        else:
            await _confirm_if_private(conversation, tally, "resolved")

    async def _require_unchanged(self, transaction: Transaction, tally: IncidentView, newest: int) -> None:
        is_left = sa.exists().where(tally.covers, occurrences.c.id <= newest, occurrences.c.state == "open")
        if not await transaction.scalar(sa.select(is_left)):
            fresh = f"{self._runtime.settings.slack.command} incidents {tally.incident.id}"
            raise UserError(
                f"What that message showed is over, so I did nothing. {fresh} shows how it stands now."
            )

    async def _ask_how_long(self, conversation: Conversation) -> None:
        tally = _still_open(await self._access.to_quieten(conversation.user, conversation.value))
        lengths = Choice("length", "For", {each: duration(parse_duration(each)) for each in SNOOZES}, ("1h",))
        effect = Note(say("I send no reminders meanwhile. If it is still open then, I tell you."))
        blocks = (self._about(tally), lengths, effect)
        await conversation.show_form(Form("Snooze", blocks, "Snooze", "snooze-for", tally.reference))

    async def _snooze(self, conversation: Conversation) -> None:
        tally = _still_open(await self._access.to_quieten(conversation.user, conversation.value))
        chosen = _typed(conversation, "length")
        until = self._runtime.clock() + (parse_duration(chosen) if chosen in SNOOZES else timedelta(hours=1))
        incident = tally.incident
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, incident.deployment)
            if (await incident_row(transaction, incident.id)).closed_at:
                raise UserError(f"Incident {incident.id} is already closed.")
            await change_incident(transaction, incident.id, snoozed_until=until, snoozed_by=conversation.user)
            await self._runtime.jobs.schedule(transaction, SNOOZE_JOB, str(incident.id), due=until)
            await self._notifier.refresh(transaction, incident.id)
        await _done(conversation, "Snooze", say("Snoozed until {}.", until))

    async def _end_snooze(self, conversation: Conversation) -> None:
        """Anyone may, as it only makes the bot louder."""
        tally = await self._access.to_read(conversation.user, conversation.value)
        incident = tally.incident
        if not incident.snoozed_until:
            raise UserError(f"Incident {incident.id} is not snoozed.")
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, incident.deployment)
            await change_incident(transaction, incident.id, **NO_SNOOZE)
            await self._notifier.schedule_reminder(transaction, incident.id)
            await self._notifier.refresh(transaction, incident.id)
        await _confirm_if_private(conversation, tally, "no longer snoozed")

    async def _ask_to_waive(self, conversation: Conversation) -> None:
        tally = await self._access.to_quieten(conversation.user, conversation.value)
        if not tally.owed_runs:
            raise UserError("No run of this incident is owed any more.")
        runs, owed = counted(len(tally.owed_runs), "run"), Wording(self._runtime, tally).owed
        blocks = (
            Paragraph(say("*Stop listing {} as owed:* {}.", runs, owed)),
            Note(say("Nothing changes in Airflow, and whatever they would have loaded stays missing.")),
        )
        newest = max(line.newest for line in tally.in_state("owed"))
        waiver = await self._waivers.put(Waiver(tally.reference, tuple(tally.owed_runs), newest))
        await conversation.show_form(Form("Waive runs", blocks, "Waive", "waive-runs", waiver))

    async def _waive(self, conversation: Conversation) -> None:
        waiver, column = await self._waivers.get(conversation.value), occurrences.c
        tally = await self._access.to_quieten(conversation.user, waiver.reference)
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, tally.incident.deployment)
            waived = await transaction.execute(
                occurrences.update()
                .where(tally.covers, column.state == "owed", column.id <= waiver.newest)
                .where(sa.tuple_(column.subject, column.run_id).in_(waiver.runs))
                .values(state="done", waived_by=conversation.user)
                .returning(column.subject, column.run_id)
            )
            runs = {tuple(row) for row in waived}
            await self._notifier.refresh(transaction, tally.incident.id)
        text = say("Waived {}.", counted(len(runs), "run")) if runs else say("Those are no longer owed.")
        if others := set(tally.owed_runs) - set(waiver.runs):
            text = say(
                "{} {} still owed: the preview did not show that.",
                text,
                counted(len(others), "newer run is", "newer runs are"),
            )
        await _done(conversation, "Waive runs", text)

    async def _ask_why_expected(self, conversation: Conversation) -> None:
        tally = await self._access.to_quieten(conversation.user, conversation.value)
        if len(tally.subjects) > 1:
            raise UserError("This incident now covers several DAGs. Use mute, or tag each DAG.")
        accepted = Expectation(tally.reference, tally.subjects[0], tally.lead.cause)
        owing = (
            sa.select(occurrences.c.run_id)
            .filter_by(deployment=tally.incident.deployment, owes_a_run=True)
            .where(accepted.covers, occurrences.c.state.in_(("open", "owed")))
        )
        async with self._runtime.database.transaction() as transaction:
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
        await conversation.show_form(
            Form("Expected", blocks, "Accept it", "expected-because", await self._expectations.put(accepted))
        )

    async def _expect(self, conversation: Conversation) -> None:
        runtime, user = self._runtime, conversation.user
        accepted = await self._expectations.get(conversation.value)
        deployment = (await self._access.to_quieten(user, accepted.reference)).incident.deployment
        key = {"deployment": deployment, "pattern": accepted.subject, "cause": accepted.cause}
        reason = runtime.masker.mask(_typed(conversation, "reason"))
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment)
            await transaction.execute(mutes.delete().filter_by(**key))
            await transaction.execute(
                mutes.insert().values(**key, author=user, reason=reason, created_at=runtime.clock())
            )
            await self._ledger.end(transaction, deployment, accepted.covers, "expected", user)
        name = runtime.fleet.named(deployment).qualify(accepted.subject)
        undo = f"{runtime.settings.slack.command} unmute {name} {accepted.cause}"
        await _done(conversation, "Expected", say("Accepted. `{}` takes it back.", undo))

    async def _ask_for_the_cause(self, conversation: Conversation) -> None:
        tally = await self._access.to_read(conversation.user, conversation.value)
        runbooks = self._runtime.library.runbooks
        options = {OTHER_CAUSE: "Something else, or I do not know"}
        options |= {
            cause: f"{cause}: {runbooks[cause].title}" for cause in sorted(runbooks)[: MOST_OPTIONS - 1]
        }
        blocks = (
            Paragraph(say("I said `{}`.", tally.lead.cause)),
            Choice("cause", "What was it?", options, (OTHER_CAUSE,)),
            TextInput("note", "What showed you that?", optional=True),
            Note(say("This is kept in my database with the evidence that I saw, and is sent nowhere.")),
        )
        await conversation.show_form(Form("Wrong cause?", blocks, "Save", "right-cause", tally.reference))

    async def _take_feedback(self, conversation: Conversation) -> None:
        tally = await self._access.to_read(conversation.user, conversation.value)
        cause = _typed(conversation, "cause") or OTHER_CAUSE
        await store_feedback(self._runtime, tally, conversation.user, cause, _typed(conversation, "note"))
        await _done(conversation, "Wrong cause?", say("Saved, thank you. `dagmedic feedback` exports it."))

    def _about(self, tally: IncidentView) -> Paragraph:
        return Paragraph(Wording(self._runtime, tally).headline)


def _still_open(tally: IncidentView) -> IncidentView:
    if not tally.open:
        raise UserError(f"Incident {tally.incident.id} is already closed.")
    return tally


def _as_shown(value: str) -> tuple[str, int]:
    """The reference, and the newest occurrence that the button's message showed, if it says."""
    reference, _, newest = value.partition("@")
    return reference, min(int(newest), _LARGEST_ID) if newest.isdecimal() else _LARGEST_ID


def _typed(conversation: Conversation, name: str) -> str:
    return next(iter(conversation.inputs.get(name, ())), "").strip()


async def _done(conversation: Conversation, title: str, text: Text) -> None:
    await conversation.show_form(Form(title, (Paragraph(text),)))


async def _confirm_if_private(conversation: Conversation, tally: IncidentView, deed: str) -> None:
    """A public alert shows the change by itself. A private copy of one cannot."""
    if not tally.audience:
        await conversation.reply(Message(say("Incident {} is {}.", tally.incident.id, deed)))
