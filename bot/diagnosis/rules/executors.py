"""What Airflow's API tells of the executor: which one ran a task, and why it says that the task died."""

import re
from dataclasses import replace
from typing import Literal

from bot.airflow.model import Event, TaskInstance
from bot.core.text import Text, quoted, say
from bot.diagnosis.findings import Finding, Resource
from bot.diagnosis.naming import on_host, task_name, task_subject
from bot.kubernetes.model import BEFORE_THE_START
from bot.kubernetes.names import is_executor_pod, label_value, pod_name_in
from bot.kubernetes.rows import kind_of

Executor = Literal["celery", "kubernetes", "local", "other"]

_EXECUTORS: dict[str, Executor] = {
    "CeleryExecutor": "celery",
    "KubernetesExecutor": "kubernetes",
    "LocalExecutor": "local",
    "SequentialExecutor": "local",
}
_LONGEST_REASON = 200
_ENDED_WELL = re.compile(r"finished (with state |\()success")


def executor_of(instance: TaskInstance, mismatch: Event | None = None) -> Executor | None:
    """Airflow names it only if the DAG chose it, or in a mismatch. A pod's name gives it away too."""
    for text in (instance.executor, mismatch and mismatch.extra):
        if named := re.search(r"\b[A-Z]\w+Executor\b", text or ""):
            return _EXECUTORS.get(named[0], None if "Kubernetes" in named[0] else "other")
    host = pod_name_in(instance.hostname or "")
    return "kubernetes" if is_executor_pod(host, instance.dag_id, instance.task_id) else None


def executors_reason(mismatch: Event) -> str:
    """Empty when it gave none. For a container that was killed, it says "Pod failed because of None"."""
    reason = mismatch.extra.partition("Extra info:")[2].strip()
    return "" if reason.endswith("because of None") else reason


def explain_mismatch(instance: TaskInstance, mismatch: Event) -> Finding:
    """The executor saw the task end, and the task itself never reported."""
    executor, reason = executor_of(instance, mismatch), executors_reason(mismatch)
    name, host = task_name(instance), on_host(instance)
    stage = say("while it was running{}", host) if instance.start else say("before it had started")
    finding = Finding(
        cause="executor-state-mismatch",
        subject=task_subject(instance),
        confidence="medium",
        retry="unclear",
        summary=say("{} died outside Airflow's sight", name),
        evidence=(
            say("{} reported it as ended at {}, {}.", _reporter(executor), mismatch.when, stage),
            *([say("Its reason: {}", quoted(reason[:_LONGEST_REASON]))] if reason else []),
        ),
        next_step=_where_to_look(instance, executor),
        facts={"executor": executor} if executor else {},
    )
    if instance.hostname and executor != "kubernetes":
        finding = replace(finding, thing=Resource("worker", instance.hostname))
    if explained := _by_its_reason(finding, instance, reason):
        return explained
    if _ENDED_WELL.search(mismatch.extra):
        clean = say("Its process ended without an error, yet the task never reported a result.")
        return replace(finding, evidence=(*finding.evidence, clean), next_step=Text())
    if executor == "kubernetes":
        untold = say("Airflow was not told why. A kill for memory looks so, as does a deleted pod.")
        lines = (*finding.evidence, *([] if reason else [untold]))
        return replace(finding, summary=say("the pod of {} failed", name), evidence=lines)
    if instance.start:
        return replace(finding, summary=say("the process of {} died on its worker", name))
    unloaded = say("The worker may have failed to load the DAG, or to reach Airflow.")
    return finding.with_evidence(unloaded)


def lost_while_waiting(told: Finding, instance: TaskInstance, mismatch: Event) -> Finding:
    """A short wait can be over before the scheduler hears that the process which began it has ended."""
    if not _ENDED_WELL.search(mismatch.extra):
        return told
    return replace(
        told,
        retry="helps",
        summary=say(
            "Airflow's scheduler failed {} by mistake, as it resumed from a wait", task_name(instance)
        ),
        evidence=(
            say("The task raised no error. It gave up its slot to wait, and was soon queued again."),
            say("The scheduler then took the end of its first process for the end of the second."),
        ),
        next_step=say("Retry it, and give it `retries`. A busy scheduler makes this more likely."),
        thing=None,
    )


def _by_its_reason(finding: Finding, instance: TaskInstance, reason: str) -> Finding | None:
    name = task_name(instance)
    if re.search(r"\bsignal 9\b|\bSIGKILL\b|\bOOMKilled\b", reason):
        summary = say("the process of {} was killed (SIGKILL), most often for lack of memory", name)
        return replace(finding, cause="out-of-memory", summary=summary, next_step=Text())
    of_pod = re.fullmatch(r"Pod failed because of (\S+)", reason)
    kind = kind_of(of_pod[1]) if of_pod else None
    if kind is None or kind == "deadline":
        return None
    if kind in BEFORE_THE_START:
        summary = say("the pod of {} was turned away by its node", name)
        cause, step = "pod-start-failure", say("Retry it. If it happens again, the nodes are overcommitted.")
    else:
        summary = say("Kubernetes evicted the pod of {}", name)
        cause, step = "pod-evicted", say("Retry it. If it is evicted again, raise its pod's requests.")
    return replace(finding, cause=cause, confidence="high", retry="helps", summary=summary, next_step=step)


def _reporter(executor: Executor | None) -> str:
    return {"celery": "Celery", "kubernetes": "The Kubernetes executor"}.get(str(executor), "The executor")


def _where_to_look(instance: TaskInstance, executor: Executor | None) -> Text:
    if executor == "kubernetes":
        return describe_its_pod(instance)
    if executor == "local":
        return say("Read the scheduler's log for that minute, since it runs the tasks.")
    if executor == "celery" and instance.start and instance.hostname:
        return say(
            "Look for `WorkerLostError` in the log of `{}` at that time. `signal 9` there is most often a "
            "kill for memory: give the worker more, or lower `worker_concurrency`.",
            instance.hostname,
        )
    if executor == "celery":
        queue = instance.queue or "default"
        return say("Read that minute in the logs of the workers on queue `{}`.", queue)
    return Text()


def describe_its_pod(instance: TaskInstance) -> Text:
    labels = f"dag_id={label_value(instance.dag_id)},task_id={label_value(instance.task_id)}"
    return say("Run `kubectl describe pod -l {}`, and read the pod's state and events.", labels)
