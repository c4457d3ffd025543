"""A DAG that had not succeeded by a deadline from the settings."""

from datetime import datetime, timedelta

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.history import due_time
from bot.diagnosis.queries import known_runs, latest_due
from bot.diagnosis.rules.ids import DAG_NOT_FOUND
from bot.diagnosis.why import why


def explain_deadline(
    evidence: Evidence,
    dag_id: str,
    due: datetime,
    run_due: datetime | None,
    *,
    must_exist: bool,
    is_named: bool,
) -> Finding | None:
    """`run_due` picks the run, which is otherwise the last one due before the deadline.

    `must_exist` is false where the DAG may belong to another deployment. A DAG that the deadline does not
    name, but only matches, is excused on a day when it has no run due.
    """
    evidence.need(GetDag(dag_id), latest_due(dag_id))
    if evidence.is_missing(GetDag(dag_id)):
        return _no_such_dag(evidence, dag_id, due) if must_exist else None
    dag = evidence.get(GetDag(dag_id))
    if dag and evidence.problem(latest_due(dag_id)):
        raise UserError(f"The runs of {dag_id} cannot be read.")
    runs = [run for run in known_runs(evidence, dag_id) if run.run_type != "backfill"] if dag else []
    cutoff = run_due + timedelta(seconds=1) if run_due else due
    last = next((run for run in reversed(runs) if cutoff - timedelta(days=1) < run.run_after < cutoff), None)
    if dag and (
        _is_met(dag, runs, last, cutoff) or not (is_named or last or _expects_a_run(dag, runs, cutoff))
    ):
        return None
    causes = why(evidence, dag_id).findings
    return Finding(
        cause="deadline-missed",
        subject=Subject(kind="dag", dag_id=dag_id, run_id=last.run_id if last else None),
        confidence="high",
        retry="unclear",
        summary=say("it had not succeeded by its deadline, {}", due),
        evidence=(_state(last), *(say("The likely reason: {}.", each.summary) for each in causes[:1])),
        fixes=causes[0].fixes if causes else (),
        since=due,
    )


def _no_such_dag(evidence: Evidence, dag_id: str, due: datetime) -> Finding:
    causes = why(evidence, dag_id).findings
    missing = next((each for each in causes if each.cause == DAG_NOT_FOUND), None)
    clues = (
        missing.evidence if missing else [say("The likely reason: {}.", each.summary) for each in causes[:1]]
    )
    return Finding(
        cause=DAG_NOT_FOUND,
        subject=Subject(kind="dag", dag_id=dag_id),
        confidence="high",
        retry="futile",
        summary=say("it has a deadline, but Airflow has no DAG with this id"),
        evidence=(*clues, say("If the id is mistyped, correct it under `alerts.deadlines` in the settings.")),
        since=due,
    )


def _is_met(dag: Dag, runs: list[Run], last: Run | None, due: datetime) -> bool:
    """Whether the last run due before the deadline, or any later one, has succeeded."""
    if any(run.state == "success" and run.run_after >= due for run in runs):
        return True
    missing = due_time(dag)
    is_one_missing = missing is not None and last is not None and last.run_after < missing < due
    return last is not None and last.state == "success" and not is_one_missing


def _expects_a_run(dag: Dag, runs: list[Run], before: datetime) -> bool:
    if dag.schedule.kind == "assets":
        return any(run.run_after < before for run in runs)
    return (due_time(dag) or before) < before


def _state(last: Run | None) -> Text:
    if last is None or last.state == "success":
        return say("No run has been created for it.")
    return say(
        "Its run `{}` {}.", last.run_id, "failed" if last.state == "failed" else f"is still {last.state}"
    )
