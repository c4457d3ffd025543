"""Which DAGs an answer names. Only the evidence can tell a DAG's id from a task's or a pool's."""

import re
from collections.abc import Iterator

from bot.airflow.model import Asset, AssetEvent, Dag, Run, TaskInstance
from bot.airflow.queries import GetDag
from bot.core.text import Text
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.evidence.query import Page, Unreadable


def dags_named(evidence: Evidence, said: Finding | Text) -> tuple[str, ...]:
    words = str(said) if isinstance(said, Text) else "\n".join(_words_of(said))
    return tuple(sorted(dag_id for dag_id in set(_dags_seen(evidence)) if is_named(dag_id, words)))


def is_named(dag_id: str, words: str) -> bool:
    """`sales.load` names `sales`; `sales_eu` does not."""
    return dag_id in words and bool(re.search(rf"(?<![\w-]){re.escape(dag_id)}(?![\w-])", words))


def _words_of(finding: Finding) -> Iterator[str]:
    lines = (finding.summary, *finding.evidence, finding.retry_reason, finding.next_step, *finding.chain)
    yield from (str(form) for line in lines for form in (line, line.in_detail()))
    yield from (finding.excerpt, *finding.facts.values(), *finding.found.values())
    yield from (f"{each.summary.in_detail()} {each.diff}" for each in finding.changes)
    if finding.root:
        yield from _words_of(finding.root)


def _dags_seen(evidence: Evidence) -> Iterator[str]:
    for query, answer in evidence.answers.items():
        if isinstance(query, GetDag) and not _is_missing(answer):
            yield query.dag_id
        for item in answer.items if isinstance(answer, Page) else (answer,):
            if isinstance(item, Dag | Run | TaskInstance | AssetEvent) and item.dag_id:
                yield item.dag_id
            elif isinstance(item, Asset):
                yield from (*item.consumers, *(dag_id for dag_id, _ in item.producers))
            awaited = item.external_dag_id if isinstance(item, TaskInstance) else None
            if awaited and not _is_missing(evidence.answers.get(GetDag(awaited))):
                yield awaited


def _is_missing(answer: object) -> bool:
    return isinstance(answer, Unreadable) and answer.reason == "missing"
