"""A real Airflow in a temporary home, on loopback only."""

import json
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock

from bot.core.errors import UserError
from bot.demo.airflow import settings as airflow_settings
from bot.demo.airflow.api import LOGINS, Api
from bot.demo.airflow.install import AIRFLOW_3, Progress, install, series
from bot.demo.airflow.postgres import Postgres
from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port

Component = Literal["api", "scheduler", "dag-processor", "triggerer"]

# The user's variables for their own Airflow or Python must not reach this one.
FOREIGN_VARIABLES = ("AIRFLOW", "DAGMEDIC", "SLACK", "PYTHON", "PG", "VIRTUAL_ENV")


class LocalAirflow:
    """Use as a context manager: it is ready on entry, and gone with all its processes on exit.

    `settings` maps `section.option` to a value, and `plugins` maps a file name to its source.
    Airflow 2 always runs on PostgreSQL, which its LocalExecutor needs.
    """

    def __init__(
        self,
        version: str = AIRFLOW_3,
        *,
        postgres: bool = False,
        packages: Sequence[str] = (),
        dags: Iterable[Path] = (),
        plugins: Mapping[str, str] | None = None,
        settings: airflow_settings.Settings | None = None,
        environment: Mapping[str, str] | None = None,
        triggerer: bool = False,
        progress: Progress = lambda _: None,
    ) -> None:
        self.version = version
        self.major = series(version)[0]
        self.postgres = Postgres() if postgres or self.major == 2 else None
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self.api = Api(self.url, self.major)
        self._packages = packages
        self._dags = list(dags)
        self._plugins = plugins or {}
        self._settings = settings or {}
        self._extra_environment = environment or {}
        self._progress = progress
        self._components: list[Component] = ["api", "scheduler"]
        if self.major == 3:
            self._components.append("dag-processor")
        if triggerer:
            self._components.append("triggerer")

    def __enter__(self) -> Self:
        self._installation = install(self.version, self._progress, self._packages)
        with ExitStack() as stack:
            if self.postgres:
                self._progress("Starting PostgreSQL")
                stack.enter_context(self.postgres)
            self.sandbox = stack.enter_context(closing(Sandbox("airflow")))
            self.home = self.sandbox.folder
            self.dags_folder = self.home / "dags"
            self._environment = self._build_environment()
            self._prepare_database()
            self._populate_home()
            self._progress(f"Starting Airflow {self.version} at {self.url}")
            self.start(*self._components)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self, *components: Component) -> None:
        """Starts those that are not running, and waits until Airflow calls them healthy."""
        for component in components:
            self.sandbox.start(component, self._command(component), self._environment_of(component))
        for component in components:
            self._wait_until_healthy(component)

    def start_beside(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Starts another program of this Airflow's, such as a worker, with the same settings."""
        program = self._installation.program(command[0])
        self.sandbox.start(name, [program, *command[1:]], {**self._environment, **environment})

    def stop(self, component: Component) -> None:
        """Stopping the scheduler also ends the tasks that it runs."""
        self.sandbox.stop(component)

    def restart(self, component: Component) -> None:
        self.stop(component)
        self.start(component)

    def cli(self, *arguments: str) -> str:
        """Runs `airflow ARGUMENTS` against this server and returns what it printed."""
        return self.sandbox.run([self._installation.program("airflow"), *arguments], self._environment)

    def log(self, component: Component) -> str:
        return self.sandbox.log(component).read_text(errors="replace")

    def _wait_until_healthy(self, component: Component) -> None:
        part = "metadatabase" if component == "api" else component.replace("-", "_")
        self.sandbox.wait_until_ready(component, lambda: self.api.is_healthy(part))

    def _command(self, component: Component) -> list[str]:
        airflow = self._installation.program("airflow")
        match component, self.major:
            case "api", 2:
                # `airflow webserver` would load the whole app twice before running this same command.
                options = [f"--bind={LOOPBACK}:{self._port}", "--threads=4", "--timeout=0"]
                return [self._installation.program("gunicorn"), *options, "airflow.www.app:cached_app()"]
            case "api", _:
                return [airflow, "api-server", f"--host={LOOPBACK}", f"--port={self._port}", "--workers=1"]
            case "dag-processor", 2:
                raise UserError("Airflow 2 parses DAG files inside its scheduler. Start that instead.")
            case "dag-processor", _:
                return [airflow, component]
            case _:
                return [airflow, component, "--skip-serve-logs"]  # the log server binds every interface

    def _environment_of(self, component: Component) -> dict[str, str]:
        if component != "api" or self.postgres:
            return self._environment
        # The API server can wait for a lock that it holds itself, and answers nobody until it gives up.
        url = self._sqlite_url(timeout_seconds=2)
        return self._environment | airflow_settings.as_environment({"database.sql_alchemy_conn": url})

    def _sqlite_url(self, timeout_seconds: int) -> str:
        return f"sqlite:///{self.home}/airflow.db?timeout={timeout_seconds}"

    def _build_environment(self) -> dict[str, str]:
        if self.postgres:
            database_url = self.postgres.create_database("airflow").replace("://", "+psycopg2://")
        else:
            # Without the timeout, a component that meets another's write crashes.
            database_url = self._sqlite_url(timeout_seconds=60)
        settings = airflow_settings.for_server(self.major, self.url, database_url, secrets.token_hex(32))
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_VARIABLES)},
            "PATH": os.pathsep.join([str(self._installation.folder / "bin"), *os.get_exec_path()]),
            "TMPDIR": str(self.home),
            "no_proxy": "*",
            "AIRFLOW_HOME": str(self.home),
            **airflow_settings.as_environment({**settings, **self._settings}),
            **self._extra_environment,
        }

    def _prepare_database(self) -> None:
        """Migrates once per installation, and starts every later server from a copy of the result."""
        template = self._installation.folder / ("template.sql" if self.postgres else "template.db")
        with FileLock(f"{template}.lock"):
            if not template.exists():
                self._progress("Creating Airflow's database (first time only)")
                self._migrate()
                self._save_database(template)
            elif self.postgres:
                self.postgres.restore("airflow", template.read_text())
            else:
                shutil.copy(template, self.home / "airflow.db")

    def _migrate(self) -> None:
        self.cli("db", "migrate")
        if self.major == 2:
            script = Path(__file__).with_name("create_logins.py").read_text()
            logins = [f"{name}:{password}" for name, password in LOGINS.items()]
            self.sandbox.run([self._installation.program("python"), "-c", script, *logins], self._environment)

    def _save_database(self, template: Path) -> None:
        draft = template.with_suffix(".draft")
        if self.postgres:
            draft.write_text(self.postgres.dump("airflow"))
        else:
            with closing(sqlite3.connect(self.home / "airflow.db")) as database:
                database.execute("PRAGMA journal_mode=WAL")  # readers then never wait for a writer
            shutil.copy(self.home / "airflow.db", draft)
        draft.replace(template)

    def _populate_home(self) -> None:
        self.dags_folder.mkdir(exist_ok=True)
        for dag in self._dags:
            shutil.copy(dag, self.dags_folder)
        (self.home / "plugins").mkdir(exist_ok=True)
        for name, source in self._plugins.items():
            (self.home / "plugins" / name).write_text(source)
        if self.major == 3:
            (self.home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps(LOGINS))
        else:  # gunicorn 25.1 forks while this socket's thread logs, and its worker can then hang for good
            (self.home / "gunicorn.conf.py").write_text("control_socket_disable = True\n")
