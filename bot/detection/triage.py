"""Has waiting failures diagnosed and filed. One job for each deployment, so the sample is counted once."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.detection.corrections import Corrections
from bot.detection.explaining import diagnosed, sighting_of
from bot.detection.failures import TRIAGE_JOB, Failure, dequeue, waiting
from bot.detection.safe_filing import contained, file_or_tell
from bot.detection.sampling import SAMPLE, plan_for
from bot.fixes.service import FixService
from bot.incidents.alert import Alert, Presumption
from bot.incidents.dag_metadata import silenced_among
from bot.incidents.fingerprint import group_keys_of
from bot.incidents.lifecycle import Ledger
from bot.runtime import Runtime
from bot.store.jobs import Job

BATCH = 200
ROUNDS_BEFORE_FILING_UNREAD = 3


class Triage:
    def __init__(self, runtime: Runtime, ledger: Ledger, remedies: FixService) -> None:
        self._runtime = runtime
        self._ledger = ledger
        self._remedies = remedies
        self._corrections = Corrections(runtime, ledger)
        runtime.jobs.register(TRIAGE_JOB, self._take_a_round, at_once=max(1, len(runtime.fleet.deployments)))

    async def _take_a_round(self, job: Job) -> datetime | None:
        deployment = self._runtime.fleet.find(job.key)
        if deployment is None:
            return None
        async with self._runtime.database.transaction() as transaction:
            batch = await waiting(transaction, deployment.name, BATCH)
        if not batch:
            return None
        work = _Round(self._runtime, self._ledger, self._remedies, self._corrections, deployment, batch)
        await (work.triage() if job.failures < ROUNDS_BEFORE_FILING_UNREAD else work.file_unread())
        return self._runtime.clock()


@dataclass(frozen=True)
class _Round:
    runtime: Runtime
    ledger: Ledger
    remedies: FixService
    corrections: Corrections
    deployment: Deployment
    batch: Sequence[Failure]

    async def triage(self) -> None:
        runtime, deployment = self.runtime, self.deployment
        silenced = await silenced_among(runtime, deployment, {each.failed.dag_id for each in self.batch})
        if unheard := [each for each in self.batch if each.failed.dag_id in silenced]:
            await self._file([replace(sighting_of(each), unread=True) for each in unheard])
            return
        async with runtime.database.transaction() as transaction:
            plan = await plan_for(transaction, deployment.name, self.batch, runtime.clock())
        sampled_out = [replace(sighting_of(failure), presumption=like) for failure, like in plan.presumed]
        sampled_out += [replace(sighting_of(failure), unread=True) for failure in plan.unread]
        async with asyncio.TaskGroup() as group:
            reads = [group.create_task(self._read(failure)) for failure in plan.to_read]
        held_back = filter(None, (read.result() for read in reads))
        await self._file([*held_back, *[await self._unless_ours(each) for each in sampled_out]])

    async def file_unread(self) -> None:
        """The way out when something in this batch makes every round fail."""
        await self._read_later(self.batch)
        await self._file([replace(sighting_of(each, fallback.OWN_FAULT), unread=True) for each in self.batch])

    async def _read(self, failure: Failure) -> Alert | None:
        """Files it at once, or hands it back if the other logs may name the host that it lost."""
        sighting = await self._unless_ours(sighting_of(failure))
        if not sighting.presumption:
            sighting = await diagnosed(self.deployment, failure)
        if sighting.finding.log_pending:
            sighting = await self.corrections.until_read(self.deployment.name, failure, sighting)
        if group_keys_of(sighting.finding).may_follow_an_outage:
            return sighting
        await self._file([sighting])
        return None

    async def _unless_ours(self, sighting: Alert) -> Alert:
        """The bot raises no alert about what it started, marked or cancelled itself."""
        assert sighting.run_id
        with contained("looking for the fix behind a failure"):
            if await self.remedies.is_own_doing(
                self.deployment.name,
                sighting.subject,
                sighting.run_id,
                sighting.happened_at,
                sighting.task_id,
            ):
                return replace(sighting, presumption=Presumption(None, sighting.cause))
        return sighting

    async def _file(self, sightings: Sequence[Alert]) -> None:
        """Each leaves the queue. One that could not be filed whole is tried again apart from the rest."""
        refused = {
            each.key for each in await file_or_tell(self.runtime, self.ledger, self.deployment, sightings)
        }
        if refused:
            await self._read_later([each for each in self.batch if each.key in refused])
            async with self.runtime.database.transaction() as transaction:
                await dequeue(transaction, self.deployment.name, refused)

    async def _read_later(self, some: Sequence[Failure]) -> None:
        async with self.runtime.database.transaction() as transaction:
            for failure in some[:SAMPLE]:
                await self.corrections.schedule(transaction, self.deployment.name, failure)
