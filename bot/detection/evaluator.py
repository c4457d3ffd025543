"""Runs the checks on candidates that are due, within a budget of requests."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import get_args

import sqlalchemy as sa
import structlog

from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.candidates import EVENTS, run_id_of
from bot.detection.checks import ask_about
from bot.detection.conditions import HEALTH
from bot.detection.deadlines import must_have
from bot.detection.failures import known_failures
from bot.detection.fallback import SafeFiler
from bot.detection.poll_state import PollStates
from bot.detection.recovery import Recovery
from bot.detection.triage import LONGEST_DIAGNOSIS
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.evidence.query import Unreadable
from bot.incidents.alert import Alert, CandidateKind, key_of
from bot.incidents.dag_metadata import DagCache
from bot.incidents.grouping import group_keys_of
from bot.incidents.lifecycle import Lifecycle, free_keys
from bot.incidents.tables import StoredCandidate, candidates, locked, occurrences
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.jobs import Job
from bot.store.schema import fetch

EVALUATE_JOB = "look"
LONGEST_WAIT = timedelta(minutes=30)
LONGEST_WAIT_FOR_ASSETS = timedelta(hours=3)
IDLE_WAIT = timedelta(seconds=5)
_MINUTE = timedelta(minutes=1)

log = structlog.get_logger()


@dataclass(frozen=True)
class Evaluator:
    settings: Settings
    clock: Clock
    database: Database
    fleet: Fleet
    states: PollStates
    dags: DagCache
    lifecycle: Lifecycle
    filer: SafeFiler
    recovery: Recovery

    async def run(self, job: Job) -> datetime | None:
        """Spends up to a minute's budget at once, and then rests for as long as it has spent."""
        began = self.clock()
        if (found := await self.states.get(job.key)) is None:
            return None
        deployment, state = found
        budget, spent = self.settings.alerts.look_budget, 0
        while not state.failing_since and spent < budget and self.clock() - began < _MINUTE:
            if (candidate := await self._next(deployment)) is None:
                break
            try:
                async with asyncio.timeout(LONGEST_DIAGNOSIS.total_seconds()):
                    spent += await self._evaluate(deployment, candidate)
            except Exception as error:  # one DAG that cannot be judged must not stop the others
                is_ours = not isinstance(error, UserError)
                log.warning("not evaluated", dag=candidate.dag_id, error=str(error), exc_info=is_ours)
                await self._reschedule(deployment, candidate, wanted=True, was_seen=False)
                spent += 10
        idle = min(IDLE_WAIT, timedelta(seconds=self.settings.poll_seconds))
        return began + max(_MINUTE * spent / budget, idle)

    async def _next(self, deployment: Deployment) -> StoredCandidate | None:
        """A scheduler or database that is down explains every wait, so then only deadlines are checked."""
        column = occurrences.c
        halted = sa.exists().where(
            column.deployment == deployment.name,
            column.scope == HEALTH,
            column.subject.in_(("scheduler", "database")),
        )
        urgency = sa.case(
            {reason: rank for rank, reason in enumerate(get_args(CandidateKind))}, value=candidates.c.reason
        )
        query = (
            candidates.select()
            .filter_by(deployment=deployment.name, wanted=True)
            .where(candidates.c.not_before <= self.clock(), ~halted | (candidates.c.reason == "deadline"))
            .order_by(candidates.c.inherited, candidates.c.looks > 0, urgency, candidates.c.not_before)
        )
        async with self.database.transaction() as transaction:
            return next(iter(await fetch(transaction, StoredCandidate, query.limit(1))), None)

    async def _evaluate(self, deployment: Deployment, candidate: StoredCandidate) -> int:
        """Returns how many requests it took."""
        if await self.dags.silenced_among(deployment, [candidate.dag_id]):
            await self._reschedule(deployment, candidate, wanted=False, was_seen=True)
            return 0
        must_exist = candidate.reason == "deadline" and await must_have(
            self.settings, self.fleet, deployment, candidate.dag_id
        )
        is_named = any(each.dag == candidate.dag_id for each in self.settings.alerts.deadlines)
        has_alert = candidate.reason == "skips" and bool(
            await self.lifecycle.keys_in(deployment, candidate.scope)
        )
        finding, evidence = await deployment.examine(
            lambda evidence: ask_about(
                evidence, candidate, is_only_deployment=must_exist, is_named=is_named, has_alert=has_alert
            )
        )
        if evidence.awaits_a_source and await self.lifecycle.keys_in(deployment, candidate.scope):
            # A vaguer cause would replace the alert, and be replaced again once the source answers.
            await self._reschedule(deployment, candidate, wanted=True, was_seen=True)
            return len(evidence.answers)
        is_unsure = finding is None and any(
            isinstance(answer, Unreadable) and answer.reason == "failed"
            for answer in evidence.answers.values()
        )
        alerts = [_alert_of(deployment, candidate, finding, evidence)] if finding else []
        if candidate.reason == "empty" and finding and finding.since:
            await self._forget_earlier_run(deployment, alerts[0].key, finding.since)
        refused = await self.filer.file(deployment, alerts)
        if candidate.reason not in EVENTS and not (is_unsure or refused):
            if not alerts:
                await self.recovery.end_marked_stalls(deployment, lambda each: each.scope == candidate.scope)
            await self.lifecycle.reconcile(deployment, candidate.scope, alerts, restate=True)
        is_settled = not is_unsure and (
            candidate.reason in EVENTS or (candidate.reason == "deadline" and not finding)
        )
        await self._reschedule(
            deployment,
            candidate,
            wanted=bool(finding) or is_unsure,
            was_seen=not is_unsure,
            for_good=is_settled,
        )
        return max(1, len(evidence.answers))

    async def _forget_earlier_run(self, deployment: Deployment, key: str, ended_at: datetime) -> None:
        """A run that was cleared, or deleted and made again, gets a new alert if it is empty again."""
        async with locked(self.database, deployment.name) as transaction:
            if (await known_failures(transaction, deployment.name, [key])).get(key, ended_at) < ended_at:
                await free_keys(transaction, deployment.name, [key])

    async def _reschedule(
        self,
        deployment: Deployment,
        candidate: StoredCandidate,
        *,
        wanted: bool,
        was_seen: bool,
        for_good: bool = False,
    ) -> None:
        now, first_wait = self.clock(), self.settings.alerts.look_after
        longest = LONGEST_WAIT_FOR_ASSETS if candidate.reason == "assets" else LONGEST_WAIT
        # Two runs that have only just begun to overlap have no running tasks yet, so check again soon.
        shortest = first_wait / 16 if candidate.reason == "overlap" and not wanted else first_wait
        wait = min(shortest * 2 ** min(candidate.looks / 2, 20), max(longest, first_wait))
        values = {
            "wanted": wanted and not for_good,
            "looks": candidate.looks + 1,
            "looked_at": now,
            "not_before": None if for_good else now + wait,
            "inherited": candidate.inherited and not was_seen,
        }
        async with locked(self.database, deployment.name) as transaction:
            same = candidates.update().filter_by(deployment=deployment.name, scope=candidate.scope)
            if not (await transaction.execute(same.values(values))).rowcount:
                # Its run ended during the check, and the poll has already dropped the candidate.
                await self.lifecycle.clear(
                    transaction, deployment.name, occurrences.c.scope == candidate.scope
                )


