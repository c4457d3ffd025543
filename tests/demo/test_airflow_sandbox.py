"""Nothing that a sandbox starts outlives it."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from bot.core.errors import UserError
from bot.demo.airflow.sandbox import Sandbox
from bot.demo.airflow.stage import wait_for

# Prints the ids of three processes that a plain kill would miss: an orphan in a session of its own,
# an orphan without the mark, and a child with neither the mark nor the session.
UNRULY = """
import subprocess, sys, time
ORPHAN = "import subprocess; print(subprocess.Popen(['/bin/sleep', '600'], {}).pid)"
subprocess.run([sys.executable, "-c", ORPHAN.format("start_new_session=True")])
subprocess.run([sys.executable, "-c", ORPHAN.format("env={}")])
print(subprocess.Popen(["/bin/sleep", "600"], env={}, start_new_session=True).pid, flush=True)
time.sleep(600)
"""
OWNER = f"""
import sys, time
from contextlib import closing
from bot.demo.airflow.sandbox import Sandbox
with closing(Sandbox("test")) as sandbox:
    sandbox.start("unruly", [sys.executable, "-c", {UNRULY!r}], {{}})
    print(sandbox.log("unruly"), flush=True)
    time.sleep(600)
"""


@pytest.fixture
def sandbox():
    with closing(Sandbox("test")) as sandbox:
        yield sandbox


def processes_in(log):
    pids = wait_for("three process ids", lambda: log.read_text().split(), lambda pids: len(pids) == 3)
    return [psutil.Process(int(pid)) for pid in pids]


def start_unruly(sandbox, name):
    sandbox.start(name, [sys.executable, "-c", UNRULY], {})
    return processes_in(sandbox.log(name))


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def wait_until_gone(processes):
    wait_for("the processes to end", lambda: alive(processes), lambda living: not living, timeout=30)


def test_stopping_one_component_ends_all_that_it_started_and_nothing_else(sandbox):
    first, second = start_unruly(sandbox, "api"), start_unruly(sandbox, "api-too")
    sandbox.stop("api")
    wait_until_gone(first)
    assert alive(second) == second


def test_closing_leaves_no_process_or_folder_and_spares_other_sandboxes(sandbox):
    spared = start_unruly(sandbox, "scheduler")
    with closing(Sandbox("test")) as other:
        ended = start_unruly(other, "scheduler")
    assert alive(ended) == []
    assert not other.folder.exists()
    assert alive(spared) == spared


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL], ids=lambda s: s.name)
def test_nothing_is_left_however_the_owner_ends(ending):
    # A shell's background jobs inherit an ignored SIGINT or SIGHUP.
    restore = "import signal; signal.signal(2, signal.default_int_handler); signal.signal(1, signal.SIG_DFL)"
    command = [sys.executable, "-c", restore + OWNER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as owner:
        log = Path(owner.stdout.readline().strip())
        started = processes_in(log) + psutil.Process(owner.pid).children()
        os.killpg(owner.pid, ending)  # as a terminal does
    wait_until_gone(started)
    assert not log.parent.exists()


def test_a_component_that_dies_while_starting_is_reported_with_the_end_of_its_log(sandbox):
    sandbox.start("scheduler", ["/bin/sh", "-c", "seq 1000; echo no such table >&2; exit 3"], os.environ)
    with pytest.raises(UserError, match=r"(?s)scheduler process exited with code 3.*no such table") as raised:
        sandbox.wait_until_ready("api", lambda: False)
    assert "\n500\n" not in str(raised.value)


def test_a_command_gives_its_output_or_says_why_it_failed(sandbox):
    assert sandbox.run(["/bin/sh", "-c", "echo result; echo noise >&2"], {}) == "result\n"
    with pytest.raises(UserError, match="failed:\nlocked"):
        sandbox.run(["/bin/sh", "-c", "echo locked >&2; exit 1"], {})
