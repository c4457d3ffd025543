"""Opens and closes an incident as its occurrences do, and decides who hears of each change."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import sqlalchemy as sa

from bot.access.redaction import for_a_reply, name_in_a_reply
from bot.core.blocks import Message
from bot.core.ports import Place
from bot.core.text import Text, counted, join, listing, say
from bot.incidents.alert import Alert
from bot.incidents.receiver_view import View, change_audience
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import Row, audiences, incidents, occurrences
from bot.incidents.view import tally_for
from bot.notify.messages import ALERT, DETAILS, TIMELINE, entry_key
from bot.notify.outbox.queue import Under
from bot.notify.startup_summary import schedule_first_look
from bot.notify.webhooks import schedule_page
from bot.notify.wording import Wording, pings
from bot.runtime import Runtime
from bot.store.database import Transaction

REMINDER_JOB = "incident-reminder"
EPISODES_ANNOUNCED = 2  # after these it is flapping, and only its message changes
FORGOTTEN_AFTER = timedelta(hours=6)  # an edit to an older message would go unseen
NO_SNOOZE = {"snoozed_until": None, "snoozed_by": None}


class Notifier:
    """Every method needs the deployment's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def grew(self, transaction: Transaction, incident_id: int, sighting: Alert) -> None:
        before, now = await incident_row(transaction, incident_id), self._runtime.clock()
        if not (before.closed_at or before.snoozed_until) and now - before.grew_at > FORGOTTEN_AFTER:
            name = await names_in_a_reply(self._runtime, transaction, before.deployment, [sighting])
            again = say("It happened again to {}, at {}.", name, sighting.happened_at)
            await self.call_out(transaction, before, f"again/{now}", again, about=[sighting.subject])
        await change_incident(transaction, incident_id, grew_at=now)
        await self.refresh(transaction, incident_id)
        await self.schedule_reminder(transaction, incident_id)  # it may have just become critical

    async def refresh(self, transaction: Transaction, incident_id: int, *, if_over: bool = False) -> None:
        """`if_over` tells even those whose trouble has ended before they heard of it."""
        incident = await incident_row(transaction, incident_id)
        is_its = occurrences.c.incident_id == incident_id
        is_open = sa.case((occurrences.c.state == "open", 1), else_=0)
        counts = await transaction.execute(
            sa.select(occurrences.c.subject, sa.func.count(), sa.func.max(is_open))
            .where(is_its)
            .group_by(occurrences.c.subject)
        )
        rows = counts.all()
        sizes = {subject: size for subject, size, _ in rows}
        troubled = {subject for subject, _, any_open in rows if any_open}
        audience = [
            row
            for row in await _audience_of(transaction, incident_id)
            if row.subject in sizes and not (row.inherited or row.mode == "digest")
        ]
        muted = await self._muted(transaction, incident, audience)
        views = [
            View(its, troubled, muted, sizes.keys() if if_over else troubled)
            for its in _by_destination(audience)
        ]
        await self._open_or_close(transaction, incident, views, is_open=bool(troubled))
        for view in views:
            await view.store(transaction)
            if view.shown and view.mode == "webhook":
                await schedule_page(self._runtime, transaction, incident_id, view.channel)
            elif view.shown:
                await self._show(transaction, incident_id, view, sum(sizes[r.subject] for r in view.shown))
                await self._announce(transaction, incident, view)
        if any(view.news for view in views):
            await self.schedule_reminder(transaction, incident_id)
        if await transaction.scalar(sa.select(sa.exists().where(is_its, occurrences.c.inherited))):
            await schedule_first_look(self._runtime, transaction, incident.deployment)

    async def call_out(
        self,
        transaction: Transaction,
        incident: Row,
        key: str,
        text: Text,
        *,
        about: Collection[str],
        also: Sequence[str] = (),
    ) -> None:
        """A reply that pings those subjects' people, in each channel that has them open and unmuted."""
        for rows in await self._listening(transaction, incident, about):
            await self._ping(transaction, rows, key, text, [*also, *_mentions(rows)])

    async def remind(self, transaction: Transaction, incident: Row, about: Collection[str]) -> None:
        """Once in each channel. One where it is muted keeps its reminder for after the mute."""
        audience = await _audience_of(transaction, incident.id)
        reminded = {row.channel for row in audience if row.reminded}
        age = self._runtime.clock() - incident.opened_at
        text = say("⏰ Nobody has acknowledged this, after {}. I will not remind you again.", age)
        for rows in await self._listening(transaction, incident, about):
            if rows[0].channel not in reminded:
                people = _mentions(rows) or self._runtime.settings.operators
                await self._ping(transaction, rows, "reminder", text, people)
                await change_audience(transaction, rows, reminded=True)

    async def schedule_reminder(self, transaction: Transaction, incident_id: int) -> None:
        due = self._runtime.clock() + self._runtime.settings.alerts.remind_after
        await self._runtime.jobs.schedule(transaction, REMINDER_JOB, str(incident_id), due=due)

    async def _open_or_close(
        self, transaction: Transaction, incident: Row, views: Sequence[View], *, is_open: bool
    ) -> None:
        """A snooze and an acknowledgement last for one episode, even if a muted DAG keeps it open."""
        changes: dict[str, object] = {}
        was_heard, is_heard = any(view.was_open for view in views), any(view.is_open for view in views)
        if is_open and incident.closed_at:
            changes |= {"closed_at": None, "episode": incident.episode + 1, "acknowledged_by": None}
        if not is_open and not incident.closed_at:
            changes |= {"closed_at": self._runtime.clock(), **NO_SNOOZE}
        if was_heard and not is_heard:
            changes |= NO_SNOOZE
        if not was_heard and any(view.comes_back for view in views):
            changes["acknowledged_by"] = None
        if changes:
            await change_incident(transaction, incident.id, **changes)

    async def _show(self, transaction: Transaction, incident_id: int, view: View, size: int) -> None:
        outbox, key = self._runtime.outbox, entry_key(incident_id, view.channel)
        thread = Under(ALERT, key, view.channel)
        await outbox.show(transaction, ALERT, key, Place(view.channel))
        if size > 1:
            await outbox.show(transaction, DETAILS, key, thread)
        if not view.told:
            tally = await tally_for(transaction, incident_id, view.channel, "alert")
            if tally and tally.finding.timeline:
                await outbox.show(transaction, TIMELINE, key, thread)

    async def _announce(self, transaction: Transaction, incident: Row, view: View) -> None:
        """An edit notifies nobody, so each turn is also said in the alert's thread."""
        if not view.told:
            return
        if released := view.released:
            names = await names_in_a_reply(self._runtime, transaction, incident.deployment, released)
            text = say("🔔 The mute is over, and this still affects {}.", names)
            key = f"unmuted/{released[0].id}/{self._runtime.clock()}"
            await self._ping(transaction, released, key, text, _mentions(released), broadcast=True)
        elif view.comes_back:
            await self._announce_return(transaction, incident, view)
        elif view.is_open:
            await self._call_newcomers(transaction, incident, view)
        elif view.was_open:
            await self._announce_end(transaction, incident, view)

    async def _announce_end(self, transaction: Transaction, incident: Row, view: View) -> None:
        tally = await tally_for(transaction, incident.id, view.channel, "alert")
        if tally and view.episode <= EPISODES_ANNOUNCED:
            headline = Wording(self._runtime, await for_a_reply(self._runtime, transaction, tally)).headline
            await self._ping(transaction, view.told, f"closed/{view.episode}", headline, ())

    async def _announce_return(self, transaction: Transaction, incident: Row, view: View) -> None:
        text = say("It is back.")
        if incident.closed_at:
            text = say("It is back, {} after it closed.", self._runtime.clock() - incident.closed_at)
        if newcomers := [row for row in view.news if not row.told]:
            names = await names_in_a_reply(self._runtime, transaction, incident.deployment, newcomers)
            text = say("{} It now affects {}.", text, names)
        elif view.episode == EPISODES_ANNOUNCED + 1:
            times = counted(EPISODES_ANNOUNCED, "time")
            text = say("It has come back {}. From now on I only update the message above.", times)
        elif view.episode > EPISODES_ANNOUNCED:
            return
        people = [*filter(None, [incident.acknowledged_by]), *_mentions(view.news)]
        await self._ping(transaction, view.news, f"back/{view.episode}", text, people)

    async def _call_newcomers(self, transaction: Transaction, incident: Row, view: View) -> None:
        pinged = set(_mentions(view.told))
        for row in view.news:
            if newcomers := [each for each in row.mentions if each not in pinged]:
                pinged.update(newcomers)
                name = await names_in_a_reply(self._runtime, transaction, incident.deployment, [row])
                call = say("{} This now affects {} too.", pings(newcomers), name)
                await self._ping(transaction, [row], f"joined/{row.id}", call, ())

    async def _listening(
        self, transaction: Transaction, incident: Row, about: Collection[str]
    ) -> list[list[Row]]:
        audience = await _audience_of(transaction, incident.id)
        rows = [row for row in audience if row.mode == "alert" and row.in_trouble and row.subject in about]
        muted = await self._muted(transaction, incident, rows)
        return _by_destination([row for row in rows if row.id not in muted])

    async def _muted(self, transaction: Transaction, incident: Row, audience: Sequence[Row]) -> set[int]:
        if not audience:
            return set()
        mutes = await mutes_in_force(transaction, self._runtime.clock())
        return {row.id for row in audience if mutes.muting(incident.deployment, row.subject, row.dag_id)}

    async def _ping(
        self,
        transaction: Transaction,
        rows: Sequence[Row],
        key: str,
        text: Text,
        people: Sequence[str],
        *,
        broadcast: bool = False,
    ) -> None:
        """Replies under the alert of the one channel that `rows` belong to."""
        message = Message(join([text, pings(people)], " "), broadcast=broadcast)
        await reply(self._runtime, transaction, rows[0], key, message)


