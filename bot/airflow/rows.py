"""Turns the rows of either version's replies into the model. A field that a release lacks is left unset."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from bot.airflow import model
from bot.airflow.changes import Backfill
from bot.airflow.client.messages import Row
from bot.airflow.times import parse_duration, parse_time, schedule, time_in, zone_name
from bot.airflow.versions import Release

Mask = Callable[[str], str]

UNLIMITED_SLOTS = 2**31 - 1
_LONGEST_LABEL = 60
_COMPONENTS: dict[str, Literal["database", "scheduler", "dag-processor", "triggerer"]] = {
    "metadatabase": "database",
    "scheduler": "scheduler",
    "dag_processor": "dag-processor",
    "triggerer": "triggerer",
}
_RUN_TYPES = {"dataset_triggered": "asset", "asset_triggered": "asset", "operator_triggered": "triggered"}
# Before 2.10 a try was counted only while it ran and after it ended.
_NOT_YET_COUNTED = ("scheduled", "queued", "deferred", "up_for_reschedule")


def components(health: Row) -> tuple[model.Component, ...]:
    return tuple(
        model.Component(
            name=name,
            healthy=part["status"] == "healthy",
            last_heartbeat=time_in(part, f"latest_{key}_heartbeat"),
        )
        for key, name in _COMPONENTS.items()
        if (part := health.get(key) or {}).get("status")
    )


def dag(row: Row, release: Release) -> model.Dag:
    return model.Dag(
        dag_id=row["dag_id"],
        file=(release.since(3, 1) and row.get("relative_fileloc")) or row.get("fileloc") or "",
        bundle=row.get("bundle_name"),
        bundle_version=row.get("bundle_version") or None,
        file_token=row.get("file_token"),
        is_paused=bool(row.get("is_paused")),
        is_stale=bool(row.get("is_stale")) or row.get("is_active") is False,
        has_import_errors=bool(row.get("has_import_errors")),
        last_parsed=time_in(row, "last_parsed_time"),
        parse_duration=parse_duration(row.get("last_parse_duration")),
        schedule=schedule(row),
        next_run=model.NextRun(
            logical_date=time_in(row, "next_dagrun_logical_date", "next_dagrun"),
            interval_start=time_in(row, "next_dagrun_data_interval_start"),
            interval_end=time_in(row, "next_dagrun_data_interval_end"),
            run_after=time_in(row, "next_dagrun_run_after", "next_dagrun_create_after"),
        ),
        allows_manual_runs=(allowed := row.get("allowed_run_types")) is None or "manual" in allowed,
        max_active_runs=row.get("max_active_runs"),
        max_active_tasks=row.get("max_active_tasks"),
        tags=tuple(sorted(tag["name"] for tag in row.get("tags") or ())),
        owners=tuple(owner for owner in row.get("owners") or () if owner),
    )


def details(row: Row) -> model.DagDetails:
    expression = row.get("asset_expression") or row.get("dataset_expression")
    return model.DagDetails(
        start_date=time_in(row, "start_date"),
        end_date=time_in(row, "end_date"),
        timezone=zone_name(row.get("timezone")),
        catchup=bool(row.get("catchup")),
        run_timeout=parse_duration(row.get("dag_run_timeout")),
        assets=_condition(expression) if expression else None,
        version=_version(row.get("latest_dag_version")),
        bundle_version=row.get("bundle_version") or None,
        bundle_url=_web_address((row.get("latest_dag_version") or {}).get("bundle_url")),
    )


def _web_address(url: object) -> str | None:
    """Not one that holds a login."""
    return url if isinstance(url, str) and re.fullmatch(r"https?://[^@?#\s]+", url) else None


def _condition(expression: Any) -> model.AssetCondition:
    match expression:
        case {"all": parts}:
            return model.AssetCondition(needs="all", parts=tuple(map(_condition, parts)))
        case {"any": parts}:
            return model.AssetCondition(needs="any", parts=tuple(map(_condition, parts)))
        case {"alias": named}:
            return model.AssetCondition(uri=_condition(named).uri, is_alias=True)
        case {"asset": named} | {"asset_ref": named}:
            return _condition(named)
        case {"uri": str(uri)} | {"name": str(uri)} | str(uri):
            return model.AssetCondition(uri=uri)
    return model.AssetCondition()


def _version(row: Row | None) -> int | None:
    return row["version_number"] if row else None


def task(row: Row) -> model.Task:
    return model.Task(
        task_id=row["task_id"],
        operator=(row.get("class_ref") or {}).get("class_name") or row.get("operator_name") or "",
        downstream=tuple(sorted(row.get("downstream_task_ids") or ())),
        trigger_rule=row.get("trigger_rule") or "all_success",
        start_date=time_in(row, "start_date"),
        end_date=time_in(row, "end_date"),
        retries=int(row.get("retries") or 0),
        retry_delay=parse_duration(row.get("retry_delay")),
        backs_off=bool(row.get("retry_exponential_backoff")),
        execution_timeout=parse_duration(row.get("execution_timeout")),
        depends_on_past=bool(row.get("depends_on_past")),
        wait_for_downstream=bool(row.get("wait_for_downstream")),
        pool=row.get("pool") or "default_pool",
        is_mapped=bool(row.get("is_mapped")),
    )


def run(row: Row, mask: Mask) -> model.Run:
    return model.Run(
        dag_id=row["dag_id"],
        run_id=row["dag_run_id"],
        state=row["state"],
        run_type=_RUN_TYPES.get(row["run_type"]) or row["run_type"],
        logical_date=time_in(row, "logical_date"),
        interval_start=time_in(row, "data_interval_start"),
        interval_end=time_in(row, "data_interval_end"),
        run_after=_run_after(row),
        queued_at=time_in(row, "queued_at"),
        start=time_in(row, "start_date"),
        end=time_in(row, "end_date"),
        note=mask(row["note"]) if row.get("note") else None,
        conf_keys=tuple(map(mask, sorted(conf))) if isinstance(conf := row.get("conf"), dict) else (),
        version=max((each["version_number"] for each in row.get("dag_versions") or ()), default=None),
        bundle_version=row.get("bundle_version") or None,
    )


def _run_after(row: Row) -> datetime:
    """Airflow 2 does not say when a run was triggered by hand; its start is the nearest thing."""
    due = {"scheduled": "data_interval_end", "backfill": "data_interval_end", "manual": "start_date"}
    return time_in(row, "run_after", due.get(row["run_type"], "")) or parse_time(row["logical_date"])


def task_instance(row: Row, release: Release, mask: Mask) -> model.TaskInstance:
    state = row.get("state") or "none"
    uncounted = state in _NOT_YET_COUNTED and not release.since(2, 10)
    rendered = row.get("rendered_fields") or {}
    child = _name(rendered.get("trigger_dag_id"))
    label = row.get("rendered_map_index")  # Airflow 3 sends the index itself when there is no template
    return model.TaskInstance(
        dag_id=row["dag_id"],
        run_id=row["dag_run_id"],
        task_id=row["task_id"],
        map_index=row.get("map_index", model.UNMAPPED),
        state=state,
        try_number=(row.get("try_number") or 0) + uncounted,
        max_tries=row.get("max_tries") or 0,
        operator=row.get("operator") or "",
        pool=row.get("pool") or "default_pool",
        pool_slots=row.get("pool_slots") or 1,
        queue=row.get("queue"),
        executor=row.get("executor"),
        hostname=row.get("hostname") or None,
        logical_date=time_in(row, "logical_date", "execution_date"),
        queued_at=time_in(row, "queued_when"),
        start=time_in(row, "start_date"),
        end=time_in(row, "end_date"),
        version=_version(row.get("dag_version")),
        external_dag_id=child or _name(rendered.get("external_dag_id")),
        external_task_ids=_names(rendered.get("external_task_ids") or rendered.get("external_task_id")),
        external_task_group=_name(rendered.get("external_task_group_id")),
        triggers_a_run=child is not None,
        map_label=mask(label)[:_LONGEST_LABEL] if label and label != str(row.get("map_index")) else None,
        note=mask(row["note"]) if row.get("note") else None,
    )


def _name(value: object) -> str | None:
    return next(iter(_names(value)), None)


def _names(value: object) -> tuple[str, ...]:
    """Rendered fields hold whatever the DAG's author put there, and templates until the task starts."""
    values = value if isinstance(value, list) else [value]
    return tuple(each for each in values if isinstance(each, str) and each and "{" not in each)


