"""Puts DAG files on a local Airflow, starts runs, and waits for their states."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from bot.core.errors import UserError
from bot.demo.airflow.api import Api

T = TypeVar("T")
Json = dict[str, Any]

# Only a failure waits this long, so it can be generous to a busy machine.
WAIT_SECONDS = 300.0
POLL_SECONDS = 1.0


def wait_for(
    what: str, read: Callable[[], T], accept: Callable[[T], object] = bool, timeout: float = WAIT_SECONDS
) -> T:
    """Polls `read`, and returns the first value that `accept` passes."""
    deadline = time.monotonic() + timeout
    while not accept(seen := read()):
        if time.monotonic() > deadline:
            raise UserError(f"Waited {timeout:g} s for {what}. Last seen: {seen!r}")
        time.sleep(POLL_SECONDS)
    return seen


def run_path(dag_id: str, run_id: str) -> str:
    return f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"


class Stage:
    def __init__(self, api: Api, dags_folder: Path) -> None:
        self.api = api
        self.dags_folder = dags_folder

    def write_file(self, name: str, source: str) -> None:
        """Adds or replaces a file in one step, so that Airflow never parses half of it."""
        draft = self.dags_folder.parent / f"{name}.draft"
        draft.write_text(source)
        draft.replace(self.dags_folder / name)

    def replace_file(self, name: str, source: str, dag_id: str) -> None:
        """Rewrites a file and waits until Airflow serves the new source."""
        self.write_file(name, source)
        wait_for(f"the new source of {name}", lambda: self._source(dag_id), lambda seen: seen == source)

    def dag(self, dag_id: str) -> Json:
        """Empty if Airflow has never seen it."""
        return self._read(f"/dags/{dag_id}")

    def is_parsed(self, dag: Json) -> bool:
        active = dag.get("is_active") or dag.get("is_stale") is False
        return active and not dag["has_import_errors"]

    def wait_for_dags(self, *dag_ids: str) -> None:
        waiting = list(dag_ids)

        def unparsed() -> Json:
            while waiting and self.is_parsed(self.dag(waiting[0])):
                waiting.pop(0)
            return {"not parsed": waiting, "import errors": self.import_errors()}

        wait_for("the DAG files to be parsed", unparsed, lambda _: not waiting)

    def import_errors(self) -> dict[str, str]:
        """Each broken file's name, with its traceback."""
        rows = self.api.get("/importErrors", limit=100)["import_errors"]
        return {Path(row["filename"]).name: row["stack_trace"] for row in rows}

    def wait_for_import_error(self, file_name: str) -> str:
        errors = wait_for(
            f"an import error in {file_name}", self.import_errors, lambda seen: file_name in seen
        )
        return errors[file_name]

    def pause(self, *dag_ids: str) -> None:
        self._set_paused(dag_ids, True)

    def unpause(self, *dag_ids: str) -> None:
        self._set_paused(dag_ids, False)

    def trigger(self, dag_id: str, run_id: str | None = None, **fields: object) -> str:
        """Returns the run's id. `fields` go in the request, such as `logical_date` and `conf`."""
        run_id = run_id or f"manual_{uuid.uuid4().hex[:8]}"
        required = {"logical_date": None} if self.api.major == 3 else {}
        self.api.call("POST", f"/dags/{dag_id}/dagRuns", {"dag_run_id": run_id, **required, **fields})
        return run_id

    def runs(self, dag_id: str) -> list[Json]:
        """The first hundred, oldest first."""
        return list(self.api.get(f"/dags/{dag_id}/dagRuns", limit=100)["dag_runs"])

    def run(self, dag_id: str, run_id: str) -> Json:
        return self._read(run_path(dag_id, run_id))

    def task(self, dag_id: str, run_id: str, task_id: str, map_index: int = -1) -> Json:
        index = f"/{map_index}" if map_index >= 0 else ""
        return self._read(f"{run_path(dag_id, run_id)}/taskInstances/{task_id}{index}")

    def wait_for_run(self, dag_id: str, run_id: str, *states: str) -> Json:
        return self._wait_for_state(f"run {run_id} of {dag_id}", lambda: self.run(dag_id, run_id), states)

    def wait_for_task(
        self, dag_id: str, run_id: str, task_id: str, *states: str | None, map_index: int = -1
    ) -> Json:
        what = f"task {task_id} in run {run_id} of {dag_id}"
        return self._wait_for_state(what, lambda: self.task(dag_id, run_id, task_id, map_index), states)

    def _wait_for_state(self, what: str, read: Callable[[], Json], states: tuple[str | None, ...]) -> Json:
        wanted = " or ".join(map(str, states))
        return wait_for(f"{what} to be {wanted}", read, lambda seen: seen and seen["state"] in states)

    def _set_paused(self, dag_ids: tuple[str, ...], paused: bool) -> None:
        for dag_id in dag_ids:
            self.api.call("PATCH", f"/dags/{dag_id}", {"is_paused": paused}, update_mask="is_paused")

    def _source(self, dag_id: str) -> str:
        key = self.dag(dag_id).get("file_token") if self.api.major == 2 else dag_id
        return self.api.request("GET", f"/dagSources/{key}", accept="text/plain").text

    def _read(self, path: str) -> Json:
        reply = self.api.request("GET", path)
        return dict(reply.json()) if reply.status == 200 else {}
