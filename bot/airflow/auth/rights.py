"""What a login may change. Airflow has no endpoint for that, but it checks permissions on dry runs."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import get_args

from cachetools import LRUCache, TTLCache

from bot.airflow.changes import BackfillPlan, Clear, Right, Verdict
from bot.airflow.client.api import Api
from bot.airflow.client.messages import Request, RequestError
from bot.airflow.versions import Release
from bot.core.errors import UserError

Verdicts = Mapping[Right, Verdict]

UNTESTED: Verdicts = dict.fromkeys(get_args(Right), "untested")
# Airflow checks the permission before it looks an id up, so "not found" proves the permission.
NO_SUCH_ID = "dagmedic-permission-check"
_FRESH_SECONDS = 600


async def probe(api: Api, dag_id: str = NO_SUCH_ID) -> Verdicts:
    """Tests the rights by dry runs. Without a DAG, "denied" means denied for at least one DAG."""
    release = await api.release()
    now, requests = api.stats.now(), await api.write_requests(release)
    dry_runs = [
        requests.clear_tasks(Clear(dag_id, NO_SUCH_ID), dry_run=True),
        requests.clear_run_dry_run(dag_id, NO_SUCH_ID),
    ]
    if release.capabilities.backfills:
        dry_runs.append(requests.backfill(BackfillPlan(dag_id, now, now, 1), dry_run=True))
    tasks, runs, *backfill = await asyncio.gather(*(_verdict(api, release, each) for each in dry_runs))
    verdicts: dict[Right, Verdict] = {**UNTESTED, "clear": tasks, "mark": tasks, "note": runs}
    if "allowed" in (tasks, runs):  # both need the right to edit the DAG
        verdicts["pause"] = verdicts["reparse"] = "allowed"
    if backfill:
        verdicts["backfill"] = backfill[0]
        verdicts["trigger"] = "allowed" if backfill[0] == "allowed" else "untested"
    return verdicts


def is_read_only(verdicts: Verdicts) -> bool:
    return verdicts["clear"] == verdicts["note"] == "denied" and "allowed" not in verdicts.values()


async def _verdict(api: Api, release: Release, dry_run: Request) -> Verdict:
    try:
        await api.read(release, dry_run)
    except RequestError as error:
        if error.reason != "missing":
            return "denied" if error.reason == "forbidden" else "untested"
    return "allowed"


class Rights:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: LRUCache[str, Verdicts] = LRUCache(1000)
        self._fresh: TTLCache[str, bool] = TTLCache(1000, _FRESH_SECONDS)

    async def verdicts(self, dag_id: str | None, seconds: float) -> Verdicts:
        verdicts = UNTESTED
        with suppress(TimeoutError, UserError, RequestError):
            async with asyncio.timeout(seconds):
                verdicts = await self._look_up(NO_SUCH_ID)
                if dag_id and "denied" in verdicts.values():
                    verdicts = await self._look_up(dag_id)
        # A login that was refused every dry run is taken to be a Viewer.
        return dict.fromkeys(verdicts, "denied") if is_read_only(verdicts) else verdicts

    async def _look_up(self, dag_id: str) -> Verdicts:
        """Returns a stale answer at once, and refreshes it in the background."""
        key, refresh = ("rights", dag_id), partial(self._refresh, dag_id)
        if dag_id not in self._known:
            return await self._api.flights.run(key, refresh)
        if dag_id not in self._fresh:
            self._api.flights.start(key, refresh)
        return self._known[dag_id]

    async def _refresh(self, dag_id: str) -> Verdicts:
        verdicts = await probe(self._api, dag_id)
        if verdicts["clear"] != "untested":
            self._known[dag_id], self._fresh[dag_id] = verdicts, True
        return verdicts
