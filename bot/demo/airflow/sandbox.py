"""A temporary folder and the processes started in it, none of which outlives its owner.

Run as a script, this file is the watchdog that cleans up when the owner exits, even by a crash.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from bot.core.errors import UserError

LOOPBACK = "127.0.0.1"
# Every descendant inherits this variable, so it is found even after its parent has died.
MARK = "DAGMEDIC_SANDBOX"
START_SECONDS = 600
STOP_SECONDS = 20
TAIL_LINES = 30


def free_port() -> int:
    """A port left in TIME_WAIT: a server can take it, but for a minute the system gives it to nobody else."""
    with socket.create_server((LOOPBACK, 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


class Sandbox:
    def __init__(self, name: str, user: str | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"dagmedic-{name}-")).resolve()
        self._user = user
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._commands: dict[str, tuple[Sequence[str], Mapping[str, str]]] = {}
        if user:
            shutil.chown(self.folder, user)
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self.folder)], stdin=subprocess.PIPE, start_new_session=True
        )

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        if name in self._running:
            return
        self._commands[name] = command, environment
        with self.log(name).open("ab") as log:
            self._running[name] = self._spawn(name, command, environment, log.fileno(), log.fileno())

    def restart(self, name: str) -> None:
        self.stop(name)
        self.start(name, *self._commands[name])

    def exited(self) -> dict[str, int]:
        """The exit codes of the processes that ended without being stopped."""
        return {name: code for name, process in self._running.items() if (code := process.poll()) is not None}

    def run(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        """Runs a command to its end and returns its standard output."""
        process = self._spawn("command", command, environment, subprocess.PIPE, subprocess.PIPE)
        output, errors = (stream.decode(errors="replace") for stream in process.communicate())
        if process.returncode:
            raise UserError(f"`{' '.join(command)}` failed:\n{_tail(output + errors)}")
        return output

    def wait_until_ready(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            for other, code in self.exited().items():
                raise self._failure(other, f"exited with code {code}")
            if time.monotonic() > deadline:
                raise self._failure(name, f"was not ready after {START_SECONDS} s")
            time.sleep(0.25)

    def stop(self, name: str, request: signal.Signals = signal.SIGTERM) -> None:
        """Asks a process to end, then kills whatever is left of it and of all that it started."""
        process = self._running.pop(name, None)
        if process is None:
            return
        mark = self._mark(name)
        members = _marked_processes(mark)
        process.send_signal(request)
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_SECONDS)
        _kill(members)
        _kill_all(mark)
        process.wait()

    def close(self) -> None:
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b"\n")
        while self._running:
            self._running.popitem()[1].wait()

    def pid(self, name: str) -> int:
        return self._running[name].pid

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def _mark(self, name: str) -> str:
        return f"{self.folder}/{name}/"

    def _spawn(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], output: int, errors: int
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            # Without SPT_NOENV, setproctitle overwrites the environment that holds the mark.
            env={**environment, MARK: self._mark(name), "SPT_NOENV": "1"},
            cwd=self.folder,
            user=self._user,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )

    def _failure(self, name: str, what: str) -> UserError:
        log = self.log(name).read_text(errors="replace")
        return UserError(f"The {name} process {what}. Its log ends:\n{_tail(log)}")


def _tail(text: str) -> str:
    return "\n".join(text.splitlines()[-TAIL_LINES:])


def _marked_processes(mark: str) -> set[psutil.Process]:
    """Marked processes with their sessions and children, since Airflow 3's workers hide their mark."""
    sessions: dict[psutil.Process, int] = {}
    marked_sessions = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.status() != psutil.STATUS_ZOMBIE:
                sessions[process] = os.getsid(process.pid)
                if process.environ().get(MARK, "").startswith(mark):
                    marked_sessions.add(sessions[process])
    members = {process for process, session in sessions.items() if session in marked_sessions}
    for process in list(members):
        with suppress(psutil.Error):
            members.update(child for child in process.children(recursive=True) if child in sessions)
    return members


def _kill(processes: set[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _kill_all(mark: str) -> None:
    while members := _marked_processes(mark):  # one of them may fork between the listing and the kill
        _kill(members)
        time.sleep(0.05)


def _watch(folder: str) -> None:
    sys.stdin.readline()  # returns when the owner writes a line or dies
    _kill_all(f"{folder}/")
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
