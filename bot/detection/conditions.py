"""Alerts for the conditions that the poll sees directly: Airflow's health, and broken files."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from bot.airflow.model import BrokenFile, Component
from bot.airflow.queries import GetHealth, ListBrokenFiles, LoginError
from bot.core.errors import UserError
from bot.core.text import Text, counted, say
from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.detection.triage import diagnose
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.naming import names
from bot.diagnosis.rules.components import explain_components
from bot.diagnosis.rules.ids import AIRFLOW_UNREACHABLE
from bot.diagnosis.rules.parsing import explain_broken_file
from bot.evidence.query import Page
from bot.incidents.alert import Alert, key_of
from bot.incidents.dag_metadata import dags_in_files
from bot.incidents.grouping import VOLATILE, fingerprint
from bot.store.database import Database

# Their scopes.
HEALTH = "health"
REACH = "reach"
FILES = "files"

MOST_NAMED = 5

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_ERROR_LINE = re.compile(r"^[\w.]*(?:Error|Exception|Timeout|Exit)\b.*", re.MULTILINE)


def unhealthy(
    deployment: Deployment, health: tuple[Component, ...], down_after: timedelta, *, inherited: bool
) -> list[Alert]:
    """A busy scheduler often misses Airflow's own 30 s, so only a longer silence counts."""
    now = deployment.reader.now()
    findings = explain_components(Evidence(now, {GetHealth(): health}, deployment.rule_config))
    return [
        Alert(
            key=key_of(HEALTH, finding.subject.name),
            kind="health",
            scope=HEALTH,
            finding=finding,
            happened_at=finding.since or now,
            subject=str(finding.subject.name),
            inherited=inherited and finding.subject.name in ("triggerer", "dag-processor"),
        )
        for finding in findings
        if finding.since is None or now - finding.since >= down_after
    ]


def unreachable(since: datetime, error: UserError, mask: Callable[[str], str]) -> Alert:
    is_login = isinstance(error, LoginError)
    finding = Finding(
        cause=AIRFLOW_UNREACHABLE,
        subject=Subject(kind="deployment"),
        confidence="high",
        retry="futile",
        summary=say("it refuses my login" if is_login else "its API cannot be read"),
        evidence=(
            say("{}", mask(str(error))),
            say("Every poll has failed since {}. I catch up on what I miss once it answers.", since),
        ),
        next_step=say("Correct the login, and check it with `dagmedic doctor`.") if is_login else Text(),
        since=since,
    )
    return Alert(key=REACH, kind="health", scope=REACH, finding=finding, happened_at=since, subject="Airflow")


def file_key(broken: BrokenFile) -> str:
    return key_of("file", broken.bundle, broken.file, fingerprint(_error_in(broken)))


async def broken_file(
    database: Database, deployment: Deployment, broken: BrokenFile, *, inherited: bool
) -> Alert:
    finding, evidence = await diagnose(
        deployment,
        lambda evidence: explain_broken_file(evidence, broken),
        lambda reason: fallback.broken_file(broken, reason),
    )
    async with database.transaction() as transaction:
        dags = await dags_in_files(transaction, deployment.name, [broken.file])
    # One that its file had dropped before is not stopped by this. If the scan has already found all stale,
    # that cannot be told.
    dag_ids = [dag.dag_id for dag in dags if dag.was_parsed] or [dag.dag_id for dag in dags]
    if len(dag_ids) > 1:
        line = say("It stops {}: {}.", counted(len(dag_ids), "DAG"), names(dag_ids, MOST_NAMED))
        finding = replace(finding, evidence=(*finding.evidence, line), named_dags=tuple(dag_ids[:MOST_NAMED]))
    return Alert(
        key=file_key(broken),
        kind="file",
        scope=FILES,
        finding=finding,
        evidence=evidence and replace(evidence, answers={ListBrokenFiles(): Page((broken,), 1)}),
        happened_at=broken.last_seen,
        subject=broken.file,
        dag_id=next(iter(dag_ids), None),
        also_dags=tuple(dag_ids[1:]),
        inherited=inherited,
        shared_resource=_shared_origin_of(broken),
    )


def _error_in(broken: BrokenFile) -> str:
    """The error of a broken file, without the numbers that change from one parse to the next."""
    lines = _ERROR_LINE.findall(broken.trace) or broken.trace.strip().splitlines() or [""]
    return VOLATILE.sub("", lines[-1])


def _shared_origin_of(broken: BrokenFile) -> str | None:
    """The line outside the file that raised, or else the error, unless it is a slip in the file itself."""
    frames, error = _FRAME.findall(broken.trace), _error_in(broken)
    if frames and not frames[-1][0].endswith(broken.file):
        return key_of(*frames[-1], error)
    return error if error and not error.startswith(("Syntax", "Indentation", "Tab")) else None
