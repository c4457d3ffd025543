"""Files alerts into incidents, and ends them. Each change is passed to the notifier in its transaction."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, Protocol

import sqlalchemy as sa
import structlog

from bot.airflow.model import UNMAPPED
from bot.core.clock import Clock
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.findings import Fix
from bot.diagnosis.named_dags import dags_named
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.recording import Question, to_json
from bot.incidents.alert import Alert, stored_finding
from bot.incidents.dag_metadata import DagCache
from bot.incidents.grouping import Grouping, GroupKeys, group_keys_of, in_a_factory
from bot.incidents.receivers import Receivers, Routed
from bot.incidents.renaming import rename_earlier
from bot.incidents.routing import SEVERITIES, DagMetadata, Occasion, Routing
from bot.incidents.silences import Silences, active_silences
from bot.incidents.tables import (
    BRIEF,
    PENDING,
    BriefOccurrence,
    Ending,
    Mute,
    failures,
    get_incident,
    incidents,
    lock_incidents,
    locked,
    occurrences,
    receivers,
)
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import Jobs
from bot.store.schema import fetch

REROUTE_JOB = "reroute"
FILED_AT_ONCE = 25  # keeps each transaction short
PRESUMED_AT_ONCE = 500  # these need no search for their incident, and are written together
FOUND_LATE = timedelta(minutes=1)
FREED = "\n#"  # in the key of an occurrence whose key may be used again

_FROM_THE_ALERT = (
    *("key", "kind", "scope", "subject", "dag_id", "run_id", "task_id", "map_index", "try_number"),
    *("operator", "inherited", "happened_at"),
)
_FREED_KEY = occurrences.c.key + FREED + sa.cast(occurrences.c.id, sa.Text)

log = structlog.get_logger()


class Listener(Protocol):
    """The notifier."""

    async def grew(self, transaction: Transaction, incident_id: int, alert: Alert, /) -> None: ...

    async def refresh(
        self, transaction: Transaction, incident_id: int, /, *, if_over: bool = ...
    ) -> None: ...


class Mark(Protocol):
    """A task or run whose state a person set through the bot."""

    @property
    def fix(self) -> Fix: ...

    @property
    def by(self) -> str: ...

    @property
    def state(self) -> str: ...

    def ends(self, work: Fix, happened_at: datetime, /) -> bool: ...


class FixHistory(Protocol):
    """What the bot's own fixes did. `bot.fixes.own_failures` answers."""

    async def explains(
        self, transaction: Transaction, deployment: str, work: Fix, at: datetime, /
    ) -> bool: ...

    async def reports(
        self, transaction: Transaction, deployment: str, work: Fix, at: datetime, /
    ) -> bool: ...

    async def fixed_among(self, tx: Transaction, deployment: str, dags: Collection[str], /) -> set[str]: ...

    async def marks_in(
        self, tx: Transaction, deployment: str, dags: Collection[str], /
    ) -> Sequence[Mark]: ...


def recheck_job(deployment: str) -> str:
    """The job that asks Airflow whether a DAG, its key, has recovered."""
    return f"recheck:{deployment}"


def recheck_wait(settings: Settings, age: timedelta) -> timedelta:
    """Long with the poll on, where it only catches what no finished run shows, such as a deleted run."""
    if settings.poll_seconds:
        return min(max(age / 2, timedelta(minutes=5)), timedelta(hours=3))
    return min(max(age / 4, timedelta(seconds=15)), timedelta(minutes=10))


