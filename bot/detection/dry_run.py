"""What the routes would do, worked out without storing or posting anything."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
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
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.rules.failed_task import plain_failure
from bot.incidents.dag_metadata import metadata_of
from bot.incidents.grouping import STALE_AFTER, group_keys_of
from bot.incidents.routing import Occasion, Routing
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings
from bot.settings.model import Settings

MOST_ROWS = 20_000
MOST_LOGS = 40
_READ_AT_ONCE = 8
_DAGS_IN_A_REQUEST = 25

TaskId = tuple[str, str | None]  # a DAG and a task
Progress = Callable[[int, int], object]  # given the logs read so far, and how many there will be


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
    settings: Settings,
    library: Library,
    deployments: Sequence[Deployment],
    span: timedelta,
    progress: Progress = lambda *_: None,
) -> Preview:
    result, routing = Preview(), Routing(settings, library)
    for deployment in deployments:
        since = deployment.reader.now() - span
        tasks, runs, dags = await asyncio.gather(
            read_or_fail(
                deployment, ListTaskInstances(states=("failed",), ended_since=since, limit=MOST_ROWS), "tasks"
            ),
            read_or_fail(
                deployment, ListRuns(states=("failed",), ended_since=since, limit=MOST_ROWS), "runs"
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
        sampled, green = await asyncio.gather(
            _sampled(deployment, routed, result, progress), _green_runs(deployment, routed, result)
        )
        findings |= sampled
        replay = _Replay(settings.alerts, library, green)
        for failure in failures:
            dag, finding = metadata[failure.failed.dag_id], findings[_place(failure)]
            occasion = Occasion(failure.happened_at, _place(failure)[1])
            destinations = routing.destinations(deployment.name, dag, finding.cause, occasion)
            incident = (deployment.name, replay.incident_of(failure, finding))
            for destination in () if dag.expects(finding.cause) else destinations:
                count = result.counts.setdefault((destination.channel, destination.mode), Count())
                count.incidents.add(incident)
                count.failures[deployment.qualify(failure.failed.dag_id)] += 1
    return result


def _failures(tasks: Sequence[TaskInstance], runs: Sequence[Run], since: datetime) -> list[Failure]:
    explained = {(task.dag_id, task.run_id) for task in tasks}
    failed: list[TaskInstance | Run] = [*tasks, *(r for r in runs if (r.dag_id, r.run_id) not in explained)]
    found = [Failure(each, each.end) for each in failed if each.end and each.end >= since]
    return sorted(found, key=lambda failure: failure.happened_at)


def _place(failure: Failure) -> TaskId:
    return failure.failed.dag_id, failure.task.task_id if failure.task else None


async def _sampled(
    deployment: Deployment, failures: Sequence[Failure], result: Preview, progress: Progress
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
                deployment, partial(_cause_of, failure=failure), partial(fallback.failure, failure.failed)
            )
        progress(len(findings), len(sample))

    await asyncio.gather(*map(read, sample))
    result.logs_read += len(sample)
    result.tasks_not_read += len(latest) - len(sample)
    return findings


def _cause_of(evidence: Evidence, failure: Failure) -> Finding:
    """The log alone gives most causes, in one request instead of seven."""
    return (failure.task and plain_failure(evidence, failure.task)) or explain(evidence, failure)


async def _green_runs(
    deployment: Deployment, failures: Sequence[Failure], result: Preview
) -> dict[str, list[datetime]]:
    """When each DAG that failed more than once recovered in between."""
    times = defaultdict(list)
    for failure in failures:
        times[failure.failed.dag_id].append(failure.happened_at)
    repeated = [dag_id for dag_id, its in times.items() if len(its) > 1]
    queries = [
        ListRuns(
            among=tuple(some),
            states=("success",),
            ended_since=times[some[0]][0],
            ended_before=max(times[each][-1] for each in some),
            limit=MOST_ROWS,
        )
        for start in range(0, len(repeated), _DAGS_IN_A_REQUEST)
        if (some := repeated[start : start + _DAGS_IN_A_REQUEST])
    ]
    ends: dict[str, list[datetime]] = defaultdict(list)
    for page in await asyncio.gather(*(read_or_fail(deployment, query, "runs") for query in queries)):
        result.is_cut_short |= page.truncated
        for run in page.items:
            ends[run.dag_id] += [run.end] if run.end else []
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
