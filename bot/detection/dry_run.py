"""What the routes would do, worked out without storing or posting anything."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import ListDags, ListRuns, ListTaskInstances
from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.detection.failures import Failure
from bot.detection.reading import read_or_fail
from bot.detection.triage import diagnose, explain
from bot.diagnosis.causes import Causes
from bot.diagnosis.findings import Finding
from bot.incidents.dag_metadata import metadata_of
from bot.incidents.grouping import STALE_AFTER, group_keys_of
from bot.incidents.routing import Occasion, Routing
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings
from bot.settings.model import Settings

MOST_ROWS = 20_000
MOST_LOGS = 40
_READ_AT_ONCE = 4

TaskId = tuple[str, str | None]  # a DAG and a task


@dataclass
class Count:
    """What one channel or webhook would have got."""

    incidents: set[object] = field(default_factory=set)
    failures: Counter[str] = field(default_factory=Counter)  # by DAG


@dataclass
class Preview:
    counts: dict[tuple[str, str], Count] = field(default_factory=dict)  # by channel and mode
    logs_read: int = 0
    tasks_not_read: int = 0
    is_cut_short: bool = False


async def preview(
    settings: Settings, library: Library, deployments: Sequence[Deployment], span: timedelta
) -> Preview:
    result, routing = Preview(), Routing(settings, library)
    for deployment in deployments:
        since = deployment.reader.now() - span
        tasks, runs, dags = await asyncio.gather(
            read_or_fail(
                deployment, ListTaskInstances(states=("failed",), ended_since=since, limit=MOST_ROWS), "tasks"
            ),
            read_or_fail(
                deployment, ListRuns(states=("failed",), updated_since=since, limit=MOST_ROWS), "runs"
            ),
            read_or_fail(deployment, ListDags(limit=MOST_ROWS), "DAGs"),
        )
        result.is_cut_short |= tasks.truncated or runs.truncated
        failures = _failures(tasks.items, runs.items, since)
        listed = {dag.dag_id: dag for dag in dags.items}
        metadata = {
            name: metadata_of(name, listed.get(name)) for name in {each.failed.dag_id for each in failures}
        }
        off = {name for name, each in metadata.items() if routing.is_silenced(deployment.name, each)}
        routed = [failure for failure in failures if failure.failed.dag_id not in off]
        findings = {
            _place(failure): fallback.failure(failure.failed, fallback.NOT_READ) for failure in failures
        }
        findings |= await _sampled(deployment, routed, result)
        replay = _Replay(settings.alerts, library, await _green_runs(deployment, routed, since))
        for failure in failures:
            dag_id, finding = failure.failed.dag_id, findings[_place(failure)]
            occasion = Occasion(failure.happened_at, _place(failure)[1])
            dag, cause = metadata[dag_id], finding.cause
            destinations = (
                [] if dag.expects(cause) else routing.destinations(deployment.name, dag, cause, occasion)
            )
            incident = (deployment.name, replay.incident_of(failure, finding))
            for destination in destinations:
                count = result.counts.setdefault((destination.channel, destination.mode), Count())
                count.incidents.add(incident)
                count.failures[deployment.qualify(dag_id)] += 1
    return result


def _failures(tasks: Sequence[TaskInstance], runs: Sequence[Run], since: datetime) -> list[Failure]:
    explained = {(task.dag_id, task.run_id) for task in tasks}
    failed: list[TaskInstance | Run] = [*tasks, *(r for r in runs if (r.dag_id, r.run_id) not in explained)]
    found = [Failure(each, each.end) for each in failed if each.end and each.end >= since]
    return sorted(found, key=lambda failure: failure.happened_at)


def _place(failure: Failure) -> TaskId:
    return failure.failed.dag_id, failure.task.task_id if failure.task else None


async def _sampled(
    deployment: Deployment, failures: Sequence[Failure], result: Preview
) -> dict[TaskId, Finding]:
    """The latest failure of each of the noisiest tasks stands for all of that task's."""
    latest = {_place(failure): failure for failure in failures}
    findings: dict[TaskId, Finding] = {}
    sample = [place for place, _ in Counter(map(_place, failures)).most_common(MOST_LOGS)]
    room = asyncio.Semaphore(_READ_AT_ONCE)

    async def read(place: TaskId) -> None:
        failure = latest[place]
        async with room:
            findings[place], _ = await diagnose(
                deployment, partial(explain, failure=failure), partial(fallback.failure, failure.failed)
            )

    await asyncio.gather(*map(read, sample))
    result.logs_read += len(sample)
    result.tasks_not_read += len(latest) - len(sample)
    return findings


async def _green_runs(
    deployment: Deployment, failures: Sequence[Failure], since: datetime
) -> dict[str, list[datetime]]:
    """When each DAG that failed more than once recovered in between."""
    ends = {}
    for dag_id, count in Counter(failure.failed.dag_id for failure in failures).items():
        if count > 1:
            query = ListRuns(dag_id=dag_id, states=("success",), updated_since=since, limit=2500)
            ends[dag_id] = [
                run.end for run in (await read_or_fail(deployment, query, "runs")).items if run.end
            ]
    return ends


@dataclass
class _Replay:
    """Groups as the bot does when nobody acts, except that it forms no bursts."""

    settings: AlertSettings
    causes: Causes
    green: dict[str, list[datetime]]
    latest: dict[str, tuple[int, datetime]] = field(default_factory=dict)  # incident and time, by group key
    opened: int = 0

    def incident_of(self, failure: Failure, finding: Finding) -> int:
        keys, now = group_keys_of(self.causes, finding), failure.happened_at
        in_run = f"{failure.failed.dag_id} {failure.failed.run_id} {keys.kind}"
        own = self.latest.get(keys.own) or self.latest.get(in_run)
        shared = self.latest.get(keys.shared or "")
        if own and self._still_stands(failure.failed.dag_id, own[1], now):
            incident = own[0]
        elif shared and now - shared[1] < self.settings.group_within:
            incident = shared[0]
        else:
            incident = self.opened = self.opened + 1
        self.latest |= dict.fromkeys(filter(None, (keys.own, in_run, keys.shared)), (incident, now))
        return incident

    def _still_stands(self, dag_id: str, last: datetime, now: datetime) -> bool:
        closed = min((end for end in self.green.get(dag_id, ()) if last < end < now), default=now)
        return now - last < STALE_AFTER and now - closed < self.settings.reopen_within