@dataclass(frozen=True)
class Lifecycle:
    settings: Settings
    clock: Clock
    database: Database
    jobs: Jobs
    masker: Masker
    routing: Routing
    dags: DagCache
    receivers: Receivers
    notifier: Listener
    fixes: FixHistory

    async def file(self, deployment: Deployment, alerts: Sequence[Alert]) -> None:
        """An alert whose key has been filed before changes nothing."""
        at_once = (
            PRESUMED_AT_ONCE
            if sum(not each.presumption for each in alerts) <= FILED_AT_ONCE
            else FILED_AT_ONCE
        )
        for start in range(0, len(alerts), at_once):
            some = alerts[start : start + at_once]
            dags = await self.dags.get(
                deployment, {name for each in some for name in (each.dag_id, *each.also_dags) if name}
            )
            await self.receivers.identify_channels()
            async with self.database.transaction() as transaction:
                filing = await self.begin_filing(transaction, deployment.name, dags)
                for position, alert in enumerate(await _new_among(transaction, deployment.name, some)):
                    # Failures that are still to come are counted in their queue.
                    await filing.add(alert, 0 if alert.kind == "failure" else len(alerts) - start - position)
                await filing.write()
                await filing.notify()

    async def begin_filing(
        self, transaction: Transaction, deployment: str, dags: dict[str, DagMetadata]
    ) -> "Filing":
        await lock_incidents(transaction, deployment)
        return Filing(
            self,
            transaction,
            deployment,
            dags,
            await active_silences(transaction, self.clock()),
            await self.fixes.fixed_among(transaction, deployment, list(dags)),
            Grouping(transaction, deployment, self.settings.alerts, self.routing.library, self.clock()),
        )

    async def reconcile(
        self, deployment: Deployment, scope: str, alerts: Sequence[Alert], *, restate: bool = False
    ) -> None:
        """Files what a check sees now, and ends what it no longer sees. `restate` rewords the rest."""
        filed = await self.keys_in(deployment, scope)
        new = [each for each in alerts if each.key not in filed]
        await self.file(deployment, new)
        await self.retire(deployment, filed - {each.key for each in alerts}, {each.subject for each in new})
        for alert in alerts:
            if restate and alert.key in filed:
                await self._restate(deployment, alert)

    async def keys_in(self, deployment: Deployment, scope: str) -> set[str]:
        query = sa.select(occurrences.c.key).filter_by(deployment=deployment.name, scope=scope)
        async with self.database.transaction() as transaction:
            return set(await transaction.scalars(query))

    async def retire(self, deployment: Deployment, keys: Collection[str], replaced: Collection[str]) -> None:
        """Ends these conditions. Subjects among `replaced` have not recovered, but have another alert."""
        if keys:
            gone, is_replaced = occurrences.c.key.in_(keys), occurrences.c.subject.in_(replaced)
            async with self.database.transaction() as transaction:
                await self.clear(transaction, deployment.name, gone & is_replaced, "superseded")
                await self.clear(transaction, deployment.name, gone)

    async def clear(
        self,
        transaction: Transaction,
        deployment: str,
        which: sa.ColumnElement[bool],
        ending: Ending = "cleared",
    ) -> None:
        """Ends lasting conditions, and frees their keys so that each can be filed again."""
        await self.end(transaction, deployment, which, ending)
        await transaction.execute(
            occurrences.update()
            .where(which)
            .filter_by(deployment=deployment)
            .values(scope=None, key=_FREED_KEY)
        )

    async def end(
        self,
        transaction: Transaction,
        deployment: str,
        which: sa.ColumnElement[bool],
        ending: Ending,
        by: str | None = None,
    ) -> None:
        """Closes matching alerts. After a later run or a Resolve, failed runs stay listed as owed."""
        await lock_incidents(transaction, deployment)
        stays_owed = ending in ("later-run", "resolved")
        change = (
            occurrences.update()
            .where(which, occurrences.c.deployment == deployment)
            .where(occurrences.c.state.in_(("open",) if stays_owed else PENDING))
            .values(ending=ending, ended_by=by, ended_at=self.clock())
            .values(state=sa.case((occurrences.c.owes_a_run, "owed"), else_="done") if stays_owed else "done")
        )
        ended = await fetch(transaction, BriefOccurrence, change.returning(*BRIEF))
        if ended and ending in ("rerun", "cleared", "marked-success"):
            await self._credit_marks(transaction, deployment, ended)
        await self.refresh(transaction, (each.incident_id for each in ended))

    async def take_back_expected(self, transaction: Transaction, expected: Mute, by: str) -> None:
        """The runs that Expected closed or ignored are owed, and a lasting condition can be filed again."""
        deployment, column = expected.deployment or "", occurrences.c
        same = (column.subject == expected.pattern) & (column.cause == expected.cause)
        same &= column.deployment == deployment
        await self.clear(transaction, deployment, same & column.scope.is_not(None))
        owe = (
            occurrences.update()
            .where(same, column.owes_a_run)
            .values(state="owed", ending="unexpected", ended_by=by, ended_at=self.clock())
            .returning(column.incident_id)
        )
        incident_ids = set(await transaction.scalars(owe.filter_by(ending="expected")))
        ignored = (column.state == "ignored") & (column.filed_at >= expected.created_at)
        if await transaction.scalar(sa.select(sa.exists().where(same, column.owes_a_run, ignored))):
            incident_id = max(incident_ids, default=None) or await self._list_unposted(transaction, expected)
            await transaction.execute(owe.where(ignored).values(incident_id=incident_id, inherited=False))
            incident_ids.add(incident_id)
        if incident_ids:
            await self.refresh(transaction, incident_ids)
            # It may have been rerun.
            await self.jobs.schedule(transaction, recheck_job(deployment), expected.pattern)

    async def alert_despite_startup(
        self, transaction: Transaction, deployment: str, keys: Collection[str]
    ) -> None:
        """Failures that a callback reports get an alert, even if the first poll took them for old ones."""
        queued = failures.update().filter_by(deployment=deployment, inherited=True)
        await transaction.execute(queued.where(failures.c.key.in_(keys)).values(inherited=False))
        promoted = await transaction.execute(
            occurrences.update()
            .filter_by(deployment=deployment, inherited=True)
            .where(occurrences.c.key.in_(keys), occurrences.c.incident_id.is_not(None))
            .values(inherited=False)
            .returning(occurrences.c.incident_id, occurrences.c.subject)
        )
        for incident_id, subject in {tuple(row) for row in promoted}:
            await transaction.execute(
                receivers.update().filter_by(incident_id=incident_id, subject=subject).values(inherited=False)
            )
            await self.notifier.refresh(transaction, incident_id, if_over=True)

    async def refresh(self, transaction: Transaction, incident_ids: Iterable[int | None]) -> None:
        for incident_id in sorted(set(filter(None, incident_ids))):
            await self.notifier.refresh(transaction, incident_id)

    def group_keys(self, alert: Alert) -> GroupKeys:
        return group_keys_of(self.routing.library, alert.finding, alert.shared_resource)

    def diagnosis_columns(self, alert: Alert) -> dict[str, Any]:
        """The alert's diagnosis, as its occurrence stores it."""
        finding, evidence = alert.finding, alert.evidence
        if evidence:
            finding = replace(
                finding, named_dags=tuple(sorted({*finding.named_dags, *dags_named(evidence, finding)}))
            )
        return {
            "cause": alert.cause,
            "finding": stored_finding.dump_python(finding.limited_to(self.settings.excerpts), mode="json"),
            "not_checked": not_checked(evidence) if evidence else (),
        }

    def incident_columns(self, alert: Alert) -> dict[str, Any]:
        """What an incident takes from its first alert. `dagmedic why --replay` reads the recording."""
        question = Question(alert.dag_id or PurePosixPath(alert.subject).stem, alert.run_id, alert.task_id)
        recording = alert.evidence and json.loads(
            to_json(question, alert.evidence, self.masker.mask, self.settings.excerpts)
        )
        return {"cause": alert.cause, "kind_key": self.group_keys(alert).kind, "evidence": recording}

    async def _list_unposted(self, transaction: Transaction, expected: Mute) -> int:
        """A closed incident with no alert, for runs whose own incident is past `keep_days`."""
        now, dag_id = self.clock(), expected.pattern
        row = {"deployment": expected.deployment, "cause": expected.cause, "kind_key": "", "is_burst": False}
        insert = incidents.insert().values(**row, opened_at=now, grew_at=now, closed_at=now, episode=1)
        incident_id = int((await transaction.execute(insert.returning(incidents.c.id))).scalar_one())
        receiver = {"channel": self.settings.channel or "", "mode": "alert", "inherited": True, "told": False}
        about = {"incident_id": incident_id, "subject": dag_id, "dag_id": dag_id, "mentions": ()}
        await transaction.execute(receivers.insert(), receiver | about)
        return incident_id

    async def _restate(self, deployment: Deployment, alert: Alert) -> None:
        """Keeps words such as "it has waited for 20 min" up to date."""
        finding = self.diagnosis_columns(alert)["finding"]
        same = occurrences.update().filter_by(deployment=deployment.name, key=alert.key, state="open")
        async with locked(self.database, deployment.name) as transaction:
            changed = same.values(finding=finding).returning(occurrences.c.incident_id)
            await self.refresh(transaction, await transaction.scalars(changed))

    async def _credit_marks(
        self, transaction: Transaction, deployment: str, ended: Sequence[BriefOccurrence]
    ) -> None:
        """An alert that ended because someone set a state through the bot has not recovered."""
        dag_ids = {each.dag_id for each in ended if each.dag_id and each.run_id}
        marks = await self.fixes.marks_in(transaction, deployment, dag_ids)
        for each in ended:
            mark = next((mark for mark in marks if mark.ends(work_of(each), each.happened_at)), None)
            if mark and (mark.state == "success" or each.kind == "stall"):
                ending: Ending = "marked-success" if mark.state == "success" else "marked-failed"
                same = occurrences.update().filter_by(id=each.id)
                await transaction.execute(same.values(ending=ending, ended_by=mark.by))


