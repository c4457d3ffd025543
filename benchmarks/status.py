"""`dagmedic status` is asked about a fleet in which every DAG has a green run from the last day, and one in
fifty has failed since, for one of three reasons. A proxy counts its requests, the login included."""

import json
from collections import Counter

from benchmarks.bench import Figure
from benchmarks.recorder import recording
from tests.support.simulated import SimulatedProcess

AIRFLOW = "simulated"
MOST_REQUESTS = 153
ERRORS = (
    "KeyError: 'currency'",
    "ConnectionRefusedError: [Errno 111] Connection refused",
    "ModuleNotFoundError: No module named 'pandas'",
)


async def measure(bench):
    return [await _one_fleet(bench, dags) for dags in bench.size.simulated_dags]


async def _one_fleet(bench, dags):
    async with SimulatedProcess() as airflow:
        dag_ids = await airflow.add_dags(dags, schedule="0 3 * * *")
        for dag_id in dag_ids:
            await airflow.succeed(dag_id, seconds_ago=20 * 3600)
        failed = dag_ids[::50]
        for number, dag_id in enumerate(failed):
            await airflow.fail(dag_id, error=ERRORS[number % len(ERRORS)], seconds_ago=600)
        async with recording(await airflow.environment()) as (recorder, environment):
            finished = await bench.run("status", "--json", environment=environment)
    findings = json.loads(finished.output)["deployments"][0]["findings"]
    causes = Counter(each["cause"] for each in findings if each["cause"])
    is_whole = sorted(each["subject"]["dag_id"] for each in findings if each["cause"]) == failed
    return Figure(
        f"`status` at {dags:,} DAGs, {len(failed)} of them failed",
        f"{len(recorder.exchanges)} requests, {finished.seconds:.1f} s; "
        f"{len(findings)} counted, {causes.total()} grouped under {len(causes)} causes",
        f"all counted and grouped, in at most {MOST_REQUESTS} requests",
        is_whole and len(recorder.exchanges) <= MOST_REQUESTS,
    )
