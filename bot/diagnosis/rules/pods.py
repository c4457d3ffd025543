"""What Kubernetes says of the pod in which a task died, or for which it waits."""

import re
from dataclasses import replace
from datetime import datetime
from textwrap import shorten
from typing import NamedTuple, get_args

from bot.airflow.model import TaskInstance
from bot.core.text import Text, counted, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Resource, RetryOutlook
from bot.diagnosis.logs import LogVerdict
from bot.diagnosis.naming import task_name, task_subject
from bot.diagnosis.queries import STATE_MISMATCH, log_text
from bot.diagnosis.rules.executors import executor_of, executors_reason
from bot.diagnosis.rules.lost_task import ENDED_FROM_OUTSIDE, event_about, mark_on, try_began
from bot.kubernetes.model import BEFORE_THE_START, WITH_THE_NODE, Kind, Pod, Role, Trouble
from bot.kubernetes.queries import GetPods

LONGEST_MESSAGE = 300
# Causes in a log to which the pod's own record can add the limit, the node or the scheduler's reason.
_ABOUT_A_POD = (
    "out-of-memory",
    "pod-evicted",
    "pod-start-failure",
    "executor-state-mismatch",
    "stuck-queued",
)
_OPERATORS_POD = re.compile(r"(?:Building|Found matching) pod ([a-z0-9][a-z0-9.-]*) with labels")
# The scheduler follows its reason with what else it has tried.
_PREEMPTION_NOTE = re.compile(r" (no new claims to deallocate, )?preemption: .*")
_RESOURCES_ARE_IN: dict[Role, Text] = {
    "executor": say("the `pod_override` of the task's `executor_config`"),
    "operator": say("the operator's `container_resources`"),
    "worker": say("the workers' pod spec"),
}


class _Meaning(NamedTuple):
    cause: str
    retry: RetryOutlook
    headline: str  # the pod fills its {}


_MEANINGS: dict[Kind, _Meaning] = {
    "over-storage": _Meaning("pod-evicted", "futile", "Kubernetes evicted {} for using too much disk"),
    "preempted": _Meaning("pod-evicted", "helps", "Kubernetes preempted {} for one of higher priority"),
    "node-lost": _Meaning("pod-evicted", "helps", "{} was lost with its node"),
    "drained": _Meaning("pod-evicted", "helps", "{} was evicted, as when its node is drained"),
    "evicted": _Meaning("pod-evicted", "helps", "Kubernetes evicted {}"),
    "oom-killed": _Meaning("out-of-memory", "futile", "Kubernetes killed {} for lack of memory"),
    "deadline": _Meaning("task-timeout", "futile", "Kubernetes stopped {} at its deadline"),
    "rejected": _Meaning("pod-start-failure", "helps", "{} was turned away by its node"),
    "unschedulable": _Meaning("pod-start-failure", "unclear", "no node can take {}"),
    "image": _Meaning("pod-start-failure", "futile", "the image for {} cannot be pulled"),
    "setup": _Meaning("pod-start-failure", "futile", "{} could not be set up"),
    "deleted": _Meaning("pod-evicted", "helps", "{} was deleted, as in a deploy or a scale-down"),
    "exited": _Meaning("executor-state-mismatch", "unclear", "the container in {} exited"),
}


def pods_of_failure(evidence: Evidence, task: TaskInstance, verdict: LogVerdict | None) -> tuple[Pod, ...]:
    """Asks only when the log leaves room for it: a task's own exception is its cause, whatever came after."""
    named = _OPERATORS_POD.findall(log_text(evidence, task))
    is_operator = bool(named) or "PodOperator" in task.operator
    cause = verdict.cause if verdict else None
    has_raised = verdict and verdict.ending == "failure" and verdict.exception_type and cause != "sigterm"
    since = try_began(task)
    is_open = is_operator or (cause in (*ENDED_FROM_OUTSIDE, *_ABOUT_A_POD) and not has_raised)
    if not is_open or since is None or mark_on(evidence, task, verdict):
        return ()
    mismatch = event_about(evidence, task, STATE_MISMATCH)
    is_in_a_pod = is_operator or executor_of(task, mismatch) == "kubernetes" or ".svc." in str(task.hostname)
    is_explained = cause not in ENDED_FROM_OUTSIDE or bool(mismatch and executors_reason(mismatch))
    # A sensor that dies between two pokes keeps the end time of the one before.
    until = max(filter(None, (task.end, mismatch.when if mismatch else None)), default=None)
    query = replace(
        _query(task, since), until=until, hostname=task.hostname, operator_pod=named[-1] if named else None
    )
    return evidence.optional(query, would_settle=is_in_a_pod and not is_explained) or ()


