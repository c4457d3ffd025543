"""The DAGs whose ids are like one that Airflow does not know."""

import re
from dataclasses import dataclass

from bot.airflow.model import Dag
from bot.airflow.queries import ListDags
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.naming import near_names

DAGS_PER_LIST = 1000
MOST_DAGS_COMPARED = 10_000


@dataclass(frozen=True)
class Comparison:
    near: list[str]  # the likeliest first, and only those that the asker may read about
    compared: tuple[Dag, ...]
    total: int | None  # none when the list of DAGs could not be read

    @property
    def is_whole(self) -> bool:
        return self.total is not None and len(self.compared) >= self.total


def compare_ids(evidence: Evidence, typed: str) -> Comparison:
    first = evidence.get(ListDags(limit=DAGS_PER_LIST))
    total = first.total if first else 0
    offsets = range(0, min(total, MOST_DAGS_COMPARED), DAGS_PER_LIST)
    lists = [ListDags(offset=offset, limit=DAGS_PER_LIST) for offset in offsets]
    if total > MOST_DAGS_COMPARED:
        # Too many to list, but a typo leaves one half of the id whole.
        halves = typed[: len(typed) // 2], typed[len(typed) // 2 :]
        parts = (*halves, max(re.split(r"[\W_]+", typed), key=len))
        lists += [ListDags(containing=part) for part in parts if part]
    evidence.need(*lists)
    dags = {dag.dag_id: dag for query in lists for dag in evidence.items(query)}
    readable = (dag.dag_id for dag in dags.values() if evidence.rule_config.may_read(dag.dag_id, dag.tags))
    return Comparison(near_names(typed, readable), tuple(dags.values()), total if first else None)
