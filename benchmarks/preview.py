"""`dagmedic preview`, the whole command, where every DAG failed, recovered and failed again, and each request
takes 50 ms. The floor is the same requests at the client's concurrency of six."""

import json

from benchmarks.bench import Figure
from tests.support.simulated import SimulatedProcess

AIRFLOW = "simulated"
LATENCY = 0.05


async def measure(bench):
    count = bench.size.storm_failures
    async with SimulatedProcess(latency=LATENCY) as airflow:
        for dag_id in await airflow.add_dags(count):
            await airflow.fail(dag_id, seconds_ago=3 * 86_400)
            await airflow.succeed(dag_id, seconds_ago=2 * 86_400)
            await airflow.fail(dag_id, seconds_ago=86_400)
        run = await bench.run("preview", "--json", environment=await airflow.environment())
        requests = sum((await airflow.counts())["requests"].values())
    (channel,) = json.loads(run.output)["channels"]
    assert channel["incidents"] == 2 * count, channel["incidents"]
    floor = f"{requests} requests, floor {requests * LATENCY / 6:.1f} s"
    return [
        Figure(
            f"{count:,} DAGs that failed twice", f"{run.seconds:.1f} s; {floor}", "6.3 s", run.seconds <= 6.3
        )
    ]
