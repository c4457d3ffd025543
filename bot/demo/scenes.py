"""The demo's scenes: DAGs that are deployed to a running Airflow and made to fail there."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

from bot.core.errors import UserError
from bot.demo.airflow.sandbox import LOOPBACK
from bot.demo.airflow.stage import Stage, run_path, wait_for

DAGS = Path(__file__).with_name("dags")
SHARED_FILE = "airflow_compat.py"
SLOW_LINE = "REGIONS = fetch_regions_from_catalog()"
QUICK_LINE = 'REGIONS = ["north", "south"]'
GOOD_COLUMN, BAD_COLUMN = 'row["amount_eur"]', 'row["amount"]'
AFTER_THE_DEPLOY = "after_the_deploy"
MARTS = "invoices payments refunds payroll shipments returns suppliers stock sessions signups campaigns churn"


@dataclass(frozen=True)
class Scene:
    story: str
    file: str
    dag_ids: tuple[str, ...]  # the last is the one to ask about


def _single(dag_id: str, story: str) -> Scene:
    return Scene(story, f"{dag_id}.py", (dag_id,))


SCENES = {
    "overlap": _single("scan_kpi", "Runs overlap, and all of them are green"),
    "zombie": _single("customer_export", "A task loses its worker; a retry cures it"),
    "parse-timeout": _single("regional_forecast", "A deploy makes the DAG file too slow to import"),
    "empty-run": _single("ledger_close", "A run turns green without running a task"),
    "network": _single("exchange_rates", "A partner's service is briefly down; a retry cures it"),
    "code-error": _single("campaign_attribution", "A task has a bug, which no retry cures"),
    "healthy": _single("inventory_snapshot", "Nothing is wrong"),
    "storm": Scene(
        "The warehouse is down under twelve DAGs",
        "warehouse_marts.py",
        tuple(f"mart_{name}" for name in MARTS.split()),
    ),
    "stall": Scene(
        "A task waits for a pool that another DAG holds",
        "reporting_db.py",
        ("reindex_reporting_db", "refresh_dashboards"),
    ),
    "chain": Scene("A report waits for a DAG that failed", "revenue.py", ("ingest_orders", "revenue_report")),
    "bad-deploy": _single("order_totals", "A deploy breaks a task that worked"),
    "backfill": _single("usage_rollup", "A daily DAG with days to fill in"),
}
OPENING = ("zombie", "overlap", "parse-timeout", "network", "code-error", "empty-run", "healthy")


class Incidents:
    """Use as a context manager, which ends the small services that the DAGs call. Every method blocks."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._by_variable: dict[str, _Service] = {}
        self._services = ExitStack()
        self.staged: list[str] = []
        self.has_copy: Callable[[str], bool] = lambda _file: True  # whether the bot has kept this file
        self._repairs: dict[str, Callable[[], None]] = {
            "parse-timeout": lambda: self._deploy("parse-timeout"),
            "storm": lambda: self._bring_back("warehouse_url"),
            "stall": self._finish_reindexing,
            "chain": self._deliver_orders,
            "bad-deploy": lambda: self._deploy("bad-deploy"),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._services.close()

    def stage(self, *names: str) -> None:
        """Starts scenes, by default the opening ones. One that is already staged is left alone."""
        new = [name for name in dict.fromkeys(map(_scene_name, names or OPENING)) if name not in self.staged]
        for name in new:
            self._deploy(name)
        self._stage.wait_for_dags(*(dag_id for name in new for dag_id in SCENES[name].dag_ids))
        # The partner must be back before anyone can press Retry, so nothing may come between these steps.
        for name in sorted(new, key="network".__eq__):
            self._begin(name)
            self.staged.append(name)
        if "network" in new:
            self._wait_for_first_failure("exchange_rates", "fetch_rates")
            self._bring_back("rates_url")
        if "parse-timeout" in new:
            # A run under way when the file breaks would time out on the worker too.
            self._wait_for_first_run("regional_forecast", "success")
            self._deploy("parse-timeout", slow=True)
        if "bad-deploy" in new:
            self._deploy_a_bug()

    def wait_until_visible(self, *names: str) -> None:
        """Waits until Airflow shows these scenes' incidents, by default those of every staged scene."""
        for name in map(_scene_name, names or self.staged):
            self._wait_until_visible(name)

    def repair(self, name: str) -> None:
        """Removes a scene's cause, as its owner would. What has failed stays failed until it is retried."""
        name = _scene_name(name)
        if name not in self.staged or name not in self._repairs:
            possible = ", ".join(other for other in self.staged if other in self._repairs) or "none"
            raise UserError(
                f"There is nothing to repair in {name}. Scenes that can be repaired now: {possible}."
            )
        self._repairs[name]()

    def _deploy(self, name: str, *, slow: bool = False) -> None:
        if not (self._stage.dags_folder / SHARED_FILE).exists():
            self._stage.write_file(SHARED_FILE, (DAGS / SHARED_FILE).read_text())
        source = (DAGS / SCENES[name].file).read_text()
        self._stage.write_file(SCENES[name].file, source if slow else source.replace(SLOW_LINE, QUICK_LINE))

    def _deploy_a_bug(self) -> None:
        file = SCENES["bad-deploy"].file
        self._wait_for_first_run("order_totals", "success")
        wait_for(f"the bot to copy {file}", lambda: self.has_copy(file))
        self._stage.replace_file(
            file, (DAGS / file).read_text().replace(GOOD_COLUMN, BAD_COLUMN), "order_totals"
        )
        self._stage.trigger("order_totals", AFTER_THE_DEPLOY)

    def _begin(self, name: str) -> None:
        match name:
            case "network":
                self._take_down("rates_url")
            case "storm":
                self._take_down("warehouse_url")
                # Twelve tasks that start together would overload an Airflow on SQLite.
                self._stage.api.call("POST", "/pools", {"name": "warehouse", "slots": 3})
            case "stall":
                self._stage.api.call("POST", "/pools", {"name": "reporting_db", "slots": 1})
                self._stage.unpause("reindex_reporting_db")
                self._wait_for_first_task("reindex_reporting_db", "reindex_tables", "running")
            case "empty-run":
                self._stage.trigger("ledger_close", "close_december", logical_date="2024-12-01T00:00:00Z")
        self._stage.unpause(*SCENES[name].dag_ids)  # which starts the latest scheduled run

    def _wait_until_visible(self, name: str) -> None:
        dag_ids = SCENES[name].dag_ids
        match name:
            case "overlap":
                wait_for(
                    "three finished runs of scan_kpi",
                    lambda: [run["state"] for run in self._stage.runs("scan_kpi")],
                    lambda states: states.count("success") >= 3,
                )
            case "parse-timeout":
                self._stage.wait_for_import_error(SCENES[name].file)
            case "stall":
                self._wait_for_first_task("refresh_dashboards", "refresh_extracts", "scheduled")
            case "chain":
                self._wait_for_first_run("ingest_orders", "failed")
                self._wait_for_first_task("revenue_report", "wait_for_orders", "running")
            case "bad-deploy":
                self._stage.wait_for_run("order_totals", AFTER_THE_DEPLOY, "failed")
            case "empty-run" | "healthy" | "backfill":
                self._wait_for_first_run(dag_ids[0], "success")
            case _:
                for dag_id in dag_ids:
                    self._wait_for_first_run(dag_id, "failed")

    def first_run_id(self, dag_id: str) -> str:
        """The run in which a staged DAG has its incident."""
        return str(wait_for(f"a run of {dag_id}", lambda: self._stage.runs(dag_id))[0]["dag_run_id"])

    def _wait_for_first_run(self, dag_id: str, state: str) -> None:
        self._stage.wait_for_run(dag_id, self.first_run_id(dag_id), state)

    def _wait_for_first_task(self, dag_id: str, task_id: str, state: str) -> None:
        self._stage.wait_for_task(dag_id, self.first_run_id(dag_id), task_id, state)

    def _wait_for_first_failure(self, dag_id: str, task_id: str) -> None:
        """Also ends if the task was cleared between two polls, which raises its `max_tries`."""
        run_id = self.first_run_id(dag_id)
        wait_for(
            f"task {task_id} of {dag_id} to fail",
            lambda: self._stage.task(dag_id, run_id, task_id),
            lambda task: task and (task["state"] == "failed" or task["max_tries"] > 0),
        )

    def _take_down(self, variable: str) -> None:
        """Starts a service that answers 503. A closed port on loopback would look like a wrong address."""
        self._by_variable[variable] = service = self._services.enter_context(_Service((LOOPBACK, 0), _Answer))
        threading.Thread(target=service.serve_forever, daemon=True).start()
        self._services.callback(service.shutdown)
        url = f"http://{LOOPBACK}:{service.server_port}"
        self._stage.api.call("POST", "/variables", {"key": variable, "value": url})

    def _bring_back(self, variable: str) -> None:
        self._by_variable[variable].status = HTTPStatus.OK

    def _finish_reindexing(self) -> None:
        run = run_path("reindex_reporting_db", self.first_run_id("reindex_reporting_db"))
        if self._stage.api.get(run)["state"] == "running":
            self._stage.api.call("PATCH", run, {"state": "success"})

    def _deliver_orders(self) -> None:
        # The server's home is also its tasks' temporary folder.
        (self._stage.dags_folder.parent / "orders.csv").write_text("1001,120.00\n1002,80.00\n")


def _scene_name(typed: str) -> str:
    name = "-".join(typed.lower().replace("_", " ").split())
    if name not in SCENES:
        raise UserError(f"There is no scene called {typed!r}. The scenes are: {', '.join(SCENES)}.")
    return name


class _Service(ThreadingHTTPServer):
    status = HTTPStatus.SERVICE_UNAVAILABLE


class _Answer(BaseHTTPRequestHandler):
    server: _Service

    def do_GET(self) -> None:
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Keeps the demo's terminal quiet."""
