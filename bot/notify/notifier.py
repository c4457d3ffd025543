"""Opens and closes an incident as its occurrences do, and queues the messages and pages for each change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.core.blocks import Message
from bot.core.clock import Clock
from bot.core.ports import Place
from bot.core.text import Text, counted, join, say
from bot.deployments.fleet import Fleet
from bot.incidents.alert import Alert
from bot.incidents.quiet_hours import quiet_until
from bot.incidents.redaction import Redactor
from bot.incidents.silences import active_silences
from bot.incidents.tables import Incident, Receiver, get_incident, occurrences, receivers
from bot.incidents.view import mentions_of, view_for
from bot.notify.receiver_state import ReceiverState, update_receivers
from bot.notify.wording import Wording, pings
from bot.runbooks import Library
from bot.settings.model import Settings
from bot.store.database import Transaction
from bot.store.jobs import Jobs
from bot.store.outbox import Outbox, Under
from bot.store.schema import fetch, update

# The outbox kinds of an alert, and of the two entries in its thread.
ALERT = "incident"
DETAILS = "incident-details"
TIMELINE = "incident-timeline"

REMINDER_JOB = "incident-reminder"
PAGE_JOB = "page"
QUIET_HOURS_JOB = "quiet-hours-end"
STARTUP_SUMMARY = "first-look"  # a job, and an outbox kind
SUMMARY_DELAY = timedelta(seconds=10)  # for the rechecks that tell which old failures are over already

EPISODES_ANNOUNCED = 2  # after these it is flapping, and only its message changes
FORGOTTEN_AFTER = timedelta(hours=6)  # an edit to an older message would go unseen
NO_SNOOZE = {"snoozed_until": None, "snoozed_by": None}


def entry_key(incident_id: int, channel: str) -> str:
    """Names the channel that it is meant for, which is not where it appears if that one refuses."""
    return f"{incident_id}/{channel}"


@dataclass(frozen=True)
class Notifier:
    """Every method needs the deployment's lock."""

    settings: Settings
    clock: Clock
    jobs: Jobs
    outbox: Outbox
    fleet: Fleet
    library: Library
    redactor: Redactor

    async def grew(self, transaction: Transaction, incident_id: int, alert: Alert) -> None:
        before, now = await get_incident(transaction, incident_id), self.clock()
        if not (before.closed_at or before.snoozed_until) and now - before.grew_at > FORGOTTEN_AFTER:
            name = await self.redactor.names(transaction, before.deployment, [alert])
            again = say("It happened again to {}, at {}.", name, alert.happened_at)
            await self.call_out(transaction, before, f"again/{now}", again, about=[alert.subject])
        await update(transaction, before, grew_at=now)
        await self.refresh(transaction, incident_id)
        await self.schedule_reminder(transaction, incident_id)  # it may have just become critical

    async def refresh(self, transaction: Transaction, incident_id: int, *, if_over: bool = False) -> None:
        """Brings every receiver up to date. `if_over` also reports what ended before they were told."""
        incident = await get_incident(transaction, incident_id)
        is_its = occurrences.c.incident_id == incident_id
        is_open = sa.case((occurrences.c.state == "open", 1), else_=0)
        is_critical = sa.case((occurrences.c.severity == "critical", is_open), else_=0)
        counts = await transaction.execute(
            sa.select(occurrences.c.subject, sa.func.count(), sa.func.max(is_open), sa.func.max(is_critical))
            .where(is_its)
            .group_by(occurrences.c.subject)
        )
        rows = counts.all()
        sizes = {subject: size for subject, size, _, _ in rows}
        firing = {subject for subject, _, any_open, _ in rows if any_open}
        critical = {subject for subject, _, _, any_critical in rows if any_critical}
        everyone = [
            row
            for row in await _receivers_of(transaction, incident_id)
            if row.subject in sizes and not (row.inherited or row.mode == "digest")
        ]
        quiet = self._quiet(everyone)
        muted = await self._muted(transaction, incident, everyone) | quiet.keys()
        states = [
            ReceiverState(its, firing, muted, sizes.keys() if if_over else firing | _kept_for_later(its))
            for its in _by_destination(everyone)
        ]
        waiting = (row for row in everyone if row.subject in firing or not row.told)
        if ends := [quiet[row.id] for row in waiting if row.id in quiet]:
            await self.jobs.schedule(transaction, QUIET_HOURS_JOB, str(incident_id), due=min(ends))
        await self._open_or_close(transaction, incident, states, is_open=bool(firing))
        for state in states:
            await state.store(transaction)
            if state.shown and state.mode == "webhook":
                await self.jobs.schedule(transaction, PAGE_JOB, f"{incident_id}/{state.channel}")
            elif state.shown:
                await self._show(transaction, incident_id, state, sum(sizes[r.subject] for r in state.shown))
                await self._announce(transaction, incident, state)
        if not incident.closed_at and _turns_urgent(everyone, firing, critical, muted):
            await self._take_back(transaction, incident, firing)
        if any(state.newly_firing for state in states):
            await self.schedule_reminder(transaction, incident_id)
        if await transaction.scalar(sa.select(sa.exists().where(is_its, occurrences.c.inherited))):
            due = self.clock() + SUMMARY_DELAY
            await self.jobs.schedule(transaction, STARTUP_SUMMARY, incident.deployment, due=due)

    async def call_out(
        self,
        transaction: Transaction,
        incident: Incident,
        key: str,
        text: Text,
        *,
        about: Collection[str],
        also: Sequence[str] = (),
    ) -> None:
        """A reply that pings those subjects' people, in each channel that has them open and unmuted."""
        for rows in await self._listening(transaction, incident, about):
            await self._ping(transaction, rows, key, text, [*also, *mentions_of(rows)])

    async def note(
        self, transaction: Transaction, incident: Incident, key: str, text: Text, *, about: Collection[str]
    ) -> None:
        """Like `call_out`, but it pings nobody."""
        for rows in await self._listening(transaction, incident, about):
            await self._ping(transaction, rows, key, text, ())

    async def remind(self, transaction: Transaction, incident: Incident, about: Collection[str]) -> None:
        """Once in each channel. One that is muted or in quiet hours keeps its reminder for later."""
        everyone = await _receivers_of(transaction, incident.id)
        reminded = {row.channel for row in everyone if row.reminded}
        # A channel that has not had the alert yet starts its wait when it does.
        due_one = [row for row in everyone if row.mode == "alert" and row.in_trouble and not row.reminded]
        if quiet := self._quiet(due_one):
            await self.jobs.schedule(transaction, REMINDER_JOB, str(incident.id), due=min(quiet.values()))
        age = self.clock() - incident.opened_at
        text = say("⏰ Nobody has acknowledged this, after {}. I will not remind you again.", age)
        for rows in await self._listening(transaction, incident, about):
            if rows[0].channel not in reminded:
                people = mentions_of(rows) or self.settings.operators
                await self._ping(transaction, rows, "reminder", text, people)
                await update_receivers(transaction, rows, reminded=True)

    async def schedule_reminder(self, transaction: Transaction, incident_id: int) -> None:
        due = self.clock() + self.settings.alerts.remind_after
        await self.jobs.schedule(transaction, REMINDER_JOB, str(incident_id), due=due)

    async def _open_or_close(
        self, transaction: Transaction, incident: Incident, states: Sequence[ReceiverState], *, is_open: bool
    ) -> None:
        """A snooze and an acknowledgement last for one episode, even if a muted DAG keeps it open."""
        changes: dict[str, object] = {}
        was_heard, is_heard = any(state.was_open for state in states), any(state.is_open for state in states)
        if is_open and incident.closed_at:
            changes |= {"closed_at": None, "episode": incident.episode + 1, "acknowledged_by": None}
        if not is_open and not incident.closed_at:
            changes |= {"closed_at": self.clock(), **NO_SNOOZE}
        if was_heard and not is_heard:
            changes |= NO_SNOOZE
        if not was_heard and any(state.comes_back for state in states):
            changes["acknowledged_by"] = None
        if changes:
            await update(transaction, incident, **changes)

    async def _take_back(self, transaction: Transaction, incident: Incident, firing: Collection[str]) -> None:
        """Whoever acknowledged or snoozed a lesser incident did not mean to stop this page."""
        if takers := list(filter(None, [incident.acknowledged_by, incident.snoozed_by])):
            await update(transaction, incident, acknowledged_by=None, **NO_SNOOZE)
            text = say("This has become more urgent, so it needs a new acknowledgement. {}", pings(takers))
            await self.note(transaction, incident, f"urgent/{self.clock()}", text, about=firing)

    async def _show(
        self, transaction: Transaction, incident_id: int, state: ReceiverState, size: int
    ) -> None:
        key = entry_key(incident_id, state.channel)
        thread = Under(ALERT, key, state.channel)
        await self.outbox.show(transaction, ALERT, key, Place(state.channel))
        if size > 1:
            await self.outbox.show(transaction, DETAILS, key, thread)
        if not state.told:
            view = await view_for(transaction, incident_id, state.channel, "alert")
            if view and view.finding.timeline:
                await self.outbox.show(transaction, TIMELINE, key, thread)

    async def _announce(self, transaction: Transaction, incident: Incident, state: ReceiverState) -> None:
        """An edit notifies nobody, so each change of state is also said in the alert's thread."""
        if not state.told:
            return
        if released := state.released:
            names = await self.redactor.names(transaction, incident.deployment, released)
            hold = "The quiet time" if released[0].quiet_hours else "The mute"
            text = say("🔔 {} is over, and this still affects {}.", hold, names)
            key = f"unmuted/{released[0].id}/{self.clock()}"
            await self._ping(transaction, released, key, text, mentions_of(released), broadcast=True)
        elif state.comes_back:
            await self._announce_return(transaction, incident, state)
        elif state.is_open:
            await self._call_newcomers(transaction, incident, state)
        elif state.was_open:
            await self._announce_end(transaction, incident, state)

    async def _announce_end(self, transaction: Transaction, incident: Incident, state: ReceiverState) -> None:
        view = await view_for(transaction, incident.id, state.channel, "alert")
        if view and state.episode <= EPISODES_ANNOUNCED:
            headline = Wording(
                self.fleet, self.library, await self.redactor.view_within(transaction, view)
            ).headline
            await self._ping(transaction, state.told, f"closed/{state.episode}", headline, ())

    async def _announce_return(
        self, transaction: Transaction, incident: Incident, state: ReceiverState
    ) -> None:
        text = say("It is back.")
        if incident.closed_at:
            text = say("It is back, {} after it closed.", self.clock() - incident.closed_at)
        if newcomers := [row for row in state.newly_firing if not row.told]:
            names = await self.redactor.names(transaction, incident.deployment, newcomers)
            text = say("{} It now affects {}.", text, names)
        elif state.episode == EPISODES_ANNOUNCED + 1:
            times = counted(EPISODES_ANNOUNCED, "time")
            text = say("It has come back {}. From now on I only update the message above.", times)
        elif state.episode > EPISODES_ANNOUNCED:
            return
        people = [*filter(None, [incident.acknowledged_by]), *mentions_of(state.newly_firing)]
        await self._ping(transaction, state.newly_firing, f"back/{state.episode}", text, people)

    async def _call_newcomers(
        self, transaction: Transaction, incident: Incident, state: ReceiverState
    ) -> None:
        pinged = set(mentions_of(state.told))
        for row in state.newly_firing:
            if newcomers := [each for each in row.mentions if each not in pinged]:
                pinged.update(newcomers)
                name = await self.redactor.names(transaction, incident.deployment, [row])
                call = say("{} This now affects {} too.", pings(newcomers), name)
                await self._ping(transaction, [row], f"joined/{row.id}", call, ())

    async def _listening(
        self, transaction: Transaction, incident: Incident, about: Collection[str]
    ) -> list[list[Receiver]]:
        everyone = await _receivers_of(transaction, incident.id)
        rows = [row for row in everyone if row.mode == "alert" and row.in_trouble and row.subject in about]
        muted = await self._muted(transaction, incident, rows) | self._quiet(rows).keys()
        return _by_destination([row for row in rows if row.id not in muted])

    def _quiet(self, everyone: Sequence[Receiver]) -> dict[int, datetime]:
        """When the quiet hours end, for each receiver that is in them."""
        hours = {row.id: tuple(row.quiet_hours) for row in everyone if row.quiet_hours}
        ends = {each: quiet_until(self.settings.alerts, each, self.clock()) for each in set(hours.values())}
        return {number: end for number, each in hours.items() if (end := ends[each])}

    async def _muted(
        self, transaction: Transaction, incident: Incident, everyone: Sequence[Receiver]
    ) -> set[int]:
        if not everyone:
            return set()
        silences = await active_silences(transaction, self.clock())
        return {row.id for row in everyone if silences.is_muted(incident.deployment, row.subject, row.dag_id)}

    async def _ping(
        self,
        transaction: Transaction,
        rows: Sequence[Receiver],
        key: str,
        text: Text,
        people: Sequence[str],
        *,
        broadcast: bool = False,
    ) -> None:
        """Replies under the alert of the one channel that `rows` belong to."""
        message = Message(join([text, pings(people)], " "), broadcast=broadcast)
        await reply(self.outbox, transaction, rows[0], key, message)


