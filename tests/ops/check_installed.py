"""An installed dagmedic works with no checkout near it. scripts/check-packaging runs this on the wheel.

For any other install: DAGMEDIC_TEST_INSTALLED=/path/to/bin/dagmedic pytest tests/ops/check_installed.py
"""

import asyncio
import json
import os
import re
import signal
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urljoin

import aiohttp

from tests.support.replica import Replica
from tests.support.simulated import SimulatedAirflow

ROOT = Path(__file__).parents[2]
COMMAND = os.environ["DAGMEDIC_TEST_INSTALLED"]


@asynccontextmanager
async def started(folder, *arguments, environment=None):
    process = await asyncio.create_subprocess_exec(
        COMMAND, *arguments, cwd=folder, env=os.environ | (environment or {}), stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(600):
            yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()


async def output_of(folder, *arguments, environment=None):
    async with started(folder, *arguments, environment=environment) as process:
        output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


def test_every_file_of_the_package_and_every_runbook_is_installed():
    def names(folder):
        files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
        return {file.relative_to(folder) for file in files}

    (installed,) = Path(COMMAND).parents[1].glob("lib/python*/site-packages/bot")
    assert names(ROOT / "bot") <= names(installed)
    assert names(ROOT / "runbooks") == names(installed / "runbooks" / "built_in")


def test_uv_is_not_installed():
    assert not Path(COMMAND).with_name("uv").exists()


async def test_why_names_a_cause_that_only_a_runbook_knows(tmp_path):
    async with SimulatedAirflow() as airflow:
        airflow.fail("sales", error="OSError: [Errno 28] No space left on device")
        answer = await output_of(tmp_path, "why", "sales", "--json", environment=airflow.environment())
    assert json.loads(answer)["findings"][0]["cause"] == "disk-full"


async def test_serve_makes_its_database_and_alerts(tmp_path, slack):
    async with (
        SimulatedAirflow() as airflow,
        Replica(tmp_path, slack, airflow.environment(), command=[COMMAND]) as bot,
    ):
        await bot.ready()
        assert (await bot.callback(dag_id="sales", run_id=airflow.fail("sales")))[0] == 202
        await slack.wait_for_message("ZeroDivisionError", within=120)
        assert await bot.end(signal.SIGTERM) == 0


async def test_the_demo_starts_and_serves_its_chat_page(tmp_path):
    async with started(tmp_path, "demo", "--no-browser") as demo, aiohttp.ClientSession() as http:
        url = (await demo.stdout.readuntil(b"\nCtrl-C")).decode().split()[-2]
        page = await (await http.get(url, raise_for_status=True)).text()
        parts = re.findall(r'(?:src|href)="([^":]+\.(?:js|css))"', page)
        assert {Path(part).suffix for part in parts} == {".js", ".css"}
        for part in parts:
            assert await (await http.get(urljoin(url, part), raise_for_status=True)).read()
        demo.send_signal(signal.SIGINT)
        assert await demo.wait() == 0
