"""The answer to "why?" about a DAG, one of its runs, or one of its tasks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.airflow.model import Run
from bot.airflow.queries import GetDag, GetRun, GetServer, GetTaskInstance, ListBrokenFiles
from bot.core.errors import UserError
from bot.diagnosis.all_clear import dag_all_clear, run_all_clear, skips_told, too_little_read, with_last_good
from bot.diagnosis.downstream import need_dependants, with_dependants
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Diagnosis, Finding, Remark
from bot.diagnosis.named_dags import dags_named
from bot.diagnosis.naming import near_names
from bot.diagnosis.not_checked import not_checked
from bot.diagnosis.outcomes.runs import data_order, latest_finished, outcome_of
from bot.diagnosis.queries import known_runs, need_outline, tasks_of
from bot.diagnosis.rules.green_tasks import look_closer
from bot.diagnosis.rules.not_found import explain_unknown_dag
from bot.diagnosis.runner import RuleRunner, current_runs
from bot.diagnosis.scopes import asked_index
from bot.evidence.answers import side_by_side


def why(evidence: Evidence, dag_id: str, run_id: str | None = None, task_id: str | None = None) -> Diagnosis:
    """Raises UserError for a run or task that does not exist, and for a DAG that may not be read."""
    need_first_wave(evidence, dag_id, run_id)
    answer = _answer(evidence, dag_id, run_id, task_id)
    server = evidence.get(GetServer())
    return replace(
        answer,
        dag_id=dag_id,
        findings=tuple(replace(each, named_dags=dags_named(evidence, each)) for each in answer.findings),
        not_checked=not_checked(evidence),
        airflow=server.major if server else None,
        named_dags=dags_named(evidence, answer.all_clear),
    )


def need_first_wave(evidence: Evidence, dag_id: str, run_id: str | None) -> None:
    asked = [GetRun(dag_id, run_id)] if run_id else []
    side_by_side([partial(need_outline, evidence, dag_id), partial(evidence.need, ListBrokenFiles(), *asked)])


def _answer(evidence: Evidence, dag_id: str, run_id: str | None, task_id: str | None) -> Diagnosis:
    dag, problem = evidence.get(GetDag(dag_id)), evidence.problem(GetDag(dag_id))
    if problem and problem.reason != "missing":
        raise UserError(f"Cannot read the DAG {dag_id}: {problem.detail or problem.reason}.")
    if dag is None:
        return Diagnosis(findings=tuple(explain_unknown_dag(evidence, dag_id)))
    name, index = asked_index([task_id or ""]) or (task_id, None)
    task_id = _task(evidence, dag_id, name) if name else None
    task_ids = [task_id] if task_id else []
    run = _run(evidence, dag_id, run_id) if run_id else None
    runs = [run] if run else current_runs(evidence, dag_id)
    if task_id and index is not None:
        _require_index(evidence, runs, task_id, index)
        task_id = f"{task_id}[{index}]"
        task_ids.append(task_id)
    runner = RuleRunner(evidence)
    steps: list[Callable[[], list[Finding] | None]] = [
        partial(runner.run, run, task_ids) if run else partial(runner.dag, dag, task_ids)
    ]
    if any(each.state != "success" for each in runs):  # saves a wave where trouble is likely
        steps.append(partial(need_dependants, evidence, dag_id))
    newest = run or latest_finished(runs)
    if newest and newest.state == "success":
        steps.append(partial(_look_closer_early, evidence, newest, task_id))
    findings = side_by_side(steps)[0] or list(filter(None, [too_little_read(evidence, dag_id, runs)]))
    if findings:
        first = with_dependants(evidence, findings[0], dag_id)
        return Diagnosis(
            findings=(
                first if run or first.subject.dag_id != dag_id else with_last_good(evidence, first),
                *findings[1:],
            )
        )
    remarks: list[Remark] = []
    if newest and newest.state == "success":
        outcome = outcome_of(evidence, newest)
        marked, remarks = look_closer(evidence, outcome, task_id)
        if marked:
            return Diagnosis(findings=(marked,))
        remarks = [*remarks, *([] if task_id else skips_told(evidence, outcome))]
    if runs and (run or task_id):
        return Diagnosis(
            all_clear=run_all_clear(evidence, max(runs, key=data_order), task_id, remarks),
            remarks=tuple(remarks),
        )
    return Diagnosis(all_clear=dag_all_clear(evidence, dag, remarks), remarks=tuple(remarks))


def _look_closer_early(evidence: Evidence, run: Run, task_id: str | None) -> None:
    """Skips that are probably fine cost a wave for their history, which the closer look can share."""
    outcome = outcome_of(evidence, run)
    if outcome.kind == "skipped-by-design":
        look_closer(evidence, outcome, task_id)


def _run(evidence: Evidence, dag_id: str, run_id: str) -> Run:
    query = GetRun(dag_id, run_id)
    if run := evidence.get(query):
        return run
    problem = evidence.problem(query)
    if problem and problem.reason != "missing":
        raise UserError(f"Cannot read the run {run_id} of {dag_id}: {problem.detail or problem.reason}.")
    known = known_runs(evidence, dag_id)
    # A `+` that passed through a URL comes back as a space.
    same = [run for run in known if run.run_id.lower() == run_id.lower().replace(" ", "+")]
    if len(same) == 1:
        return same[0]
    latest = ", ".join(run.run_id for run in reversed(known[-3:]))
    raise UserError(
        f"{dag_id} has no run {run_id}. " + (f"Its latest are: {latest}." if known else "It has never run.")
    )


def _require_index(evidence: Evidence, runs: list[Run], task_id: str, index: int) -> None:
    queries = [GetTaskInstance(run.dag_id, run.run_id, task_id, index) for run in runs]
    evidence.need(*queries)
    if runs and all(map(evidence.is_missing, queries)):
        raise UserError(f"{task_id} has no map index {index} in the run {runs[-1].run_id}.")


def _task(evidence: Evidence, dag_id: str, task_id: str) -> str:
    tasks = tasks_of(evidence, dag_id)
    same = [name for name in tasks if name.lower() == task_id.lower()]
    if task_id in tasks or not tasks:
        return task_id
    if len(same) == 1:
        return same[0]
    near = near_names(task_id, tasks)
    hint = (
        f"Did you mean {' or '.join(near)}?"
        if near
        else f"Its tasks include: {', '.join(sorted(tasks)[:5])}."
    )
    raise UserError(f"{dag_id} has no task {task_id}. {hint}")
