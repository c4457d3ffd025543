"""Each command in Slack, from the command to its answer or form, and `why` and `status` through MCP and in a
terminal. One DAG in fifty has failed, and each request takes 20 ms. The median of three warm runs."""

import time
from statistics import median

from benchmarks.bench import Figure
from tests.support.simulated import SimulatedProcess
from tests.support.terminal import mcp_client

AIRFLOW = "simulated"
IN_SLACK = (
    *("why {}", "why did {} fail last night?", "why no_such_dag", "when {}", "eta {}", "check {}", "status"),
    *("incidents", "history {}", "audit", "retry {}", "retry-later {}"),
)


async def measure(bench):
    sizes = (50, bench.size.simulated_dags[1])
    small, large = [await _times(bench, size) for size in sizes]
    return [
        Figure(f"{work}, at {sizes[0]} and {sizes[1]:,} DAGs", f"{small[work]:.2f} s, {large[work]:.2f} s")
        for work in small
    ]


async def _times(bench, size):
    async with SimulatedProcess(latency=0.02) as airflow:
        dag_ids = await airflow.add_dags(size, green_runs=2, schedule="0 2 * * *")
        for dag_id in dag_ids[::50]:
            await airflow.fail(dag_id)
        environment, dag_id, times = await airflow.environment(), dag_ids[0], {}
        async with bench.serve(environment) as (_, slack):

            async def ask(line):
                sent = await slack.on_call.command(f"/airflow {line.format(dag_id)}")
                await (sent.modal(lambda modal: modal.submit_label) if "retry" in line else sent.reply())

            for line in IN_SLACK:
                times[f"`/airflow {line.format('DAG')}`"] = await _median(ask, line)
        async with mcp_client(environment) as agent:
            times["MCP `why`"] = await _median(agent.call_tool, "why", {"dag_id": dag_id})
            times["MCP `status`"] = await _median(agent.call_tool, "status", {})
        for arguments in (("why", dag_id), ("status",), ("route", dag_id)):
            times[f"`dagmedic {arguments[0]}`"] = await _median(
                bench.run, *arguments, environment=environment
            )
    return times


async def _median(act, *arguments, **options):
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        await act(*arguments, **options)
        seconds.append(time.perf_counter() - began)
    return median(seconds[1:])
