"""Real servers for tests, and a stage hand that sets up incidents on them."""

import json
import os
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from bot import plugin
from bot.demo.airflow import (
    AIRFLOW_2,
    AIRFLOW_3,
    LOGINS,
    LocalAirflow,
    MissingProgramError,
    Postgres,
    free_port,
)
from bot.demo.airflow.api import Api
from bot.demo.airflow.install import series
from bot.demo.airflow.stage import Stage, run_path, wait_for

DAGS = Path(__file__).parents[1] / "live" / "dags"
CALLBACK_TOKEN = "local-callback-token"


def versions():
    listed = os.environ.get("DAGMEDIC_TEST_AIRFLOW") or f"{AIRFLOW_3},{AIRFLOW_2}"
    return listed.replace(",", " ").split()


@contextmanager
def skip_if_program_missing():
    try:
        yield
    except MissingProgramError as error:
        if os.environ.get("CI"):
            pytest.fail(str(error), pytrace=False)
        pytest.skip(f"NOT TESTED: {error}")


@contextmanager
def running_postgres():
    with skip_if_program_missing():
        postgres = Postgres()
    with postgres:
        yield postgres


class StageHand(Stage):
    """A running Airflow as tests see it. Its plugin reports to `callback_port`, where nothing listens."""

    passwords = LOGINS
    callback_token = CALLBACK_TOKEN

    def __init__(self, version, url, dags_folder, callback_port, server=None):
        self.version = version
        self.series = series(version)
        self.major = self.series[0]
        self.url = url
        self.callback_port = callback_port
        self._server = server
        super().__init__(Api(url, self.major), Path(dags_folder))

    @property
    def server(self):
        """The `LocalAirflow`, to stop and start components or run Airflow's command line."""
        if self._server is None:
            pytest.skip("needs control of the server's processes; unset DAGMEDIC_TEST_KEEP")
        return self._server

    def environment(self, login="admin"):
        """The settings that point dagmedic at this server."""
        return {"AIRFLOW_API_URL": self.url, "AIRFLOW_USERNAME": login, "AIRFLOW_PASSWORD": LOGINS[login]}

    @contextmanager
    def dags(self, topic, *dag_ids):
        """Adds the files in tests/live/dags/TOPIC, waits for the DAGs named, and later removes them."""
        files = sorted((DAGS / topic).glob("*.py"))
        assert files, f"no DAG files in {DAGS / topic}"
        try:
            for file in files:
                self.write_file(file.name, file.read_text())
            self.wait_for_dags(*dag_ids)
            yield self
        finally:
            self.remove_files(*(file.name for file in files))

    def remove_files(self, *names):
        """Removes DAG files, and Airflow's record of their DAGs, so that later tests find an empty server."""
        dag_ids = [dag["dag_id"] for dag in self.all_dags() if Path(dag["fileloc"]).name in names]
        self.pause(*dag_ids)
        for dag_id in dag_ids:  # while Airflow still has their files
            self._stop_runs(dag_id)
        for name in names:
            (self.dags_folder / name).unlink(missing_ok=True)
        if self.major == 3:  # its DAG processor crashes if a DAG is deleted just as it marks that DAG stale
            wait_for(
                "their DAGs to go stale",
                lambda: {dag["dag_id"] for dag in self.all_dags() if not dag["is_stale"]},
                set(dag_ids).isdisjoint,
            )
        for dag_id in dag_ids:
            wait_for(
                f"{dag_id} to be deleted", lambda d=dag_id: self._delete(d), lambda r: r.status in (204, 404)
            )
        wait_for("their import errors to go", self.import_errors, set(names).isdisjoint)

    def log(self, dag_id, run_id, task_id, try_number=1):
        """A task's log as Airflow sends it: text on 2, JSON on 3."""
        path = f"{run_path(dag_id, run_id)}/taskInstances/{task_id}/logs/{try_number}"
        return self.api.request(
            "GET", path, accept="text/plain" if self.major == 2 else "application/json"
        ).text

    def all_dags(self):
        stale_too = {"only_active": "false"} if self.major == 2 else {"exclude_stale": "false"}
        dags = []
        while page := self.api.get("/dags", limit=100, offset=len(dags), order_by="dag_id", **stale_too)[
            "dags"
        ]:
            dags += page
        return dags

    def _stop_runs(self, dag_id):
        active = self.api.get(f"/dags/{dag_id}/dagRuns", state=["queued", "running"], limit=100)["dag_runs"]
        for run in active:
            self.api.request("PATCH", run_path(dag_id, run["dag_run_id"]), {"state": "failed"})

    def _delete(self, dag_id):
        self._stop_runs(dag_id)
        return self.api.request("DELETE", f"/dags/{dag_id}")


@contextmanager
def running_airflow(version, **options):
    """Starts an Airflow on PostgreSQL, with the plugin and no DAGs. `options` go to `LocalAirflow`."""
    port = free_port()
    environment = {
        "DAGMEDIC_CALLBACK_URL": f"http://127.0.0.1:{port}",
        "DAGMEDIC_CALLBACK_TOKEN": CALLBACK_TOKEN,
    }
    defaults = {"postgres": True, "plugins": {plugin.FILE_NAME: plugin.source()}, "environment": environment}
    if series(version) == (3, 0):
        # It takes running a callback for a parse that found no DAG, and would drop DAGs until the next one.
        defaults["settings"] = {"dag_processor.stale_dag_threshold": 600}
    with skip_if_program_missing():
        server = LocalAirflow(version, **{**defaults, **options})
    with server:
        yield StageHand(version, server.url, server.dags_folder, port, server)


def kept_airflow(version):
    """The server of `python -m tests.support.servers VERSION FILE`, if DAGMEDIC_TEST_KEEP is FILE."""
    if file := os.environ.get("DAGMEDIC_TEST_KEEP"):
        kept = StageHand(**json.loads(Path(file).read_text()))
        if kept.version != version:
            pytest.skip(f"the kept server is Airflow {kept.version}")
        return kept
    return None


def keep(version, file):
    with suppress(KeyboardInterrupt), running_airflow(version, progress=print) as hand:
        facts = {name: getattr(hand, name) for name in ("version", "url", "dags_folder", "callback_port")}
        Path(file).write_text(json.dumps(facts, default=str))
        print(f"Ready. Run tests with DAGMEDIC_TEST_KEEP={file}; stop with Ctrl-C or `kill {os.getpid()}`.")
        sys.stdout.flush()
        signal.pause()


if __name__ == "__main__":
    keep(*sys.argv[1:])
