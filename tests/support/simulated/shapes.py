"""Rows as Airflow 3.3 spells them, field for field."""

import uuid
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from croniter import croniter

from tests.support.simulated.rows import now

VERSION = "3.3.2"
BUNDLE = "dags-folder"
FOLDER = "/opt/airflow/dags"
CREATED = datetime(2024, 1, 1, tzinfo=UTC)


def stamp(moment):
    return moment and moment.isoformat().replace("+00:00", "Z")


def _nulls(names):
    return dict.fromkeys(names.split())


def _times(row):
    duration = (row.end - row.start).total_seconds() if row.start and row.end else None
    return {"start_date": stamp(row.start), "end_date": stamp(row.end), "duration": duration}


def _named(dag):
    return {"dag_id": dag.dag_id, "dag_display_name": dag.dag_id}


@lru_cache(maxsize=100)
def _next_tick(schedule, minute):
    return schedule and stamp(croniter(schedule, minute).get_next(datetime))


def version(dag):
    return {
        **_named(dag),
        **_nulls("bundle_version bundle_url"),
        "id": str(uuid.UUID(int=dag.serial)),
        "version_number": 1,
        "bundle_name": BUNDLE,
        "created_at": stamp(CREATED),
    }


def dag(row):
    upcoming = _next_tick(row.schedule, now().replace(second=0, microsecond=0))
    return {
        **_named(row),
        **_nulls("last_expired description allowed_run_types"),
        "bundle_version": row.commit,
        "is_paused": row.paused,
        "is_stale": bool(row.import_error),
        "has_import_errors": bool(row.import_error),
        "last_parsed_time": stamp(now() - timedelta(seconds=5)),
        "last_parse_duration": 0.2,
        "bundle_name": BUNDLE,
        "relative_fileloc": row.file,
        "fileloc": f"{FOLDER}/{row.file}",
        "file_token": f"token-of-{row.file}",
        "timetable_summary": row.schedule,
        "timetable_description": "" if row.schedule else "Never, external triggers only",
        "timetable_partitioned": False,
        "timetable_periodic": bool(row.schedule),
        "is_backfillable": bool(row.schedule),
        "tags": [{"name": tag, **_named(row)} for tag in row.tags],
        "owners": row.owners,
        "max_active_tasks": 16,
        "max_active_runs": 16,
        "max_consecutive_failed_dag_runs": 0,
        "has_task_concurrency_limits": False,
        "next_dagrun_logical_date": upcoming,
        "next_dagrun_data_interval_start": upcoming,
        "next_dagrun_data_interval_end": upcoming,
        "next_dagrun_run_after": upcoming,
    }


def details(row):
    basics = dag(row)
    return {
        **basics,
        **_nulls("dag_run_timeout asset_expression doc_md end_date is_paused_upon_creation"),
        **_nulls("template_search_path rerun_with_latest_version"),
        "catchup": False,
        "start_date": stamp(CREATED),
        "params": {},
        "default_args": {},
        "owner_links": {},
        "render_template_as_native_obj": False,
        "timezone": "UTC",
        "last_parsed": basics["last_parsed_time"],
        "is_favorite": False,
        "active_runs_count": 0,
        "concurrency": 16,
        "latest_dag_version": version(row),
    }


def source(row):
    content = f'with DAG("{row.dag_id}", schedule={row.schedule!r}):\n    {" >> ".join(row.task_ids)}\n'
    content += f"COMMIT = {row.commit!r}\n" if row.commit else ""
    return {**_named(row), "content": content, "version_number": 1}


def task(row, task_id):
    following = row.task_ids.index(task_id) + 1
    return {
        **_nulls("end_date execution_timeout doc_md"),
        "task_id": task_id,
        "task_display_name": task_id,
        "owner": row.owners[0],
        "start_date": stamp(CREATED),
        "trigger_rule": "all_success",
        "depends_on_past": False,
        "wait_for_downstream": False,
        "retries": 0.0,
        "queue": "default",
        "pool": "default_pool",
        "pool_slots": 1.0,
        "retry_delay": {"__type": "TimeDelta", "days": 0, "seconds": 300, "microseconds": 0},
        "retry_exponential_backoff": 0.0,
        "priority_weight": 1.0,
        "weight_rule": "downstream",
        "ui_color": "#ffefeb",
        "ui_fgcolor": "#000",
        "template_fields": ["templates_dict", "op_args", "op_kwargs"],
        "downstream_task_ids": row.task_ids[following : following + 1],
        "operator_name": "PythonOperator",
        "params": {},
        "class_ref": {
            "module_path": "airflow.providers.standard.operators.python",
            "class_name": "PythonOperator",
        },
        "is_mapped": task_id in row.mapped,
        "extra_links": [],
    }


