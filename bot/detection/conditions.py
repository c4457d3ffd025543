"""The lasting conditions that a poll sees without a further request: health, and broken files."""

from dataclasses import replace

from bot.airflow.model import BrokenFile, Component, Page
from bot.airflow.queries import GetHealth, ListBrokenFiles
from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.detection.exhibits import diagnose
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.rules.components import explain_components
from bot.diagnosis.rules.parsing import explain_broken_file
from bot.incidents.alert import Alert, key_of
from bot.incidents.dag_metadata import dag_in_file
from bot.incidents.fingerprint import digest, error_in, shared_origin_of
from bot.runtime import Runtime

HEALTH = "health"
REACH = "reach"
FILES = "files"


def unhealthy(
    runtime: Runtime, deployment: Deployment, health: tuple[Component, ...], *, inherited: bool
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
        if finding.since is None or now - finding.since >= runtime.settings.alerts.down_after
    ]


def unreachable(finding: Finding) -> Alert:
    assert finding.since
    return Alert(
        key=REACH, kind="health", scope=REACH, finding=finding, happened_at=finding.since, subject="Airflow"
    )


def file_key(broken: BrokenFile) -> str:
    return key_of("file", broken.bundle, broken.file, digest(error_in(broken)))


async def broken_file(
    runtime: Runtime, deployment: Deployment, broken: BrokenFile, *, inherited: bool
) -> Alert:
    finding, evidence = await diagnose(
        deployment,
        lambda evidence: explain_broken_file(evidence, broken),
        lambda reason: fallback.broken_file(broken, reason),
    )
    async with runtime.database.transaction() as transaction:
        dag_id = await dag_in_file(transaction, deployment.name, broken.file)
    return Alert(
        key=file_key(broken),
        kind="file",
        scope=FILES,
        finding=finding,
        evidence=evidence and replace(evidence, answers={ListBrokenFiles(): Page((broken,), 1)}),
        happened_at=broken.last_seen,
        subject=broken.file,
        dag_id=dag_id,
        inherited=inherited,
        shared_thing=shared_origin_of(broken),
    )