@dataclass(frozen=True)
class Filing:
    """Files the alerts of one transaction, and then notifies once for each incident."""

    lifecycle: Lifecycle
    transaction: Transaction
    deployment: str
    dags: dict[str, DagMetadata]
    silences: Silences
    fixed_dags: set[str]  # those that any fix has touched
    grouping: Grouping
    filed: list[tuple[int, Alert]] = field(default_factory=list)  # each with its incident
    shrunk: set[int | None] = field(default_factory=set)
    routed: list[Routed] = field(default_factory=list)
    presumed: list[dict[str, Any]] = field(default_factory=list)  # rows that are yet to be written

    async def add(self, alert: Alert, still_to_file: int = 0) -> None:
        lifecycle, transaction, routing = self.lifecycle, self.transaction, self.lifecycle.routing
        dag = self.dags[alert.dag_id] if alert.dag_id else DagMetadata()
        cause, occasion = (
            alert.cause,
            Occasion(self.grouping.now, alert.task_id or alert.finding.subject.task_id),
        )
        if alert.presumption and not routing.active_destinations(self.deployment, dag, cause, occasion):
            cause = UNKNOWN  # a cause that is only presumed silences nothing
        everyone = [dag, *(self.dags[each] for each in alert.also_dags)]
        destinations = [
            (replace(alert, dag_id=each.dag_id), to)
            for each in everyone
            for to in routing.active_destinations(self.deployment, each, cause, occasion)
        ]
        if alert.scope and not destinations and routing.is_off_for_now(self.deployment, dag, cause, occasion):
            return  # a lasting condition that is not filed is found again
        row = {
            **{name: getattr(alert, name) for name in _FROM_THE_ALERT},
            **lifecycle.diagnosis_columns(alert),
            "deployment": self.deployment,
            "basis": "presumed" if alert.presumption else "unread" if alert.unread else "read",
            "severity": min((routing.severity(each, cause) for each in everyone), key=SEVERITIES.index),
            "owes_a_run": alert.kind == "failure"
            and not (routing.latest_run_is_enough(dag) or routing.is_harmless(cause)),
            "filed_at": self.grouping.now,
            "from_older_release": False,
        }
        await rename_earlier(transaction, self.deployment, alert, routing.library, self.silences)
        if not destinations or self._is_ignored(alert, dag):
            await transaction.execute(occurrences.insert(), row | {"state": "ignored"})
            return
        row |= await self._group(alert, still_to_file)
        if alert.presumption:
            self.presumed.append(row | {"state": "open"})
        else:
            await transaction.execute(occurrences.insert(), row | {"state": "open"})
        incident_id, is_quiet = row["incident_id"], alert.inherited or await self._is_reported_by_a_fix(alert)
        self.routed.extend(Routed(incident_id, about, to, is_quiet) for about, to in destinations)
        self.filed.append((incident_id, alert))

    async def write(self) -> None:
        """Does for all the alerts at once what follows from each."""
        lifecycle, transaction = self.lifecycle, self.transaction
        if self.presumed:
            await transaction.execute(occurrences.insert(), self.presumed)
        await lifecycle.receivers.add(transaction, self.routed)
        alerts = [alert for _, alert in self.filed]
        unknown = (
            f"{self.deployment}/{e.dag_id}" for e in alerts if e.dag_id and not self.dags[e.dag_id].is_known
        )
        await lifecycle.jobs.schedule_each(transaction, REROUTE_JOB, dict.fromkeys(unknown))
        self.shrunk.update(await self._supersede_earlier_tries([e for e in alerts if e.kind == "failure"]))
        await self._schedule_rechecks([each for each in alerts if each.kind in ("failure", "empty")])

    async def notify(self) -> None:
        lifecycle, transaction = self.lifecycle, self.transaction
        grown: dict[int, list[Alert]] = {}
        for incident_id, alert in self.filed:
            grown.setdefault(incident_id, []).append(alert)
        for incident_id, (first, *others) in grown.items():
            log.info(
                "filed", incident=incident_id, subject=first.subject, cause=first.cause, others=len(others)
            )
            await lifecycle.notifier.grew(transaction, incident_id, first)
        await lifecycle.refresh(transaction, self.shrunk - grown.keys())

    def _is_ignored(self, alert: Alert, dag: DagMetadata) -> bool:
        if not alert.finding.alertable:
            return True
        if alert.presumption:
            return alert.presumption.incident_id is None
        return dag.expects(alert.cause) or bool(
            self.silences.expected(self.deployment, alert.subject, alert.cause)
        )

    async def _is_reported_by_a_fix(self, alert: Alert) -> bool:
        """Such a failure is listed and owed, but the fix's own message takes the place of an alert."""
        if alert.kind != "failure" or alert.subject not in self.fixed_dags:
            return False
        return await self.lifecycle.fixes.reports(
            self.transaction, self.deployment, work_of(alert), alert.happened_at
        )

    async def _group(self, alert: Alert, still_to_file: int) -> dict[str, Any]:
        """Finds or opens its incident. Returns the occurrence's columns for that."""
        if alert.presumption:
            return {"incident_id": alert.presumption.incident_id}
        keys = self.lifecycle.group_keys(alert)
        if alert.kind == "failure" and alert.dag_id:
            keys = in_a_factory(keys, alert.finding, self.dags[alert.dag_id].file)
        incident_id, draws_others = alert.incident_id, True
        if not incident_id and (incident_id := await self.grouping.repeated_in(keys)):
            # A task that has failed for days must not pull a new outage into its old message.
            draws_others = (await get_incident(self.transaction, incident_id)).closed_at is not None
        return {
            "incident_id": incident_id
            or await self.grouping.related_to(keys)
            or await self._open(alert, keys, still_to_file),
            "own_key": keys.own,
            "run_key": keys.run,
            "change_key": keys.change,
            "shared_key": keys.shared if draws_others else None,
        }

    async def _open(self, alert: Alert, keys: GroupKeys, still_to_file: int) -> int:
        now = self.grouping.now
        row = self.lifecycle.incident_columns(alert) | {
            "deployment": self.deployment,
            "is_burst": alert.unread or await self.grouping.starts_a_burst(keys, still_to_file),
            "opened_at": now,
            "grew_at": now,
            "episode": 1,
        }
        opened = await self.transaction.execute(incidents.insert().returning(incidents.c.id), row)
        return int(opened.scalar_one())

    async def _supersede_earlier_tries(self, failed: Sequence[Alert]) -> set[int | None]:
        """A run is owed once, by the incident of its latest failure. Returns the incidents that lose one."""
        if not failed:
            return set()
        column, work = occurrences.c, attrgetter("dag_id", "run_id", "task_id", "map_index")
        latest = {work(each): each.happened_at for each in sorted(failed, key=attrgetter("happened_at"))}
        pending = (
            sa.select(*BRIEF)
            .filter_by(deployment=self.deployment, kind="failure")
            .where(column.state.in_(PENDING), column.dag_id.in_({each.dag_id for each in failed}))
            .where(column.run_id.in_({each.run_id for each in failed}))
        )
        rows = await fetch(self.transaction, BriefOccurrence, pending)
        if earlier := [row for row in rows if row.happened_at < latest.get(work(row), row.happened_at)]:
            them = occurrences.update().where(column.id.in_([row.id for row in earlier]))
            await self.transaction.execute(
                them.values(state="done", ending="superseded", ended_at=self.grouping.now)
            )
        return {row.incident_id for row in earlier}

    async def _schedule_rechecks(self, alerts: Sequence[Alert]) -> None:
        """At once for one that was found late, which may be over already."""
        lifecycle, now = self.lifecycle, self.grouping.now
        dues = {each.subject: now + recheck_wait(lifecycle.settings, timedelta()) for each in alerts}
        dues |= {
            each.subject: now for each in alerts if each.inherited or each.happened_at < now - FOUND_LATE
        }
        await lifecycle.jobs.schedule_each(self.transaction, recheck_job(self.deployment), dues)


