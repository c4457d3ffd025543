"""Tasks in as many DAGs lose their heartbeat with one node, at an even pace, and each sends a callback. The
service runs in this process, between an Airflow in memory and stand-ins for an API server and for Loki that
count requests. In a second storm, only the worker's log knows that each task's Celery child was killed.
The waves are those of `why` on evidence recorded from a real Airflow, its logs and a real API server."""

from datetime import timedelta

from benchmarks.bench import Figure
from bot.component_logs.stores.loki import Loki
from bot.core.logging import silence_logs
from bot.detection.callbacks import FailureHint
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings
from tests.component_logs.lines import child_lost, logs_beside
from tests.diagnosis.scenery import CUT_OFF
from tests.diagnosis.staged_executors import cases, recording_with_logs, waves_in, waves_of, with_logs
from tests.incidents.harness import open_bot
from tests.kubernetes.standin import cluster_beside, disrupted
from tests.support.fake_airflow import FakeAirflow
from tests.support.runtime import HandClock, RecordingChat
from tests.support.scripted import Scripted

AIRFLOW = "in memory"


async def measure(bench):
    silence_logs()
    more = 0
    for recording in (recording_with_logs(major, each) for major in (3, 2) for each in with_logs(major)):
        with_both = await waves_in(recording, ["kubernetes", "component_logs"])
        more = max(more, with_both - await waves_in(recording, []))
    both = Figure("Waves that Kubernetes and the logs together add", str(more), "at most 1", more <= 1)
    return [*await _lost_node(bench), *await _killed_children(bench), both]


async def _killed_children(bench):
    count, clock, folder = bench.size.storm_failures, HandClock(), bench.folder / "logs"
    airflow, kills = FakeAirflow(clock), []
    folder.mkdir()
    streams = {"data": {"result": [{"stream": {"pod": "worker-0"}, "values": kills}]}}
    async with Scripted() as server:
        server.answers["/loki/api/v1/query_range"] = streams
        settings = ComponentLogsSettings(kind="loki", url=server.url, query='{namespace="airflow"}')
        async with (
            cluster_beside(airflow, folder) as cluster,
            logs_beside(airflow, Loki(settings, Budget(clock=lambda: clock().timestamp()))),
            open_bot(folder, {"default": airflow}, clock, RecordingChat()) as bot,
        ):
            for number in range(count):
                kills.append([str(int(clock().timestamp() * 1e9)), child_lost()])
                run = airflow.add_run(f"dag_{number}", "failed", took=timedelta(minutes=10))
                task = airflow.add_task(run, "load", "failed", log=CUT_OFF, hostname="worker-0")
                airflow.add_event("state mismatch", task)
                await bot.service.callbacks.report(
                    FailureHint("default", run.dag_id, run.run_id, "load", -1, 1)
                )
                if number % (count // bench.size.storm_seconds) == 0:
                    await bot.passes(steps=1, seconds=1)
            await bot.passes(minutes=5)
            requests = {"Loki": len(server.requests), "Kubernetes": cluster.requests}
    return [
        Figure(f"{count:,} killed children: requests to {name}", str(sent), "at most 50", sent <= 50)
        for name, sent in requests.items()
    ]


async def _lost_node(bench):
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
