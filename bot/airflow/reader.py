"""Answers queries from a real Airflow. It holds nothing that can write."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, cast

from cachetools import TTLCache

from bot.airflow import edits, events, inputs, listings, model, queries, rows, zones
from bot.airflow.client.api import HEALTH_PATH, Api, ServerChangedError
from bot.airflow.client.messages import PARSE_ERRORS, RequestError, dag_path, run_path, segment, task_path
from bot.airflow.client.paging import Listing, read_joined, read_page
from bot.airflow.dag_source import masked_source
from bot.airflow.logs import Logs
from bot.airflow.versions import Release
from bot.evidence.query import Answer, Item, Page, Query, Unreadable

_ONE_PAGE = 100
_WHOLE_LIST = 1000
_ZONE_LASTS_SECONDS = 3600


class AirflowReader:
    def __init__(self, api: Api, logs: Logs) -> None:
        self._api = api
        self._zones: TTLCache[object, str] = TTLCache(10_000, _ZONE_LASTS_SECONDS)
        self._answerers: dict[type, Callable[[Any, Release], Awaitable[object]]] = {
            queries.GetServer: self._server,
            queries.GetHealth: self._health,
            queries.GetDag: self._dag,
            queries.GetDetails: self._details,
            queries.GetSource: self._source,
            queries.ListDags: self._dags,
            queries.ListTasks: self._tasks,
            queries.GetRun: self._run,
            queries.ListRuns: self._runs,
            queries.ListTaskInstances: self._task_instances,
            queries.GetTaskInstance: self._task_instance,
            queries.ListRequiredActions: self._required_actions,
            queries.ListDependencies: self._dependencies,
            queries.GetLog: logs.read,
            queries.GetCompiledSql: self._compiled_sql,
            queries.ListEvents: self._events,
            queries.GetPresentSource: self._present_source,
            queries.ListEdits: self._edits,
            queries.ListProviders: self._providers,
            queries.GetFields: self._fields,
            queries.GetConf: self._conf,
            queries.ListBrokenFiles: self._broken_files,
            queries.ListWarnings: self._warnings,
            queries.ListPools: self._pools,
            queries.ListAssets: self._assets,
            queries.ListArrivedAssets: self._arrived_assets,
            queries.ListAssetEvents: self._asset_events,
        }

    def now(self) -> datetime:
        return self._api.stats.now()

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        answer = self._answerers[type(query)]
        try:
            try:
                return cast(Answer, await answer(query, await self._api.release()))
            except ServerChangedError:
                return cast(Answer, await answer(query, await self._api.release()))
        except RequestError as error:
            if error.reason == "conflict" or error.reason == "invalid":
                return Unreadable("failed", error.detail)
            return Unreadable(error.reason, error.detail)
        except PARSE_ERRORS:
            return Unreadable("failed", "Airflow's reply is not in a form that dagmedic knows")

    async def _page(self, release: Release, listing: Listing[Item], limit: int = _WHOLE_LIST) -> Page[Item]:
        return await read_page(self._api, release, listing, limit)

    async def _server(self, _: queries.GetServer, release: Release) -> model.Server:
        return release.server

    async def _health(self, _: queries.GetHealth, release: Release) -> tuple[model.Component, ...]:
        return rows.components(await self._api.get(release, HEALTH_PATH[release.major]))

    async def _dag(self, query: queries.GetDag, release: Release) -> model.Dag:
        return rows.dag(await self._api.get(release, dag_path(query.dag_id)), release)

    async def _details(self, query: queries.GetDetails, release: Release) -> model.DagDetails:
        row = await self._api.get(release, f"{dag_path(query.dag_id)}/details")
        dag, details = rows.dag(row, release), rows.details(row)
        key = dag.dag_id, dag.schedule, details
        if key not in self._zones and zones.may_have_own_zone(dag, details):
            with suppress(RequestError):
                source = await self._unmasked_source(
                    dag.file_token if release.major == 2 else dag.dag_id, release
                )
                self._zones[key] = zones.own_zone(source, dag, details)
        zone = self._zones.get(key, details.timezone)
        return replace(details, timezone=zone, has_old_timetable=not release.since(2, 8))

    async def _source(self, query: queries.GetSource, release: Release) -> str:
        release.require(release.capabilities.dag_versions or not query.version, "keeps no older source")
        key: str | None = query.dag_id
        if release.major == 2:
            key = (await self._dag(queries.GetDag(query.dag_id), release)).file_token
        source = await self._unmasked_source(key, release, query.version)
        return await asyncio.to_thread(masked_source, source, self._api.mask)

    async def _present_source(self, query: queries.GetPresentSource, release: Release) -> str:
        source = await self._unmasked_source(
            query.file_token if release.major == 2 else query.dag_id, release
        )
        return await asyncio.to_thread(masked_source, source, self._api.mask)

    async def _unmasked_source(self, key: str | None, release: Release, version: int | None = None) -> str:
        reply = await self._api.get(release, f"/dagSources/{segment(key or '')}", version_number=version)
        return str(reply["content"])

    async def _dags(self, query: queries.ListDags, release: Release) -> Page[model.Dag]:
        listing = listings.dags(query, release)
        if not query.containing:
            return await read_page(self._api, release, listing, query.limit, query.offset)
        # Airflow's offset would count the rows that only its wildcards match.
        page = await self._page(release, listing, query.offset + query.limit)
        return replace(page, items=page.items[query.offset :])

    async def _tasks(self, query: queries.ListTasks, release: Release) -> tuple[model.Task, ...]:
        reply = await self._api.get(release, f"{dag_path(query.dag_id)}/tasks")
        return tuple(map(rows.task, reply["tasks"]))

    async def _run(self, query: queries.GetRun, release: Release) -> model.Run:
        return rows.run(await self._api.get(release, run_path(query.dag_id, query.run_id)), self._api.mask)

    async def _runs(self, query: queries.ListRuns, release: Release) -> Page[model.Run]:
        page = await self._page(release, listings.runs(query, release, self._api.mask), query.limit)
        return replace(page, items=tuple(sorted(page.items, key=lambda run: run.run_after, reverse=True)))

    async def _task_instances(
        self, query: queries.ListTaskInstances, release: Release
    ) -> Page[model.TaskInstance]:
        if query.is_for_under_way and query.dag_id and query.run_id:
            # A state that we do not know cannot be asked for by name.
            every = await self._task_instances(replace(query, states=(), limit=_ONE_PAGE), release)
            if not every.truncated:
                found = tuple(each for each in every.items if query.selects(each.state))
                return Page(found[: query.limit], len(found))
        return await self._page(release, listings.task_instances(query, release, self._api.mask), query.limit)

    async def _required_actions(
        self, query: queries.ListRequiredActions, release: Release
    ) -> Page[model.RequiredAction]:
        release.require(release.capabilities.required_actions, "has no tasks that wait for a person")
        return await self._page(release, listings.required_actions(query, self._api.mask), _ONE_PAGE)

    async def _task_instance(self, query: queries.GetTaskInstance, release: Release) -> model.TaskInstance:
        return rows.task_instance(await self._api.get(release, _path_of(query)), release, self._api.mask)

    async def _compiled_sql(self, query: queries.GetCompiledSql, release: Release) -> str:
        rendered = (await self._api.get(release, _path_of(query))).get("rendered_fields") or {}
        return await asyncio.to_thread(self._api.mask, str(rendered.get("compiled_sql") or ""))

    async def _dependencies(
        self, query: queries.ListDependencies, release: Release
    ) -> tuple[model.Dependency, ...]:
        release.require(release.capabilities.dependencies, "does not say what a task waits for")
        reply = await self._api.get(release, f"{_path_of(query)}/dependencies")
        return tuple(
            model.Dependency(name=row["name"], reason=self._api.mask(row["reason"]))
            for row in reply["dependencies"]
            if row["name"] != "Task Instance State"  # on every task that has no state yet
        )

    async def _events(self, query: queries.ListEvents, release: Release) -> Page[model.Event]:
        return await self._page(release, events.listing(query, release, self._api.mask), query.limit)

    async def _edits(self, query: queries.ListEdits, release: Release) -> Page[model.Edit]:
        return await self._page(release, edits.listing(query, release, self._api.mask), _ONE_PAGE)

    async def _providers(self, _: queries.ListProviders, release: Release) -> dict[str, str]:
        reply = await self._api.get(release, "/providers", limit=_ONE_PAGE if release.major == 3 else None)
        return {row["package_name"]: row["version"] for row in reply["providers"]}

    async def _fields(self, query: queries.GetFields, release: Release) -> dict[str, str]:
        return inputs.of_task(await self._api.get(release, _path_of(query)), self._api.mask)

    async def _conf(self, query: queries.GetConf, release: Release) -> dict[str, str]:
        row = await self._api.get(release, run_path(query.dag_id, query.run_id))
        return inputs.flattened(row.get("conf") or {}, self._api.mask)

    async def _broken_files(self, query: queries.ListBrokenFiles, release: Release) -> Page[model.BrokenFile]:
        listing = Listing("import_errors", partial(rows.broken_file, mask=self._api.mask), "/importErrors")
        if (3, 1) <= release.number <= (3, 2):
            return await read_joined(self._api, release, listing, query.limit)
        return await self._page(release, listing, query.limit)

    async def _warnings(self, query: queries.ListWarnings, release: Release) -> Page[model.DagWarning]:
        parse = partial(rows.warning, mask=self._api.mask)
        return await self._page(
            release, Listing("dag_warnings", parse, "/dagWarnings", {"dag_id": query.dag_id})
        )

    async def _pools(self, _: queries.ListPools, release: Release) -> tuple[model.Pool, ...]:
        page = await self._page(release, Listing("pools", rows.pool, "/pools"))
        if page.truncated:  # a pool that was not read would look like one that does not exist
            raise RequestError("skipped", f"there are more than {_WHOLE_LIST} pools")
        return page.items

    async def _assets(self, query: queries.ListAssets, release: Release) -> Page[model.Asset]:
        return await self._page(release, listings.assets(query, release))

    async def _arrived_assets(self, query: queries.ListArrivedAssets, release: Release) -> tuple[str, ...]:
        release.require(release.since(2, 9), "does not say which datasets have arrived")
        path = "assets/queuedEvents" if release.major == 3 else "datasets/queuedEvent"
        try:
            arrived = (await self._api.get(release, f"{dag_path(query.dag_id)}/{path}"))["queued_events"]
        except RequestError as error:
            if error.reason == "missing":  # how all but the latest releases say "none"
                return ()
            raise
        if release.major == 2 or not arrived:
            return tuple(sorted(row["uri"] for row in arrived))
        ids = {row["asset_id"] for row in arrived}
        assets = await self._assets(queries.ListAssets(dag_id=query.dag_id), release)
        if ids - {asset.asset_id for asset in assets.items}:  # it waits through an alias or a reference
            assets = await self._assets(queries.ListAssets(), release)
        return tuple(sorted(asset.uri for asset in assets.items if asset.asset_id in ids))

    async def _asset_events(self, query: queries.ListAssetEvents, release: Release) -> Page[model.AssetEvent]:
        return await self._page(release, listings.asset_events(query, release), query.limit)


def _path_of(query: queries.TaskInstanceQuery[Any]) -> str:
    return task_path(query.dag_id, query.run_id, query.task_id, query.map_index)
