"""Decides which incident a new alert belongs to."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.diagnosis.causes import Causes
from bot.diagnosis.findings import Finding
from bot.incidents.alert import key_of
from bot.incidents.tables import failures, incidents, occurrences
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings
from bot.store.database import Transaction

STALE_AFTER = timedelta(hours=36)  # a repeat after longer opens a new incident, even if the old one is open
BURST_WINDOW = timedelta(minutes=10)
BURST_SUBJECTS = 10  # so many DAGs or files in trouble within the window make a burst
ALERTS_BEFORE_A_BURST = 2
OUTAGE_SUBJECTS = 3
VOLATILE = re.compile(r"0x[0-9a-f]+|\d+")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class GroupKeys:
    """Hashes, so that no log text is stored in them."""

    own: str  # the same fault in the same place
    run: str | None  # the same fault in another task of the run
    shared: str | None  # the same named resource, in any DAG
    change: str | None  # the same commit or edit, in any DAG
    kind: str  # only the same sort of error
    may_follow_an_outage: bool  # a network error or timeout with no host name


def group_keys_of(causes: Causes, finding: Finding, shared_resource: str | None = None) -> GroupKeys:
    """Work that waits behind a failure is grouped with that failure, so the root finding decides."""
    is_harmless = "data-is-there" in causes.get(finding.cause).traits
    root = finding if is_harmless else finding.root or finding
    subject, resource = root.subject, root.thing
    cause = causes.get(root.cause)
    kind = (root.cause, root.exception_type)
    defining = VOLATILE.sub("", resource.name) if resource and cause.grouping == "per-thing" else ""
    is_common = subject.kind in ("pool", "component", "deployment", "file")
    place = (subject.kind, subject.name) if is_common else (subject.dag_id, subject.task_id)
    shared = key_of(resource.kind, resource.name.lower()) if resource else shared_resource
    shared = (shared if cause.grouping != "own-dag" else None) or root.same_error_key
    change = root.culprit and root.culprit.key
    return GroupKeys(
        own=fingerprint(*place, *kind, defining),
        run=fingerprint(subject.dag_id, subject.run_id, *kind, defining) if subject.run_id else None,
        shared=fingerprint(shared) if shared else None,
        change=fingerprint(change) if change else None,
        kind=fingerprint(*kind),
        may_follow_an_outage="outage-symptom" in cause.traits
        and (resource is None or resource.kind == "connection"),
    )


def in_a_factory(keys: GroupKeys, finding: Finding, file: str) -> GroupKeys:
    """DAGs from one file that fail alike in the same task share their code, and so their fault."""
    subject = finding.subject
    if keys.shared or finding.root or not (file and subject.task_id and finding.excerpt):
        return keys
    # A factory puts the same word, such as a customer's name, in each DAG's id and in its error.
    own_words = set(_WORD.findall((subject.dag_id or "").lower()))
    error = [
        word for word in _WORD.findall(finding.excerpt.splitlines()[-1].lower()) if word not in own_words
    ]
    return replace(keys, shared=fingerprint(file, subject.task_id, keys.kind, *error))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(key_of(*parts).encode(errors="replace")).hexdigest()[:24]


@dataclass(frozen=True)
class Grouping:
    transaction: Transaction
    deployment: str
    settings: AlertSettings
    library: Library
    now: datetime

    async def repeated_in(self, keys: GroupKeys) -> int | None:
        """The incident that has the same fault in the same task or run."""
        repeats = occurrences.c.own_key == keys.own
        if keys.run:
            repeats |= occurrences.c.run_key == keys.run
        is_current = (incidents.c.grew_at > self.now - STALE_AFTER) | occurrences.c.scope.is_not(None)
        return await self._holding(repeats & is_current)

    async def related_to(self, keys: GroupKeys) -> int | None:
        """The incident about the same change or resource, or else an outage or a burst that may hold this."""
        # DAGs on different schedules meet a bad deploy hours apart.
        if keys.change and (found := await self._holding(occurrences.c.change_key == keys.change)):
            return found
        lately = occurrences.c.filed_at > self.now - self.settings.group_within
        if keys.shared and (found := await self._holding((occurrences.c.shared_key == keys.shared) & lately)):
            return found
        if keys.may_follow_an_outage and (found := await self._outage()):
            return found
        burst = self._live().where(incidents.c.is_burst, incidents.c.kind_key == keys.kind)
        return await self._newest(burst.where(incidents.c.grew_at > self.now - BURST_WINDOW))

    async def starts_a_burst(self, keys: GroupKeys, still_to_file: int) -> bool:
        """Whether so much is going wrong in the same way that a message for each would flood the channel."""
        since = self.now - BURST_WINDOW
        alike = self._live().where(incidents.c.kind_key == keys.kind, incidents.c.opened_at > since)
        if await self._count(alike) < ALERTS_BEFORE_A_BURST:
            return False
        troubled = sa.union(
            sa.select(failures.c.dag_id).filter_by(deployment=self.deployment),
            sa.select(occurrences.c.subject)
            .filter_by(deployment=self.deployment)
            .where(occurrences.c.filed_at > since, occurrences.c.incident_id.is_not(None)),
        )
        return await self._count(troubled) + still_to_file >= BURST_SUBJECTS

    async def _outage(self) -> int | None:
        """The one incident in which several DAGs have just lost the same host."""
        causes = [each for each in self.library.causes if "outage" in self.library.get(each).traits]
        outages = await self.transaction.scalars(
            self._live()
            .join(occurrences)
            .where(occurrences.c.cause.in_(causes), occurrences.c.shared_key.is_not(None))
            .where(incidents.c.closed_at.is_(None), incidents.c.grew_at > self.now - BURST_WINDOW)
            .where(occurrences.c.filed_at > self.now - self.settings.group_within, ~incidents.c.is_burst)
            .group_by(incidents.c.id)
            .having(sa.func.count(occurrences.c.subject.distinct()) >= OUTAGE_SUBJECTS)
        )
        found = list(outages)
        return found[0] if len(found) == 1 else None

    def _live(self) -> sa.Select[int]:
        closed = incidents.c.closed_at
        return sa.select(incidents.c.id).where(
            incidents.c.deployment == self.deployment,
            closed.is_(None) | (closed > self.now - self.settings.reopen_within),
        )

    async def _holding(self, which: sa.ColumnElement[bool]) -> int | None:
        return await self._newest(self._live().join(occurrences).where(which))

    async def _newest(self, query: sa.Select[int]) -> int | None:
        return await self.transaction.scalar(query.order_by(incidents.c.id.desc()).limit(1))

    async def _count(self, query: sa.SelectBase) -> int:
        return await self.transaction.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
