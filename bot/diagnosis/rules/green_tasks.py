"""A closer look at a green run in which nothing seems wrong: marks by hand, swallowed errors, retries."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from bot.airflow.model import Event, Run, TaskInstance
from bot.airflow.queries import MARKS, ListEvents
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Remark
from bot.diagnosis.graph import one_per_task
from bot.diagnosis.logs.swallowed import swallowed_error
from bot.diagnosis.naming import names, run_fix, run_name, run_subject, task_name
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.skips import Skip
from bot.diagnosis.queries import RUN_MARKED, log_of, task_history, verdict_on
from bot.diagnosis.rules.lost_task import marker_of

MOST_GREEN_LOGS = 3
_SETS_SUCCESS = re.compile(r"""state["']: ["']success""", re.IGNORECASE)
# These run a program, which can fail and still exit with 0.
_RUNS_A_SCRIPT = re.compile("Bash|SSH|Pod|Docker|Virtualenv|ExternalPython|Ecs|SparkSubmit")


def sets_success(event: Event) -> bool:
    return bool(_SETS_SUCCESS.search(event.extra))


def look_closer(
    evidence: Evidence, outcome: Outcome, task_id: str | None = None
) -> tuple[Finding | None, list[Remark]]:
    """It takes one wave. With `task_id`, only that task and those before it are looked at."""
    only = {task_id, *outcome.graph.before(task_id)} if task_id else set(outcome.states)
    green = [each for each in outcome.instances if each.state == "success" and each.task_id in only]
    ran = [each for each in green if each.try_number and outcome.graph.role(each.task_id) != "marker"]
    one_each = one_per_task(sorted(ran, key=lambda each: each.try_number))
    sample = sorted(one_each, key=partial(_interest, evidence, outcome, task_id), reverse=True)
    retried = [each for each in sample if was_retried(outcome, each)]
    marks = _marks_in(outcome.run)
    steps: list[Callable[[], Remark | None]] = [
        *(partial(_swallowed, evidence, each) for each in sample[:MOST_GREEN_LOGS]),
        *(partial(_retried, evidence, each) for each in retried[:1]),
    ]
    remarks = evidence.while_reading([marks], steps)
    return _marked(outcome, green, evidence.items(marks)), list(filter(None, remarks))


def mark_in_place_of_work(evidence: Evidence, outcome: Outcome) -> Text | None:
    """A clause, if a person marked the run or the last of its work. Without the event log, if none ran."""
    graph = outcome.graph
    work = [each for each in outcome.instances if each.state == "success" and graph.is_work(each.task_id)]
    last = [each for each in work if not any(map(graph.is_work, graph.after(each.task_id)))]
    if marked := _marked(outcome, last, evidence.items(_marks_in(outcome.run))):
        return marked.summary
    is_untouched = work and not any(each.try_number for each in outcome.instances)
    return say("{} is green, but none of its tasks ran", run_name(outcome.run)) if is_untouched else None


def skipped_by_hand(evidence: Evidence, outcome: Outcome, skip: Skip) -> Text | None:
    """A clause, if a person marked the task that the skip began with."""
    origin = outcome.instance(skip.origin)
    for event in evidence.items(_marks_in(outcome.run)):
        is_about_it = origin and event.task_id == skip.origin and not _ran_after(origin, event)
        if is_about_it and "skipped" in event.extra.lower():
            return say("{} marked `{}` as skipped", marker_of(event), skip.origin)
    return None


def _marks_in(run: Run) -> ListEvents:
    return ListEvents(dag_id=run.dag_id, run_id=run.run_id, names=MARKS)


def _interest(
    evidence: Evidence, outcome: Outcome, asked: str | None, instance: TaskInstance
) -> tuple[bool, bool, bool, float]:
    return (
        instance.task_id == asked,
        outcome.graph.is_work(instance.task_id),
        bool(_RUNS_A_SCRIPT.search(instance.operator)),
        (instance.end or evidence.now).timestamp(),
    )


def _marked(outcome: Outcome, green: list[TaskInstance], events: Collection[Event]) -> Finding | None:
    run = outcome.run
    for event in filter(sets_success, events):
        if event.name == RUN_MARKED:
            is_current = run.start is None or run.start <= event.when
            what = run_name(run) if is_current else None
        else:
            tasks = [each for each in green if each.task_id == event.task_id and not _ran_after(each, event)]
            what = names(each.task_id for each in tasks) if tasks else None
        if what:
            where = Text() if event.name == RUN_MARKED else say(", in {}", run_name(run))
            return Finding(
                cause="marked-green",
                subject=run_subject(run),
                confidence="high",
                retry="unclear",
                summary=say("{} is green because {} marked it as a success", what, marker_of(event)),
                evidence=(say("That was at {}{}. Marking a task does not run it.", event.when, where),),
                next_step=say("Ask {} whether the work was done another way.", marker_of(event)),
                fixes=(run_fix("clear-run", run),),
                since=event.when,
                alertable=False,
            )
    return None


def _ran_after(instance: TaskInstance, event: Event) -> bool:
    return bool(instance.try_number and instance.start and instance.start > event.when)


def _swallowed(evidence: Evidence, instance: TaskInstance) -> Remark | None:
    log = evidence.get(log_of(instance))
    error = swallowed_error(log.text) if log and log.complete else None
    if error is None:
        return None
    template = {
        "last-output": "{} succeeded, but its last output is a traceback. Check that it did its work, "
        "and let the error fail the task.",
        "callback": "{} succeeded, but its callback raised an error, which Airflow ignores.",
        "failure": "{} is green, but its log ends in a failure, so it was probably marked by hand.",
    }[error.place]
    return Remark(say(template, task_name(instance)), error.excerpt)


def was_retried(outcome: Outcome, instance: TaskInstance) -> bool:
    """A clear by hand also adds a try, but it raises `max_tries`."""
    task = outcome.graph.tasks.get(instance.task_id)
    return task is not None and 1 < instance.try_number <= instance.max_tries + 1 <= task.retries + 1


def first_try_of(retried: TaskInstance) -> TaskInstance:
    return replace(retried, state="failed", try_number=1, end=None)


def _retried(evidence: Evidence, instance: TaskInstance) -> Remark:
    first_try = first_try_of(instance)
    evidence.need(task_history(evidence, instance), log_of(first_try))
    green = [each for each in evidence.items(task_history(evidence, instance)) if each.state == "success"]
    runs = {each.run_id for each in green}
    retried = {each.run_id for each in green if each.try_number > 1}
    if len(retried) < 2:
        when = "in this run"
    else:
        when = f"in {'each' if retried == runs else len(retried)} of its last {len(runs)} runs"
    verdict = verdict_on(evidence, first_try)
    cause = say(" Try 1: {}.", verdict.summary) if verdict and verdict.cause else ""
    return Remark(say("{} failed at first {}, and a retry cured it.{}", task_name(instance), when, cause))
