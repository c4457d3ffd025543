"""Builds each write, and its dry run, with the request models and methods of apache-airflow-client.

Airflow 2 takes the same requests under its own prefix, with the few differences noted here.
Importing the client takes seconds, so this module is loaded only by `Api.write_requests`.
"""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from airflow_client import client
from pydantic import BaseModel

from bot.airflow.changes import BackfillPlan, Clear, Trigger
from bot.airflow.client.messages import Request, given, segment
from bot.airflow.model import UNMAPPED
from bot.airflow.versions import API_PREFIX, Release


class _RequestBuilder(client.ApiClient):
    """Makes the generated methods return their request unsent, for `Api` to log in and send it once."""

    def __init__(self) -> None:
        """Needs no configuration or connection pool."""

    def param_serialize(  # type: ignore[override]
        self,
        method: str,
        resource_path: str,
        path_params: dict[str, object],
        query_params: list[tuple[str, object]],
        body: BaseModel | None,
        **_: object,
    ) -> tuple[Request]:
        ids = {name: segment(str(value)) for name, value in path_params.items()}
        path = resource_path.removeprefix(API_PREFIX[3]).format_map(ids)
        return (Request(method, path, dict(query_params), self._fields_set(body) if body else None),)

    def call_api(self, request: Request, **_: object) -> SimpleNamespace:  # type: ignore[override]
        return SimpleNamespace(response=request)

    def _fields_set(self, body: BaseModel) -> dict[str, Any]:
        """Leaves out the model's defaults: older releases refuse a field that they do not know."""
        fields = given(self.sanitize_for_serialization(body))  # type: ignore[no-untyped-call]
        return {name: value for name, value in fields.items() if name in body.model_fields_set}


_BUILDER = _RequestBuilder()
_BACKFILLS = client.BackfillApi(_BUILDER)
_DAGS = client.DAGApi(_BUILDER)
_PARSING = client.DAGParsingApi(_BUILDER)
_POOLS = client.PoolApi(_BUILDER)
_RUNS = client.DagRunApi(_BUILDER)
_TASKS = client.TaskInstanceApi(_BUILDER)


def _built(result: object, **more_fields: object) -> Request:
    request = cast(Request, result)
    return replace(request, body={**(request.body or {}), **more_fields}) if more_fields else request


class WriteRequests:
    """A method raises ValidationError or RequestError for a value that Airflow would not take."""

    def __init__(self, release: Release) -> None:
        self._release = release

    def clear_tasks(self, clear: Clear, *, dry_run: bool) -> Request:
        segment(clear.run_id)  # with no run, Airflow would clear every run of the DAG
        by_index = self._release.capabilities.clear_map_index
        tasks = [
            client.ClearTaskInstancesBodyTaskIdsInner(
                [task.task_id, task.map_index] if by_index and task.map_index != UNMAPPED else task.task_id
            )
            for task in dict.fromkeys(
                each if by_index else replace(each, map_index=UNMAPPED) for each in clear.tasks
            )
        ]
        body = client.ClearTaskInstancesBody(
            dry_run=dry_run,
            dag_run_id=clear.run_id,
            task_ids=tasks or None,
            only_failed=clear.only_failed,
            include_downstream=clear.downstream,
            reset_dag_runs=True,  # or the run stays failed and nothing runs again
            run_on_latest_version=clear.latest_version if self._release.since(3, 1) else None,
        )
        return _built(_TASKS.post_clear_task_instances_without_preload_content(clear.dag_id, body))

    def clear_run_dry_run(self, dag_id: str, run_id: str) -> Request:
        body = client.DAGRunClearBody(dry_run=True)
        return _built(_RUNS.clear_dag_run_without_preload_content(dag_id, run_id, body))

    def mark_task(self, dag_id: str, run_id: str, task_id: str, map_index: int, state: str) -> Request:
        body = client.PatchTaskInstanceBody(new_state=client.TaskInstanceState(state))
        if map_index == UNMAPPED:
            request = _TASKS.patch_task_instance_without_preload_content(dag_id, run_id, task_id, body)
        else:
            request = _TASKS.patch_task_instance_by_map_index_without_preload_content(
                dag_id, run_id, task_id, map_index, body
            )
        # On Airflow 2 this is a dry run unless told otherwise.
        return _built(request, dry_run=False) if self._release.major == 2 else _built(request)

    def mark_run(self, dag_id: str, run_id: str, state: str) -> Request:
        body = client.DAGRunPatchBody(state=client.DagRunMutableStates(state))
        return _built(_RUNS.patch_dag_run_without_preload_content(dag_id, run_id, body))

    def set_run_note(self, dag_id: str, run_id: str, note: str) -> Request:
        body = client.DAGRunPatchBody(note=note)
        request = _built(_RUNS.patch_dag_run_without_preload_content(dag_id, run_id, body))
        return replace(request, path=f"{request.path}/setNote") if self._release.major == 2 else request

    def trigger(self, trigger: Trigger) -> Request:
        start, end = trigger.interval or (None, None)
        body = client.TriggerDAGRunPostBody(
            dag_run_id=trigger.run_id,
            logical_date=trigger.logical_date,
            data_interval_start=start,
            data_interval_end=end,
            conf=trigger.conf,
        )
        request = _RUNS.trigger_dag_run_without_preload_content(trigger.dag_id, body)
        # Airflow 3 requires the field even when it is null. Airflow 2 refuses a null.
        needs_null = self._release.major == 3 and not trigger.logical_date
        return _built(request, logical_date=None) if needs_null else _built(request)

    def set_paused(self, dag_id: str, paused: bool) -> Request:
        body = client.DAGPatchBody(is_paused=paused)
        return _built(_DAGS.patch_dag_without_preload_content(dag_id, body, update_mask=["is_paused"]))

    def resize_pool(self, name: str, slots: int, include_deferred: bool | None) -> Request:
        """Airflow 3 requires `pool` and `include_deferred`, although the mask leaves them unchanged."""
        pool = name if self._release.major == 3 else None
        body = client.PoolPatchBody(slots=slots, pool=pool, include_deferred=include_deferred)
        return _built(_POOLS.patch_pool_without_preload_content(name, body, update_mask=["slots"]))

    def create_pool(self, name: str, slots: int) -> Request:
        return _built(_POOLS.post_pool_without_preload_content(client.PoolBody(name=name, slots=slots)))

    def reparse(self, file_token: str) -> Request:
        return _built(_PARSING.reparse_dag_file_without_preload_content(file_token))

    def backfill(self, plan: BackfillPlan, *, dry_run: bool) -> Request:
        body = client.BackfillPostBody(
            dag_id=plan.dag_id,
            from_date=plan.first,
            to_date=plan.last,
            max_active_runs=plan.max_active_runs,
            reprocess_behavior=client.ReprocessBehavior(plan.reprocess),
        )
        if dry_run:
            return _built(_BACKFILLS.create_backfill_dry_run_without_preload_content(body))
        return _built(_BACKFILLS.create_backfill_without_preload_content(body))
