import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot.core.errors import UserError
from bot.demo.airflow.install import AIRFLOW_3, install, python_for


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr("bot.demo.airflow.install.user_cache_path", lambda *_, **__: tmp_path)


@pytest.fixture
def uv(monkeypatch, cache):
    """Stands in for uv: records its subcommands, and fails `pip` while `errors` holds any."""

    def run(command, **_):
        subcommand = command[command.index("--quiet") + 1]
        run.calls.append(subcommand)
        if subcommand == "venv":
            Path(command[-1], "bin").mkdir(parents=True, exist_ok=True)
            Path(command[-1], "bin", "python").touch()
        error = run.errors.pop() if subcommand == "pip" and run.errors else ""
        return subprocess.CompletedProcess(command, int(bool(error)), "", error)

    run.calls, run.errors = [], []
    monkeypatch.setattr(subprocess, "run", run)
    return run


@pytest.mark.parametrize(
    ("version", "running", "chosen"),
    [
        ("3.3.2", (3, 11), (3, 11)),
        ("3.3.2", (3, 13), (3, 13)),
        ("3.3.2", (3, 15), (3, 14)),
        ("3.0.6", (3, 13), (3, 12)),
        ("2.11.2", (3, 13), (3, 12)),
        ("2.7.3", (3, 12), (3, 11)),
    ],
)
def test_each_release_gets_a_python_that_it_supports(version, running, chosen):
    assert python_for(version, running) == chosen


@pytest.mark.parametrize("version", ["", "3", "latest", "2.6.3", "1.10.15", "../3.3.2"])
def test_what_is_no_supported_release_is_refused(uv, version):
    with pytest.raises(UserError, match="not an Airflow release"):
        install(version, print)
    assert uv.calls == []


def test_callers_at_the_same_time_share_one_installation(uv):
    progress = []
    with ThreadPoolExecutor(4) as pool:
        installations = set(pool.map(lambda _: install(AIRFLOW_3, progress.append), range(4)))
    assert len(installations) == len(progress) == 1
    assert uv.calls == ["venv", "pip"]


def test_a_failed_installation_says_why_and_is_begun_again(uv):
    uv.errors.append("No space left on device")
    with pytest.raises(UserError, match="No space left on device"):
        install(AIRFLOW_3, print)
    install(AIRFLOW_3, print)
    assert uv.calls == ["venv", "pip"] * 2


def test_an_installation_whose_python_has_gone_is_replaced(uv):
    Path(install(AIRFLOW_3, print).program("python")).unlink()
    assert Path(install(AIRFLOW_3, print).program("python")).exists()


@pytest.fixture
def without_uv(monkeypatch, tmp_path, cache):
    """No uv is installed. Records each program run, and fails `python -m venv` while `errors` holds any."""

    def run(command, **_):
        run.programs.append(Path(command[0]))
        if command[1:3] == ("-m", "venv") and run.errors:
            return subprocess.CompletedProcess(command, 1, run.errors.pop(), "")
        if "venv" in command:
            Path(command[-1], "bin").mkdir(parents=True, exist_ok=True)
        if command[1:3] == ("-m", "pip"):
            Path(command[0]).with_name("uv").touch(0o755)
        return subprocess.CompletedProcess(command, 0, "", "")

    run.programs, run.errors = [], []
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path / "scripts"))
    monkeypatch.setattr(subprocess, "run", run)
    return run


def test_uv_is_installed_once_by_a_pip_of_its_own(without_uv, tmp_path):
    install(AIRFLOW_3, print)
    install("2.11.2", print)
    assert without_uv.programs[1:] == [tmp_path / "uv/bin/python", *[tmp_path / "uv/bin/uv"] * 4]


def test_a_uv_on_the_path_is_used(without_uv, tmp_path):
    (tmp_path / "uv").touch(0o755)
    install(AIRFLOW_3, print)
    assert without_uv.programs == [tmp_path / "uv"] * 2


def test_a_python_that_cannot_get_uv_says_what_to_do(without_uv):
    without_uv.errors.append("ensurepip is not available")
    with pytest.raises(UserError, match=r"(?s)Put uv on the PATH.*ensurepip is not available"):
        install(AIRFLOW_3, print)
