"""What a DAG's recent failures say about its retries."""

from functools import partial

from bot.airflow.queries import ListTaskInstances
from bot.core.text import Text, say
from bot.diagnosis.graph import one_per_task
from bot.diagnosis.naming import task_name
from bot.diagnosis.outcomes.runs import outcome_of
from bot.diagnosis.queries import known_runs, task_history
from bot.diagnosis.rules.failed_task import plain_failure
from bot.diagnosis.rules.green_tasks import first_try_of, was_retried
from bot.evidence.answers import side_by_side
from bot.reports.check.model import CheckedDag, Risk
from bot.reports.common import green_runs

_MOST_TASKS = 3
_RUNS_COMPARED = 5


def failing_first_try(checked: CheckedDag) -> Risk | None:
    evidence = checked.evidence
    runs = [run for run in green_runs(evidence, checked.dag.dag_id) if run.end][:_RUNS_COMPARED]
    if len(runs) < 2 or not any(task.retries for task in checked.graph.tasks.values()):
        return None
    outcome = outcome_of(evidence, runs[0])
    green = (each for each in outcome.instances if each.state == "success")
    retried = one_per_task(each for each in green if was_retried(outcome, each))[:_MOST_TASKS]
    evidence.need(*(task_history(evidence, each) for each in retried))
    for instance in retried:
        history = evidence.items(task_history(evidence, instance))
        if {run.run_id for run in runs} <= {each.run_id for each in history if each.try_number > 1}:
            failure = plain_failure(evidence, first_try_of(instance))
            step = failure.next_step if failure else Text()
            spare = checked.graph.tasks[instance.task_id].retries + 1 - instance.try_number
            return Risk(
                cause="first-try-fails",
                summary=say(
                    "the first try of {} failed in each of its last {} runs", task_name(instance), len(runs)
                ),
                evidence=(
                    say("On try 1, {}.", failure.summary)
                    if failure
                    else say("The log of try 1 does not say why."),
                    *(failure.evidence[:2] if failure else ()),
                    say("A retry hides it{}.", "" if spare else ", and none is left for a real fault"),
                ),
                next_step=step
                or say("Mend what fails on try 1, so that the retries are kept for real faults."),
            )
    return None


def missing_retries(checked: CheckedDag) -> Risk | None:
    """Only for a task that has lately failed in a way that a retry cures."""
    evidence, dag_id = checked.evidence, checked.dag.dag_id
    bare = {name for name, task in checked.graph.tasks.items() if not task.retries}
    since = min((run.start for run in known_runs(evidence, dag_id) if run.start), default=None)
    if not bare or since is None:
        return None
    failed = evidence.items(ListTaskInstances(dag_id=dag_id, states=("failed",), started_since=since))
    oldest_first = sorted(failed, key=lambda each: each.end or since)
    last = one_per_task(each for each in oldest_first if each.task_id in bare)[-_MOST_TASKS:]
    failures = side_by_side(partial(plain_failure, evidence, each) for each in last)
    for instance, failure in zip(last, failures, strict=True):
        if failure and failure.retry == "helps":
            return Risk(
                cause="no-retries",
                severity="info",
                summary=say(
                    "`{}` has no retries, and failed in a way that a retry often cures", instance.task_id
                ),
                evidence=(say("At {}, {}.", instance.end or since, failure.summary),),
                next_step=say("Add retries, if it is safe to run twice."),
                change=checked.change("retries", "2"),
            )
    return None
