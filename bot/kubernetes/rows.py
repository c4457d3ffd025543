"""Reads pods and events as the API server sends them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from bot.kubernetes.model import BEFORE_THE_START, Kind, Pod, Trouble

Row = dict[str, Any]

_LONGEST_MESSAGE = 2000
# The reasons of pods, of their DisruptionTarget condition, of waiting containers and of events.
_REASONS: dict[Kind, str] = {
    "preempted": "Preempted|Preempting|PreemptionBy(Kube)?Scheduler",
    "node-lost": "NodeLost|NodeNotReady|NodeShutdown|Shutdown|Terminated|TaintManagerEviction"
    "|DeletionBy(TaintManager|PodGC)",
    "drained": "EvictionByEvictionAPI|ScaleDown",
    "evicted": "Evicted|TerminationByKubelet",
    "deadline": "DeadlineExceeded",
    "rejected": r"OutOf\S+|UnexpectedAdmissionError|NodeAffinity",
    "unschedulable": "Unschedulable|FailedScheduling",
    "image": "ErrImage(Never)?Pull|ImagePullBackOff|InvalidImageName",
    "setup": "CreateContainer(Config)?Error|RunContainerError|StartError|ContainerCannotRun"
    "|FailedMount|FailedAttachVolume|FailedCreatePodSandBox",
}
# Reasons that mean several things, which only the message tells apart.
_MESSAGES: tuple[tuple[str, str, Kind | None], ...] = (
    (
        "Evicted|TerminationByKubelet",
        "local (ephemeral )?storage (usage|limit)|EmptyDir volume",
        "over-storage",
    ),
    ("TerminationByKubelet", "node shutdown", "node-lost"),
    ("TaintManagerEviction", "^Cancelling", None),
    ("Failed|BackOff", "pull(ing)? image|ErrImage|ImagePull", "image"),
    ("Failed", "", "setup"),
    ("Killing", "^Stopping container", "deleted"),
    ("Killing", "failed liveness probe", "exited"),
)
_NODE_IN_A_MESSAGE = re.compile(r"(?:^Successfully assigned \S+ to|^Preempted by .* on node) (\S+)$")


@dataclass(frozen=True)
class ListedPod:
    pod: Pod
    labels: dict[str, str]
    address: str | None
    created: datetime
    is_ready: bool
    has_started: bool


@dataclass(frozen=True)
class PodEvent:
    pod: str
    reason: str
    when: datetime
    node: str | None
    trouble: Trouble | None


def kind_of(reason: str, message: str = "") -> Kind | None:
    for reasons, words, kind in _MESSAGES:
        if re.fullmatch(reasons, reason) and re.search(words, message):
            return kind
    return next((kind for kind, reasons in _REASONS.items() if re.fullmatch(reasons, reason)), None)


def pod(row: Row) -> ListedPod:
    metadata, spec, status = row["metadata"], row["spec"], row.get("status", {})
    labels = metadata.get("labels", {})
    # A sidecar's kill for memory, or its limit, is not the task's.
    main = next(
        (each for each in spec["containers"] if re.fullmatch("base|.*worker", each["name"])),
        spec["containers"][0],
    )
    own: Row = next(
        (each for each in status.get("containerStatuses", ()) if each["name"] == main["name"]), {}
    )
    limits, requests = (main.get("resources", {}).get(name, {}) for name in ("limits", "requests"))
    node = spec.get("nodeName")
    is_operators = "kubernetes_pod_operator" in labels
    return ListedPod(
        Pod(
            name=metadata["name"],
            role="operator" if is_operators else "executor" if "kubernetes_executor" in labels else "worker",
            troubles=tuple(replace(each, node=node) for each in _troubles(metadata, status, own)),
            node=node,
            image=_unpulled_image(status) or main.get("image"),
            memory_limit=limits.get("memory"),
            memory_request=requests.get("memory"),
            cpu_request=requests.get("cpu"),
            restarts=own.get("restartCount", 0),
        ),
        labels,
        address=None if spec.get("hostNetwork") else status.get("podIP"),
        created=_time(metadata["creationTimestamp"]),
        is_ready=bool(_condition(status, "Ready", "True")),
        has_started=_has_started(own),
    )


def event(row: Row) -> PodEvent:
    """Its time is that of its first occurrence. The scheduler's events have only `eventTime`."""
    when = _time(row.get("firstTimestamp") or row.get("eventTime") or row["metadata"]["creationTimestamp"])
    named = _NODE_IN_A_MESSAGE.search(row.get("message", ""))
    node = named[1] if named else row.get("source", {}).get("host")
    return PodEvent(row["involvedObject"]["name"], row.get("reason", ""), when, node, _trouble(row, when))


