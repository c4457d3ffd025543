"""What a failed task means for its run: a fallback may cover it, a green run may hide it."""

from dataclasses import replace

from bot.airflow.model import TaskInstance
from bot.airflow.queries import GetRun
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import names, run_name, run_subject, task_name
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import graph_of, outcome_of
from bot.diagnosis.queries import RUN_MARKED, endings_in
from bot.diagnosis.rules import fail_fast
from bot.diagnosis.rules.green_tasks import sets_success
from bot.diagnosis.rules.lost_task import marker_of


def for_an_alert(evidence: Evidence, instance: TaskInstance, failure: Finding) -> Finding:
    """Reads the rest of the run only if a trigger rule could change what the failure means."""
    graph, name = graph_of(evidence, instance.dag_id), instance.task_id
    rules = {graph.tasks[each].trigger_rule for each in (name, *graph.after(name)) if each in graph.tasks}
    run = evidence.get(GetRun(instance.dag_id, instance.run_id))
    if run and failure.cause in fail_fast.SYMPTOMS and name in fail_fast.stopped_in(evidence, run):
        return replace(failure, alertable=False)  # the task that failed first has the alert
    return (
        in_its_run(outcome_of(evidence, run), name, failure) if run and rules - {"all_success"} else failure
    )


def in_its_run(outcome: Outcome, task_id: str, failure: Finding) -> Finding:
    if task_id in outcome.echoes:
        return replace(failure, alertable=False)  # the task that it watches has the alert
    if task_id in outcome.covered_by:
        return _covered(outcome, task_id, failure)
    if task_id in outcome.failed_teardowns:
        return _left_behind(outcome, task_id, failure)
    lines = []
    if watchers := [name for name, watched in outcome.echoes.items() if watched == task_id]:
        lines.append(say("{} then failed too, as a watcher does after a failure.", names(watchers)))
    if setups := outcome.graph.setups_for(task_id):
        lines.append(say("Its teardown undoes {}, so a retry has to run that again too.", names(setups)))
    return failure.with_evidence(*lines)


def explain_masked_failure(
    evidence: Evidence, outcome: Outcome, instance: TaskInstance, failure: Finding
) -> Finding:
    graph = outcome.graph
    after = graph.in_order(graph.after(instance.task_id))
    hiding = next((name for name in after if outcome.states[name] in ("success", "skipped")), None)
    if hiding and graph.tasks[hiding].trigger_rule != "all_success":
        how = say(
            "`{}` {} even so (`trigger_rule={}`), and Airflow judges a run by its last tasks alone.",
            hiding,
            "runs" if outcome.states[hiding] == "success" else "is only skipped",
            graph.tasks[hiding].trigger_rule,
        )
    elif mark := next(
        filter(sets_success, evidence.items(endings_in(instance.dag_id, instance.run_id))), None
    ):
        what = "the run" if mark.name == RUN_MARKED else say("`{}`", mark.task_id)
        how = say("{} marked {} as a success at {}.", marker_of(mark), what, mark.when)
    else:
        how = say("No trigger rule explains it: the run or the task was probably marked by hand.")
    count = counted(sum(each.state == "failed" for each in outcome.instances), "task")
    more = "At least " if outcome.has_unread_failures else ""
    finding = Finding(
        cause="masked-failure",
        subject=run_subject(outcome.run),
        confidence="high",
        retry=failure.retry,
        summary=say("the run is green, but {} failed", task_name(instance)),
        evidence=(say("{}{} failed in {}.", more, count, run_name(outcome.run)), how),
        since=instance.end,
    )
    return _leading_to(finding, failure)


def _covered(outcome: Outcome, task_id: str, failure: Finding) -> Finding:
    other = outcome.covered_by[task_id]
    is_done = outcome.instance(other) is not None
    is_fallback = outcome.graph.role(other) == "fallback"
    how = "is its fallback" if is_fallback else "feeds the same task, which needs only one of them"
    finding = Finding(
        cause="fallback-used",
        subject=failure.subject,
        confidence="high",
        retry="unclear",
        summary=say("`{}` failed, and `{}` {}", task_id, other, "did the work" if is_done else "takes over"),
        evidence=(say("`{}` {}. {}", other, how, _data(outcome)),),
        since=failure.since,
    )
    step = say(
        "This run needs no retry. Mend `{}`, so that later runs do not rest on `{}` alone.", task_id, other
    )
    covered = _leading_to(finding, replace(failure, fixes=(), retry_reason=Text()))
    return replace(
        covered, next_step=step if is_done else say("Wait for `{}`, and mend `{}`.", other, task_id)
    )


def _left_behind(outcome: Outcome, task_id: str, failure: Finding) -> Finding:
    setups = [name for name in outcome.graph.setups_of(task_id) if outcome.graph.role(name) == "setup"]
    what = say("what {} set up", names(setups)) if setups else say("what it should have removed")
    finding = Finding(
        cause="cleanup-failed",
        subject=failure.subject,
        confidence="high",
        retry=failure.retry,
        summary=say(
            "the clean-up `{}` failed, so {} may still be {}", task_id, what, "running" if setups else "there"
        ),
        evidence=(_data(outcome),),
        since=failure.since,
    )
    step = say(
        "See whether anything was left running. Remove it by hand, or mend `{}` and retry it.", task_id
    )
    return replace(_leading_to(finding, failure), next_step=step)


def _data(outcome: Outcome) -> Text:
    if outcome.delivered:
        return say("The run did its work, so the data is there.")
    if outcome.real_failures:
        return say("The run's data is incomplete, as {} failed too.", names(outcome.real_failures))
    return say("This failure does not stop the run's work.")


def _leading_to(finding: Finding, failure: Finding) -> Finding:
    return replace(chained(finding, failure), chain=failure.chain, alertable=failure.alertable)
