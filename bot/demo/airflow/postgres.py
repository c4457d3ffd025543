"""A throwaway PostgreSQL on loopback, started from the system's binaries."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Self

from bot.core.errors import UserError
from bot.demo.airflow.sandbox import LOOPBACK, Sandbox, free_port

USER = "dagmedic"
SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "200",
    "dynamic_shared_memory_type": "mmap",  # keeps it inside the folder that is removed
    "fsync": "off",
    "full_page_writes": "off",
    "jit": "off",
    "timezone": "UTC",
}


class MissingProgramError(UserError):
    """A system program is not installed."""


def find_binaries() -> Path:
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    # Debian and Ubuntu keep the server's programs off the PATH.
    if installed := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(installed, key=lambda initdb: float(initdb.parts[-3])).parent
    raise MissingProgramError(
        "PostgreSQL's server programs are not installed. Install them with `apt-get install postgresql` "
        "or `brew install postgresql`, or put `initdb` on the PATH."
    )


class Postgres:
    """Use as a context manager. `stop` and `start` stage an outage, keeping the data and the port."""

    def __init__(self) -> None:
        self._binaries = find_binaries()
        self.port = free_port()
        self._environment = {"PGHOST": LOOPBACK, "PGPORT": str(self.port), "PGUSER": USER, "LC_ALL": "C"}

    def __enter__(self) -> Self:
        # PostgreSQL refuses to run as root.
        self._sandbox = Sandbox("postgres", user="nobody" if os.geteuid() == 0 else None)
        try:
            self._run(
                "initdb", "--pgdata=data", f"--username={USER}", "--auth=trust", "-E", "UTF8", "--no-sync"
            )
            self.start()
        except BaseException:
            self._sandbox.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            self._sandbox.close()

    def start(self) -> None:
        options = [f"--{name}={value}" for name, value in SETTINGS.items()]
        self._sandbox.start("postgres", self._command("postgres", "-D", "data", *options), self._environment)
        self._sandbox.wait_until_ready("postgres", self._accepts_connections)

    def stop(self) -> None:
        self._sandbox.stop("postgres", signal.SIGINT)  # SIGTERM would wait for the clients to leave

    def restart(self) -> None:
        self.stop()
        self.start()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{USER}@{LOOPBACK}:{self.port}/{database}"

    def create_database(self, name: str) -> str:
        """Creates an empty database and returns its URL."""
        self._run("createdb", name)
        return self.url(name)

    def dump(self, database: str) -> str:
        return self._run("pg_dump", "--no-owner", database)

    def restore(self, database: str, dump: str) -> None:
        script = self._sandbox.folder / "restore.sql"
        script.write_text(dump)
        script.chmod(0o644)
        self._run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={script}", database)

    def _accepts_connections(self) -> bool:
        command = self._command("pg_isready", "--quiet", "--dbname=postgres")
        return subprocess.run(command, env=self._environment, check=False).returncode == 0

    def _run(self, program: str, *arguments: str) -> str:
        return self._sandbox.run(self._command(program, *arguments), self._environment)

    def _command(self, program: str, *arguments: str) -> list[str]:
        return [str(self._binaries / program), *arguments]
