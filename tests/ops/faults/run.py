"""Plays a plan, lets everything settle, and counts what went wrong."""

import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

import sqlalchemy as sa

from bot.demo.chat import SlackStandIn
from bot.fixes.model import IN_FLIGHT, REACHED_AIRFLOW
from bot.fixes.tables import fix_steps
from tests.ops.faults.crew import retry_until_cleared
from tests.ops.faults.plan import CHANNELS, make_plan
from tests.ops.faults.saboteur import Saboteur, WatchedAirflow
from tests.support.replica import Replica, eventually
from tests.support.servers import running_postgres
from tests.support.stored import alerts_by_run, connected, undelivered

SETTLING_SECONDS = 420
ROUTES = "\n".join(
    f'[[alerts.routes]]\ndags = ["{team}_*"]\nchannel = "{channel}"' for team, channel in CHANNELS.items()
)
TOML = ROUTES + '\n[fixes.retry_later]\ngive_up_after = "10m"'  # the first try comes after 9 s


@dataclass(frozen=True)
class Outcome:
    failures: int
    fixes_applied: int
    kills: int
    messages: int
    lost: list  # failed runs with no alert in their team's channel
    fixes_doubled: list
    fixes_misreported: list  # the audit says applied and Airflow saw nothing, or the reverse
    fixes_unknown: int
    messages_doubled: int


async def fault_run(folder, seed, size):
    plan = make_plan(seed, size, Saboteur.kinds())
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        url = postgres.create_database("dagmedic")
        slack = await stack.enter_async_context(SlackStandIn(deadline=10))
        airflow = await stack.enter_async_context(WatchedAirflow())
        for dag_id in sorted({failure.dag_id for failure in plan.failures}):
            airflow.add_dag(dag_id)
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": url, "DAGMEDIC_POLL_SECONDS": "3"}
        replicas = [
            await stack.enter_async_context(Replica(folder, slack, settings, toml=TOML)) for _ in range(2)
        ]
        for replica in replicas:
            await replica.ready()
        await slack.connected(2)
        await eventually(lambda: airflow.requests["dags"], "the first poll")
        stack.callback(asyncio.create_task(_restart_the_dead(replicas)).cancel)

        saboteur = Saboteur(replicas, slack, airflow, postgres)
        with suppress(TimeoutError):
            async with asyncio.timeout(size.seconds + SETTLING_SECONDS):
                await asyncio.gather(
                    *(_at(fault.at, getattr(saboteur, fault.kind), fault) for fault in plan.faults),
                    *(_at(each.at, _fail, each, replicas, slack, airflow) for each in plan.failures),
                )
                while _lost(plan, url, slack) or undelivered(url) or _steps(url, *IN_FLIGHT):  # noqa: ASYNC110
                    await asyncio.sleep(2)
        return _outcome(plan, url, slack, airflow, saboteur)


async def _at(seconds, act, *arguments):
    await asyncio.sleep(seconds)
    await act(*arguments)


async def _restart_the_dead(replicas):
    while True:
        await asyncio.sleep(1)
        for replica in replicas:
            if not replica.is_running:
                await replica.start()


async def _fail(failure, replicas, slack, airflow):
    airflow.fail(failure.dag_id, failure.run_id, error=failure.error, after_clear=failure.after_clear)
    dice = random.Random(failure.run_id)
    for _ in range(failure.callbacks):
        await dice.choice(replicas).callback(dag_id=failure.dag_id, run_id=failure.run_id)
    if failure.fixers:
        # A failure that is retried before anyone could hear of it owes no alert.
        await eventually(lambda: _is_alerted(failure, replicas[0].database_url, slack), "an alert", 10**6)
        await retry_until_cleared(slack, airflow, failure)


async def _is_alerted(failure, url, slack):
    await asyncio.sleep(2)
    with suppress(sa.exc.OperationalError):
        return await asyncio.to_thread(alerts_by_run, url, slack, failure.run_id)
    return False


def _lost(plan, url, slack):
    alerts = alerts_by_run(url, slack)
    return [
        failure.run_id
        for failure in plan.failures
        if failure.channel
        not in {alert.channel for alert in alerts.get((failure.dag_id, failure.run_id), ())}
    ]


def _steps(url, *states):
    with connected(url) as database:
        return Counter(database.scalars(sa.select(fix_steps.c.run_id).where(fix_steps.c.state.in_(states))))


def _outcome(plan, url, slack, airflow, saboteur):
    clears = Counter({target[2]: times for target, times in airflow.writes.items() if target[0] == "clear"})
    claimed, unknown = _steps(url, *REACHED_AIRFLOW), _steps(url, "unknown")
    posts = [post for parent in slack.messages() for post in (parent, *slack.replies(parent))]
    deliveries = Counter(post.metadata["event_payload"]["id"] for post in posts if post.metadata)
    return Outcome(
        failures=len(plan.failures),
        fixes_applied=len(clears),
        kills=saboteur.kills.total(),
        messages=len(posts),
        lost=_lost(plan, url, slack),
        fixes_doubled=[run for run, times in clears.items() if times > 1],
        fixes_misreported=sorted((claimed - clears) + (clears - claimed - unknown)),
        fixes_unknown=unknown.total(),
        messages_doubled=deliveries.total() - len(deliveries),
    )
