"""The daily digest: what broke, what fixed it, what keeps breaking, and what is left."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from bot.access.redaction import Screen
from bot.chat.commands.incidents import loose_ends
from bot.core.blocks import Message, Note
from bot.core.ports import Place
from bot.core.text import Text, counted, say
from bot.fixes.service import FixService
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import audiences, incidents, occurrences
from bot.incidents.view import IncidentView, is_unfinished, tallies_where
from bot.notify.daily import latest_passing, next_passing
from bot.notify.lists import how_to_open, open_lines, section
from bot.notify.wording import Wording, way_it_ended
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

DIGEST_JOB = "digest"
USUAL_TIME = time(9)  # for routes in digest mode, when no time is set
WEEK = timedelta(days=7)
RUNS_OF_AN_OFFENDER = 3

_ENDINGS = {
    "rerun": "a rerun succeeded",
    "later-run": "a later run succeeded",
    "cleared": "Airflow no longer shows it",
    "deleted": "its run was deleted",
    "superseded": "it now fails in another way",
}


class Digest:
    def __init__(self, runtime: Runtime, remedies: FixService) -> None:
        self._runtime = runtime
        self._remedies = remedies
        self._at = runtime.settings.alerts.digest_at or USUAL_TIME
        self._zone = ZoneInfo(runtime.settings.alerts.timezone)
        self._key = f"{self._at} {self._zone}"
        runtime.jobs.register(DIGEST_JOB, self._post, by_wall_clock=True)
        runtime.outbox.register(DIGEST_JOB, self._draw)

    async def start(self, transaction: Transaction) -> None:
        due = next_passing(self._at, self._zone, self._runtime.clock())
        await self._runtime.jobs.schedule(transaction, DIGEST_JOB, self._key, due=due)

    async def _post(self, job: Job) -> datetime | None:
        runtime, now = self._runtime, self._runtime.clock()
        if job.key != self._key:  # the time has been changed since
            return None
        today = latest_passing(self._at, self._zone, now)
        for channel in await self._channels():
            async with runtime.database.transaction() as transaction:
                await runtime.outbox.show(transaction, DIGEST_JOB, f"{today}/{channel}", Place(channel))
        return next_passing(self._at, self._zone, now)

    @property
    def _modes(self) -> tuple[str, ...]:
        return ("alert", "digest") if self._runtime.settings.alerts.digest_at else ("digest",)

    async def _channels(self) -> list[str]:
        settings = self._runtime.settings
        query = sa.select(audiences.c.channel).where(audiences.c.mode.in_(self._modes)).distinct()
        async with self._runtime.database.transaction() as transaction:
            used = set(await transaction.scalars(query))
        configured = {settings.channel, *(route.channel for route in settings.alerts.routes)}
        always = {settings.channel} if settings.alerts.digest_at else set()
        return sorted(channel for channel in (used & configured) | always if channel)

    async def _draw(self, key: str, appears_in: str) -> Message | None:
        """It appears in another channel than its own if that one refuses."""
        runtime = self._runtime
        today, _, channel = key.partition("/")
        since = latest_passing(self._at, self._zone, datetime.fromisoformat(today) - timedelta(seconds=1))
        screen = await Screen.of_channel(runtime, appears_in)
        is_theirs = (
            audiences.c.channel == channel,
            audiences.c.mode.in_(self._modes),
            incidents.c.deployment.in_([each.name for each in runtime.fleet.deployments]),
        )
        is_default = channel == runtime.settings.channel
        async with runtime.database.transaction() as transaction:
            tallies = await tallies_where(
                transaction, *is_theirs, is_unfinished() | (incidents.c.closed_at >= since)
            )
            offenders = await self._offenders(transaction, is_theirs, screen)
            mutes = (await mutes_in_force(transaction, runtime.clock())).rows if is_default else ()
        pauses = [
            pause
            for pause in await self._remedies.paused_by_bot()
            if (is_default or pause.place.channel == channel) and runtime.fleet.find(pause.deployment)
        ]
        if not tallies and not (is_default and runtime.settings.alerts.digest_at):
            return None
        tallies = await screen.tallies(tallies)
        broke = sum(any(line.last_at >= since for line in tally.lines) for tally in tallies)
        wrong = open_lines(runtime, tallies)
        over = [
            self._ended(tally) for tally in tallies if not tally.open and tally.last_to_end.ended_at >= since
        ]
        counts = f"{counted(broke, 'incident')} in the last day, {len(wrong):,} open now"
        return Message(
            say("📋 *Daily digest:* {}.", counts if broke or wrong else "nothing broke, and nothing is open"),
            (
                *section("Open", wrong, most=8),
                *section("Over", over, most=8),
                *section("Repeat offenders this week", offenders, most=5),
                *loose_ends(runtime, tallies, await screen.pauses(pauses), await screen.mutes(mutes)),
                *([Note(how_to_open(runtime, tallies))] if tallies else []),
            ),
        )

    def _ended(self, tally: IncidentView) -> Text:
        words, last = Wording(self._runtime, tally), tally.last_to_end
        how = _ENDINGS.get(last.ending) or say("it was {}", way_it_ended(last))
        took = last.ended_at - tally.began_at
        return say("*{}:* {}. After {}, {} (#{}).", words.name, words.trouble, took, how, tally.incident.id)

    async def _offenders(
        self, transaction: Transaction, is_theirs: Sequence[sa.ColumnElement[bool]], screen: Screen
    ) -> list[Text]:
        column = occurrences.c
        found = await transaction.execute(
            sa.select(column.deployment, column.subject, column.dag_id, column.run_id)
            .join_from(occurrences, incidents)
            .join(
                audiences,
                (audiences.c.incident_id == incidents.c.id) & (audiences.c.subject == column.subject),
            )
            .where(*is_theirs, column.kind == "failure", column.happened_at > self._runtime.clock() - WEEK)
            .distinct()
        )
        runs, counts = found.all(), Counter[str]()
        for deployment in self._runtime.fleet.deployments:
            its = [row for row in runs if row.deployment == deployment.name]
            hidden = await screen.hidden_subjects(transaction, deployment.name, its)
            counts.update(deployment.qualify(row.subject) for row in its if row.subject not in hidden)
        return [
            say("`{}`: {}", name, counted(count, "failed run"))
            for name, count in counts.most_common()
            if count >= RUNS_OF_AN_OFFENDER
        ]