def with_pods(
    finding: Finding, task: TaskInstance, verdict: LogVerdict | None, pods: tuple[Pod, ...]
) -> Finding:
    """The pod's own trouble in place of `finding`, or else `finding` with what the pod rules out."""
    has_reported = verdict is not None and verdict.ending == "failure"
    has_cause = verdict is not None and verdict.cause not in ENDED_FROM_OUTSIDE

    def explains(pod: Pod, trouble: Trouble) -> bool:
        """A container also exits with an error when the task in it has failed by itself."""
        if trouble.kind == "exited" and pod.role != "worker":
            return pod.role == "executor" and not has_reported
        return not (has_cause and trouble.kind in ("exited", "deleted"))

    if found := _root_trouble([(pod, each) for pod in pods for each in pod.troubles if explains(pod, each)]):
        return _explained(task, *found)
    for pod in pods:
        if pod.role == "worker" and not pod.is_gone and not pod.troubles:
            unharmed = say("Its worker's pod, `{}`, was not restarted or evicted while it ran.", pod.name)
            return finding.with_evidence(unharmed)
    return finding


def explain_waiting_pod(evidence: Evidence, task: TaskInstance, *, is_in_a_pod: bool) -> Finding | None:
    """For a task that is still queued."""
    if task.queued_at is None or executor_of(task) not in (None, "kubernetes"):
        return None
    pods = evidence.optional(_query(task, task.queued_at), would_settle=is_in_a_pod) or ()
    found = _root_trouble(
        [(pod, each) for pod in pods for each in pod.troubles if each.kind in BEFORE_THE_START]
    )
    return replace(_explained(task, *found), retry="futile") if found else None


def _query(task: TaskInstance, since: datetime) -> GetPods:
    return GetPods(
        dag_id=task.dag_id,
        run_id=task.run_id,
        task_id=task.task_id,
        map_index=task.map_index,
        try_number=task.try_number,
        since=since,
    )


def _root_trouble(troubles: list[tuple[Pod, Trouble]]) -> tuple[Pod, Trouble] | None:
    return min(troubles, key=lambda each: get_args(Kind).index(each[1].kind), default=None)


def _explained(task: TaskInstance, pod: Pod, trouble: Trouble) -> Finding:
    cause, retry, headline = _MEANINGS[trouble.kind]
    is_shared = pod.role == "worker"
    if trouble.kind == "oom-killed" and (is_shared or not pod.memory_limit):
        retry = "unclear"  # another task may have used the memory
    elif trouble.kind == "exited" and is_shared:
        cause, retry, headline = "zombie", "helps", "{} restarted"
    whose = say("the worker that ran {}" if is_shared else "the pod of {}", task_name(task))
    said = shorten(_PREEMPTION_NOTE.sub("", trouble.message), LONGEST_MESSAGE, placeholder="…")
    lines = (
        _what_happened(pod, trouble),
        _pod_details(pod, trouble),
        say("Kubernetes says: {}", quoted(said)) if said else Text(),
        say("That pod is gone, and is tied to this try by its name and time only.")
        if pod.is_by_name_only
        else Text(),
    )
    return Finding(
        cause=cause,
        subject=task_subject(task),
        confidence="medium" if pod.is_by_name_only or trouble.kind in ("deleted", "exited") else "high",
        retry=retry,
        summary=say(headline, whose),
        evidence=tuple(filter(None, lines)),
        next_step=_next_step(pod, trouble),
        thing=_shared_with_others(task, pod, trouble),
        facts={"pod": pod.name},
    )


