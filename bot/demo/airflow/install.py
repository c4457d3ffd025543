"""Installs a release of Airflow into an environment of its own, once per machine."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from bot.core.errors import UserError

AIRFLOW_3 = "3.3.2"
AIRFLOW_2 = "2.11.2"

Progress = Callable[[str], None]

# Airflow leaves most of its dependencies uncapped, so a release is sure to work only with the libraries
# of its own day. A release that is not listed gets today's.
RELEASE_DAYS = {
    "2.7.3": date(2023, 11, 6),
    "2.8.4": date(2024, 3, 25),
    "2.9.3": date(2024, 7, 16),
    "2.10.5": date(2025, 2, 10),
    "2.11.2": date(2026, 3, 14),
    "3.0.6": date(2025, 8, 29),
    "3.1.8": date(2026, 3, 11),
    "3.2.2": date(2026, 5, 29),
    "3.3.2": date(2026, 9, 17),
}
# The first Airflow that runs on each Python.
FIRST_AIRFLOW_ON = {(3, 11): (2, 7), (3, 12): (2, 9), (3, 13): (3, 1), (3, 14): (3, 2)}


@dataclass(frozen=True)
class Installation:
    version: str
    folder: Path

    @property
    def major(self) -> int:
        return series(self.version)[0]

    def program(self, name: str) -> str:
        return str(self.folder / "bin" / name)


def series(version: str) -> tuple[int, int]:
    match = re.fullmatch(r"([23])\.(\d+)\.\d+", version)
    if not match or (int(match[1]), int(match[2])) < (2, 7):
        raise UserError(f"{version!r} is not an Airflow release from 2.7 on. Give one such as {AIRFLOW_3}.")
    return int(match[1]), int(match[2])


def python_for(version: str, running: tuple[int, int]) -> tuple[int, int]:
    """The running Python if this Airflow supports it, or else the newest one that it does."""
    return max(
        python for python, first in FIRST_AIRFLOW_ON.items() if first <= series(version) and python <= running
    )


def install(version: str, progress: Progress, packages: Sequence[str] = ()) -> Installation:
    """Each set of further `packages`, such as providers, gets an environment of its own."""
    running = sys.version_info[:2]
    python = python_for(version, running)
    python_name = "{}.{}".format(*python)
    name = f"airflow-{version}-python-{python_name}"
    if packages:
        name += "-" + hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:8]
    folder = user_cache_path("dagmedic", ensure_exists=True) / name
    installation = Installation(version, folder)
    complete = folder / "complete"
    with FileLock(f"{folder}.lock"):
        # The interpreter is a link, which breaks when the Python behind it is upgraded or removed.
        if not (complete.exists() and Path(installation.program("python")).exists()):
            progress(f"Installing Airflow {version} into {folder} (first time only)")
            interpreter = sys.executable if python == running else python_name
            uv, failure = _find_or_install_uv(folder.parent), f"Airflow {version} could not be installed"
            _run(failure, uv, "--quiet", "venv", "--clear", "--python", interpreter, str(folder))
            requirements = [*_requirements(version), *packages]
            _run(failure, uv, "--quiet", "pip", "install", "--python", str(folder), *requirements)
            complete.touch()
    return installation


def _requirements(version: str) -> list[str]:
    requirements = [f"apache-airflow=={version}", "psycopg2-binary", "asyncpg"]
    if version in RELEASE_DAYS:
        requirements.append(f"--exclude-newer={RELEASE_DAYS[version] + timedelta(days=1)}")
    return requirements


def _find_or_install_uv(cache: Path) -> str:
    """Only uv can install by date, or fetch another Python. A plain install of dagmedic leaves it out."""
    folder = cache / "uv"
    places = [sysconfig.get_path("scripts"), str(folder / "bin"), *os.get_exec_path()]
    with FileLock(f"{folder}.lock"):
        if found := shutil.which("uv", path=os.pathsep.join(places)):
            return found
        # A new environment has a pip even where ours has none, as under pipx.
        failure = "The demo needs uv and could not install it. Put uv on the PATH and try again"
        _run(failure, sys.executable, "-m", "venv", "--clear", str(folder))
        _run(failure, str(folder / "bin" / "python"), "-m", "pip", "--quiet", "install", "uv>=0.8")
    return str(folder / "bin" / "uv")


def _run(failure: str, *command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        said = (result.stderr or result.stdout).strip()
        raise UserError(f"{failure}. {Path(command[0]).name} said:\n{said}")