def troubles_in(events: Iterable[PodEvent]) -> list[Trouble]:
    """Of one pod's events. What held up its start no longer counts once it got further."""
    found: list[Trouble] = []
    node = None
    for each in sorted(events, key=lambda each: each.when):
        node = each.node or node
        passed = {"Scheduled": ("unschedulable",), "Started": BEFORE_THE_START}.get(each.reason, ())
        found = [trouble for trouble in found if trouble.kind not in passed]
        if each.trouble:
            found.append(replace(each.trouble, node=node))
    return found


def _troubles(metadata: Row, status: Row, own: Row) -> Iterator[Trouble]:
    writes = [
        each["time"] for each in metadata.get("managedFields", ()) if each.get("subresource") == "status"
    ]
    changed = _time(max(writes, default=metadata["creationTimestamp"]))
    disruption = _condition(status, "DisruptionTarget", "True")
    disrupted = _time(disruption.get("lastTransitionTime") or changed.isoformat())
    created = _time(metadata["creationTimestamp"])
    candidates = [
        _trouble(status, disrupted),
        _trouble(disruption, disrupted),
        # These still hold, and have since the pod was made.
        _trouble(_condition(status, "PodScheduled", "False"), created),
        *(_trouble(each.get("state", {}).get("waiting", {}), created) for each in _containers(status)),
        *(_ending(own.get(state, {}).get("terminated"), changed) for state in ("state", "lastState")),
    ]
    yield from filter(None, candidates)
    for each in () if _has_started(own) else status.get("initContainerStatuses", ()):
        if ending := _ending(each.get("state", {}).get("terminated"), changed):
            yield replace(ending, kind="setup", reason=f"Init:{ending.reason}", message=each["name"])


def _ending(terminated: Row | None, otherwise: datetime) -> Trouble | None:
    if not terminated or not (terminated.get("exitCode") or terminated.get("reason") == "OOMKilled"):
        return None
    reason = terminated.get("reason", "")
    return Trouble(
        kind="oom-killed" if reason == "OOMKilled" else kind_of(reason) or "exited",
        when=_time(terminated["finishedAt"]) if terminated.get("finishedAt") else otherwise,
        reason=reason,
        message=terminated.get("message", "")[:_LONGEST_MESSAGE],
        exit_code=terminated.get("exitCode"),
    )


def _trouble(row: Row, when: datetime) -> Trouble | None:
    reason, message = row.get("reason", ""), row.get("message", "").strip()
    kind = kind_of(reason, message) if reason else None
    return Trouble(kind=kind, when=when, reason=reason, message=message[:_LONGEST_MESSAGE]) if kind else None


def _unpulled_image(status: Row) -> str | None:
    for each in _containers(status):
        if kind_of(each.get("state", {}).get("waiting", {}).get("reason", "")) == "image":
            return str(each["image"])
    return None


def _containers(status: Row) -> list[Row]:
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _has_started(container: Row) -> bool:
    return bool(container.get("state", {}).keys() & {"running", "terminated"})


def _condition(status: Row, name: str, value: str) -> Row:
    conditions = status.get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (name, value)), {})


def _time(text: str) -> datetime:
    """To the second, which is all that most of Kubernetes's times have."""
    return datetime.fromisoformat(text).replace(microsecond=0)
