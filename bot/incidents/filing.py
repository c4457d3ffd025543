"""Puts new sightings into incidents, and notes who is to hear of them."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
import structlog

from bot.detection.exhibits import not_checked_in, recording_of
from bot.detection.rechecks import recheck_wait, schedule_recheck
from bot.diagnosis.named_dags import dags_named
from bot.incidents.alert import Alert, stored_finding
from bot.incidents.fingerprint import GroupKeys, group_keys_of
from bot.incidents.grouping import Grouping, Home
from bot.incidents.silences import Mutes
from bot.incidents.tables import incidents, occurrences
from bot.notify.notifier import Notifier
from bot.notify.receivers import add_audience, reroute_if_unknown
from bot.notify.routing import DagMetadata, Destination, destinations, latest_run_is_enough, trouble_of
from bot.runtime import Runtime
from bot.store.database import Transaction

FOUND_LATE = timedelta(minutes=1)
_AS_SIGHTED = (
    "key",
    "kind",
    "scope",
    "subject",
    "dag_id",
    "run_id",
    "task_id",
    "map_index",
    "try_number",
    "operator",
    "cause",
    "inherited",
    "happened_at",
)

log = structlog.get_logger()


class Filing:
    """The sightings of one transaction."""

    def __init__(
        self, runtime: Runtime, notifier: Notifier, transaction: Transaction, deployment: str, mutes: Mutes
    ) -> None:
        self._runtime = runtime
        self._notifier = notifier
        self._transaction = transaction
        self._deployment = deployment
        self._mutes = mutes
        self._now = runtime.clock()
        self._grouping = Grouping(transaction, deployment, runtime.settings.alerts, self._now)
        self._grown: dict[int, Alert] = {}
        self._shrunk: set[int] = set()

    async def add(
        self, sighting: Alert, profile: DagMetadata, to_come: int, *, is_reported: bool = False
    ) -> None:
        """One that `is_reported` by a fix's own message is listed and owed, but raises no alert."""
        settings, cause = self._runtime.settings, sighting.cause
        severity, heard = self._routed(profile, cause)
        if sighting.presumption and not heard:  # a cause that is only presumed silences nothing
            severity, heard = self._routed(profile, "unknown")
        row: dict[str, Any] = self._row(sighting) | {"severity": severity}
        row["owes_a_run"] = sighting.kind == "failure" and not latest_run_is_enough(settings, profile)
        is_expected = not sighting.presumption and (
            profile.expects(cause) or self._mutes.expecting(self._deployment, sighting.subject, cause)
        )
        is_like_an_ignored_one = sighting.presumption and not sighting.presumption.incident_id
        if is_expected or is_like_an_ignored_one or not heard or not sighting.finding.alertable:
            await self._transaction.execute(occurrences.insert(), row | {"state": "ignored"})
            return
        row |= await self._place(sighting, to_come)
        await self._transaction.execute(occurrences.insert(), row | {"state": "open"})
        as_heard = replace(sighting, inherited=True) if is_reported else sighting
        for destination in heard:
            await add_audience(self._transaction, row["incident_id"], as_heard, destination)
        await reroute_if_unknown(self._runtime, self._transaction, self._deployment, profile)
        if sighting.kind == "failure":
            await self._supersede_earlier_tries(sighting)
        if sighting.kind in ("failure", "empty"):
            await self._schedule_recheck(sighting)
        self._grown.setdefault(row["incident_id"], sighting)
        log.info("filed", incident=row["incident_id"], subject=sighting.subject, cause=cause)

    def _routed(self, profile: DagMetadata, cause: str) -> tuple[str, list[Destination]]:
        settings = self._runtime.settings
        trouble = trouble_of(settings, self._runtime.library, self._deployment, profile, cause)
        heard = [each for each in destinations(settings, trouble) if each.mode != "off" and each.channel]
        return trouble.severity, heard

    async def announce(self) -> None:
        for incident_id, sighting in self._grown.items():
            await self._notifier.grew(self._transaction, incident_id, sighting)
        for incident_id in sorted(self._shrunk - self._grown.keys()):
            await self._notifier.refresh(self._transaction, incident_id)

    async def _supersede_earlier_tries(self, sighting: Alert) -> None:
        """The run is owed once, by the incident of its latest failure."""
        column = occurrences.c
        same = {
            name: getattr(sighting, name) for name in ("kind", "dag_id", "run_id", "task_id", "map_index")
        }
        self._shrunk.update(
            await self._transaction.scalars(
                occurrences.update()
                .filter_by(deployment=self._deployment, **same)
                .where(column.state.in_(("open", "owed")), column.happened_at < sighting.happened_at)
                .values(state="done", ending="superseded", ended_at=self._now)
                .returning(column.incident_id)
            )
        )

    async def _place(self, sighting: Alert, to_come: int) -> dict[str, Any]:
        if sighting.presumption:
            return {"incident_id": sighting.presumption.incident_id}
        group_keys = group_keys_of(sighting.finding, sighting.shared_thing)
        home = (
            Home(sighting.incident_id, "shared")
            if sighting.incident_id
            else await self._grouping.home_for(group_keys)
        )
        incident_id = home.incident_id if home else await self._open(sighting, group_keys, to_come)
        return {
            "incident_id": incident_id,
            "own_key": group_keys.own,
            "run_key": group_keys.run,
            "shared_key": group_keys.shared if await self._draws_others(home) else None,
        }

    async def _draws_others(self, home: Home | None) -> bool:
        """A task that has failed for days must not pull a new outage into its old message."""
        if home is None or home.by != "own":
            return True
        closed_at = sa.select(incidents.c.closed_at).filter_by(id=home.incident_id)
        return await self._transaction.scalar(closed_at) is not None

    async def _open(self, sighting: Alert, group_keys: GroupKeys, to_come: int) -> int:
        opened = await self._transaction.execute(
            incidents.insert().returning(incidents.c.id),
            {
                "deployment": self._deployment,
                "cause": sighting.cause,
                "kind_key": group_keys.kind,
                "is_burst": sighting.unread or await self._grouping.starts_a_burst(group_keys, to_come),
                "evidence": recording_of(self._runtime, sighting),
                "opened_at": self._now,
                "grew_at": self._now,
                "episode": 1,
            },
        )
        return int(opened.scalar_one())

    def _row(self, sighting: Alert) -> dict[str, Any]:
        return {name: getattr(sighting, name) for name in _AS_SIGHTED} | {
            "deployment": self._deployment,
            "finding": as_stored(self._runtime, sighting),
            "not_checked": not_checked_in(sighting.evidence),
            "basis": "presumed" if sighting.presumption else "unread" if sighting.unread else "read",
            "filed_at": self._now,
        }

    async def _schedule_recheck(self, sighting: Alert) -> None:
        # One that is found late may be over already. For the rest, the poll says when to look.
        is_old = sighting.inherited or sighting.happened_at < self._now - FOUND_LATE
        await schedule_recheck(
            self._runtime,
            self._transaction,
            self._deployment,
            sighting.subject,
            due=self._now if is_old else self._now + recheck_wait(self._runtime, timedelta()),
        )


def as_stored(runtime: Runtime, sighting: Alert) -> Any:
    finding, evidence = sighting.finding, sighting.evidence
    finding = replace(finding, named_dags=dags_named(evidence, finding)) if evidence else finding
    return stored_finding.dump_python(finding.limited_to(runtime.settings.excerpts), mode="json")
