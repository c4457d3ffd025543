"""Alerts for a new file that the DAG processor keeps killing. Airflow's API shows neither DAG nor error."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.component_logs.queries import COMPONENT_LOGS, KilledParse
from bot.core.clock import Clock
from bot.core.text import counted, say
from bot.detection.fallback import SafeFiler
from bot.detection.poll_state import PollStates
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.rules.killed_parse import explain_killed_parse, killed_parses
from bot.incidents.alert import Alert, key_of
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.tables import candidates, known_dags, occurrences
from bot.store.database import Database
from bot.store.jobs import Job

KILLED_FILES_JOB = "killed-files"  # also the scope of its alerts
SEARCH_EVERY = timedelta(minutes=5)
LEAST_KILLS = 3  # on a busy host, a sound file can be killed once or twice


@dataclass(frozen=True)
class KilledFiles:
    clock: Clock
    database: Database
    states: PollStates
    lifecycle: Lifecycle
    filer: SafeFiler

    async def run(self, job: Job) -> datetime | None:
        found = await self.states.get(job.key)
        if found is None:
            return None
        deployment, state = found
        filed = await self.lifecycle.keys_in(deployment, KILLED_FILES_JOB)
        if COMPONENT_LOGS not in deployment.other_sources:
            await self._close(deployment.name, filed)
            return None
        again = self.clock() + SEARCH_EVERY
        if state.failing_since or not state.swept_once:  # so it is not known which files have DAGs
            return again
        kills, evidence = await deployment.examine(lambda read: killed_parses(read, would_settle=False))
        if kills is None:
            return again
        files = await self._files_with_dags(deployment.name)
        new_files = {_key_of(each): each for each in kills if not any(map(each.is_of, files))}
        alerts = [
            _alert_of(evidence, each)
            for key, each in new_files.items()
            if key not in filed and each.times >= LEAST_KILLS
        ]
        await self.filer.file(deployment, alerts)
        still_logged = set(map(_key_of, kills))
        await self.lifecycle.retire(deployment, (filed & still_logged) - new_files.keys(), ())
        await self._close(deployment.name, filed - still_logged)
        return again

    async def _files_with_dags(self, deployment: str) -> list[str]:
        """Their kills are reported as their DAGs vanish. A DAG that went long ago does not count."""
        vanishing = sa.select(candidates.c.dag_id).filter_by(
            deployment=deployment, reason="vanished", wanted=True
        )
        is_watched = known_dags.c.was_parsed.is_not(False) | known_dags.c.dag_id.in_(vanishing)
        query = sa.select(known_dags.c.file).filter_by(deployment=deployment).where(is_watched)
        async with self.database.transaction() as transaction:
            return list(await transaction.scalars(query.distinct()))

    async def _close(self, deployment: str, keys: Collection[str]) -> None:
        """Silence is no recovery: the file may be gone or broken, or the log may no longer arrive."""
        if keys:
            async with self.database.transaction() as transaction:
                await self.lifecycle.clear(transaction, deployment, occurrences.c.key.in_(keys), "unlogged")


def _key_of(killed: KilledParse) -> str:
    return key_of(KILLED_FILES_JOB, killed.file)


def _alert_of(evidence: Evidence, killed: KilledParse) -> Alert:
    line = say(
        "That has happened {} lately. Airflow has no active DAG from this file, and shows no error for it.",
        counted(killed.times, "time"),
    )
    return Alert(
        key=_key_of(killed),
        kind="file",
        scope=KILLED_FILES_JOB,
        finding=explain_killed_parse(evidence, killed).with_evidence(line),
        evidence=evidence,
        happened_at=killed.when,
        subject=killed.file,
    )
