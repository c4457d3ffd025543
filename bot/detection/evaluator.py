"""Has the rules look at suspects, within a budget of requests."""

import asyncio
from datetime import datetime, timedelta
from typing import get_args

import sqlalchemy as sa
import structlog

from bot.airflow.queries import Unreadable
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.detection.candidates import Reason, part_of
from bot.detection.checks import ask_about
from bot.detection.conditions import HEALTH
from bot.detection.deadlines import must_have
from bot.detection.exhibits import LONGEST_DIAGNOSIS
from bot.detection.failures import free_keys, known_failures
from bot.detection.poll import watch_of
from bot.detection.safe_filing import file_or_tell
from bot.detection.tables import suspects
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.incidents.alert import Alert, key_of
from bot.incidents.dag_metadata import silenced_among
from bot.incidents.fingerprint import group_keys_of
from bot.incidents.lifecycle import Ledger, lock_incidents
from bot.incidents.tables import Row, occurrences
from bot.runtime import Runtime
from bot.store.jobs import Job

LOOK_JOB = "look"
LONGEST_WAIT = timedelta(minutes=30)
LONGEST_WAIT_FOR_ASSETS = timedelta(hours=3)
IDLE_WAIT = timedelta(seconds=5)
_MINUTE = timedelta(minutes=1)

log = structlog.get_logger()


class Evaluator:
    def __init__(self, runtime: Runtime, ledger: Ledger) -> None:
        self._runtime = runtime
        self._ledger = ledger
        runtime.jobs.register(LOOK_JOB, self._take_a_round, at_once=max(1, len(runtime.fleet.deployments)))

    async def _take_a_round(self, job: Job) -> datetime | None:
        """Spends up to a minute's budget at once, and then rests for as long as it has spent."""
        runtime, began = self._runtime, self._runtime.clock()
        if (found := await watch_of(runtime, job.key)) is None:
            return None
        deployment, watch = found
        budget, spent = runtime.settings.alerts.look_budget, 0
        while not watch.failing_since and spent < budget and runtime.clock() - began < _MINUTE:
            if (suspect := await self._next(deployment)) is None:
                break
            try:
                async with asyncio.timeout(LONGEST_DIAGNOSIS.total_seconds()):
                    spent += await self._look(deployment, suspect)
            except Exception as error:  # one DAG that cannot be judged must not stop the others
                is_ours = not isinstance(error, UserError)
                log.warning("no look", dag=suspect.dag_id, error=str(error), exc_info=is_ours)
                await self._put_off(deployment, suspect, wanted=True, was_seen=False)
                spent += 10
        idle = min(IDLE_WAIT, timedelta(seconds=runtime.settings.poll_seconds))
        return began + max(_MINUTE * spent / budget, idle)

    async def _next(self, deployment: Deployment) -> Row | None:
        """None while nothing can be scheduled, since that explains every wait."""
        column = occurrences.c
        halted = sa.exists().where(
            column.deployment == deployment.name,
            column.scope == HEALTH,
            column.subject.in_(("scheduler", "database")),
        )
        urgency = sa.case(
            {reason: rank for rank, reason in enumerate(get_args(Reason))}, value=suspects.c.reason
        )
        query = (
            suspects.select()
            .filter_by(deployment=deployment.name, wanted=True)
            .where(
                suspects.c.not_before <= self._runtime.clock(), ~halted | (suspects.c.reason == "deadline")
            )
            .order_by(suspects.c.inherited, suspects.c.looks > 0, urgency, suspects.c.not_before)
        )
        async with self._runtime.database.transaction() as transaction:
            return (await transaction.execute(query.limit(1))).first()

    async def _look(self, deployment: Deployment, suspect: Row) -> int:
        """Returns how many requests it took."""
        if await silenced_among(self._runtime, deployment, [suspect.dag_id]):
            await self._put_off(deployment, suspect, wanted=False, was_seen=True)
            return 0
        must_exist = suspect.reason == "deadline" and await must_have(
            self._runtime, deployment, suspect.dag_id
        )
        finding, evidence = await deployment.examine(
            lambda evidence: ask_about(evidence, suspect, is_only_deployment=must_exist)
        )
        is_unsure = finding is None and any(
            isinstance(answer, Unreadable) and answer.reason == "failed"
            for answer in evidence.answers.values()
        )
        sightings = [_sighting(suspect, finding, evidence)] if finding else []
        if suspect.reason == "empty" and finding and finding.since:
            await self._forget_earlier_run(deployment, sightings[0].key, finding.since)
        refused = await file_or_tell(self._runtime, self._ledger, deployment, sightings)
        if suspect.reason != "empty" and not (is_unsure or refused):
            await self._ledger.reconcile(deployment, suspect.scope, sightings, restate=True)
        is_settled = not is_unsure and (
            suspect.reason == "empty" or (suspect.reason == "deadline" and not finding)
        )
        await self._put_off(
            deployment,
            suspect,
            wanted=bool(finding) or is_unsure,
            was_seen=not is_unsure,
            for_good=is_settled,
        )
        return max(1, len(evidence.answers))

    async def _forget_earlier_run(self, deployment: Deployment, key: str, ended_at: datetime) -> None:
        """A run that was cleared, or deleted and made again, is news if it does nothing once more."""
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            if (await known_failures(transaction, deployment.name, [key])).get(key, ended_at) < ended_at:
                await free_keys(transaction, deployment.name, [key])

    async def _put_off(
        self, deployment: Deployment, suspect: Row, *, wanted: bool, was_seen: bool, for_good: bool = False
    ) -> None:
        now, first_wait = self._runtime.clock(), self._runtime.settings.alerts.look_after
        longest = LONGEST_WAIT_FOR_ASSETS if suspect.reason == "assets" else LONGEST_WAIT
        # Two runs that have only just met have no tasks at work yet, so that question is asked again soon.
        shortest = first_wait / 16 if suspect.reason == "overlap" and not wanted else first_wait
        wait = min(shortest * 2 ** min(suspect.looks / 2, 20), max(longest, first_wait))
        values = {
            "wanted": wanted and not for_good,
            "looks": suspect.looks + 1,
            "looked_at": now,
            "not_before": None if for_good else now + wait,
            "inherited": suspect.inherited and not was_seen,
        }
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            same = suspects.update().filter_by(deployment=deployment.name, scope=suspect.scope)
            if not (await transaction.execute(same.values(values))).rowcount:
                # Its run ended during the look, and the poll has already closed the matter.
                await self._ledger.clear(transaction, deployment.name, occurrences.c.scope == suspect.scope)


def _sighting(suspect: Row, finding: Finding, evidence: Evidence) -> Alert:
    is_about_a_run = suspect.reason in ("stall", "empty")
    since = finding.since or evidence.now
    return Alert(
        key=key_of(suspect.scope, finding.cause, group_keys_of(finding).own),
        kind=suspect.reason,
        scope=None if suspect.reason == "empty" else suspect.scope,
        finding=finding,
        evidence=evidence,
        happened_at=since if suspect.reason == "empty" else min(since, evidence.now),
        subject=suspect.dag_id,
        dag_id=suspect.dag_id,
        run_id=part_of(suspect) if is_about_a_run else None,
        inherited=suspect.inherited,
    )
