"""A DAG that runs when assets are updated, and is still waiting for one."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import partial
from itertools import pairwise

from bot.airflow.model import Asset, AssetCondition, Dag
from bot.airflow.queries import GetDetails, ListArrivedAssets, ListAssetEvents, ListAssets
from bot.core.text import Text, code, say
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import is_finished
from bot.diagnosis.naming import dag_subject, names
from bot.diagnosis.queries import known_runs
from bot.evidence.answers import side_by_side

MOST_ASSETS_FOLLOWED = 3


def explain_assets(evidence: Evidence, dag: Dag, follower: Follower) -> Finding | None:
    """Reports the wait only if a producer is held up or the wait is unusually long."""
    details, runs = evidence.get(GetDetails(dag.dag_id)), known_runs(evidence, dag.dag_id)
    if dag.schedule.kind != "assets" or not all(map(is_finished, runs)):
        return None
    evidence.need(ListArrivedAssets(dag.dag_id), ListAssets(dag_id=dag.dag_id))
    arrived = evidence.get(ListArrivedAssets(dag.dag_id)) or ()
    assets = {asset.uri: asset for asset in evidence.items(ListAssets(dag_id=dag.dag_id))}
    consumed = (AssetCondition(uri=each.uri) for each in assets.values() if dag.dag_id in each.consumers)
    condition = (details.assets if details else None) or AssetCondition(parts=tuple(consumed))
    missing = list(dict.fromkeys(_lacking(condition, arrived)))
    followed = [assets[uri] for uri in missing if uri in assets][:MOST_ASSETS_FOLLOWED]
    found = side_by_side(partial(_behind, evidence, each, follower) for each in followed)
    held_up = {each.uri for each, behind in zip(followed, found, strict=True) if behind}
    # With `any`, one healthy producer is enough.
    is_blocked = any(_lacking(condition, {*arrived, *missing} - held_up))
    is_late = _is_late(evidence, dag)
    if not missing or not (is_blocked or is_late or not runs or (arrived and is_late is None)):
        return None
    asset, behind = next((pair for pair in zip(followed, found, strict=True) if pair[1]), (None, None))
    asset = asset or next(iter(followed), None)
    last_ran = say("last ran at {}", runs[-1].start or runs[-1].run_after) if runs else "has never run"
    lines = (
        say(
            "It needs {}{}.",
            names(missing),
            say(", and already has {}", names(sorted(arrived))) if arrived else "",
        ),
        _supply(evidence, asset) if asset else None,
        say("`{}` {}.", dag.dag_id, last_ran),
    )
    finding = Finding(
        cause="waiting-for-assets",
        subject=dag_subject(dag.dag_id),
        confidence="medium" if evidence.problem(ListArrivedAssets(dag.dag_id)) else "high",
        retry="futile",
        summary=say("it waits for an update of `{}`", asset.uri if asset else missing[0]),
        evidence=tuple(filter(None, lines)),
        facts={"asset": asset.uri if asset else missing[0]}
        | ({"producer": asset.producers[0][0]} if asset and asset.producers else {}),
        since=runs[-1].end if runs else None,
        alertable=bool(is_late),
    )
    return chained(finding, behind, code(asset.uri)) if asset and is_blocked else finding


def _lacking(condition: AssetCondition, arrived: Collection[str]) -> Iterator[str]:
    if condition.uri is not None:
        yield from [] if condition.uri in arrived else [condition.uri]
        return
    parts = [list(_lacking(part, arrived)) for part in condition.parts]
    if condition.needs == "all" or all(parts):
        yield from (uri for part in parts for uri in part)


def _last_update(asset: Asset) -> ListAssetEvents:
    return ListAssetEvents(asset.asset_id, limit=1)


def _behind(evidence: Evidence, asset: Asset, follower: Follower) -> Finding | None:
    """An asset is held up only when all of its producers are."""
    steps = [partial(follower.behind_dag, dag_id, [task_id]) for dag_id, task_id in asset.producers[:2]]
    found = evidence.while_reading([_last_update(asset)], steps)
    return found[0] if found and all(found) else None


def _is_late(evidence: Evidence, dag: Dag) -> bool | None:
    """None when too few runs show how often it usually runs."""
    starts = [run.run_after for run in known_runs(evidence, dag.dag_id) if run.run_type == "asset"]
    if len(starts) < 3:
        return None
    longest: timedelta = max(later - earlier for earlier, later in pairwise(starts))
    return evidence.now - starts[-1] > 1.5 * longest + evidence.settings.stalled_after


def _supply(evidence: Evidence, asset: Asset) -> Text:
    events = evidence.get(_last_update(asset))
    producers = names(f"{dag_id}.{task_id}" for dag_id, task_id in asset.producers)
    source = say("{} updates it", producers) if producers else say("No task in this Airflow updates it")
    if events is None:
        return say("{}.", source)
    return say(
        "{}; {}.",
        source,
        say("the last update was at {}", events.items[0].when)
        if events.items
        else "it has had no update yet",
    )
