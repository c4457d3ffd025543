"""A DAG that had not succeeded by a deadline from the settings."""

from datetime import datetime, timedelta

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.history import due_time
from bot.diagnosis.naming import dag_subject
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import last_delivered, outcome_of, without_old_dates
from bot.diagnosis.outcomes.wording import shortfall
from bot.diagnosis.queries import known_runs, latest_due, task_history
from bot.diagnosis.rules.green_tasks import mark_in_place_of_work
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
    runs = without_old_dates(known_runs(evidence, dag_id)) if dag else []
    cutoff = run_due + timedelta(seconds=1) if run_due else due
    last = next((run for run in reversed(runs) if cutoff - timedelta(days=1) < run.run_after < cutoff), None)
    if dag and not (is_named or last or _expects_a_run(dag, runs, cutoff)):
        return None
    if dag and _is_met(evidence, dag, runs, last, cutoff):
        return None
    if last and not run_due and _worked_earlier(evidence, runs, last, cutoff - timedelta(days=1)):
        return None
    outcome = outcome_of(evidence, last) if last else None
    mark = mark_in_place_of_work(evidence, outcome) if outcome and outcome.delivered else None
    is_green = mark or (outcome and outcome.run.state == "success" and not outcome.delivered)
    causes = why(evidence, dag_id).findings
    reasons = (say("The likely reason: {}.", each.summary) for each in causes[:1])
    return Finding(
        cause="deadline-missed",
        subject=Subject(kind="dag", dag_id=dag_id, run_id=last.run_id if last else None),
        confidence="high",
        retry="unclear",
        summary=say("it had not {} by its deadline, {}", "done its work" if is_green else "succeeded", due),
        evidence=(say("The reason: {}.", mark),) if mark else (_state(outcome), *reasons),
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
        subject=dag_subject(dag_id),
        confidence="high",
        retry="futile",
        summary=say("it has a deadline, but Airflow has no DAG with this id"),
        evidence=(*clues, say("If the id is mistyped, correct it under `alerts.deadlines` in the settings.")),
        since=due,
    )


def _is_met(evidence: Evidence, dag: Dag, runs: list[Run], last: Run | None, due: datetime) -> bool:
    """Whether the last run due before the deadline, or a later one, has done its work."""
    missing = due_time(dag)
    is_one_missing = missing is not None and last is not None and last.run_after < missing < due
    if last and not is_one_missing and _any_worked(evidence, [last]):
        return True
    return _any_worked(evidence, [run for run in runs if run.run_after >= due])


def _any_worked(evidence: Evidence, runs: list[Run]) -> bool:
    run = last_delivered(evidence, runs)
    if run and mark_in_place_of_work(evidence, outcome_of(evidence, run)):
        return _any_worked(evidence, [each for each in runs if each != run])
    return run is not None


def _worked_earlier(evidence: Evidence, runs: list[Run], last: Run, since: datetime) -> bool:
    """A DAG that looks for its input every hour may find it once a day, and skip the other runs."""
    outcome = outcome_of(evidence, last)
    skip = outcome.idle_skip if outcome.kind == "idle" else None
    first = outcome.instance(skip.tasks[0]) if skip else None
    earlier = [run for run in runs if since < run.run_after < last.run_after]
    if first is None or not earlier:
        return False
    passed = {
        each.run_id for each in evidence.items(task_history(evidence, first)) if each.state == "success"
    }
    return _any_worked(evidence, [run for run in earlier if run.run_id in passed])


def _expects_a_run(dag: Dag, runs: list[Run], before: datetime) -> bool:
    if dag.schedule.kind == "assets":
        return any(run.run_after < before for run in runs)
    return (due_time(dag) or before) < before


def _state(last: Outcome | None) -> Text:
    if last is None or last.delivered:
        return say("No run has been created for it.")
    return say("Its run `{}` {}.", last.run.run_id, shortfall(last))
