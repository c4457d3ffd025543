"""A real task fails and the plugin calls an idle bot, whose poll is off. The time runs from the task's
`end_date`, which is a little before Airflow stores it, to the first message that names the DAG. There is
no grouping wait. The bot is started several times, and the first failure after each start is counted apart.
One failure comes before them all, so that Airflow's own first task and first log are in no figure."""

import asyncio
import time
from datetime import datetime
from statistics import median

from benchmarks.bench import Figure

AIRFLOW = "real"


async def measure(bench):
    airflow = bench.fleet.airflow
    starts = []
    for failures in (1, *[3] * min(bench.size.samples, 3)):
        async with bench.serve(airflow.environment(), port=airflow.callback_port) as (_, slack):
            starts.append([await _one_failure(bench.fleet, slack) for _ in range(failures)])
    first = median(times[0] for times in starts[1:])
    later = [seconds for times in starts[1:] for seconds in times[1:]]
    return [
        Figure(
            "Failure to alert, by callback",
            f"median {median(later):.2f} s, slowest of {len(later)} {max(later):.2f} s",
            "a median under 1 s",
            median(later) < 1,
        ),
        Figure(
            "The first after the bot starts",
            f"median {first:.2f} s, {first / median(later):.2f}× a later one",
            "at most 1.3×",
            first <= 1.3 * median(later),
        ),
    ]


async def _one_failure(fleet, slack):
    dag_id, run_id = await asyncio.to_thread(fleet.start_a_failure)
    await slack.wait_for_message(dag_id, within=300)
    alerted = time.time()
    await asyncio.to_thread(fleet.airflow.wait_for_run, dag_id, run_id, "failed")
    task = await asyncio.to_thread(fleet.airflow.task, dag_id, run_id, "load")
    return alerted - datetime.fromisoformat(task["end_date"]).timestamp()
