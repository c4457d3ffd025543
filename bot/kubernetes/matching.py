"""Picks one try's pods from those of a namespace, and their troubles from those of other times."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.kubernetes.model import BEFORE_THE_START, Pod, Role, Trouble
from bot.kubernetes.names import is_executor_pod, label_value, pod_name_in
from bot.kubernetes.queries import GetPods
from bot.kubernetes.rows import ListedPod, PodEvent, troubles_in

CLOCKS_DIFFER_BY = timedelta(seconds=2)


def labels_of(query: GetPods) -> dict[str, str]:
    ids = {"dag_id": query.dag_id, "run_id": query.run_id, "task_id": query.task_id}
    index = {"map_index": str(query.map_index)} if query.map_index >= 0 else {}
    return (
        {name: label_value(each) for name, each in ids.items()}
        | index
        | {"try_number": str(query.try_number)}
    )


def pods_of(query: GetPods, listed: Sequence[ListedPod], events: Sequence[PodEvent]) -> tuple[Pod, ...]:
    found = filter(None, (_runner(query, listed, events), _operators(query, listed, events)))
    return tuple(replace(pod, troubles=tuple(_during(query, pod))) for pod in found)


def _runner(query: GetPods, listed: Sequence[ListedPod], events: Sequence[PodEvent]) -> Pod | None:
    """The pod in which Airflow ran the task, or meant to."""
    own = _labelled(query, listed, "executor")
    if not query.hostname:
        return _with_events(own, events) if own else _named_after_the_task(query, listed, events)
    name = pod_name_in(query.hostname)
    host = next((each for each in listed if each.pod.name == name or each.address == query.hostname), None)
    if host and host.created <= query.since + CLOCKS_DIFFER_BY:
        return _with_events(host, events)
    if own and own.created >= query.since:  # the host name is left from an earlier try
        return _with_events(own, events)
    role: Role = "executor" if is_executor_pod(name, query.dag_id, query.task_id) else "worker"
    gone = _gone(name, role, events)
    if host and host.pod.name == name:  # a StatefulSet's new pod takes the name of the old one
        earlier = [each for each in (gone.troubles if gone else ()) if each.when <= host.created]
        replaced = Trouble(kind="deleted", when=host.created, reason="Replaced")
        ending = [each for each in earlier if each.kind not in BEFORE_THE_START]
        return Pod(name=name, role=role, is_gone=True, troubles=(*ending, replaced))
    return gone


def _operators(query: GetPods, listed: Sequence[ListedPod], events: Sequence[PodEvent]) -> Pod | None:
    named = (each for each in listed if each.pod.name == query.operator_pod)
    if own := next(named, None) or _labelled(query, listed, "operator"):
        return _with_events(own, events)
    return _gone(query.operator_pod, "operator", events) if query.operator_pod else None


def _labelled(query: GetPods, listed: Sequence[ListedPod], role: Role) -> ListedPod | None:
    """A try gets a second pod when its first fails to start, and a remade run has the labels of the old."""
    wanted = labels_of(query).items()
    own = [
        each
        for each in listed
        if each.pod.role == role and wanted <= each.labels.items() and _is_within(query, each.created)
    ]
    return max(own, key=lambda each: each.created, default=None)


def _with_events(listed: ListedPod, events: Sequence[PodEvent]) -> Pod:
    pod = listed.pod
    its = [each for each in events if each.pod == pod.name and each.when >= listed.created]
    passed = {
        *(BEFORE_THE_START if listed.has_started else ()),
        *(["unschedulable"] if pod.node else ()),
        *(["node-lost"] if listed.is_ready else ()),
    }
    told = [replace(each, node=pod.node) for each in troubles_in(its) if each.kind not in passed]
    return replace(pod, troubles=(*pod.troubles, *told))


def _gone(name: str, role: Role, events: Iterable[PodEvent]) -> Pod | None:
    its = [each for each in events if each.pod == name]
    return Pod(name=name, role=role, is_gone=True, troubles=tuple(troubles_in(its))) if its else None


def _named_after_the_task(
    query: GetPods, listed: Sequence[ListedPod], events: Sequence[PodEvent]
) -> Pod | None:
    """The executor deletes a pod that stays pending. Events have no labels, so only the name is left."""
    present = {each.pod.name for each in listed}
    alike = [
        each
        for each in events
        if each.pod not in present
        and is_executor_pod(each.pod, query.dag_id, query.task_id)
        and _is_within(query, each.when)
    ]
    last = max(alike, key=lambda each: each.when, default=None)
    pod = _gone(last.pod, "executor", alike) if last else None
    if pod is None or query.until is None:
        return None
    at_start = tuple(each for each in pod.troubles if each.kind in BEFORE_THE_START)
    return replace(pod, troubles=at_start, is_by_name_only=True) if at_start else None


def _during(query: GetPods, pod: Pod) -> Iterator[Trouble]:
    for each in pod.troubles:
        # An operator deletes its own pod, and the executor that of a task which Airflow has given up.
        is_cleaning_up = each.kind == "deleted" and (
            pod.role == "operator" or (query.until and each.when > query.until - CLOCKS_DIFFER_BY)
        )
        if _is_within(query, each.when) and not is_cleaning_up:
            yield each


def _is_within(query: GetPods, when: datetime) -> bool:
    is_late = query.until is not None and when > query.until + CLOCKS_DIFFER_BY
    return when >= query.since - CLOCKS_DIFFER_BY and not is_late
