"""Tasks in as many DAGs lose their heartbeat with one node, at an even pace, and each sends a callback. The
service runs in this process, between an Airflow in memory and a stand-in API server that counts requests.
The waves are those of `why` on evidence recorded from a real Airflow and a real API server."""

from datetime import timedelta

from benchmarks.bench import Figure
from bot.core.logging import silence_logs
from bot.detection.callbacks import FailureHint
from tests.diagnosis.scenery import CUT_OFF
from tests.diagnosis.staged_executors import cases, waves_of
from tests.incidents.harness import open_bot
from tests.kubernetes.standin import cluster_beside, disrupted
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock, RecordingChat

AIRFLOW = "in memory"


async def measure(bench):
    silence_logs()
    count, clock = bench.size.storm_failures, HandClock()
    per_second = count // bench.size.storm_seconds
    airflow, lost_at = FakeAirflow(clock), clock()
    async with (
        cluster_beside(airflow, bench.folder) as cluster,
        open_bot(bench.folder, {"default": airflow}, clock, RecordingChat()) as bot,
    ):
        began = lost_at - timedelta(minutes=10)
        cluster.add_pod("worker-0", began, conditions=disrupted("DeletionByTaintManager", lost_at))
        for number in range(count):
            run = airflow.add_run(f"dag_{number}", "failed", took=clock() - began)
            task = airflow.add_task(run, "load", "failed", log=CUT_OFF, hostname="worker-0")
            airflow.add_event("heartbeat timeout", task)
            await bot.service.callbacks.report(FailureHint("default", run.dag_id, run.run_id, "load", -1, 1))
            if number % per_second == 0:
                await bot.passes(steps=1, seconds=1)
        await bot.passes(minutes=5)
        requests, alerts = cluster.requests, len(bot.posts())
    dag_ids = {dag_id for dag_id, *_ in cases(3)}
    more = max([await waves_of(each, True) - await waves_of(each, False) for each in dag_ids])
    return [
        Figure(f"{count:,} lost tasks: requests to Kubernetes", str(requests), "at most 50", requests <= 50),
        Figure("Top-level messages", str(alerts), "1", alerts == 1),
        Figure("Waves that Kubernetes adds to `why`", str(more), "at most 1", more <= 1),
    ]