def work_of(alert: Alert | BriefOccurrence) -> Fix:
    """The task or run that an alert is about, in the form that fixes name theirs."""
    index = None if alert.map_index == UNMAPPED else alert.map_index
    return Fix(remedy="", dag_id=alert.dag_id, run_id=alert.run_id, task_id=alert.task_id, map_index=index)


async def free_keys(transaction: Transaction, deployment: str, keys: Collection[str]) -> None:
    """Keeps these occurrences, and lets others be filed under their keys."""
    stored = occurrences.update().filter_by(deployment=deployment).where(occurrences.c.key.in_(keys))
    await transaction.execute(stored.values(key=_FREED_KEY))


async def _new_among(transaction: Transaction, deployment: str, alerts: Sequence[Alert]) -> list[Alert]:
    """Takes them off the queue of failures, and leaves out those that are already filed."""
    by_key = {alert.key: alert for alert in alerts}
    dequeued = await transaction.execute(
        failures.delete()
        .where(failures.c.deployment == deployment, failures.c.key.in_(by_key))
        .returning(failures.c.key, failures.c.inherited)
    )
    # A callback may have changed `inherited` while the log was being read.
    by_key |= {key: replace(by_key[key], inherited=inherited) for key, inherited in dequeued}
    filed = sa.select(occurrences.c.key).filter_by(deployment=deployment).where(occurrences.c.key.in_(by_key))
    known = set(await transaction.scalars(filed))
    return [alert for key, alert in by_key.items() if key not in known]
