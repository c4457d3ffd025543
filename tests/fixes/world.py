"""An Airflow in memory that can also be written to, with a scheduler that a test steps."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from functools import wraps

from bot.airflow.auth.rights import UNTESTED
from bot.airflow.changes import Backfill, OutcomeUnknownError, ServerError, WriteRefusedError
from bot.airflow.model import ACTIVE_RUN_STATES, UNMAPPED, DagDetails, NextRun
from bot.diagnosis.graph import parents_of, with_downstream
from bot.diagnosis.timetable import runs_between
from tests.support.fake_airflow import FakeAirflow

RED = ("failed", "upstream_failed")
TASKS = ("extract", "load", "publish")
DAY = timedelta(days=1)


def log_of(error):
    return (
        "[2026-03-02T09:59:00.000+0000] {taskinstance.py:3313} ERROR - Task failed with exception\n"
        f'Traceback (most recent call last):\n  File "/dags/sales.py", line 9, in load\n    run()\n{error}\n'
    )


RESET = log_of("ConnectionResetError: [Errno 104] Connection reset by peer")


def write(method):
    """Records the write, and plays `fault`, or the next of `faults`.

    Without the change: "refused", "unreachable", "lost" on the way there, or Airflow's "error".
    With it: "unanswered", or an "error afterwards".
    """

    @wraps(method)
    async def send(world, *arguments):
        await asyncio.sleep(0)
        world.may_die()
        fault, world.fault = world.faults.pop(0) if world.faults else world.fault, None
        if fault == "refused":
            raise WriteRefusedError("forbidden", "Airflow did not do it: the login lacks the permission.")
        if fault == "unreachable":
            raise WriteRefusedError("unreachable", "Cannot reach Airflow: the connection is refused.")
        if fault not in ("lost", "error"):
            method(world, *arguments)
            world.writes.append((method.__name__, *arguments))
        world.may_die()
        if fault in ("error", "error afterwards"):
            raise ServerError("It may have been made.", "Airflow answered HTTP 503: Database is locked")
        if fault:
            raise OutcomeUnknownError("Airflow timed out, so the change may or may not have been made.")

    return send


class World(FakeAirflow):
    """`log_for(run, task_id)` gives the log of a task that is to fail, or None."""

    def __init__(self, clock, version):
        super().__init__(clock, version)
        self.writes, self.backfills, self.notes = [], [], defaultdict(list)
        self.fault, self.faults, self.verdicts = None, [], UNTESTED
        self.may_die = lambda: None
        self.log_for = lambda _run, _task_id: None
        self.is_working = True
        self.most_active = 0
        self._timetables, self._to_parse = {}, set()

    async def read(self, query):
        await asyncio.sleep(0)
        return await super().read(query)

    def add_pipeline(self, dag_id, tasks=TASKS, **fields):
        """A daily DAG whose runs cover the day before."""
        today = self.now().replace(hour=0, minute=0, second=0, microsecond=0)
        coming = NextRun(
            logical_date=today, interval_start=today, interval_end=today + DAY, run_after=today + DAY
        )
        usual = {
            "cron": "0 0 * * *",
            "next_run": coming,
            "details": DagDetails(start_date=today - 4000 * DAY),
        }
        dag = self.add_dag(dag_id, tasks=tasks, last_parsed=self.now(), **usual | fields)
        self._timetables[dag_id] = replace(dag, schedule=replace(dag.schedule, kind="cron"))
        return dag

    def add_past_run(self, dag_id, state, states=None, *, date=None, log=RESET, run_id=None, **fields):
        """`states` are those of its tasks, in order."""
        if dag_id not in self.dags:
            self.add_pipeline(dag_id)
        dated = {"logical_date": date, "run_after": date + DAY} if date else {}
        run = self.add_run(dag_id, state, run_id or (None if date else "nightly"), **dated | fields)
        states = (
            states or {"success": ("success",) * 3, "failed": ("success", "failed", "upstream_failed")}[state]
        )
        for task, its in zip(self.tasks[dag_id], states, strict=False):
            self.add_task(run, task.task_id, its, log=log if its == "failed" else None)
        return run

    def of_run(self, dag_id, run_id):
        return [task for key, task in self.task_instances.items() if key[:2] == (dag_id, run_id)]

    def work(self):
        """Queued runs start, and those that were running finish."""
        for dag_id in self._to_parse if self.is_working else ():
            self.change(self.dags[dag_id], last_parsed=self.now())
        active = [run for run in self.runs.values() if run.state in ACTIVE_RUN_STATES]
        self.most_active = max(self.most_active, len(active))
        if not any(run.run_type == "backfill" for run in active):
            self.backfills = [
                replace(each, completed=each.completed or self.now()) for each in self.backfills
            ]
        for run in active:
            if self.is_working and not self.dags[run.dag_id].is_paused:
                self._finish(run) if run.state == "running" else self.change(
                    run, state="running", start=self.now()
                )

    def _finish(self, run):
        parents = parents_of(self._graph(run.dag_id))
        for task in self.of_run(run.dag_id, run.run_id):
            above = {
                each.state
                for each in self.of_run(run.dag_id, run.run_id)
                if each.task_id in parents[task.task_id]
            }
            if task.state == "none" and above & set(RED):
                self.change(task, state="upstream_failed")
            elif task.state == "none" and above <= {"success"}:
                log, tried = self.log_for(run, task.task_id), task.try_number + 1
                self.change(
                    task,
                    state="failed" if log else "success",
                    try_number=tried,
                    start=run.start,
                    end=self.now(),
                )
                self.logs[run.dag_id, run.run_id, task.task_id, task.map_index, tried] = log or ""
        states = {task.state for task in self.of_run(run.dag_id, run.run_id)}
        if states <= {"success", "skipped", *RED}:
            self.change(run, state="failed" if states & set(RED) else "success", end=self.now())

    def _graph(self, dag_id):
        return {task.task_id: task for task in self.tasks[dag_id]}

    def _reset(self, tasks):
        for task in tasks:
            self.change(task, state="none", max_tries=task.try_number)
            if (run := self.runs[task.dag_id, task.run_id]).state not in ACTIVE_RUN_STATES:
                self.change(run, state="queued", start=None, end=None)

    def _create(self, dag_id, run_id, run_type, date, interval):
        assert date not in [run.logical_date for run in self.runs.values() if run.dag_id == dag_id]
        start, end = interval or (None, None)
        dates = {"logical_date": date, "interval_start": start, "interval_end": end, "run_after": end or date}
        run = self.add_run(dag_id, "queued", run_id, run_type=run_type, **dates)
        for task in self.tasks[dag_id]:
            self.add_task(run, task.task_id, "none")

    def _chosen_by(self, clear):
        named = {task.task_id for task in clear.tasks}
        below = with_downstream(self._graph(clear.dag_id), named) - named if clear.downstream else set()
        return tuple(
            task
            for task in self.of_run(clear.dag_id, clear.run_id)
            if task.state in RED or not clear.only_failed
            if not named
            or task.task_id in below
            or any(
                each.task_id == task.task_id and each.map_index in (UNMAPPED, task.map_index)
                for each in clear.tasks
            )
        )

    def _scheduled(self, plan):
        found = runs_between(self._timetables[plan.dag_id], self.details[plan.dag_id], plan.first, plan.last)
        taken = {run.logical_date for run in self.runs.values() if run.dag_id == plan.dag_id}
        return [run for run in found if plan.reprocess == "completed" or run.logical_date not in taken]

    async def rights(self, _dag_id=None):
        return self.verdicts

    async def preview_clear(self, clear):
        return self._chosen_by(clear)

    async def preview_backfill(self, plan):
        return tuple(run.logical_date for run in self._scheduled(plan))

    async def list_backfills(self, _dag_id):
        return tuple(reversed(self.backfills))

    async def add_run_note(self, dag_id, run_id, line):
        if line not in self.notes[dag_id, run_id]:
            self.notes[dag_id, run_id].append(line)

    @write
    def clear(self, clear):
        self._reset(self._chosen_by(clear))

    @write
    def mark_task(self, dag_id, run_id, task_id, map_index, state):
        task = self.change(
            self.task_instances[dag_id, run_id, task_id, map_index], state=state, end=self.now()
        )
        self.add_event("patch_task_instance", task)
        below = with_downstream(self._graph(dag_id), {task_id}) - {task_id}
        self._reset(
            [task for task in self.of_run(dag_id, run_id) if task.task_id in below and task.state in RED]
        )

    @write
    def mark_run(self, dag_id, run_id, state):
        self.add_event("patch_dag_run", self.change(self.runs[dag_id, run_id], state=state, end=self.now()))

    @write
    def trigger(self, trigger):
        self._create(trigger.dag_id, trigger.run_id, "manual", trigger.logical_date, trigger.interval)

    @write
    def create_backfill(self, plan):
        assert all(each.completed for each in self.backfills), "Airflow takes one backfill at a time"
        self.backfills.append(Backfill(first=plan.first, last=plan.last))
        for run in self._scheduled(plan):
            run_id, interval = (
                f"backfill__{run.run_after.isoformat()}",
                (run.interval_start, run.interval_end),
            )
            self._create(plan.dag_id, run_id, "backfill", run.logical_date, interval)

    @write
    def set_paused(self, dag_id, paused):
        self.change(self.dags[dag_id], is_paused=paused)

    @write
    def resize_pool(self, name, slots):
        self.add_pool(name, slots)

    @write
    def create_pool(self, name, slots):
        self.add_pool(name, slots)

    @write
    def reparse(self, file_token):
        self._to_parse.add(file_token)
