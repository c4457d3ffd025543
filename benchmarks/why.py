"""Each sample is the first `/airflow why` about another failed DAG, so its log is not cached, put to a bot
that has answered before. Each DAG has a green run to compare with. A second bot behind a recording proxy
gives that answer's requests; the replay sends them in the same waves over kept connections, and parses
nothing. `af runs diagnose` is timed from its own start, logs in each time and reads no log. Times are
medians."""

import asyncio
import shutil
import time
from statistics import median

import aiohttp
from uv import find_uv_bin

from benchmarks.bench import Figure
from benchmarks.recorder import recording, waves

AIRFLOW = "real"
RIVAL = "astro-airflow-mcp==0.9.1"


async def measure(bench):
    airflow = bench.fleet.airflow
    warm_up, *runs = bench.fleet.fail_after_a_success(bench.size.samples + 1)
    af = await _install_rival(bench)
    recorded = await _record(bench, warm_up, runs)
    await af(*warm_up)
    samples = []
    async with bench.serve(airflow.environment()) as (_, slack), aiohttp.ClientSession() as http:
        await _ask(slack, warm_up[0])
        await _replay(http, airflow.url, recorded[0])
        for run, its_waves in zip(runs, recorded, strict=True):
            samples.append(
                (await _ask(slack, run[0]), await _replay(http, airflow.url, its_waves), await af(*run))
            )
    ours, bare, rival = map(median, zip(*samples, strict=True))
    most_waves, most_requests = max(map(len, recorded)), max(sum(map(len, each)) for each in recorded)
    return [
        Figure(
            f"`/airflow why`, command to answer, among {bench.size.real_dags} DAGs",
            f"{ours:.2f} s, {ours / bare:.2f}× a bare replay ({bare:.2f} s)",
            "at most 1.2×",
            ours <= 1.2 * bare,
        ),
        Figure("Its requests", f"{most_requests} in {most_waves} waves", "at most 4 waves", most_waves <= 4),
        Figure(
            f"Against `af runs diagnose` ({RIVAL.replace('==', ' ')})",
            f"{ours / rival:.2f} of its {rival:.2f} s",
            "at most a fifth",
            ours <= rival / 5,
        ),
    ]


async def _ask(slack, dag_id):
    began = time.perf_counter()
    await slack.on_call.ask(f"/airflow why {dag_id}", f"region_of_{dag_id}")
    return time.perf_counter() - began


async def _record(bench, warm_up, runs):
    recorded = []
    async with (
        recording(bench.fleet.airflow.environment()) as (recorder, environment),
        bench.serve(environment) as (_, slack),
    ):
        await _ask(slack, warm_up[0])
        recorder.delay = 0.3
        for dag_id, _ in runs:
            await recorder.quiet(0.2)
            recorder.take()
            await _ask(slack, dag_id)
            recorded.append(waves(recorder.take()))
    return recorded


async def _replay(http, url, its_waves):
    began = time.perf_counter()
    for wave in its_waves:
        replies = await asyncio.gather(*(each.send(http, url) for each in wave))
        assert all(reply.status != 401 for reply in replies), "the recorded login has expired"
    return time.perf_counter() - began


async def _install_rival(bench):
    venv = str(bench.folder / "rival")
    await bench.run("venv", "--quiet", venv, program=find_uv_bin())
    await bench.run(
        "pip", "install", "--quiet", "--compile-bytecode", "--python", venv, RIVAL, program=find_uv_bin()
    )
    program = shutil.which("af", path=f"{venv}/bin")
    environment = bench.fleet.airflow.environment() | {
        "AF_TELEMETRY_DISABLED": "1",
        "HOME": str(bench.folder),
    }

    async def af(dag_id, run_id):
        finished = await bench.run(
            "runs", "diagnose", dag_id, run_id, program=program, environment=environment
        )
        assert '"failed_tasks"' in finished.output, finished.output
        return finished.seconds

    return af
