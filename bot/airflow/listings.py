"""How each version is asked for DAGs, runs, task instances and assets."""

from functools import partial

from bot.airflow import model, queries, rows
from bot.airflow.client.messages import EVERY, Row, dag_path, run_path
from bot.airflow.client.paging import Listing
from bot.airflow.versions import Release

TASK_INSTANCE_BATCH = f"/dags/{EVERY}/dagRuns/{EVERY}/taskInstances/list"


def _contains(text: str, part: str | None) -> bool:
    """Checked again here, because Airflow's search treats `_`, `%` and `|` as wildcards."""
    return (part or "").lower() in text.lower()


def _one(value: str | None) -> tuple[str, ...]:
    return () if value is None else (value,)


def dags(query: queries.ListDags, release: Release) -> Listing[model.Dag]:
    stale_too = {"exclude_stale" if release.major == 3 else "only_active": False}
    filters = {"dag_id_pattern": query.containing or None, "paused": query.paused, "order_by": "dag_id"}
    if query.last_run_failed and release.major == 3:
        filters["last_dag_run_state"] = "failed"
    return Listing(
        "dags",
        partial(rows.dag, release=release),
        "/dags",
        filters | stale_too,
        keep=lambda dag: _contains(dag.dag_id, query.containing),
    )


def runs(query: queries.ListRuns, release: Release, mask: rows.Mask) -> Listing[model.Run]:
    date = "logical_date" if release.major == 3 else "execution_date"
    common = {
        f"{date}_gte": query.logical_from,
        f"{date}_lte": query.logical_to,
        "end_date_gte": query.ended_since,
        "end_date_lte": query.ended_before,
        # By date, Airflow 2 would list last a run that was just triggered for an old date.
        "order_by": "-run_after" if release.major == 3 else "-id",
    }
    chosen = {"dag_ids": query.among or _one(query.dag_id), "states": query.states}
    return Listing(
        "dag_runs",
        partial(rows.run, mask=mask),
        None if query.among else f"{dag_path(query.dag_id)}/dagRuns",
        {**common, "state": query.states, "updated_at_gte": query.updated_since},
        batch=None if query.updated_since else (f"/dags/{EVERY}/dagRuns/list", common | chosen),
    )


def task_instances(
    query: queries.ListTaskInstances, release: Release, mask: rows.Mask
) -> Listing[model.TaskInstance]:
    may_await_input = query.is_for_under_way and release.since(3, 3)
    common: Row = {
        "state": (*query.states, model.AWAITING_INPUT) if may_await_input else query.states,
        "pool": _one(query.pool),
        "queue": _one(query.queue),
        "start_date_gte": query.started_since,
        "end_date_gte": query.ended_since,
        "end_date_lte": query.ended_before,
        "order_by": "map_index" if release.major == 3 else None,  # unmapped tasks come first
    }
    by_get: Row = {"updated_at_gte": query.updated_since, "updated_at_lte": query.updated_before}
    chosen = {
        "dag_ids": _one(query.dag_id),
        "dag_run_ids": _one(query.run_id),
        "task_ids": _one(query.task_id),
    }
    batch = None if any(by_get.values()) else (TASK_INSTANCE_BATCH, common | chosen)
    # Airflow 3 takes a run only together with its DAG.
    path: str | None = f"{run_path(query.dag_id, query.run_id if query.dag_id else None)}/taskInstances"
    if release.major == 3:
        by_get["task_id"] = query.task_id
    elif batch and query.task_id and (query.run_id or release.since(2, 11)):
        path = None  # only the batch form selects a task, and older ones send every row that matches
    else:
        batch = None  # Airflow 2 does not cut this list
    return Listing(
        "task_instances",
        partial(rows.task_instance, release=release, mask=mask),
        path,
        common | by_get,
        batch=batch,
        keep=lambda each: query.task_id in (None, each.task_id) and query.run_id in (None, each.run_id),
    )


def required_actions(query: queries.ListRequiredActions, mask: rows.Mask) -> Listing[model.RequiredAction]:
    path = f"{run_path(query.dag_id, query.run_id)}/hitlDetails"
    parse = partial(rows.required_action, mask=mask)
    return Listing("hitl_details", parse, path, {"response_received": False})


def assets(query: queries.ListAssets, release: Release) -> Listing[model.Asset]:
    def is_wanted(asset: model.Asset) -> bool:
        dag_ids = (None, *asset.consumers, *(dag_id for dag_id, _ in asset.producers))
        return query.dag_id in dag_ids and _contains(asset.uri, query.containing)

    key = "assets" if release.major == 3 else "datasets"
    filters = {"uri_pattern": query.containing, "dag_ids": query.dag_id if release.since(2, 9) else None}
    return Listing(key, rows.asset, f"/{key}", filters, keep=is_wanted)


def asset_events(query: queries.ListAssetEvents, release: Release) -> Listing[model.AssetEvent]:
    noun = "asset" if release.major == 3 else "dataset"
    filters = {f"{noun}_id": query.asset_id, "order_by": "-timestamp"}
    return Listing(f"{noun}_events", rows.asset_event, f"/{noun}s/events", filters)