def run(row):
    due = stamp(row.logical_date)
    scheduled = row.run_id.startswith("scheduled__")
    return {
        **_named(row.dag),
        **_times(row),
        **_nulls("bundle_version partition_key partition_date"),
        **dict.fromkeys(("logical_date", "data_interval_start", "data_interval_end", "run_after"), due),
        "dag_run_id": row.run_id,
        "queued_at": stamp(row.start or row.updated),
        "last_scheduling_decision": stamp(row.end),
        "run_type": "scheduled" if scheduled else "manual",
        "triggered_by": "timetable" if scheduled else "rest_api",
        "triggering_user_name": None if scheduled else "admin",
        "state": row.state,
        "conf": {},
        "note": row.note,
        "dag_versions": [version(row.dag)],
    }


def one_try(row):
    began = stamp(row.start) if row.try_number else None
    return {
        **_named(row.run.dag),
        **_times(row),
        "task_id": row.task_id,
        "task_display_name": row.task_id,
        "dag_run_id": row.run.run_id,
        "map_index": row.map_index,
        "state": None if row.state == "none" else row.state,
        "try_number": row.try_number,
        "max_tries": row.max_tries,
        "hostname": "worker-1" if began else "",
        "unixname": "airflow",
        "pool": "default_pool",
        "pool_slots": 1,
        "queue": "default",
        "priority_weight": 1,
        "operator": "PythonOperator",
        "operator_name": "PythonOperator",
        "queued_when": began,
        "scheduled_when": began,
        "pid": 4242 if began else None,
        "executor": None,
        "executor_config": "{}",
        "dag_version": version(row.run.dag),
    }


def task_instance(row):
    return {
        **one_try(row),
        **_nulls("note trigger triggerer_job"),
        "id": str(uuid.UUID(int=row.serial << 16 | row.max_tries)),
        "logical_date": stamp(row.run.logical_date),
        "run_after": stamp(row.run.logical_date),
        "rendered_map_index": str(row.map_index) if row.map_index >= 0 else None,
        "rendered_fields": {},
    }


def log(row):
    def record(event, level="info", **more):
        return {"timestamp": stamp(row.end), "event": event, "level": level, "logger": "task", **more}

    file = f"{FOLDER}/{row.run.dag.file}"
    records = [
        {"event": "::group::Log message source details"},
        {"event": "::endgroup::"},
        record(f"Filling up the DagBag from {file}"),
    ]
    if row.state != "failed":
        return [*records, record("Done. Returned value was: None")]
    kind, _, message = row.error.partition(": ")
    exception = {
        "exc_type": kind,
        "exc_value": message,
        "exc_notes": [],
        "syntax_error": None,
        "is_cause": False,
        "frames": [{"filename": file, "lineno": 12, "name": row.task_id}],
        "is_group": False,
        "exceptions": [],
    }
    return [*records, record("Task failed with exception", "error", error_detail=[exception])]


def event(row):
    return {
        **_nulls("logical_date extra"),
        "event_log_id": row.serial,
        "when": stamp(row.when),
        "event": row.name,
        "dag_id": row.dag_id,
        "dag_display_name": row.dag_id,
        "run_id": row.run_id,
        "task_id": row.task_id,
        "task_display_name": row.task_id,
        "map_index": row.map_index,
        "try_number": row.try_number,
        "owner": row.owner,
    }


def import_error(row):
    return {
        "import_error_id": row.serial,
        "timestamp": stamp(now()),
        "filename": row.file,
        "bundle_name": BUNDLE,
        "stack_trace": row.import_error,
    }


def default_pool():
    return {
        **{f"{use}_slots": 0 for use in ("occupied", "running", "queued", "scheduled", "deferred")},
        "name": "default_pool",
        "slots": 128,
        "open_slots": 128,
        "description": "Default pool",
        "include_deferred": False,
        "team_name": None,
    }


def health(scheduler_healthy):
    def component(name, healthy=True):
        beat = now() - timedelta(seconds=2 if healthy else 600)
        return {"status": "healthy" if healthy else "unhealthy", f"latest_{name}_heartbeat": beat.isoformat()}

    return {
        "metadatabase": {"status": "healthy"},
        "scheduler": component("scheduler", scheduler_healthy),
        "triggerer": _nulls("status latest_triggerer_heartbeat"),
        "dag_processor": component("dag_processor"),
    }
