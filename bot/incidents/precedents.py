"""Seen before: how often a failure has happened here, what ended it, and what people said of it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from bot.core.clock import Clock
from bot.core.text import Text, counted, join, link, quoted, say
from bot.deployments.copies import edit_times
from bot.diagnosis.causes import WITHHELD, Causes
from bot.diagnosis.findings import Finding, RetryOutlook
from bot.diagnosis.rules.retry_outlook import PERSISTENT
from bot.incidents.alert import Kind
from bot.incidents.feedback import OTHER_CAUSE
from bot.incidents.grouping import group_keys_of
from bot.incidents.redaction import Redactor
from bot.incidents.tables import Ending, State, feedback, incidents, known_dags, occurrences
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.schema import columns_of, fetch

RECENT_DAYS = 30
TIMES_FOR_A_PATTERN = 3
RETRIES_TO_TRUST = 2
SAME_TIME = timedelta(minutes=45)
EDIT_NOTICED_WITHIN = timedelta(minutes=10)
MOST_ROWS = 2000
LONGEST_NOTE = 300


@dataclass(frozen=True)
class _Past:
    id: int
    incident_id: int
    kind: Kind
    run_id: str | None
    state: State
    ending: Ending | None
    happened_at: datetime
    ended_at: datetime | None
    note: str | None


@dataclass(frozen=True)
class _Correction:
    incident_id: int
    right_cause: str
    note: str


@dataclass(frozen=True)
class Precedents:
    settings: Settings
    clock: Clock
    database: Database
    causes: Causes
    thread_of: Callable[[int], Awaitable[str | None]] | None = None  # the link to an incident's alert
    redactor: Redactor | None = None  # hides every restricted DAG, since an answer can be shared

    async def added_to(self, deployment: str, finding: Finding, own_key: str | None = None) -> Finding:
        """What people typed is quoted, as it may repeat a log: apply `limited_to` afterwards.

        A stored finding may have lost the text that its key is made of, so give its `own_key`.
        """
        root = finding.root or finding
        if root.cause == WITHHELD or not finding.subject.dag_id:
            return finding
        dag_id, own_key = finding.subject.dag_id, own_key or group_keys_of(self.causes, finding).own
        try:
            async with self.database.transaction() as transaction:
                rows = await self._alike(transaction, deployment, dag_id, own_key)
                now = {row.incident_id for row in rows if row.state == "open" or _is_this(row, finding)}
                if not (past := [row for row in rows if row.incident_id not in now]):
                    return finding
                correction = await self._correction(transaction, finding, {row.incident_id for row in past})
                private: set[int] = set()
                if self.redactor:
                    written = {each.incident_id for each in (*past, correction) if each and each.note}
                    private = await self.redactor.partly_hidden(transaction, deployment, written, dag_id)
                changed = await _rerun_after_a_change(transaction, deployment, root, past)
        except SQLAlchemyError:  # a terminal may find it down, or still at an older release's format
            return finding
        remarks = _remarks(past, correction, private)
        lines = (await self._frequency(past, finding.since or self.clock()), *remarks)
        is_settled = _speaks_for_itself(root, [row for row in rows if row.incident_id in now])
        root = _with_the_record_of_retries(root, past, changed, is_settled=is_settled)
        finding = replace(finding, root=root) if finding.root else root
        return finding.with_evidence(*lines)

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


def _remarks(past: Sequence[_Past], correction: _Correction | None, private: set[int]) -> list[Text]:
    lines = []
    if correction and correction.right_cause != OTHER_CAUSE:
        lines.append(say("Someone corrected the cause then, to `{}`.", correction.right_cause))
    elif correction:
        lines.append(say("Someone called this diagnosis wrong then."))
    if correction and correction.note and correction.incident_id not in private:
        lines.append(say("They wrote: {}", quoted(correction.note[:LONGEST_NOTE])))
    if note := next((row.note for row in past if row.note and row.incident_id not in private), None):
        lines.append(say("What mended it before: {}", quoted(note)))
    return lines


async def _rerun_after_a_change(
    transaction: Transaction, deployment: str, finding: Finding, past: Sequence[_Past]
) -> set[int]:
    """The incidents in which the code or a setting changed, so that their reruns were no bare retries."""
    reruns = [row for row in past if row.ending == "rerun"]
    if not reruns:
        return set()
    column = occurrences.c
    diagnosed = await transaction.execute(
        sa.select(column.incident_id, column.finding["changes"]).where(column.id.in_([e.id for e in reruns]))
    )
    found = {
        number for number, its in diagnosed if any(e.get("after") or e.get("related") for e in its or ())
    }
    # A rerun may come before the edit is noticed, and then only the copies of the file show it.
    its_file = sa.select(known_dags.c.file).filter_by(deployment=deployment, dag_id=finding.subject.dag_id)
    file = await transaction.scalar(its_file)
    edits = await edit_times(transaction, deployment, file) if file else []
    return found | {
        row.incident_id
        for row in reruns
        if any(row.happened_at < at <= (row.ended_at or at) + EDIT_NOTICED_WITHIN for at in edits)
    }


def _speaks_for_itself(finding: Finding, present: Sequence[_Past]) -> bool:
    """Whether this failure's own evidence says more of a retry than earlier ones can."""
    return bool(
        finding.facts.get("retry_policy")
        or any(each.related for each in finding.changes)
        or any(row.ending in ("superseded", "later-run") for row in present)
        or len({row.run_id for row in present if row.state == "open"}) >= PERSISTENT
    )


def _with_the_record_of_retries(
    finding: Finding, past: Sequence[_Past], changed: set[int], *, is_settled: bool
) -> Finding:
    """Counts incidents. One with a note was mended by a person, so its rerun says nothing of a bare retry."""
    failures = [row for row in past if row.kind == "failure"]
    by_hand = changed | {row.incident_id for row in past if row.note}
    worked = {row.incident_id for row in failures if row.ending == "rerun"} - by_hand
    tried = worked | {row.incident_id for row in failures if row.ending == "superseded"}
    outlook: RetryOutlook = finding.retry
    if len(tried) >= RETRIES_TO_TRUST and not is_settled:
        share = len(worked) / len(tried | changed)
        outlook = "helps" if share >= 0.75 else "futile" if not worked else "unclear"
    parts = (
        finding.retry_reason if outlook == finding.retry else "",
        say("A retry worked {} of {}.", counted(len(worked), "time"), len(tried)) if tried else "",
        say("{} ended after a change.", counted(len(changed), "earlier incident")) if changed else "",
    )
    return replace(finding, retry=outlook, retry_reason=join(parts, " "))
