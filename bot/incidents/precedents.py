"""Seen before: how often a failure has happened here, what ended it, and what people said of it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.core.text import Text, counted, join, link, quoted, say
from bot.diagnosis.causes import WITHHELD, Causes
from bot.diagnosis.findings import Finding, RetryOutlook
from bot.incidents.feedback import OTHER_CAUSE
from bot.incidents.grouping import group_keys_of
from bot.incidents.tables import Ending, State, feedback, incidents, occurrences
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.schema import columns_of, fetch

RECENT_DAYS = 30
TIMES_FOR_A_PATTERN = 3
RETRIES_TO_TRUST = 2
SAME_TIME = timedelta(minutes=45)
MOST_ROWS = 2000
LONGEST_NOTE = 300


@dataclass(frozen=True)
class _Past:
    incident_id: int
    run_id: str | None
    state: State
    ending: Ending | None
    happened_at: datetime
    note: str | None


@dataclass(frozen=True)
class _Correction:
    right_cause: str
    note: str


@dataclass(frozen=True)
class Precedents:
    settings: Settings
    clock: Clock
    database: Database
    causes: Causes
    thread_of: Callable[[int], Awaitable[str | None]] | None = None  # the link to an incident's alert

    async def added_to(self, deployment: str, finding: Finding, own_key: str | None = None) -> Finding:
        """What people typed is quoted, as it may repeat a log: apply `limited_to` afterwards.

        A stored finding may have lost the text that its key is made of, so give its `own_key`.
        """
        root = finding.root or finding
        if root.cause == WITHHELD or not finding.subject.dag_id:
            return finding
        async with self.database.transaction() as transaction:
            own_key = own_key or group_keys_of(self.causes, finding).own
            rows = await self._alike(transaction, deployment, finding.subject.dag_id, own_key)
            if not rows:
                return finding
            now = {row.incident_id for row in rows if row.state == "open" or _is_this(row, finding)}
            past = [row for row in rows if row.incident_id not in now]
            correction = await self._correction(transaction, finding, {row.incident_id for row in rows} - now)
        if not past:
            return finding
        lines = (await self._frequency(past, finding.since or self.clock()), *_remarks(past, correction))
        has_failed_again = any(row.ending == "superseded" for row in rows if row.incident_id in now)
        root = _with_the_record_of_retries(root, past, has_failed_again=has_failed_again)
        finding = replace(finding, root=root) if finding.root else root
        return replace(finding, evidence=(*finding.evidence, *lines))

    async def _alike(
        self, transaction: Transaction, deployment: str, subject: str, own_key: str
    ) -> list[_Past]:
        """Newest first."""
        column, since = occurrences.c, self.clock() - timedelta(days=self.settings.keep_days)
        query = (
            sa.select(*columns_of(_Past, occurrences))
            .filter_by(deployment=deployment, own_key=own_key, subject=subject)
            .where(column.incident_id.is_not(None), (column.happened_at > since) | (column.state == "open"))
        )
        return await fetch(transaction, _Past, query.order_by(column.happened_at.desc()).limit(MOST_ROWS))

    async def _correction(
        self, transaction: Transaction, finding: Finding, incident_ids: set[int]
    ) -> _Correction | None:
        """Only from an incident that was given this cause, as an outage also draws in others."""
        query = (
            sa.select(*columns_of(_Correction, feedback))
            .join(incidents, incidents.c.id == feedback.c.incident_id)
            .where(
                incidents.c.id.in_(incident_ids),
                incidents.c.cause == finding.cause,
            )
            .order_by(feedback.c.created_at.desc())
        )
        return next(iter(await fetch(transaction, _Correction, query.limit(1))), None)

    async def _frequency(self, past: Sequence[_Past], now: datetime) -> Text:
        began = {row.incident_id: row.happened_at for row in past}  # the oldest of each comes last
        last, days = past[0], min(RECENT_DAYS, self.settings.keep_days)
        url = self.thread_of and await self.thread_of(last.incident_id)
        name = link(f"incident {last.incident_id}", url) if url else f"incident {last.incident_id}"
        recent = [at for at in began.values() if at > self.clock() - timedelta(days=days)]
        if not recent:
            return say("It last happened at {} ({}).", last.happened_at, name)
        pattern = _pattern([now, *recent], ZoneInfo(self.settings.alerts.timezone))
        return say(
            "The {} time in {}{}. The last was {}.",
            _ordinal(len(recent) + 1),
            counted(days, "day"),
            pattern,
            name,
        )


def _is_this(row: _Past, finding: Finding) -> bool:
    return row.run_id is not None and row.run_id == finding.subject.run_id


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _pattern(times: Sequence[datetime], zone: ZoneInfo) -> str:
    local = [at.astimezone(zone) for at in times]
    if len({at.date() for at in local}) < TIMES_FOR_A_PATTERN:
        return ""
    first, day = local[0], 24 * 60
    offsets = [
        ((at.hour - first.hour) * 60 + at.minute - first.minute + day // 2) % day - day // 2 for at in local
    ]
    parts = [f"on a {first:%A}"] if len({at.weekday() for at in local}) == 1 else []
    if timedelta(minutes=max(offsets) - min(offsets)) <= SAME_TIME:
        hour, minute = divmod(
            round((first.hour * 60 + first.minute + sum(offsets) / len(offsets)) / 15) * 15 % day, 60
        )
        parts.append(f"near {hour:02}:{minute:02} {first:%Z}")
    return f", always {' '.join(parts)}" if parts else ""


def _remarks(past: Sequence[_Past], correction: _Correction | None) -> list[Text]:
    lines = []
    if correction and correction.right_cause != OTHER_CAUSE:
        lines.append(say("Someone corrected the cause then, to `{}`.", correction.right_cause))
    elif correction:
        lines.append(say("Someone called this diagnosis wrong then."))
    if correction and correction.note:
        lines.append(say("They wrote: {}", quoted(correction.note[:LONGEST_NOTE])))
    if note := next((row.note for row in past if row.note), None):
        lines.append(say("What mended it before: {}", quoted(note)))
    return lines


def _with_the_record_of_retries(
    finding: Finding, past: Sequence[_Past], *, has_failed_again: bool
) -> Finding:
    """Counts incidents. One with a note was mended by a person, so its rerun says nothing of a bare retry."""
    by_hand = {row.incident_id for row in past if row.note}
    worked = {row.incident_id for row in past if row.ending == "rerun"} - by_hand
    tried = worked | {row.incident_id for row in past if row.ending == "superseded"}
    if not tried:
        return finding
    outlook: RetryOutlook = finding.retry
    is_open_question = not (has_failed_again or finding.facts.get("retry_policy"))
    if len(tried) >= RETRIES_TO_TRUST and is_open_question:
        share = len(worked) / len(tried)
        outlook = "helps" if share >= 0.75 else "futile" if not worked else "unclear"
    record = say("A retry worked {} of {}.", counted(len(worked), "time"), len(tried))
    reason = join([finding.retry_reason, record], " ") if outlook == finding.retry else record
    return replace(finding, retry=outlook, retry_reason=reason)
