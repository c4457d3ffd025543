"""Which of several DAGs feed which, as far as Airflow shows it: through assets and sensors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.airflow.queries import ListAssets
from bot.diagnosis.graph import reachable
from bot.diagnosis.outcomes.trigger_rules import RED
from bot.fixes.context import FixContext
from bot.fixes.model import Step


def dag_key(step: Step) -> str:
    return f"{step.deployment}/{step.fix.dag_id}"


async def upstream_among(contexts: Mapping[str, FixContext], steps: Sequence[Step]) -> dict[str, list[str]]:
    """For each step's DAG, all the others that it depends on. Sorting by length puts upstream first."""
    parents: dict[str, set[str]] = defaultdict(set)
    for name, context in contexts.items():
        for asset in await context.items(ListAssets()):
            for consumer in asset.consumers:
                parents[f"{name}/{consumer}"] |= {f"{name}/{producer}" for producer, _ in asset.producers}
    dags = {dag_key(step): step for step in steps}
    for key, step in dags.items():
        context = contexts[step.deployment]
        sensors = [
            task for task in await context.tasks(await context.run(step.fix), *RED) if task.external_dag_id
        ]
        parents[key] |= {f"{step.deployment}/{task.external_dag_id}" for task in sensors}
    ancestors = {key: reachable({key}, parents) & dags.keys() for key in dags}
    # DAGs in a cycle would wait for each other for ever.
    return {
        key: sorted(each for each in found if key not in ancestors[each]) for key, found in ancestors.items()
    }
