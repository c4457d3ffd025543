"""`mute` and `unmute`."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.chat.router import Command
from bot.core.blocks import Message, Note
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import Conversation
from bot.core.text import Text, code, counted, listing, say
from bot.deployments.fleet import Fleet
from bot.incidents.access import IncidentAccess
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.silences import Matcher, active_silences, add_mute
from bot.incidents.tables import KnownDag, Mute, known_dags, mutes
from bot.notify.reminders import MUTE_JOB, Reminders
from bot.parsing.locate import locate
from bot.parsing.words import words
from bot.settings.fields import matches_any, parse_duration
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import Jobs
from bot.store.schema import fetch

USUAL_LENGTH = timedelta(hours=1)
LONGEST = timedelta(days=30)
LONGEST_PATTERN = 250
LONGEST_REASON = 300

_USAGE = "Write, for example: mute sales_* 2h warehouse upgrade."
_NAMES_A_TIME = re.compile(r"-?\d|(until|till|forever|indefinitely|today|tonight|tomorrow)$", re.I)


@dataclass(frozen=True)
class MuteCommands:
    settings: Settings
    clock: Clock
    database: Database
    jobs: Jobs
    fleet: Fleet
    masker: Masker
    lifecycle: Lifecycle
    reminders: Reminders
    access: IncidentAccess

    @property
    def commands(self) -> list[Command]:
        purpose, phrases = "no alerts about these DAGs for a while", r"(?:silence|snooze)(?: (.*))?"
        return [
            Command(
                "mute", self.mute, "Alerts", "sales_* 2h upgrade", purpose, takes="reason", phrases=phrases
            ),
            Command("unmute", self.unmute, "Alerts", "sales_*", "end a mute early", takes="reason"),
        ]

    async def mute(self, conversation: Conversation) -> None:
        await self.access.require_may_silence(conversation.user)
        first, *rest = words(conversation.value) or [""]
        matcher = await self._matcher(first, f"Which DAGs? {_USAGE}")
        length, reason = length_and_reason(rest)
        until = self.clock() + length
        reason, author = self.masker.mask(reason)[:LONGEST_REASON], conversation.user
        async with self.database.transaction() as transaction:
            await add_mute(
                transaction, matcher, author=author, reason=reason, until=until, created_at=self.clock()
            )
            await self._schedule_end(transaction, matcher, until)
            reach = await _reach(transaction, matcher)
        await self.reminders.refresh_muted(matcher)
        headline = say("🔕 Muted `{}` for {}, until {}.", str(matcher), length, until)
        sequel = say("{}What is still wrong when it ends is posted then.", reach)
        await conversation.reply(Message(headline, (Note(sequel),)))

    async def unmute(self, conversation: Conversation) -> None:
        await self.access.require_may_silence(conversation.user)
        first, *rest = words(conversation.value) or [""]
        matcher = await self._matcher(first, "Which mute? Write, for example: unmute sales_*.")
        redactor = await self.access.redactor_for(conversation.user)
        async with self.database.transaction() as transaction:
            in_force = (await active_silences(transaction, self.clock())).mutes
        lifted = _named(in_force, matcher, rest[0].strip("`").lower() if rest else None)
        if not lifted:
            others = listing(dict.fromkeys(map(_name_of, await redactor.mutes(in_force))), most=10)
            raise UserError(
                f"No mute is called {matcher}. " + (f"There are: {others}." if others else "There are none.")
            )
        async with self.database.transaction() as transaction:
            for row in lifted:
                if row.cause and row.deployment:
                    await self.lifecycle.take_back_expected(transaction, row, conversation.user)
                else:
                    await self._schedule_end(transaction, Matcher.of(row), self.clock())
            await transaction.execute(mutes.delete().where(mutes.c.id.in_([row.id for row in lifted])))
            left = await _overlapping(transaction, lifted, [row for row in in_force if row not in lifted])
        names = listing(_described(row) for row in lifted)
        if left:
            await conversation.reply(self._still_held(names, await redactor.mutes(left)))
        else:
            await conversation.reply(Message(say("🔔 Alerts are on again for {}.", names)))

    def _still_held(self, names: Text, left: Sequence[Mute]) -> Message:
        if not left:
            return Message(say("🔕 I ended the mute of {}, but another still holds some alerts.", names))
        lines = [
            say("`{}` is muted until {}", _name_of(row), row.until)
            if row.until
            else say("{} is expected", _described(row))
            for row in left
        ]
        typed = " ".join(
            filter(None, (self.settings.slack.command, "unmute", _name_of(left[0]), left[0].cause))
        )
        return Message(
            say("🔕 I ended the mute of {}, but some alerts are still held: {}.", names, listing(lines)),
            (Note(say("`{}` ends that too.", typed)),),
        )

    async def _matcher(self, word: str, question: str) -> Matcher:
        pattern = word.strip("`\"'<>").rstrip(",;:")
        if not pattern:
            raise UserError(question)
        if "://" in pattern:
            located = await locate(self.fleet, pattern)
            return Matcher(located.deployment.name, located.dag_id)
        if len(pattern) > LONGEST_PATTERN:
            raise UserError(f"A pattern may have {LONGEST_PATTERN} characters at most.")
        prefix, slash, rest = pattern.partition("/")
        if slash and (deployment := self.fleet.find(prefix)):
            return Matcher(deployment.name, rest or "*")
        if slash and prefix and not pattern.endswith(".py"):
            self.fleet.named(prefix)  # raises, with the names that there are
        return Matcher(None, pattern)

    async def _schedule_end(self, transaction: Transaction, matcher: Matcher, due: datetime) -> None:
        await self.jobs.schedule(transaction, MUTE_JOB, f"{matcher} {due}", asdict(matcher), due)


def length_and_reason(typed: list[str]) -> tuple[timedelta, str]:
    """Takes `2h upgrade`, `for 2 hours because of the upgrade`, or a reason alone."""
    typed = typed[1:] if typed[:1] and typed[0].lower() == "for" else typed
    for count in range(min(4, len(typed)), 0, -1):
        try:
            length = parse_duration(re.sub(r"^an? ", "1 ", " ".join(typed[:count]).lower()).rstrip(",.:;"))
        except ValueError:
            continue
        if not timedelta() < length <= LONGEST:
            raise UserError(
                f"A mute lasts up to {LONGEST.days} days, and more than no time. "
                "To accept one cause for good, choose Expected on its alert."
            )
        return length, " ".join(typed[count:])
    if typed and _NAMES_A_TIME.match(typed[0]):
        raise UserError(f"I cannot read {typed[0]} as a length of time, such as 30m, 2h or 3d. {_USAGE}")
    return USUAL_LENGTH, " ".join(typed)


def _named(in_force: Sequence[Mute], matcher: Matcher, cause: str | None) -> list[Mute]:
    """A timed mute goes first, so that lifting one does not also take back what was accepted for good."""
    same = [
        row
        for row in in_force
        if row.pattern.lower() == matcher.pattern.lower() and matcher.deployment in (None, row.deployment)
    ]
    if cause:
        return [row for row in same if row.cause == cause]
    return [row for row in same if row.cause is None] or same


async def _overlapping(
    transaction: Transaction, lifted: Sequence[Mute], others: Sequence[Mute]
) -> list[Mute]:
    """Those of `others` that still hold some alert which one of `lifted` held."""
    if not others:
        return []
    known = set(await transaction.scalars(sa.select(known_dags.c.dag_id)))

    def overlap(one: Mute, other: Mute) -> bool:
        is_elsewhere = one.deployment and other.deployment and one.deployment != other.deployment
        # An Expected is only worth naming beside a mute of that very DAG.
        if is_elsewhere or (other.cause and (one.cause or one.pattern.lower() != other.pattern.lower())):
            return False
        return any(
            matches_any(name, (one.pattern,)) and matches_any(name, (other.pattern,))
            for name in (one.pattern, other.pattern, *known)
        )

    return [other for other in others if any(overlap(one, other) for one in lifted)]


def _name_of(mute: Mute) -> str:
    return str(Matcher.of(mute))


def _described(row: Mute) -> Text:
    return say("`{}` on `{}`", row.cause, row.pattern) if row.cause else code(_name_of(row))


async def _reach(transaction: Transaction, matcher: Matcher) -> str:
    """How many DAGs it matches. Empty if no DAG scan has listed any."""
    scanned = sa.select(known_dags).where(known_dags.c.was_parsed.is_not(None))
    known = await fetch(transaction, KnownDag, scanned)
    count = sum(matcher.covers(row.deployment, row.dag_id) for row in known)
    if not known:
        return ""
    return f"It matches {counted(count, 'DAG')}. " if count else "It matches no DAG that I know of. "
