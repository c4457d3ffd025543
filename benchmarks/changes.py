"""Every DAG has a file of its own in a git bundle, and one commit marks them all as changed, so each sweep
has more files to copy than it may ask for. A proxy notes the requests, as for the quiet poll. For memory, a
sweep runs every second, with a commit and a failure each second; flat is as in the soak above."""

from statistics import median

import psutil

from benchmarks.bench import MB, Figure, paced
from benchmarks.poll import AT_REST, PERIOD_SECONDS, quiet_polls
from tests.support.simulated import SimulatedProcess

AIRFLOW = "simulated"


async def measure(bench):
    dags = bench.size.simulated_dags[-1]
    async with SimulatedProcess() as airflow:
        dag_ids = await airflow.add_dags(dags, green_runs=1, schedule="0 3 * * *")
        await airflow.deploy(f"{0:040x}")
        environment = await airflow.environment()
        poll = max(map(len, await quiet_polls(bench, environment)))
        sweeps = await quiet_polls(bench, environment, poll_seconds=AT_REST, sweep_seconds=PERIOD_SECONDS)
        early, late = await _soak(bench, airflow, dag_ids)
    own = max(sum("/dags?" in each.target for each in sweep) for sweep in sweeps)
    copied = min(sum("/dagSources/" in each.target for each in sweep) for sweep in sweeps)
    whole = max(map(len, sweeps))
    return [
        Figure(f"Quiet poll after a commit to {dags:,} DAGs", f"{poll} requests", "5", poll <= 5),
        Figure(
            "Sweep while every file waits to be copied",
            f"{whole} requests, of which {own} list DAGs",
            "at most double",
            copied > 0 and whole <= 2 * own,
        ),
        Figure(
            f"Memory through {bench.size.soak_seconds} commits",
            f"{early:.0f} MB, then {late:.0f} MB",
            "flat",
            late <= 1.05 * early,
        ),
    ]


async def _soak(bench, airflow, dag_ids):
    seconds, sizes = bench.size.soak_seconds, []
    environment = await airflow.environment() | {"DAGMEDIC_POLL_SECONDS": "1"}
    async with bench.serve(environment, toml='[alerts]\nsweep_every = "1s"') as (bot, _):
        process = psutil.Process(bot.process.pid)
        async for number in paced(seconds, seconds):
            await airflow.deploy(f"{number + 1:040x}")
            await airflow.fail(dag_ids[number])
            sizes.append(process.memory_info().rss / MB)
    quarter = len(sizes) // 4
    return median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
