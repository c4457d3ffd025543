"""The DAGs and runs that a test stages, and what a clear does to them."""

import asyncio
from bisect import insort
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter

from tests.support.simulated.rows import ByState, Dag, Event, Run, TaskInstance, now

TASKS = ("extract", "load", "publish")
TASK_TIME = timedelta(seconds=20)
ERROR = "ZeroDivisionError: division by zero"


class World:
    def __init__(self, rerun_seconds=0.5):
        self.rerun_seconds = rerun_seconds
        self.scheduler_healthy = True
        self.dags = {}
        self.runs = ByState()
        self.tasks = ByState()
        self.events = defaultdict(list)  # by DAG, and all of them under None; oldest first

    def add_dag(self, dag_id, tasks=TASKS, schedule=None, paused=False, tags=(), owners=("airflow",)):
        """Its tasks form a chain. `schedule` is cron text; the next run is always still to come."""
        self.dags[dag_id] = Dag(
            dag_id=dag_id,
            task_ids=list(tasks),
            schedule=schedule,
            paused=paused,
            tags=list(tags),
            owners=list(owners),
        )

    def add_dags(self, count, prefix="dag", green_runs=0, **options):
        dag_ids = [f"{prefix}_{number:04}" for number in range(count)]
        for dag_id in dag_ids:
            self.add_dag(dag_id, **options)
            for days in range(green_runs, 0, -1):
                self.succeed(dag_id, seconds_ago=days * 86_400)
        return dag_ids

    def break_file(self, dag_id, trace="ModuleNotFoundError: No module named 'pandas'"):
        """A trace of None mends the file."""
        self.dags[dag_id].import_error = trace

    def deploy(self, commit):
        """Moves every DAG to this commit, which edits every file."""
        for dag in self.dags.values():
            dag.commit = commit

    def set_scheduler(self, healthy):
        self.scheduler_healthy = healthy

    def succeed(self, dag_id, run_id=None, seconds_ago=0):
        """Adds a green run, and the DAG if it is new. Returns the run's id."""
        return self._add_run(dag_id, run_id, seconds_ago, {}, {}, "success")

    def fail(
        self,
        dag_id,
        run_id=None,
        task_id="load",
        error=ERROR,
        after_clear="success",
        seconds_ago=0,
        mapped=0,
        failed_indexes=(0,),
    ):
        """Adds a failed run. `error` is "Type: message"; `after_clear` is "success" or "failed"."""
        errors = {(task_id, index): error for index in (failed_indexes if mapped else (-1,))}
        return self._add_run(dag_id, run_id, seconds_ago, {task_id: mapped}, errors, after_clear)

    def run_state(self, dag_id, run_id):
        return self.dags[dag_id].runs[run_id].state

    def is_paused(self, dag_id):
        return self.dags[dag_id].paused

    def pause(self, dag_id, paused=True):
        dag = self.dags[dag_id]
        dag.paused = paused
        self._record(Event("patch_dag", now(), dag_id, owner="admin"))
        for run in dag.runs.values():
            self._rerun_soon(run)

    def clear(self, run, tasks):
        for task in tasks:
            if task.state in ("success", "failed"):
                task.earlier_tries += (replace(task),)
            task.max_tries = task.try_number
            self._move_task(task, "none", now())
        if tasks:
            run.start = run.end = None
            self._move_run(run, "queued", now())
            self._rerun_soon(run)
        self._record(Event("post_clear_task_instances", now(), run.dag.dag_id, run.run_id, owner="admin"))

    def _rerun_soon(self, run):
        def rerun():
            if run.state == "queued" and not run.dag.paused:
                self._play(run, now(), timedelta(), fails=run.after_clear == "failed")

        if run.state == "queued":
            asyncio.get_running_loop().call_later(self.rerun_seconds, rerun)

    def _add_run(self, dag_id, run_id, seconds_ago, widths, errors, after_clear):
        if dag_id not in self.dags:
            self.add_dag(dag_id)
        dag = self.dags[dag_id]
        dag.mapped |= {task_id for task_id, width in widths.items() if width}
        start = now() - timedelta(seconds=seconds_ago) - TASK_TIME * len(dag.task_ids)
        run_id = run_id or f"{'scheduled' if dag.schedule else 'manual'}__{start.isoformat()}"
        assert run_id not in dag.runs, f"{dag_id} already has the run {run_id}"
        assert set(widths) <= set(dag.task_ids), f"{dag_id} has only the tasks {dag.task_ids}"
        run = dag.runs[run_id] = Run(
            dag=dag,
            run_id=run_id,
            state="queued",
            logical_date=start,
            start=None,
            end=None,
            updated=start,
            after_clear=after_clear,
        )
        self.runs.add(run)
        for task_id in dag.task_ids:
            for index in range(widths.get(task_id, 0)) or (-1,):
                task = run.tasks[task_id, index] = TaskInstance(
                    run=run,
                    task_id=task_id,
                    map_index=index,
                    updated=start,
                    error=errors.get((task_id, index)),
                )
                self.tasks.add(task)
                run.by_state.add(task)
        self._play(run, now() - timedelta(seconds=seconds_ago), TASK_TIME, fails=True)
        return run_id

    def _play(self, run, end, task_time, fails):
        """Runs every task that has no state, so that the last one to run ends at `end`."""
        steps = [[task for task in run.tasks.values() if task.task_id == each] for each in run.dag.task_ids]
        breaks = (place for place, step in enumerate(steps, 1) if fails and any(task.error for task in step))
        moment = run.start = end - task_time * next(breaks, len(steps))
        blocked = False
        for step in steps:
            finish = moment if blocked else moment + task_time
            for task in (task for task in step if task.state == "none"):
                state = "upstream_failed" if blocked else "failed" if fails and task.error else "success"
                task.start, task.end = moment, finish
                self._move_task(task, state, finish)
                if not blocked:
                    task.try_number += 1
                    place = (run.dag.dag_id, run.run_id, task.task_id, task.map_index, task.try_number)
                    self._record(Event(state, finish, *place))
            blocked = blocked or any(task.state != "success" for task in step)
            moment = finish
        run.end = end
        self._move_run(run, "failed" if blocked else "success", end)

    def _move_task(self, task, state, when):
        for index in (self.tasks, task.run.by_state):
            index.remove(task)
        task.state, task.updated = state, when
        for index in (self.tasks, task.run.by_state):
            index.add(task)

    def _move_run(self, run, state, when):
        self.runs.remove(run)
        run.state, run.updated = state, when
        self.runs.add(run)

    def _record(self, event):
        for key in (None, event.dag_id):
            insort(self.events[key], event, key=attrgetter("when"))