async def reply(
    runtime: Runtime, transaction: Transaction, audience: Row, key: str, message: Message
) -> None:
    thread = Under(ALERT, entry_key(audience.incident_id, audience.channel), audience.channel)
    await runtime.outbox.say(transaction, f"{ALERT}/{audience.incident_id}/{key}", thread, message)


async def names_in_a_reply(
    runtime: Runtime, transaction: Transaction, deployment: str, rows: Sequence[Row | Alert]
) -> Text:
    names = [await name_in_a_reply(runtime, transaction, deployment, row.subject, row.dag_id) for row in rows]
    return listing(dict.fromkeys(names))


async def incident_row(transaction: Transaction, incident_id: int) -> Row:
    return (await transaction.execute(incidents.select().filter_by(id=incident_id))).one()


async def change_incident(transaction: Transaction, incident_id: int, **values: object) -> None:
    await transaction.execute(incidents.update().filter_by(id=incident_id).values(values))


async def _audience_of(transaction: Transaction, incident_id: int) -> Sequence[Row]:
    query = audiences.select().filter_by(incident_id=incident_id).order_by(audiences.c.id)
    return (await transaction.execute(query)).all()


def _by_destination(audience: Sequence[Row]) -> list[list[Row]]:
    found: dict[tuple[str, str], list[Row]] = {}
    for row in audience:
        found.setdefault((row.mode, row.channel), []).append(row)
    return list(found.values())


def _mentions(rows: Sequence[Row]) -> list[str]:
    return [each for row in rows for each in row.mentions]
