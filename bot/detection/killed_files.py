"""Alerts for a new file that the DAG processor keeps killing. Airflow's API shows neither DAG nor error."""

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
from bot.incidents.tables import known_dags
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
            await self.lifecycle.retire(deployment, filed, ())
            return None
        again = self.clock() + SEARCH_EVERY
        if state.failing_since or not state.swept_once:  # so it is not known which files have DAGs
            return again
        kills, evidence = await deployment.examine(lambda read: killed_parses(read, would_settle=False))
        if kills is None:
            return again
        async with self.database.transaction() as transaction:
            its_files = sa.select(known_dags.c.file).filter_by(deployment=deployment.name)
            files = list(await transaction.scalars(its_files.distinct()))
        # A file that has DAGs is reported through them, as they vanish.
        new_files = {_key_of(each): each for each in kills if not any(map(each.is_of, files))}
        alerts = [
            _alert_of(evidence, each)
            for key, each in new_files.items()
            if key not in filed and each.times >= LEAST_KILLS
        ]
        await self.filer.file(deployment, alerts)
        await self.lifecycle.retire(deployment, filed - new_files.keys(), ())
        return again


def _key_of(killed: KilledParse) -> str:
    return key_of(KILLED_FILES_JOB, killed.file)


def _alert_of(evidence: Evidence, killed: KilledParse) -> Alert:
    line = say(
        "That has happened {} lately. Airflow has no DAG from this file, and shows no error for it.",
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