def _alert_of(
    deployment: Deployment, candidate: StoredCandidate, finding: Finding, evidence: Evidence
) -> Alert:
    if candidate.reason == "retry":
        return _failed_try(candidate, finding, evidence)
    is_about_a_run = candidate.reason in ("stall", "empty")
    since = finding.since or evidence.now
    return Alert(
        key=key_of(candidate.scope, finding.cause, group_keys_of(deployment.rule_config.causes, finding).own),
        kind=candidate.reason,
        scope=None if candidate.reason == "empty" else candidate.scope,
        finding=finding,
        evidence=evidence,
        happened_at=since if candidate.reason == "empty" else min(since, evidence.now),
        subject=candidate.dag_id,
        dag_id=candidate.dag_id,
        run_id=run_id_of(candidate) if is_about_a_run else None,
        inherited=candidate.inherited,
    )


def _failed_try(candidate: StoredCandidate, finding: Finding, evidence: Evidence) -> Alert:
    """Filed as a failure, so that it stays open through the further tries, until one succeeds."""
    task = finding.subject
    return Alert(
        key=key_of(candidate.scope, candidate.detail),
        kind="failure",
        finding=finding,
        evidence=evidence,
        happened_at=finding.since or evidence.now,
        subject=candidate.dag_id,
        dag_id=candidate.dag_id,
        run_id=task.run_id,
        task_id=task.task_id,
        map_index=task.map_index,
        try_number=task.try_number,
        inherited=candidate.inherited,
    )
