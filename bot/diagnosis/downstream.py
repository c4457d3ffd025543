"""Adds to a finding the tasks and DAGs that are waiting because of it."""

from bot.airflow.queries import ListAssets, ListTaskInstances
from bot.core.text import join, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import with_downstream
from bot.diagnosis.naming import names
from bot.diagnosis.queries import tasks_of

_SENSING = ListTaskInstances(states=("up_for_reschedule", "deferred", "running"))


def need_dependants(evidence: Evidence, dag_id: str) -> None:
    evidence.need(ListAssets(dag_id=dag_id), _SENSING)


def with_dependants(evidence: Evidence, finding: Finding, dag_id: str) -> Finding:
    if "delays-nobody" in evidence.cause(finding.cause).traits or finding.subject.dag_id != dag_id:
        return finding
    need_dependants(evidence, dag_id)
    tasks, task_id = tasks_of(evidence, dag_id), finding.subject.task_id
    held = with_downstream(tasks, [task_id]) if task_id else None
    consumers = {
        consumer
        for asset in evidence.items(ListAssets(dag_id=dag_id))
        if any(producer == dag_id and (held is None or task in held) for producer, task in asset.producers)
        for consumer in asset.consumers
    }
    sensing = {
        each.dag_id
        for each in evidence.items(_SENSING)
        if each.external_dag_id == dag_id
        if held is None or not each.external_task_ids or not held.isdisjoint(each.external_task_ids)
    }
    after = sorted(name for name in held or () if name != task_id and name in tasks)
    after = [name for name in after if tasks[name].trigger_rule.startswith(("all_success", "none_failed"))]
    dags = sorted((consumers | sensing) - {dag_id})
    parts = [
        say("{} {}", noun if len(found) == 1 else f"{noun}s", names(found))
        for noun, found in (("task", after), ("DAG", dags))
        if found
    ]
    if not parts:
        return finding
    is_cut = evidence.total(_SENSING) > len(evidence.items(_SENSING))
    line = say("Waiting downstream: {}{}.", join(parts, "; "), "; perhaps more DAGs" if is_cut else "")
    return finding.with_evidence(line)
