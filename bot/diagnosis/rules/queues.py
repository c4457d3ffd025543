"""A task that no worker takes: is its queue served at all?"""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.airflow.model import TaskInstance
from bot.airflow.queries import ListTaskInstances
from bot.core.text import say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Resource
from bot.diagnosis.naming import names, near_names, task_name
from bot.diagnosis.rules.executors import Executor, describe_its_pod, executor_of

LOOKS_BACK = timedelta(days=7)
# A task that Airflow gives up on may get a start time without having run.
_RAN = ("running", "success")


def queue_of(task: TaskInstance) -> str:
    return task.queue or "default"


def queue_queries(task: TaskInstance, since: datetime) -> tuple[ListTaskInstances, ...]:
    """What has started since it was queued, and what its own queue runs, ran since, and ran before."""
    started = ListTaskInstances(states=_RAN, started_since=since)
    in_queue = ListTaskInstances(queue=queue_of(task))
    return (
        started,
        replace(in_queue, states=("running",), limit=1),
        replace(in_queue, ended_since=since),
        replace(in_queue, states=_RAN, started_since=since - LOOKS_BACK, limit=1),
    )


def executor_for(evidence: Evidence, task: TaskInstance, since: datetime) -> Executor | None:
    """For a task that never started, the default executor shows in the tasks that did."""
    started = evidence.items(queue_queries(task, since)[0])
    alike = (each for each in started if (each.executor, each.queue) == (task.executor, task.queue))
    return executor_of(task) or next(filter(None, map(executor_of, alike)), None)


def with_its_queue(evidence: Evidence, finding: Finding, task: TaskInstance, since: datetime) -> Finding:
    """Adds whether any worker serves the queue of a task that nothing took."""
    queue, queries = queue_of(task), queue_queries(task, since)
    evidence.need(*queries)
    started, running, ended, lately = map(evidence.get, queries)
    if executor_for(evidence, task, since) == "kubernetes":
        return replace(
            finding,
            summary=say("the pod of {} has not started", task_name(task)),
            evidence=(*finding.evidence, say("The Kubernetes executor runs it, so no worker is involved.")),
            next_step=describe_its_pod(task),
            facts={"executor": "kubernetes"},
        )
    finding = replace(finding, thing=Resource("queue", queue))
    if started is None or running is None or ended is None or lately is None:
        return finding.with_evidence(say("Its queue is `{}`.", queue))
    if running.total or any(each.hostname or each.state == "success" for each in ended.items):
        return finding.with_evidence(
            say("Its queue, `{}`, is served: other tasks of it have run since.", queue)
        )
    on_workers = [each for each in started.items if executor_of(each) not in ("kubernetes", "local")]
    served = [queue_of(each) for each in on_workers]
    finding = replace(finding, retry="futile")
    if not served:
        step = say("Check that a worker is running and listens on queue `{}`.", queue)
        return replace(
            finding.with_evidence(say("No task of its queue, `{}`, has started since.", queue)),
            next_step=step,
        )
    elsewhere = say("Since then, workers have taken tasks from {}", names(served))
    if lately.total:
        return replace(
            finding.with_evidence(say("{}, but none from `{}`, which was served before.", elsewhere, queue)),
            summary=say("{} is in queue `{}`, which no worker serves now", task_name(task), queue),
            next_step=say("Restart the workers that listen on queue `{}`.", queue),
        )
    meant = next(iter(near_names(queue, served)), None)
    return replace(
        finding.with_evidence(say("{}. No task of `{}` has run in {}.", elsewhere, queue, LOOKS_BACK)),
        confidence="high",
        summary=say("{} is in queue `{}`, which no worker serves", task_name(task), queue),
        next_step=say("Change the task's `queue` from `{}` to `{}`, if that was meant.", queue, meant)
        if meant
        else say(
            "Start a Celery worker that has `{}` in its `--queues`, or change the task's `queue`.", queue
        ),
    )
