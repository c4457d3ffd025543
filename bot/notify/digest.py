"""The daily digest: what broke, what fixed it, what keeps breaking, and what is left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from bot.core.blocks import Message
from bot.core.clock import Clock
from bot.core.daily import latest_passing, next_passing
from bot.core.ports import Place
from bot.core.text import Text, counted, say
from bot.deployments.fleet import Fleet
from bot.fixes.pauses import paused_dags
from bot.incidents.redaction import Redactor
from bot.incidents.silences import active_silences
from bot.incidents.tables import incidents, occurrences, receivers
from bot.incidents.view import IncidentView, is_unfinished, views_where
from bot.notify.lists import Lists, section
from bot.notify.wording import how_it_ended
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.outbox import Outbox
from bot.store.schema import fetch

DIGEST = "digest"  # a job, and an outbox kind
USUAL_TIME = time(9)  # for routes in digest mode, when no time is set
WEEK = timedelta(days=7)
RUNS_OF_AN_OFFENDER = 3


@dataclass(frozen=True)
class _FailedRun:
    deployment: str
    subject: str
    dag_id: str
    run_id: str


@dataclass(frozen=True)
class Digest:
    settings: Settings
    clock: Clock
    database: Database
    outbox: Outbox
    fleet: Fleet
    lists: Lists
    redactor: Redactor

    @property
    def _time(self) -> tuple[time, ZoneInfo]:
        return self.settings.alerts.digest_at or USUAL_TIME, ZoneInfo(self.settings.alerts.timezone)

    @property
    def job_key(self) -> str:
        return "{} {}".format(*self._time)

    def next_due(self) -> datetime:
        return next_passing(*self._time, self.clock())

    async def post(self, job: Job) -> datetime | None:
        now = self.clock()
        if job.key != self.job_key:  # the time has been changed since
            return None
        today = latest_passing(*self._time, now)
        for channel in await self._channels():
            async with self.database.transaction() as transaction:
                await self.outbox.show(transaction, DIGEST, f"{today}/{channel}", Place(channel))
        return next_passing(*self._time, now)

    @property
    def _modes(self) -> tuple[str, ...]:
        return ("alert", "digest") if self.settings.alerts.digest_at else ("digest",)

    async def _channels(self) -> list[str]:
        settings = self.settings
        query = sa.select(receivers.c.channel).where(receivers.c.mode.in_(self._modes)).distinct()
        async with self.database.transaction() as transaction:
            used = set(await transaction.scalars(query))
        configured = {settings.channel, *(route.channel for route in settings.alerts.routes)}
        always = {settings.channel} if settings.alerts.digest_at else set()
        return sorted(channel for channel in (used & configured) | always if channel)

    async def render(self, key: str, appears_in: str) -> Message | None:
        """`appears_in` is the default channel if the digest's own refuses it."""
        today, _, channel = key.partition("/")
        since = latest_passing(*self._time, datetime.fromisoformat(today) - timedelta(seconds=1))
        redactor = await self.redactor.for_channel(appears_in)
        is_theirs = (
            receivers.c.channel == channel,
            receivers.c.mode.in_(self._modes),
            incidents.c.deployment.in_([each.name for each in self.fleet.deployments]),
        )
        is_default = channel == self.settings.channel
        async with self.database.transaction() as transaction:
            views = await views_where(
                transaction, *is_theirs, is_unfinished() | (incidents.c.closed_at >= since)
            )
            offenders = await self._offenders(transaction, is_theirs, redactor)
            mutes = (await active_silences(transaction, self.clock())).mutes if is_default else []
            paused = await paused_dags(transaction)
        pauses = [
            pause
            for pause in paused
            if (is_default or pause.place.channel == channel) and self.fleet.find(pause.deployment)
        ]
        if not views and not (is_default and self.settings.alerts.digest_at):
            return None
        views = await redactor.views(views)
        pauses = [each for each in pauses if await redactor.shows_dag(each.deployment, each.dag_id)]
        broke = sum(any(line.last_at >= since for line in view.lines) for view in views)
        wrong = self.lists.open_lines(views)
        over = [self._ended(view) for view in views if not view.open and view.last_to_end.ended_at >= since]
        counts = f"{counted(broke, 'incident')} in the last day, {len(wrong):,} open now"
        return Message(
            say("📋 *Daily digest:* {}.", counts if broke or wrong else "nothing broke, and nothing is open"),
            (
                *section("Open", wrong, most=8),
                *section("Over", over, most=8),
                *section("Repeat offenders this week", offenders, most=5),
                *self.lists.follow_ups(views, pauses, await redactor.mutes(mutes)),
                *self.lists.how_to_open(views),
            ),
        )

    def _ended(self, view: IncidentView) -> Text:
        words, last = self.lists.words(view), view.last_to_end
        how = how_it_ended(last)
        took = last.ended_at - view.began_at
        return say("*{}:* {}. After {}, {} (#{}).", words.name, words.trouble, took, how, view.incident.id)

    async def _offenders(
        self, transaction: Transaction, is_theirs: Sequence[sa.ColumnElement[bool]], redactor: Redactor
    ) -> list[Text]:
        column = occurrences.c
        runs = await fetch(
            transaction,
            _FailedRun,
            sa.select(column.deployment, column.subject, column.dag_id, column.run_id)
            .join_from(occurrences, incidents)
            .join(
                receivers,
                (receivers.c.incident_id == incidents.c.id) & (receivers.c.subject == column.subject),
            )
            .where(*is_theirs, column.kind == "failure", column.happened_at > self.clock() - WEEK)
            .distinct(),
        )
        counts = Counter[str]()
        for deployment in self.fleet.deployments:
            its = [row for row in runs if row.deployment == deployment.name]
            hidden = await redactor.hidden_subjects(transaction, deployment.name, its)
            counts.update(deployment.qualify(row.subject) for row in its if row.subject not in hidden)
        return [
            say("`{}`: {}", name, counted(count, "failed run"))
            for name, count in counts.most_common()
            if count >= RUNS_OF_AN_OFFENDER
        ]
