"""Many runs fail at once on one host, five in each DAG, and only the poll finds them. The figure is the CPU
time of `serve` from then until every failure is filed and its message is up to date. Meanwhile a person types
`/airflow help` twice a second."""

import asyncio
import signal
import time

import psutil
import sqlalchemy as sa

from benchmarks.bench import MB, Figure
from benchmarks.storm import ERROR
from bot.incidents.tables import occurrences
from tests.support.replica import eventually
from tests.support.simulated import SimulatedProcess
from tests.support.stored import connected, undelivered

AIRFLOW = "simulated"


async def measure(bench):
    count = bench.size.storm_failures
    small, _, small_memory = await _flood(bench, count)
    large, wait, memory = await _flood(bench, 10 * count)
    return [
        Figure(f"{count:,} failures at once", f"{small:.1f} s of CPU", "9 s", small <= 9),
        Figure(f"{10 * count:,} at once", f"{large:.1f} s, {large / small:.1f}×", "12×", large <= 12 * small),
        Figure("Slowest acknowledgement", f"{wait * 1000:.0f} ms", "within 1 s", wait <= 1),
        Figure("Memory after each", f"{small_memory / MB:.0f} MB, {memory / MB:.0f} MB"),
    ]


async def _flood(bench, count):
    async with SimulatedProcess(latency=0.02) as airflow:
        dag_ids = await airflow.add_dags(count // 5, green_runs=1)
        environment = await airflow.environment() | {"DAGMEDIC_POLL_SECONDS": "5"}
        async with bench.serve(environment) as (bot, slack):
            slack.faults.limit_channels()
            await slack.on_call.ask(f"/airflow why {dag_ids[0]}", dag_ids[0])
            process, waits = psutil.Process(bot.process.pid), []
            await eventually(
                lambda: asyncio.to_thread(lambda: process.cpu_percent(1) < 20), "the end of its start"
            )
            process.send_signal(signal.SIGSTOP)  # so that it finds them all in one poll
            for number in range(count):
                await airflow.fail(dag_ids[number % len(dag_ids)], error=ERROR)
            before = sum(process.cpu_times()[:2])
            process.send_signal(signal.SIGCONT)

            async def ask():
                while True:
                    await asyncio.sleep(0.5)
                    began = time.perf_counter()
                    await slack.analyst.command("/airflow help")
                    waits.append(time.perf_counter() - began)

            def is_done():
                with connected(bot.database_url) as database:
                    filed = database.scalar(sa.select(sa.func.count()).where(occurrences.c.kind == "failure"))
                return filed == count and not undelivered(bot.database_url)

            asking = asyncio.create_task(ask())
            await eventually(lambda: asyncio.to_thread(is_done), "every failure", 1200)
            asking.cancel()
            return sum(process.cpu_times()[:2]) - before, max(waits), process.memory_info().rss
