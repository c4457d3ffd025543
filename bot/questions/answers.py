"""What the questions return. An answer holds only what the person who asked may see.

Each has `message` for people and `to_json` for programs. A report's `dags` are those that it names.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.access.withholding import dags_named_by
from bot.advice.as_json import json_text
from bot.core.blocks import Message
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.diagnosis.findings import Diagnosis, Excerpts
from bot.diagnosis.named_dags import is_named
from bot.diagnosis.rules.ids import DAG_NOT_FOUND
from bot.questions.explain import Explanation
from bot.questions.sources import Source
from bot.reports.check.message import check_json, check_message
from bot.reports.check.report import CheckReport
from bot.reports.eta.message import eta_json, eta_message
from bot.reports.eta.report import Eta
from bot.reports.status.message import MOST_LINES, DeploymentStatus, status_json, status_message
from bot.reports.when.message import when_json, when_message
from bot.reports.when.report import When

NamedDag = tuple[str, str]  # a deployment's name and a DAG's id


@dataclass(frozen=True)
class WhyAnswer(Explanation):
    deployment: Deployment


@dataclass(frozen=True)
class WhenAnswer:
    deployment: Deployment
    dag_id: str
    report: When

    @property
    def dags(self) -> list[NamedDag]:
        return [(self.deployment.name, self.dag_id)]

    def message(self, *, wide: bool = False) -> Message:
        return when_message(self.report, self.deployment.qualify(self.dag_id), wide=wide)

    def to_json(self) -> str:
        return json_text({"deployment": self.deployment.name, **when_json(self.report)})


@dataclass(frozen=True)
class CheckAnswer:
    deployment: Deployment
    dag_id: str
    report: CheckReport

    @property
    def dags(self) -> list[NamedDag]:
        return [(self.deployment.name, self.dag_id)]

    def message(self, command: str) -> Message:
        return check_message(self.report, self.deployment.qualify(self.dag_id), command)

    def to_json(self) -> str:
        return json_text({"deployment": self.deployment.name, **check_json(self.report)})


@dataclass(frozen=True)
class EtaAnswer:
    """An alias may stand for several sources."""

    name: str
    parts: tuple[tuple[Source, Eta], ...]

    @property
    def dags(self) -> list[NamedDag]:
        return [
            (source.deployment.name, dag_id)
            for source, report in self.parts
            for dag_id in (source.dag_id, report.obstacle.dag_id if report.obstacle else None)
            if dag_id
        ]

    def message(self) -> Message:
        return eta_message(self.name, [(source.name, report) for source, report in self.parts])

    def to_json(self) -> str:
        return json_text(eta_json(self.name, [(source.name, report) for source, report in self.parts]))


@dataclass(frozen=True)
class StatusAnswer:
    statuses: tuple[DeploymentStatus, ...]

    @property
    def dags(self) -> list[NamedDag]:
        return [
            (each.adviser.deployment or "", dag_id) for each in self.statuses for dag_id in _dags_of(each)
        ]

    def limited_to(self, excerpts: Excerpts) -> "StatusAnswer":
        return StatusAnswer(tuple(each.limited_to(excerpts) for each in self.statuses))

    def require_a_survey(self) -> None:
        """Raises the deployments' errors when none of them answered."""
        if not any(each.survey for each in self.statuses):
            raise UserError(" ".join(dict.fromkeys(str(each.error) for each in self.statuses)))

    def message(self, command: str, most_lines: int = MOST_LINES) -> Message:
        return status_message(self.statuses, command, most_lines)

    def to_json(self) -> str:
        return json_text(status_json(self.statuses))


def dags_of_diagnosis(deployment: Deployment, diagnosis: Diagnosis) -> list[NamedDag]:
    """Leaves out a DAG that was asked about and does not exist."""
    missing = {each.subject.dag_id for each in diagnosis.findings if each.cause == DAG_NOT_FOUND}
    return [(deployment.name, dag_id) for dag_id in sorted(dags_named_by(diagnosis) - missing)]


def _dags_of(status: DeploymentStatus) -> Iterator[str]:
    for trouble in status.troubles:
        yield from filter(None, (trouble.subject.dag_id, *trouble.named_dags))
    if (survey := status.survey) and survey.stampede:
        evidence = str(survey.stampede.evidence)
        yield from (dag_id for dag_id in survey.listed if is_named(dag_id, evidence))
