"""A callback is only a hint: it is stored, and a job then asks Airflow whether something failed."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal

from bot.airflow.model import ACTIVE_RUN_STATES, UNMAPPED, Run, TaskInstance
from bot.airflow.queries import GetRun, GetTaskInstance, ListTaskInstances
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.failures import Failure, enqueue, failure_key, known_failures, task_key
from bot.detection.reading import read_or_retry
from bot.incidents.alert import key_of
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.tables import lock_incidents, locked
from bot.store.database import Database, Transaction
from bot.store.jobs import Job, Jobs

MOST_WAITING = 20_000
MOST_FAILED_TASKS = 20_000  # read from one run
GIVE_UP_AFTER = timedelta(minutes=15)  # for Airflow to store the failure; a zombie takes five by default
LONGEST_OUTAGE = timedelta(days=7)
FIRST_WAIT = timedelta(seconds=0.1)  # a callback usually comes just before the state is stored
SHORT_WAIT = timedelta(seconds=0.5)
LONGEST_WAIT = timedelta(seconds=30)
SAME_FAILURE_WITHIN = timedelta(minutes=1)

Origin = Literal["callback", "poll", "first-poll"]

_MAY_YET_FAIL = ("running", "queued", "deferred")


@dataclass(frozen=True)
class FailureHint:
    deployment: str
    dag_id: str
    run_id: str
    task_id: str | None = None
    map_index: int | None = None
    try_number: int | None = None

    @property
    def index(self) -> int:
        return UNMAPPED if self.map_index is None else self.map_index


@dataclass(frozen=True)
class Callbacks:
    clock: Clock
    database: Database
    jobs: Jobs
    fleet: Fleet
    lifecycle: Lifecycle

    async def report(self, hint: FailureHint) -> None:
        if self.fleet.named(hint.deployment).settings.mode == "off":
            return
        async with self.database.transaction() as transaction:
            if await self.jobs.backlog(transaction, confirm_job(hint.deployment)) >= MOST_WAITING:
                raise UserError(
                    f"{MOST_WAITING:,} callbacks are already waiting to be checked with Airflow, "
                    "so this one was not stored. The poll will find the failure."
                )
            await self.store(transaction, hint, origin="callback")

    async def store(self, transaction: Transaction, hint: FailureHint, origin: Origin) -> None:
        fields = asdict(hint)
        key = key_of(origin, *fields.values())
        await self.jobs.schedule(
            transaction, confirm_job(hint.deployment), key, {"signal": fields, "origin": origin}
        )

    async def confirm(self, deployment: Deployment, job: Job) -> datetime | None:
        """Queues what has failed. Runs again while the task or run may be about to fail."""
        age = self.clock() - job.created_at
        if age > LONGEST_OUTAGE:
            return None
        hint = FailureHint(**job.payload["signal"])
        if await self._is_known(deployment, hint, reported_at=deployment.reader.now() - age):
            return None
        failed, may_yet_fail = await (self._read_task if hint.task_id else _read_run)(deployment, hint)
        if failed:
            await self._enqueue(deployment, failed, job.payload["origin"])
        if may_yet_fail and age < GIVE_UP_AFTER:
            shortest = min(FIRST_WAIT + age / 4, SHORT_WAIT)
            return self.clock() + min(max(age / 8, shortest), LONGEST_WAIT)
        return None

    async def _is_known(self, deployment: Deployment, hint: FailureHint, reported_at: datetime) -> bool:
        """Saves a request for each further callback of a mapped task.

        A failure from long before the callback does not count: the run may have been made again since.
        """
        if hint.task_id is None or hint.try_number is None or hint.index == UNMAPPED:
            return False
        keys = [task_key(hint.dag_id, hint.run_id, hint.task_id, hint.index, hint.try_number)]
        async with self.database.transaction() as transaction:
            known = await known_failures(transaction, deployment.name, keys)
            if not known or known[keys[0]] < reported_at - SAME_FAILURE_WITHIN:
                return False
            await lock_incidents(transaction, deployment.name)
            await self.lifecycle.alert_despite_startup(transaction, deployment.name, keys)
            return True

    async def _read_task(
        self, deployment: Deployment, hint: FailureHint
    ) -> tuple[list[TaskInstance | Run], bool]:
        """What has failed, and whether the reported try may be about to."""
        assert hint.task_id
        query = GetTaskInstance(hint.dag_id, hint.run_id, hint.task_id, hint.index)
        task = await read_or_retry(deployment, query)
        if task and task.state != "failed":
            return [], task.state in _MAY_YET_FAIL and hint.try_number in (None, task.try_number)
        if task and (task.map_index == UNMAPPED or await self._is_stored(deployment, task)):
            return [task], False
        # A mapped task, whose index may not have been given: take all its failures at once.
        return [*await _failed_tasks(deployment, hint), *filter(None, [task])], False

    async def _is_stored(self, deployment: Deployment, task: TaskInstance) -> bool:
        key = failure_key(task)
        async with self.database.transaction() as transaction:
            return (await known_failures(transaction, deployment.name, [key])) == {key: task.end}

    async def _enqueue(
        self, deployment: Deployment, failed: list[TaskInstance | Run], origin: Origin
    ) -> None:
        now = deployment.reader.now()
        found = [Failure(each, each.end or now, inherited=origin == "first-poll") for each in failed]
        async with locked(self.database, deployment.name) as transaction:
            await enqueue(self.jobs, transaction, deployment.name, found)
            if origin == "callback":
                await self.lifecycle.alert_despite_startup(
                    transaction, deployment.name, [each.key for each in found]
                )


def confirm_job(deployment: str) -> str:
    return f"signal:{deployment}"


async def _failed_tasks(deployment: Deployment, hint: FailureHint) -> tuple[TaskInstance, ...]:
    query = ListTaskInstances(
        dag_id=hint.dag_id,
        run_id=hint.run_id,
        task_id=hint.task_id,
        states=("failed",),
        limit=MOST_FAILED_TASKS,
    )
    page = await read_or_retry(deployment, query)
    return page.items if page else ()


async def _read_run(deployment: Deployment, hint: FailureHint) -> tuple[list[TaskInstance | Run], bool]:
    # The run is read first, so that a failed one's tasks have all been stored by the time they are listed.
    run = await read_or_retry(deployment, GetRun(hint.dag_id, hint.run_id))
    if run is None:
        return [], False
    failed: list[TaskInstance | Run] = [*await _failed_tasks(deployment, hint)]
    if run.state == "failed" and not failed:
        failed.append(run)
    return failed, run.state in ACTIVE_RUN_STATES
