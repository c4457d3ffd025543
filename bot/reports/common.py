"""What several reports read."""

from bot.airflow.model import Dag, DagDetails, Run
from bot.airflow.queries import GetDag, GetDetails, ListRuns, ListTasks
from bot.core.errors import UserError
from bot.diagnosis import timetable
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.history import is_suspiciously_instant
from bot.diagnosis.why import why

RUNS_REMEMBERED = 20


def required_dag(evidence: Evidence, dag_id: str) -> Dag:
    if dag := evidence.get(GetDag(dag_id)):
        return dag
    problem = evidence.problem(GetDag(dag_id))
    if problem and problem.reason != "missing":
        raise UserError(f"I could not read the DAG {dag_id}: {problem.detail}.")
    finding = why(evidence, dag_id).findings[0].limited_to("none")
    raise UserError(" ".join([f"{dag_id}: {finding.summary}.", *map(str, finding.evidence)]))


def details_of(evidence: Evidence, dag_id: str) -> DagDetails | None:
    evidence.need(GetDetails(dag_id), ListTasks(dag_id))
    details = evidence.get(GetDetails(dag_id))
    return details and timetable.with_task_dates(details, evidence.get(ListTasks(dag_id)) or ())


def green_runs_query(dag_id: str) -> ListRuns:
    return ListRuns(dag_id=dag_id, states=("success",), limit=RUNS_REMEMBERED)


def green_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """Newest first."""
    return sorted(evidence.items(green_runs_query(dag_id)), key=lambda run: run.run_after, reverse=True)


def timed_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """The green runs that time the work, newest first. Instant ones may have had no tasks."""
    runs = green_runs(evidence, dag_id)
    return [run for run in runs if not is_suspiciously_instant(run)] or runs