def required_action(row: Row, mask: Mask) -> model.RequiredAction:
    return model.RequiredAction(
        task_id=row["task_instance"]["task_id"],
        map_index=row["task_instance"].get("map_index", model.UNMAPPED),
        subject=mask(row["subject"]),
        options=tuple(map(mask, row["options"])),
        assigned_users=tuple(user["name"] for user in row.get("assigned_users") or ()),
        asked_at=time_in(row, "created_at"),
    )


def broken_file(row: Row, mask: Mask) -> model.BrokenFile:
    return model.BrokenFile(
        error_id=row["import_error_id"],
        file=row["filename"],
        bundle=row.get("bundle_name"),
        last_seen=parse_time(row["timestamp"]),
        trace=mask(row.get("stack_trace") or ""),
    )


def warning(row: Row, mask: Mask) -> model.DagWarning:
    return model.DagWarning(dag_id=row["dag_id"], kind=row["warning_type"], message=mask(row["message"]))


def pool(row: Row) -> model.Pool:
    return model.Pool(
        name=row["name"],
        slots=row["slots"],
        open_slots=UNLIMITED_SLOTS if row["slots"] == -1 else row["open_slots"],
        occupied_slots=row["occupied_slots"],
        waiting_slots=row.get("scheduled_slots") or 0,
        include_deferred=bool(row.get("include_deferred")),
    )


def backfill(row: Row) -> Backfill:
    first, last = parse_time(row["from_date"]), parse_time(row["to_date"])
    return Backfill(first=first, last=last, completed=time_in(row, "completed_at"))


def asset(row: Row) -> model.Asset:
    consumers = row.get("scheduled_dags") or row.get("consuming_dags") or ()
    return model.Asset(
        uri=row["uri"],
        name=row.get("name") or row["uri"],
        asset_id=row["id"],
        producers=tuple(
            sorted((each["dag_id"], each["task_id"]) for each in row.get("producing_tasks") or ())
        ),
        consumers=tuple(sorted(each["dag_id"] for each in consumers)),
        aliases=tuple(sorted(each["name"] for each in row.get("aliases") or ())),
    )


def asset_event(row: Row) -> model.AssetEvent:
    return model.AssetEvent(
        when=parse_time(row["timestamp"]),
        dag_id=row.get("source_dag_id"),
        run_id=row.get("source_run_id"),
        partition_key=row.get("partition_key"),
    )
