"""Every change that the bot can make to Airflow. Each is sent once.

A method raises WriteRefusedError when nothing has changed, and OutcomeUnknownError when something may have.
"""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import ValidationError

from bot.airflow import clearing, rows
from bot.airflow.auth.rights import Rights, Verdicts
from bot.airflow.changes import LONGEST_NOTE, Backfill, BackfillPlan, Clear, Trigger, WriteRefusedError
from bot.airflow.client.messages import PARSE_ERRORS, Request, RequestError, Row, run_path, segment
from bot.airflow.client.paging import Listing, read_page
from bot.airflow.connection import Connection
from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import AirflowUnreachableError, LoginError
from bot.airflow.times import parse_time
from bot.airflow.versions import Release

if TYPE_CHECKING:
    from bot.airflow.client.write_requests import WriteRequests

Created = TypeVar("Created")

# Airflow 2 answers any other id with a 500, which would leave the outcome unknown.
_RUN_ID = re.compile(r"(?!scheduled__|backfill__)[A-Za-z0-9_.~:+-]{1,250}")


class Writer:
    def __init__(self, connection: Connection) -> None:
        self._api = connection.api
        self._rights = Rights(connection.api)

    async def rights(self, dag_id: str | None = None, *, seconds: float = 2) -> Verdicts:
        """What the login may change. Cached, and never raises. A role may cover only some DAGs."""
        return await self._rights.verdicts(dag_id, seconds)

    async def preview_clear(self, clear: Clear) -> tuple[TaskInstance, ...]:
        async with self._attempt("clear tasks") as (release, _):
            return await clearing.preview(self._api, release, clear)

    async def clear(self, clear: Clear) -> None:
        async with self._attempt("clear tasks") as (release, _):
            await clearing.apply(self._api, release, clear)

    async def mark_task(
        self, dag_id: str, run_id: str, task_id: str, map_index: int, state: Literal["success", "failed"]
    ) -> None:
        async with self._attempt("mark the task") as (release, requests):
            request = requests.mark_task(dag_id, run_id, task_id, map_index, state)
            await self._api.write(release, request)

    async def mark_run(self, dag_id: str, run_id: str, state: Literal["success", "failed", "queued"]) -> None:
        async with self._attempt("mark the run") as (release, requests):
            await self._api.write(release, requests.mark_run(dag_id, run_id, state))

    async def trigger(self, trigger: Trigger) -> Run:
        async with self._attempt("trigger a run") as (release, requests):
            if not _RUN_ID.fullmatch(trigger.run_id):
                raise RequestError("invalid", "it does not allow that run id")
            can_set_interval = release.capabilities.trigger_data_interval
            release.require(can_set_interval or not trigger.interval, "cannot give a run its data interval")
            request = requests.trigger(trigger)
            return await self._create(release, request, lambda row: rows.run(row, self._api.mask))

    async def set_paused(self, dag_id: str, paused: bool) -> None:
        async with self._attempt("pause the DAG" if paused else "unpause the DAG") as (release, requests):
            await self._api.write(release, requests.set_paused(dag_id, paused))

    async def resize_pool(self, name: str, slots: int) -> None:
        async with self._attempt("resize the pool") as (release, requests):
            _check_slots(slots)
            include_deferred = None
            if release.major == 3:
                pool = await self._api.get(release, f"/pools/{segment(name)}")
                include_deferred = pool["include_deferred"]
            await self._api.write(release, requests.resize_pool(name, slots, include_deferred))

    async def create_pool(self, name: str, slots: int) -> None:
        async with self._attempt("create the pool") as (release, requests):
            _check_slots(slots)
            await self._api.write(release, requests.create_pool(name, slots))

    async def reparse(self, file_token: str) -> None:
        async with self._attempt("parse the file again") as (release, requests):
            release.require(release.capabilities.reparse, "cannot be asked to parse a file")
            request = requests.reparse(file_token)
            try:
                await self._api.write(release, request, has_answer=False)
            except RequestError as error:
                if error.reason != "conflict":  # it has been asked already
                    raise

    async def add_run_note(self, dag_id: str, run_id: str, line: str) -> None:
        async with self._attempt("add a note to the run") as (release, requests):
            # Airflow replaces a note. It is read here unmasked, so that it goes back as it was.
            note = (await self._api.get(release, run_path(dag_id, run_id))).get("note") or ""
            if f"\n{line}\n" in f"\n{note}\n":
                return
            note = f"{note}\n{line}" if note else line
            if len(note) > LONGEST_NOTE:
                raise RequestError("invalid", f"a note holds at most {LONGEST_NOTE} characters")
            await self._api.write(release, requests.set_run_note(dag_id, run_id, note))

    async def preview_backfill(self, plan: BackfillPlan) -> tuple[datetime, ...]:
        async with self._backfill_attempt("preview a backfill") as (release, requests):
            request = requests.backfill(plan, dry_run=True)
            listed = (await self._api.fetch(release, request))["backfills"]
            return tuple(sorted(parse_time(row["logical_date"]) for row in listed))

    async def create_backfill(self, plan: BackfillPlan) -> Backfill:
        async with self._backfill_attempt("start a backfill") as (release, requests):
            request = requests.backfill(plan, dry_run=False)
            return await self._create(release, request, rows.backfill)

    async def list_backfills(self, dag_id: str) -> tuple[Backfill, ...]:
        """The latest hundred, newest first."""
        async with self._backfill_attempt("list backfills") as (release, _):
            filters = {"dag_id": dag_id, "order_by": "-id"}
            listing = Listing("backfills", rows.backfill, "/backfills", filters)
            return (await read_page(self._api, release, listing, 100)).items

    async def _create(self, release: Release, request: Request, parse: Callable[[Row], Created]) -> Created:
        reply = await self._api.write(release, request)
        try:
            return parse(reply.json)
        except PARSE_ERRORS:
            raise self._api.outcome_unknown("answered in a form that dagmedic does not know") from None

    @asynccontextmanager
    async def _backfill_attempt(self, action: str) -> AsyncIterator[tuple[Release, "WriteRequests"]]:
        async with self._attempt(action) as (release, requests):
            release.require(release.capabilities.backfills, "has no API for backfills")
            yield release, requests

    @asynccontextmanager
    async def _attempt(self, action: str) -> AsyncIterator[tuple[Release, "WriteRequests"]]:
        opening = f"{self._api.errors.airflow} did not {action}"
        try:
            release = await self._api.release()
            yield release, await self._api.write_requests(release)
        except LoginError as error:
            raise WriteRefusedError("forbidden", str(error)) from None
        except AirflowUnreachableError as error:
            raise WriteRefusedError("unreachable", str(error)) from None
        except RequestError as error:
            if error.reason == "forbidden":
                why = "the bot's login lacks the permission. `dagmedic doctor` lists what it needs"
                raise WriteRefusedError("forbidden", f"{opening}: {why}.") from None
            reason = "unreachable" if error.reason == "failed" or error.reason == "skipped" else error.reason
            raise WriteRefusedError(reason, f"{opening}: {error.detail}.") from None
        except ValidationError as error:  # from a request model, so nothing was sent
            first = error.errors()[0]
            why = f"{'.'.join(map(str, first['loc']))} is not valid ({first['msg']})"
            raise WriteRefusedError("invalid", f"{opening}: {why}.") from None
        except PARSE_ERRORS:  # only from a read that comes before the write
            raise WriteRefusedError("unsupported", f"{opening}: its reply has an unknown form.") from None


def _check_slots(slots: int) -> None:
    if slots < 0:  # Airflow 2 stores it, and can then no longer list its pools
        raise RequestError("invalid", "a pool cannot have fewer than no slots")
