"""A callback is only a hint. It is stored, and then Airflow is asked what is true."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import partial

from bot.airflow.model import ACTIVE_RUN_STATES, UNMAPPED, Run, TaskInstance
from bot.airflow.queries import GetRun, GetTaskInstance, ListTaskInstances
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.detection.failures import Failure, failure_key, known_failures, notice, task_key
from bot.detection.reading import read_or_retry
from bot.incidents.alert import key_of
from bot.incidents.lifecycle import Ledger, lock_incidents
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

SIGNAL_JOB = "signal"
MOST_WAITING_SIGNALS = 20_000
MOST_FAILED_TASKS = 20_000  # read from one run
PATIENCE = timedelta(minutes=15)  # for a failure to be stored; a zombie takes five by default
LONGEST_OUTAGE = timedelta(days=7)
SHORTEST_WAIT = timedelta(seconds=0.5)
LONGEST_WAIT = timedelta(seconds=30)
SAME_FAILURE_WITHIN = timedelta(minutes=1)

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


class Signals:
    def __init__(self, runtime: Runtime, ledger: Ledger) -> None:
        self._runtime = runtime
        self._ledger = ledger
        # The newest go first, so that a lone callback does not wait for a storm's.
        for each in runtime.fleet.deployments:  # apart, so that one that hangs holds up no other
            runtime.jobs.register(
                _kind(each.name), partial(self._confirm, each), at_once=8, newest_first=True
            )

    async def report(self, signal: FailureHint) -> None:
        if self._runtime.fleet.named(signal.deployment).settings.mode == "off":
            return
        async with self._runtime.database.transaction() as transaction:
            if (
                await self._runtime.jobs.backlog(transaction, _kind(signal.deployment))
                >= MOST_WAITING_SIGNALS
            ):
                raise UserError(
                    f"{MOST_WAITING_SIGNALS:,} callbacks are already waiting to be checked with Airflow, "
                    "so this one was not stored. The poll will find the failure."
                )
            await self.store(transaction, signal, origin="callback")

    async def store(self, transaction: Transaction, signal: FailureHint, origin: str) -> None:
        """`origin` is callback, poll or first-poll."""
        fields = asdict(signal)
        key = key_of(origin, *fields.values())
        await self._runtime.jobs.schedule(
            transaction, _kind(signal.deployment), key, {"signal": fields, "origin": origin}
        )

    async def _confirm(self, deployment: Deployment, job: Job) -> datetime | None:
        age = self._runtime.clock() - job.created_at
        if age > LONGEST_OUTAGE:
            return None
        signal = FailureHint(**job.payload["signal"])
        if await self._is_known(deployment, signal, reported_at=deployment.reader.now() - age):
            return None
        failed, may_yet_fail = await (self._read_task if signal.task_id else _read_run)(deployment, signal)
        if failed:
            await self._notice(deployment, failed, job.payload["origin"])
        if may_yet_fail and age < PATIENCE:
            return self._runtime.clock() + min(max(age / 8, SHORTEST_WAIT), LONGEST_WAIT)
        return None

    async def _is_known(self, deployment: Deployment, signal: FailureHint, reported_at: datetime) -> bool:
        """Spares a request for each further callback of a mapped task.

        A failure from long before the callback does not count: the run may have been made again since.
        """
        if signal.task_id is None or signal.try_number is None or signal.index == UNMAPPED:
            return False
        keys = [task_key(signal.dag_id, signal.run_id, signal.task_id, signal.index, signal.try_number)]
        async with self._runtime.database.transaction() as transaction:
            known = await known_failures(transaction, deployment.name, keys)
            if not known or known[keys[0]] < reported_at - SAME_FAILURE_WITHIN:
                return False
            await lock_incidents(transaction, deployment.name)
            await self._ledger.make_news(transaction, deployment.name, keys)
            return True

    async def _read_task(
        self, deployment: Deployment, signal: FailureHint
    ) -> tuple[list[TaskInstance | Run], bool]:
        """What has failed, and whether the reported try may be about to."""
        assert signal.task_id
        query = GetTaskInstance(signal.dag_id, signal.run_id, signal.task_id, signal.index)
        task = await read_or_retry(deployment, query)
        if task and task.state != "failed":
            return [], task.state in _MAY_YET_FAIL and signal.try_number in (None, task.try_number)
        if task and (task.map_index == UNMAPPED or await self._is_stored(deployment, task)):
            return [task], False
        # A mapped task, whose index may not have been given: take all its failures at once.
        return [*await _failed_tasks(deployment, signal), *filter(None, [task])], False

    async def _is_stored(self, deployment: Deployment, task: TaskInstance) -> bool:
        key = failure_key(task)
        async with self._runtime.database.transaction() as transaction:
            return (await known_failures(transaction, deployment.name, [key])) == {key: task.end}

    async def _notice(self, deployment: Deployment, failed: list[TaskInstance | Run], origin: str) -> None:
        now = deployment.reader.now()
        found = [Failure(each, each.end or now, inherited=origin == "first-poll") for each in failed]
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            await notice(self._runtime, transaction, deployment.name, found)
            if origin == "callback":
                await self._ledger.make_news(transaction, deployment.name, [each.key for each in found])


def _kind(deployment: str) -> str:
    return f"{SIGNAL_JOB}:{deployment}"


async def _failed_tasks(deployment: Deployment, signal: FailureHint) -> tuple[TaskInstance, ...]:
    query = ListTaskInstances(
        dag_id=signal.dag_id,
        run_id=signal.run_id,
        task_id=signal.task_id,
        states=("failed",),
        limit=MOST_FAILED_TASKS,
    )
    page = await read_or_retry(deployment, query)
    return page.items if page else ()


async def _read_run(deployment: Deployment, signal: FailureHint) -> tuple[list[TaskInstance | Run], bool]:
    # The run is read first, so that a failed one's tasks have all been stored by the time they are listed.
    run = await read_or_retry(deployment, GetRun(signal.dag_id, signal.run_id))
    if run is None:
        return [], False
    failed: list[TaskInstance | Run] = [*await _failed_tasks(deployment, signal)]
    if run.state == "failed" and not failed:
        failed.append(run)
    return failed, run.state in ACTIVE_RUN_STATES