def _what_happened(pod: Pod, trouble: Trouble) -> Text:
    node = say(" on node `{}`", trouble.node) if trouble.node else ""
    code = f", exit code {trouble.exit_code}" if trouble.exit_code else ""
    when = say(" since {}" if trouble.kind in BEFORE_THE_START else " at {}", trouble.when)
    return say("Pod `{}`{}: `{}`{}{}.", pod.name, node, trouble.reason, code, when)


def _pod_details(pod: Pod, trouble: Trouble) -> Text:
    if pod.is_gone:
        return Text()
    restarts = f" It has restarted {counted(pod.restarts, 'time')}." if pod.restarts > 1 else ""
    if trouble.kind == "oom-killed" and not pod.memory_limit:
        return say("It has no memory limit, so its node ran out.{}", restarts)
    if trouble.kind == "oom-killed":
        shared = ", shared by all the tasks on it" if pod.role == "worker" else ""
        return say("Its memory limit is `{}`{}.{}", pod.memory_limit, shared, restarts)
    if trouble.kind == "unschedulable" and (requests := _requests(pod)):
        return say("It requests {}.", requests)
    if trouble.kind == "image" and pod.image:
        return say("The image is `{}`.", pod.image)
    return say("{}", restarts.strip())


def _requests(pod: Pod) -> str:
    amounts = {"of memory": pod.memory_request, "CPU": pod.cpu_request}
    return " and ".join(f"{amount} {what}" for what, amount in amounts.items() if amount)


def _next_step(pod: Pod, trouble: Trouble) -> Text:
    where = _RESOURCES_ARE_IN[pod.role]
    if trouble.kind == "oom-killed":
        more = _doubled(pod.memory_limit or "")
        fewer = say(", or lower `worker_concurrency`") if pod.role == "worker" else ""
        if more:
            return say(
                "Raise the memory limit from `{}` to `{}` in {}{}.", pod.memory_limit, more, where, fewer
            )
        return say("Raise its memory request and limit in {}{}.", where, fewer)
    previous = " --previous" if pod.restarts else ""
    steps: dict[Kind, Text] = {
        "over-storage": say("Raise the `ephemeral-storage` limit in {}, or write less to its disk.", where),
        "preempted": say("Retry it. To protect it, set a higher `priorityClassName` on its pod."),
        "node-lost": say("Retry it. If nodes go often, keep long tasks off spot nodes."),
        "evicted": say("Retry it. If it is evicted again, raise the requests in {} to what it uses.", where),
        "deadline": say("Raise the pod's `activeDeadlineSeconds`, or find why the task took longer."),
        "rejected": say("Retry it. If it happens again, the nodes are overcommitted."),
        "unschedulable": _how_to_place(trouble, where),
        "image": say("Correct the image's name or tag, or the pod's `imagePullSecrets`."),
        "setup": say("Mend the volume, secret or container that Kubernetes names, then retry."),
        "exited": say("Run `kubectl logs {}{}` for its last words.", pod.name, previous),
    }
    return steps.get(trouble.kind) or say("Retry it. With `retries=2`, the task heals this by itself.")


def _how_to_place(trouble: Trouble, where: Text) -> Text:
    if "Insufficient" in trouble.message:
        return say("Lower the request in {}, or add a node with that much room.", where)
    if "PersistentVolumeClaim" in trouble.message or "persistentvolumeclaim" in trouble.message:
        return say("Create or bind the pod's volume claim.")
    return say("Compare the pod's requests, `nodeSelector` and tolerations with the nodes.")


def _doubled(quantity: str) -> str | None:
    if not (parts := re.fullmatch(r"(\d+)([A-Za-z]*)", quantity)):
        return None
    amount, unit = 2 * int(parts[1]), parts[2]
    return f"{amount // 1024}Gi" if unit == "Mi" and amount % 1024 == 0 else f"{amount}{unit}"


def _shared_with_others(task: TaskInstance, pod: Pod, trouble: Trouble) -> Resource | None:
    """Failures in any DAG that name the same one are one alert."""
    if trouble.kind in WITH_THE_NODE and trouble.node:
        return Resource("node", trouble.node)
    if pod.role == "worker":
        return Resource("worker", task.hostname or pod.name)
    if trouble.kind == "image" and pod.image:
        return Resource("image", pod.image)
    if trouble.kind == "unschedulable" and (requests := _requests(pod)):
        return Resource("request", requests)
    return None
