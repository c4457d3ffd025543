"""Asks Airflow how alerts ended: by a rerun, a later run that worked, or a state set by hand."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetRun, ListEvents, ListRuns, ListTaskInstances, ListTasks
from bot.core.clock import Clock
from bot.deployments.fleet import Deployment
from bot.detection.reading import read_or_retry
from bot.diagnosis.history import is_suspiciously_instant
from bot.diagnosis.logs.swallowed import never_succeeded
from bot.diagnosis.outcomes.roles import AFTER_FAILURE_RULES
from bot.diagnosis.outcomes.runs import data_order, latest_finished
from bot.diagnosis.queries import RUN_MARKED, TASK_MARKED, log_of
from bot.diagnosis.rules.green_tasks import sets_success
from bot.evidence.query import Page, Unreadable
from bot.incidents.alert import stored_finding
from bot.incidents.lifecycle import FixHistory, Lifecycle, recheck_wait
from bot.incidents.tables import BRIEF, PENDING, BriefOccurrence, Ending, Occurrence, occurrences
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.schema import fetch

RECENT_RUNS = 25
MOST_TASKS = 20_000
MOST_TASKS_ASKED = 25  # in one round
NEXT_ROUND = timedelta(seconds=5)

_DONE = ("success", "skipped", "removed")

Work = tuple[str | None, str | None]  # a run, and one of its tasks or all of them


@dataclass(frozen=True)
class Recovery:
    settings: Settings
    clock: Clock
    database: Database
    lifecycle: Lifecycle
    fixes: FixHistory

    async def recheck(self, deployment: Deployment, job: Job) -> datetime | None:
        dag_id = job.key
        query = (
            sa.select(*BRIEF)
            .filter_by(deployment=deployment.name, dag_id=dag_id)
            .where(occurrences.c.kind.in_(("failure", "empty")), occurrences.c.state.in_(PENDING))
        )
        async with self.database.transaction() as transaction:
            pending = await fetch(transaction, BriefOccurrence, query.order_by(occurrences.c.id.desc()))
            if not pending:
                return None
            marked = await self._marked_as_success(transaction, deployment.name, dag_id)
        endings, has_more = await _Check(deployment, dag_id, marked).endings(pending)
        async with self.database.transaction() as transaction:
            for ending, ids in endings.items():
                await self.lifecycle.end(transaction, deployment.name, occurrences.c.id.in_(ids), ending)
        if has_more and endings.keys() & {"rerun", "marked-success", "deleted"}:
            return self.clock() + NEXT_ROUND
        return self.clock() + recheck_wait(self.settings, self.clock() - pending[0].filed_at)

    async def end_marked_stalls(self, deployment: Deployment, is_over: Callable[[Occurrence], bool]) -> None:
        """Of the stalls that are over, closes those whose task or run was marked as a success in Airflow."""
        query = occurrences.select().filter_by(deployment=deployment.name, kind="stall", state="open")
        async with self.database.transaction() as transaction:
            stalls = await fetch(transaction, Occurrence, query)
        if marked := [each.id for each in stalls if is_over(each) and await _was_marked(deployment, each)]:
            async with self.database.transaction() as transaction:
                which = occurrences.c.id.in_(marked)
                await self.lifecycle.end(transaction, deployment.name, which, "marked-success")

    async def _marked_as_success(self, transaction: Transaction, deployment: str, dag_id: str) -> set[Work]:
        query = sa.select(occurrences.c.run_id, occurrences.c.task_id).distinct()
        seen = await transaction.execute(
            query.filter_by(deployment=deployment, dag_id=dag_id, ending="marked-success")
        )
        marks = await self.fixes.marks_in(transaction, deployment, [dag_id])
        ours = [mark.fix for mark in marks if mark.state == "success"]
        return {(each.run_id, each.task_id) for each in (*seen, *ours)}


async def _was_marked(deployment: Deployment, stall: Occurrence) -> bool:
    """A running task that is marked looks like one that finished, so the event log must tell."""
    names = (TASK_MARKED, RUN_MARKED)
    page = await deployment.reader.read(
        ListEvents(dag_id=stall.dag_id, run_id=stall.run_id, names=names, since=stall.happened_at)
    )
    task_id = stored_finding.validate_python(stall.finding).subject.task_id
    if isinstance(page, Unreadable):  # as it is to a stock Viewer on Airflow 2
        return task_id is not None and await _is_green_without_a_success(deployment, stall, task_id)
    latest = next((each for each in page.items if each.name == RUN_MARKED or each.task_id == task_id), None)
    return bool(latest and sets_success(latest))


async def _is_green_without_a_success(deployment: Deployment, stall: Occurrence, task_id: str) -> bool:
    green = ListTaskInstances(dag_id=stall.dag_id, run_id=stall.run_id, task_id=task_id, states=("success",))
    page = await deployment.reader.read(green) if stall.run_id else None
    if page is None or isinstance(page, Unreadable) or len(page.items) != 1:
        return False
    # The task's process may still be writing, so this read must not be cached.
    log = await deployment.reader.read(replace(log_of(page.items[0]), finished=False))
    return not isinstance(log, Unreadable) and log.complete and never_succeeded(log.text)


def _has_run_again(failure: BriefOccurrence, now: TaskInstance | Run | None) -> bool:
    """Setting a state by hand starts no try. A run that was deleted and made again counts tries anew."""
    if now is None or failure.kind != "failure" or now.state != "success":
        return True
    if isinstance(now, TaskInstance) and now.try_number > (failure.try_number or 0):
        return True
    return bool(now.start and now.end and failure.happened_at < now.start <= now.end)


@dataclass(frozen=True)
class _Check:
    deployment: Deployment
    dag_id: str
    marked: set[Work]  # marked as a success, with the work not done

    async def endings(self, pending: Sequence[BriefOccurrence]) -> tuple[dict[Ending, list[int]], bool]:
        """The occurrences to end in each way, and whether some were left for another round."""
        page = await read_or_retry(self.deployment, ListRuns(dag_id=self.dag_id, limit=RECENT_RUNS))
        runs = page.items if page else ()
        by_task = await self._no_longer_failed(pending, runs)
        found: dict[Ending, list[int]] = defaultdict(list)
        for (run_id, task_id), rows in list(by_task.items())[:MOST_TASKS_ASKED]:
            for ending, ended in (await self._reruns(run_id, task_id, rows)).items():
                found[ending] += ended
                if ending == "marked-success":
                    self.marked.add((run_id, task_id))
        gone = {each for ids in found.values() for each in ids}
        still_open = [row for row in pending if row.state == "open" and row.id not in gone]
        if later := await self._followed_by_success(still_open, runs):
            found["later-run"] = later
        return found, len(by_task) > MOST_TASKS_ASKED

    async def _no_longer_failed(
        self, pending: Sequence[BriefOccurrence], runs: Sequence[Run]
    ) -> dict[tuple[str, str | None], list[BriefOccurrence]]:
        """One list shows which are still failed, so that only the rest cost a request each."""
        unchanged: set[tuple[str, str | None, int]] = {
            (r.run_id, None, -1) for r in runs if r.state == "failed"
        }
        if times := [row.happened_at for row in pending if row.task_id]:
            since = min(times) - timedelta(seconds=1)
            failed = await self._tasks(states=("failed",), ended_since=since)
            unchanged |= {
                (each.run_id, each.task_id, each.map_index) for each in (failed.items if failed else ())
            }
        by_task = defaultdict(list)
        for row in pending:
            if row.run_id and (row.run_id, row.task_id, row.map_index) not in unchanged:
                by_task[row.run_id, row.task_id].append(row)
        return by_task

    async def _reruns(
        self, run_id: str, task_id: str | None, rows: Sequence[BriefOccurrence]
    ) -> dict[Ending, list[int]]:
        run = await self.deployment.reader.read(GetRun(self.dag_id, run_id))
        if isinstance(run, Unreadable):
            return {"deleted": [row.id for row in rows]} if run.reason == "missing" else {}
        if task_id is None and run.state != "success":
            return {}
        tasks = await self._tasks(run_id=run_id, task_id=task_id, limit=MOST_TASKS if task_id else 1)
        if tasks is None or (task_id is None and not tasks.total):
            return {}
        by_index = {each.map_index: each for each in tasks.items}
        # A run that is timed out or marked failed skips its tasks too, and a cleared map may shrink.
        done = _DONE if run.state == "success" else ("success",)
        absent = "removed" if not tasks.truncated else "unknown"
        found: dict[Ending, list[int]] = defaultdict(list)
        for row in rows:
            now = by_index.get(row.map_index) if task_id else run
            if (now.state if now else absent) in done:
                found["rerun" if _has_run_again(row, now) else "marked-success"].append(row.id)
        return found

    async def _followed_by_success(
        self, still_open: Sequence[BriefOccurrence], runs: Sequence[Run]
    ) -> list[int]:
        """Judged by the latest finished run alone: a green one between two red ones is no recovery."""
        latest = latest_finished(run for run in runs if run.end)
        if latest is None or latest.end is None:
            return []
        not_earlier = {run.run_id for run in runs if data_order(run) >= data_order(latest)}
        by_task = defaultdict(list)
        for row in still_open:
            if row.run_id not in not_earlier and row.happened_at < latest.end:
                by_task[row.task_id].append(row.id)
        tasks = list(by_task)[:MOST_TASKS_ASKED]
        return [each for task_id in tasks if await self._worked(latest, task_id) for each in by_task[task_id]]

    async def _worked(self, run: Run, task_id: str | None) -> bool:
        """A green run can hide a failed task, and a red one can hold a task that now works."""
        if any(
            run_id == run.run_id and (task_id is None or each in (None, task_id))
            for run_id, each in self.marked
        ):
            return False
        if task_id is None:
            tasks = await self._tasks(run_id=run.run_id, limit=1) if is_suspiciously_instant(run) else None
            return run.state == "success" and (tasks is None or tasks.total > 0)
        page = await self._tasks(run_id=run.run_id, task_id=task_id)
        if page is None:
            return False
        states = {each.state for each in page.items}
        if run.state == "success" and not states:  # the task has been removed, unless the run is empty
            return await self._worked(run, None)
        if run.state == "success" and states == {"skipped"}:  # a fallback recovers by not being needed
            graph = await read_or_retry(self.deployment, ListTasks(self.dag_id)) or ()
            return any(each.task_id == task_id and each.trigger_rule in AFTER_FAILURE_RULES for each in graph)
        return "success" in states and states <= set(_DONE)

    async def _tasks(
        self,
        *,
        run_id: str | None = None,
        task_id: str | None = None,
        states: tuple[str, ...] = (),
        ended_since: datetime | None = None,
        limit: int = MOST_TASKS,
    ) -> Page[TaskInstance] | None:
        query = ListTaskInstances(
            dag_id=self.dag_id,
            run_id=run_id,
            task_id=task_id,
            states=states,
            ended_since=ended_since,
            limit=limit,
        )
        return await read_or_retry(self.deployment, query)
