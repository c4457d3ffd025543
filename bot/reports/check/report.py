"""Trouble that a DAG does not have yet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from bot.airflow.queries import GetSource
from bot.core.errors import UserError
from bot.core.text import say
from bot.diagnosis import timetable
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Excerpts
from bot.diagnosis.history import green_lengths
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.outcomes.runs import graph_of
from bot.diagnosis.queries import need_outline
from bot.evidence.answers import side_by_side
from bot.reports.check.model import CheckedDag, Risk
from bot.reports.check.risks import RISK_RULES
from bot.reports.check.stampede import MOST_DAGS, UNPAUSED_DAGS
from bot.reports.common import details_of, green_runs_query, required_dag, timed_runs

_SEE_THE_LOG = say("The task's log in Airflow shows what to change.")


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    dag_id: str
    risks: tuple[Risk, ...]
    not_checked: tuple[str, ...]

    def limited_to(self, excerpts: Excerpts) -> "CheckReport":
        if excerpts == "masked":
            return self
        risks = (
            replace(
                risk,
                evidence=tuple(line.without_detail() for line in risk.evidence if not line.quotes_a_log),
                next_step=_SEE_THE_LOG if risk.next_step.quotes_a_log else risk.next_step.without_detail(),
                change=risk.change and replace(risk.change, before="", after=""),
            )
            for risk in self.risks
        )
        return replace(self, risks=tuple(risks))


def check(evidence: Evidence, dag_id: str) -> CheckReport:
    own = green_runs_query(dag_id), GetSource(dag_id), UNPAUSED_DAGS
    side_by_side([partial(need_outline, evidence, dag_id), partial(evidence.need, *own)])
    dag = required_dag(evidence, dag_id)
    if dag.fails_to_parse:
        raise UserError(
            f"Airflow cannot load {dag_id} at present, so there is nothing to check. Ask: why {dag_id}"
        )
    details = details_of(evidence, dag_id)
    if details is None:
        raise UserError(f"I cannot check {dag_id}: I could not read {not_checked(evidence)[0]}.")
    checked = CheckedDag(
        evidence,
        dag,
        details,
        graph_of(evidence, dag_id),
        green_lengths(timed_runs(evidence, dag_id)),
        evidence.get(GetSource(dag_id)),
    )
    risks = [risk for risk in side_by_side(partial(rule, checked) for rule in RISK_RULES) if risk]
    risks.sort(key=lambda risk: risk.severity == "info")
    return CheckReport(
        dag_id=dag_id, risks=tuple(risks), not_checked=(*not_checked(evidence), *_skipped_checks(checked))
    )


def _skipped_checks(checked: CheckedDag) -> Iterator[str]:
    dag, now = checked.dag, checked.evidence.now
    if dag.parse_duration is None:
        yield "its parse time (Airflow reports it from version 3.1)"
    if dag.schedule.kind == "other":
        yield "run time against its schedule (a custom timetable)"
    elif timetable.period(dag, checked.details, now) and not checked.lengths:
        yield "run time against its schedule (no green run yet)"
    if checked.details.catchup and dag.is_paused and timetable.missed(dag, checked.details, now) is None:
        yield "how many runs an unpause would start (its timetable cannot be computed)"
    if (dags := checked.evidence.get(UNPAUSED_DAGS)) and dags.truncated:
        yield f"the schedules of DAGs beyond the first {MOST_DAGS:,}"
