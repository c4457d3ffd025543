"""Servers that tests fetch from conda-forge, once per machine."""

import shutil
import socket
import subprocess

from filelock import FileLock
from platformdirs import user_cache_path

from bot.demo.airflow import MissingProgramError
from bot.demo.airflow.sandbox import LOOPBACK
from tests.support.servers import skip_if_program_missing


def conda_programs(*packages):
    """The folder that holds the packages' programs. Without micromamba, the test says what to install."""
    folder = user_cache_path("dagmedic", ensure_exists=True) / "-".join(("conda", *packages))
    complete = folder / "complete"
    with FileLock(f"{folder}.lock"), skip_if_program_missing():
        if not complete.exists():
            if not (micromamba := shutil.which("micromamba")):
                raise MissingProgramError(
                    f"This test fetches {', '.join(packages)} with micromamba, which is not installed. "
                    "Install it with `brew install micromamba`, or put it on the PATH."
                )
            shutil.rmtree(folder, ignore_errors=True)
            command = [micromamba, "create", "--yes", "--quiet", "--prefix", folder, "--channel=conda-forge"]
            subprocess.run([*command, *packages], check=True)
            complete.touch()
    return folder / "bin"


def wait_until_listening(sandbox, name, port):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    sandbox.wait_until_ready(name, listens)
