"""`mute` and `unmute`."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.access.incidents import Access
from bot.core.blocks import Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, code, counted, listing, say
from bot.incidents.lifecycle import Ledger, lock_incidents
from bot.incidents.silences import mutes_in_force, name_of
from bot.incidents.tables import Row, audiences, incidents, mutes, profiles
from bot.notify.notifier import Notifier
from bot.parsing.locate import locate
from bot.parsing.words import words
from bot.runtime import Runtime
from bot.settings.fields import matches_any, parse_duration
from bot.store.database import Transaction
from bot.store.jobs import Job

MUTE_JOB = "mute-end"
USUAL_LENGTH = timedelta(hours=1)
LONGEST = timedelta(days=30)
LONGEST_PATTERN = 250
LONGEST_REASON = 300

_USAGE = "Write, for example: mute sales_* 2h warehouse upgrade."
_NAMES_A_TIME = re.compile(r"-?\d|(until|till|forever|indefinitely|today|tonight|tomorrow)$", re.I)


@dataclass(frozen=True)
class Target:
    deployment: str | None  # none means every one
    pattern: str

    def covers(self, deployment: str, *names: str | None) -> bool:
        is_named = any(matches_any(name, (self.pattern,)) for name in names if name)
        return self.deployment in (None, deployment) and is_named

    def __str__(self) -> str:
        return f"{self.deployment}/{self.pattern}" if self.deployment else self.pattern


class MuteCommands:
    def __init__(self, runtime: Runtime, ledger: Ledger, notifier: Notifier, access: Access) -> None:
        self._ledger = ledger
        self._runtime = runtime
        self._notifier = notifier
        self._access = access
        runtime.jobs.register(MUTE_JOB, self._mute_ended, by_wall_clock=True)

    async def mute(self, conversation: Conversation) -> None:
        runtime = self._runtime
        await self._access.require_trust(conversation.user)
        first, *rest = words(conversation.value) or [""]
        target = await self._target(first, f"Which DAGs? {_USAGE}")
        length, reason = length_and_reason(rest)
        until = runtime.clock() + length
        key = {"deployment": target.deployment, "pattern": target.pattern, "cause": None}
        row = {"author": conversation.user, "reason": runtime.masker.mask(reason)[:LONGEST_REASON]}
        async with runtime.database.transaction() as transaction:
            await transaction.execute(mutes.delete().filter_by(**key))
            await transaction.execute(
                mutes.insert().values(**key, **row, until=until, created_at=runtime.clock())
            )
            await self._schedule_end(transaction, target, until)
            reach = await _reach(transaction, target)
        await self._refresh(target)
        headline = say("🔕 Muted `{}` for {}, until {}.", str(target), length, until)
        sequel = say("{}What is still wrong when it ends is posted then.", reach)
        await conversation.reply(Message(headline, (Note(sequel),)))

    async def unmute(self, conversation: Conversation) -> None:
        await self._access.require_trust(conversation.user)
        first, *rest = words(conversation.value) or [""]
        target = await self._target(first, "Which mute? Write, for example: unmute sales_*.")
        screen = await self._access.screen(conversation.user)
        async with self._runtime.database.transaction() as transaction:
            in_force = (await mutes_in_force(transaction, self._runtime.clock())).rows
        lifted = _named(in_force, target, rest[0].strip("`").lower() if rest else None)
        if not lifted:
            others = listing(dict.fromkeys(map(name_of, await screen.mutes(in_force))), most=10)
            raise UserError(
                f"No mute is called {target}. " + (f"There are: {others}." if others else "There are none.")
            )
        async with self._runtime.database.transaction() as transaction:
            for row in lifted:
                if row.cause:
                    await self._ledger.take_back_expected(
                        transaction, row.deployment, row.pattern, row.cause, conversation.user
                    )
                else:
                    await self._schedule_end(transaction, _target_of(row), self._runtime.clock())
            await transaction.execute(mutes.delete().where(mutes.c.id.in_([row.id for row in lifted])))
            left = await _overlapping(transaction, lifted, [row for row in in_force if row not in lifted])
        names = listing(_described(row) for row in lifted)
        if left:
            await conversation.reply(self._still_held(names, await screen.mutes(left)))
        else:
            await conversation.reply(Message(say("🔔 Alerts are on again for {}.", names)))

    def _still_held(self, names: Text, left: Sequence[Row]) -> Message:
        if not left:
            return Message(say("🔕 I ended the mute of {}, but another still holds some alerts.", names))
        lines = [
            say("`{}` is muted until {}", name_of(row), row.until)
            if row.until
            else say("{} is expected", _described(row))
            for row in left
        ]
        typed = " ".join(
            filter(None, (self._runtime.settings.slack.command, "unmute", name_of(left[0]), left[0].cause))
        )
        return Message(
            say("🔕 I ended the mute of {}, but some alerts are still held: {}.", names, listing(lines)),
            (Note(say("`{}` ends that too.", typed)),),
        )

    async def _target(self, word: str, question: str) -> Target:
        pattern = word.strip("`\"'<>").rstrip(",;:")
        if not pattern:
            raise UserError(question)
        if "://" in pattern:
            located = await locate(self._runtime.fleet, pattern)
            return Target(located.deployment.name, located.dag_id)
        if len(pattern) > LONGEST_PATTERN:
            raise UserError(f"A pattern may have {LONGEST_PATTERN} characters at most.")
        prefix, slash, rest = pattern.partition("/")
        if slash and (deployment := self._runtime.fleet.find(prefix)):
            return Target(deployment.name, rest or "*")
        if slash and prefix and not pattern.endswith(".py"):
            self._runtime.fleet.named(prefix)  # raises, with the names that there are
        return Target(None, pattern)

    async def _schedule_end(self, transaction: Transaction, target: Target, due: datetime) -> None:
        await self._runtime.jobs.schedule(transaction, MUTE_JOB, f"{target} {due}", asdict(target), due)

    async def _mute_ended(self, job: Job) -> None:
        await self._refresh(Target(**job.payload))

    async def _refresh(self, target: Target) -> None:
        """Has the open incidents of these subjects note the start or the end of their mute."""
        for deployment in self._runtime.fleet.deployments:
            async with self._runtime.database.transaction() as transaction:
                await lock_incidents(transaction, deployment.name)
                still_open = (
                    sa.select(audiences).join(incidents).filter_by(deployment=deployment.name, closed_at=None)
                )
                rows = await transaction.execute(still_open)
                held = {
                    row.incident_id for row in rows if target.covers(deployment.name, row.subject, row.dag_id)
                }
                for incident_id in sorted(held):
                    await self._notifier.refresh(transaction, incident_id)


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


def _named(in_force: tuple[Row, ...], target: Target, cause: str | None) -> list[Row]:
    """A timed mute goes first, so that lifting one does not also take back what was accepted for good."""
    same = [
        row
        for row in in_force
        if row.pattern.lower() == target.pattern.lower() and target.deployment in (None, row.deployment)
    ]
    if cause:
        return [row for row in same if row.cause == cause]
    return [row for row in same if row.cause is None] or same


async def _overlapping(transaction: Transaction, lifted: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    """Those of `others` that still hold some alert which one of `lifted` held."""
    if not others:
        return []
    known = set(await transaction.scalars(sa.select(profiles.c.dag_id)))

    def overlap(one: Row, other: Row) -> bool:
        is_elsewhere = one.deployment and other.deployment and one.deployment != other.deployment
        # An Expected is only worth naming beside a mute of that very DAG.
        if is_elsewhere or (other.cause and (one.cause or one.pattern.lower() != other.pattern.lower())):
            return False
        return any(
            matches_any(name, (one.pattern,)) and matches_any(name, (other.pattern,))
            for name in (one.pattern, other.pattern, *known)
        )

    return [other for other in others if any(overlap(one, other) for one in lifted)]


def _target_of(row: Row) -> Target:
    return Target(row.deployment, row.pattern)


def _described(row: Row) -> Text:
    return say("`{}` on `{}`", row.cause, row.pattern) if row.cause else code(name_of(row))


async def _reach(transaction: Transaction, target: Target) -> str:
    """Says nothing where no sweep has listed the DAGs."""
    swept = sa.select(profiles).where(profiles.c.was_parsed.is_not(None))
    known = (await transaction.execute(swept)).all()
    count = sum(target.covers(row.deployment, row.dag_id) for row in known)
    if not known:
        return ""
    return f"It matches {counted(count, 'DAG')}. " if count else "It matches no DAG that I know of. "
