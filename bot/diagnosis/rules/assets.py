"""A DAG that runs when assets are updated, and is still waiting for one."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import pairwise

from bot.airflow.model import Asset, AssetCondition, Dag, Run
from bot.airflow.queries import GetDag, GetDetails, ListArrivedAssets, ListAssetEvents, ListAssets
from bot.core.text import Text, code, listing, say
from bot.diagnosis.asset_conditions import in_words, leaves, resolved, unmet
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import due_time, is_finished
from bot.diagnosis.naming import dag_subject, misspelt_as, names
from bot.diagnosis.queries import known_runs
from bot.evidence.answers import side_by_side

MOST_ASSETS_FOLLOWED = 3
MOST_PARTITIONED = 6


def explain_assets(evidence: Evidence, dag: Dag, follower: Follower) -> Finding | None:
    """Reports the wait only if a producer is held up or the wait is unusually long."""
    details, runs = evidence.get(GetDetails(dag.dag_id)), known_runs(evidence, dag.dag_id)
    if dag.schedule.kind != "assets" or not all(map(is_finished, runs)):
        return None
    evidence.need(ListArrivedAssets(dag.dag_id), ListAssets(dag_id=dag.dag_id))
    listed = evidence.items(ListAssets(dag_id=dag.dag_id))
    consumed = (AssetCondition(uri=each.uri) for each in listed if dag.dag_id in each.consumers)
    written = (details.assets if details else None) or AssetCondition(parts=tuple(consumed))
    condition, assets = resolved(evidence, dag.dag_id, written)
    arrived: Collection[str] = evidence.get(ListArrivedAssets(dag.dag_id)) or ()
    partition, partitions = Text(), Text()
    if dag.schedule.is_partitioned:
        arrived, partition, partitions = _partitions(evidence, _among(condition, assets), runs)
    if (left := unmet(condition, arrived)) is None:
        return None
    followed = _among(left, assets)[:MOST_ASSETS_FOLLOWED]
    found = side_by_side(partial(_behind, evidence, each, follower) for each in followed)
    held_up = {each.uri for each, behind in zip(followed, found, strict=True) if behind}
    # With `any`, one healthy producer is enough.
    hopeless = held_up | {each.uri for each in followed if _is_orphan(evidence, each)}
    is_blocked = held_up and unmet(left, {str(each.uri) for each in leaves(left)} - hopeless)
    is_late = _is_late(evidence, dag)
    # Where any one of several conditions will do, half of one of them promises no run.
    is_half_met = arrived and not (written.needs == "any" and len(written.parts) > 1)
    if not (is_blocked or is_late or not runs or (is_half_met and is_late is None)):
        return None
    asset, behind = next((pair for pair in zip(followed, found, strict=True) if pair[1]), (None, None))
    asset = asset or next(iter(followed), None)
    first = next(leaves(left))
    last_ran = say("last ran at {}", runs[-1].start or runs[-1].run_after) if runs else "has never run"
    has = say(", and already has {}", names(sorted(arrived))) if arrived else ""
    lines = (
        say("It is scheduled on {}{}.", in_words(written), has)
        if has or in_words(written) != in_words(left)
        else None,
        partitions,
        _supply(evidence, asset) if asset else _unknown(first),
        _misspelling(evidence, asset) if asset else None,
        say("`{}` {}.", dag.dag_id, last_ran),
    )
    finding = Finding(
        cause="waiting-for-assets",
        subject=dag_subject(dag.dag_id),
        confidence="medium" if evidence.problem(ListArrivedAssets(dag.dag_id)) else "high",
        retry="futile",
        summary=say("it waits for {} of {}", partition or "an update", in_words(left)),
        evidence=tuple(filter(None, lines)),
        next_step=_when_due(evidence, asset) if asset and not (behind or is_late) else Text(),
        facts={"asset": asset.uri if asset else str(first.uri)}
        | ({"producer": asset.producers[0][0]} if asset and asset.producers else {}),
        since=runs[-1].end if runs else None,
        alertable=bool(is_late),
    )
    return chained(finding, behind, code(asset.uri)) if asset and is_blocked else finding


def _when_due(evidence: Evidence, asset: Asset) -> Text:
    """A healthy producer that has a timetable needs nobody to run it."""
    for dag_id, _ in asset.producers[:1]:
        producer = evidence.get(GetDag(dag_id))
        if producer and (due := due_time(producer)) and due > evidence.now:
            return say("Wait for `{}`, whose next run is due at {}, or trigger it now.", dag_id, due)
    return Text()


def _among(condition: AssetCondition, assets: Mapping[str, Asset]) -> list[Asset]:
    return list(dict.fromkeys(assets[uri] for each in leaves(condition) if (uri := each.uri or "") in assets))


def _partitions(
    evidence: Evidence, assets: Sequence[Asset], runs: Sequence[Run]
) -> tuple[set[str], Text, Text]:
    """The assets that have arrived, the partition that is awaited, and a line on each asset's latest.

    Airflow's API shows neither a partition's queue nor how keys are mapped, so events stand in for both.
    """
    evidence.need(*map(_last_update, assets[:MOST_PARTITIONED]))
    latest = {
        asset.uri: event
        for asset in assets[:MOST_PARTITIONED]
        for event in evidence.items(_last_update(asset))
    }
    keys = {uri: event.partition_key for uri, event in latest.items() if event.partition_key}
    fresh = {uri for uri in keys if not runs or latest[uri].when > runs[-1].run_after}
    each_has = (
        say("`{}` has {}", uri, code(keys[uri]) if uri in keys else "no partition key") for uri in latest
    )
    line = say("In their last updates, {}.", listing(each_has, MOST_PARTITIONED)) if latest else Text()
    if not fresh:
        return fresh, say("a partition"), line
    newest = max(keys[uri] for uri in fresh)
    if len(fresh) == len(assets):  # and yet no run was created, so their keys do not match
        fresh = {uri for uri in fresh if keys[uri] == newest}
    return fresh, say("partition `{}`", newest), line


def _is_orphan(evidence: Evidence, asset: Asset) -> bool:
    events = evidence.get(_last_update(asset))
    return not asset.producers and events is not None and not events.items


def _unknown(named: AssetCondition) -> Text:
    if named.is_alias:
        return say(
            "Airflow lists no asset under that alias. A task adds one when it runs, through `outlet_events`."
        )
    return say("Airflow lists no asset called `{}`.", named.uri)


def _misspelling(evidence: Evidence, asset: Asset) -> Text | None:
    if not _is_orphan(evidence, asset):
        return None
    produced = [each.uri for each in evidence.items(ListAssets()) if each.producers]
    near = misspelt_as(asset.uri, produced)
    return say("A task does update `{}`, which is spelled almost alike.", near) if near else None


def _last_update(asset: Asset) -> ListAssetEvents:
    return ListAssetEvents(asset.asset_id, limit=1)


def _behind(evidence: Evidence, asset: Asset, follower: Follower) -> Finding | None:
    """An asset is held up only when all of its producers are."""
    steps = [partial(follower.behind_dag, dag_id, [task_id]) for dag_id, task_id in asset.producers[:2]]
    if asset.aliases and not steps:  # whose producer only its events name
        steps = [
            partial(follower.behind_dag, each.dag_id)
            for each in evidence.items(_last_update(asset))
            if each.dag_id
        ]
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
    if asset.aliases and not producers and events:
        producers = names(each.dag_id for each in events.items if each.dag_id)
    source = say("{} updates `{}`", producers or "No task in this Airflow", asset.uri)
    if events is None:
        return say("{}.", source)
    return say(
        "{}; {}.",
        source,
        say("the last update was at {}", events.items[0].when)
        if events.items
        else "it has had no update yet",
    )