async def reply(outbox: Outbox, transaction: Transaction, to: Receiver, key: str, message: Message) -> None:
    """Posts in the alert's thread. It may end up in the default channel, so must name no restricted DAG."""
    thread = Under(ALERT, entry_key(to.incident_id, to.channel), to.channel)
    await outbox.say(transaction, f"{ALERT}/{to.incident_id}/{key}", thread, message)


async def _receivers_of(transaction: Transaction, incident_id: int) -> list[Receiver]:
    query = receivers.select().filter_by(incident_id=incident_id).order_by(receivers.c.id)
    return await fetch(transaction, Receiver, query)


def _turns_urgent(
    everyone: Sequence[Receiver], firing: Collection[str], critical: Collection[str], muted: Collection[int]
) -> bool:
    """Whether people are about to hear of its first critical subject, or its first for some webhook."""
    heard_of = {row.subject for row in everyone if row.in_trouble}
    audible = {row.subject for row in everyone if row.id not in muted}
    paged = _by_destination([row for row in everyone if row.mode == "webhook" and row.subject in firing])
    severe = [row for row in everyone if row.subject in critical]
    return any(
        any(row.subject in audible for row in rows)
        and not any(row.in_trouble or (row.held and row.subject in heard_of) for row in rows)
        for rows in (severe, *paged)
    )


def _kept_for_later(rows: Sequence[Receiver]) -> set[str]:
    """After quiet hours a channel also hears of what has ended meanwhile, as its run may still be owed."""
    return {row.subject for row in rows if row.quiet_hours and row.mode == "alert"}


def _by_destination(everyone: Sequence[Receiver]) -> list[list[Receiver]]:
    found: dict[tuple[str, str], list[Receiver]] = {}
    for row in everyone:
        found.setdefault((row.mode, row.channel), []).append(row)
    return list(found.values())
