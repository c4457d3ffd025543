"""One method for each kind of request. A method returns JSON, or raises `MissingError` for a 404."""

import json
from bisect import bisect_left
from collections import Counter
from operator import attrgetter as field

from aiohttp import web

from tests.support.simulated import shapes

_RUN = "/dags/{dag_id}/dagRuns/{run_id}"
_TASK = _RUN + "/taskInstances/{task_id}"
_INDEX = r"/{map_index:-?\d+}"
ROUTES = [
    ("GET", "/version", "version"),
    ("GET", "/monitor/health", "health"),
    ("GET", "/dags", "dags"),
    ("GET", "/dags/{dag_id}", "dag"),
    ("GET", "/dags/{dag_id}/details", "details"),
    ("GET", "/dags/{dag_id}/tasks", "tasks"),
    ("GET", "/dagSources/{dag_id}", "source"),
    ("GET", "/dags/{dag_id}/dagRuns", "runs"),
    ("GET", _RUN, "run"),
    ("GET", _RUN + "/taskInstances", "task_instances"),
    *(("GET", _TASK + index, "task_instance") for index in ("", _INDEX)),
    *(("GET", _TASK + index + "/tries", "tries") for index in ("", _INDEX)),
    *(("GET", _TASK + index + "/dependencies", "dependencies") for index in ("", _INDEX)),
    ("GET", _TASK + "/logs/{try_number}", "log"),
    ("GET", "/eventLogs", "events"),
    ("GET", "/importErrors", "import_errors"),
    ("GET", "/dagWarnings", "warnings"),
    ("GET", "/providers", "providers"),
    ("GET", "/pools", "pools"),
    ("GET", "/assets", "assets"),
    ("GET", "/backfills", "backfills"),
    ("POST", "/dags/~/dagRuns/list", "runs_batch"),
    ("POST", "/dags/~/dagRuns/~/taskInstances/list", "task_instances_batch"),
    ("PATCH", "/dags/{dag_id}", "pause"),
    ("PATCH", _RUN, "note"),
    ("POST", "/dags/{dag_id}/clearTaskInstances", "clear"),
]


class MissingError(Exception):
    pass


class Endpoints:
    def __init__(self, world):
        self._world = world
        self.writes = Counter()

    def version(self, _asked):
        return {"version": shapes.VERSION, "git_version": None}

    def health(self, _asked):
        return shapes.health(self._world.scheduler_healthy)

    def dags(self, asked):
        pattern, paused = asked.one("dag_id_pattern", "").lower(), asked.flag("paused")
        fresh_only = asked.flag("exclude_stale", default=True)
        dags = [
            dag
            for dag in self._world.dags.values()
            if pattern in dag.dag_id.lower()
            and paused in (None, dag.paused)
            and not (fresh_only and dag.import_error)
        ]
        dags = asked.matching(dags, last_dag_run_state=_last_run_state)
        return asked.page("dags", asked.ordered(dags, dag_id=field("dag_id")), shapes.dag)

    def dag(self, _asked, dag_id):
        return shapes.dag(self._dag(dag_id))

    def details(self, _asked, dag_id):
        return shapes.details(self._dag(dag_id))

    def source(self, asked, dag_id):
        if asked.one("version_number", "1") != "1":
            raise MissingError(f"that version of {dag_id}")
        return shapes.source(self._dag(dag_id))

    def tasks(self, _asked, dag_id):
        dag = self._dag(dag_id)
        return {
            "tasks": [shapes.task(dag, each) for each in dag.task_ids],
            "total_entries": len(dag.task_ids),
        }

    def runs(self, asked, dag_id):
        if among := asked.all("dag_ids"):
            dags = (self._world.dags[each] for each in among if each in self._world.dags)
            runs = asked.matching([run for dag in dags for run in dag.runs.values()], state=field("state"))
        elif dag_id == "~":
            runs = self._world.runs.select(asked.all("state"), asked.time("updated_at_gte"))
        else:
            runs = asked.matching(self._dag(dag_id).runs.values(), state=field("state"))
        times = {**_TIMES, "run_after": field("logical_date"), "logical_date": field("logical_date")}
        runs = asked.ordered(asked.within(runs, **times), id=field("serial"), **times)
        return asked.page("dag_runs", runs, shapes.run)

    def runs_batch(self, asked, body):
        asked.add_batch(body)
        return self.runs(asked, "~")

    def run(self, _asked, dag_id, run_id):
        return shapes.run(self._run(dag_id, run_id))

    def task_instances(self, asked, dag_id, run_id):
        if dag_id == "~":
            indexes = [self._world.tasks]
        elif run_id == "~":
            indexes = [run.by_state for run in self._dag(dag_id).runs.values()]
        else:
            indexes = [self._run(dag_id, run_id).by_state]
        states, since = asked.all("state"), asked.time("updated_at_gte")
        tasks = [task for index in indexes for task in index.select(states, since)]
        tasks = asked.matching(
            tasks, task_id=field("task_id"), map_index=field("map_index"), pool=lambda _: "default_pool"
        )
        times = {**_TIMES, "run_after": field("run.logical_date"), "logical_date": field("run.logical_date")}
        tasks = asked.ordered(
            asked.within(tasks, **times), id=field("serial"), map_index=field("map_index"), **times
        )
        return asked.page("task_instances", tasks, shapes.task_instance)

    def task_instances_batch(self, asked, body):
        asked.add_batch(body)
        return self.task_instances(asked, asked.one("dag_ids", "~"), asked.one("dag_run_ids", "~"))

    def task_instance(self, _asked, **place):
        return shapes.task_instance(self._task(**place))

    def tries(self, asked, map_index=None, **place):
        tries = _tries(self._task(map_index=map_index or asked.one("map_index", -1), **place))
        return {"task_instances": [shapes.one_try(each) for each in tries], "total_entries": len(tries)}

    def dependencies(self, asked, map_index=None, **place):
        self._task(map_index=map_index or asked.one("map_index", -1), **place)
        return {"dependencies": []}

    def log(self, asked, try_number, **place):
        asked.all("full_content")  # the whole log comes with it or without
        for each in _tries(self._task(map_index=asked.one("map_index", -1), **place)):
            if each.try_number == int(try_number) > 0:
                lines = "".join(json.dumps(record) + "\n" for record in shapes.log(each))
                return web.Response(text=lines, content_type="application/x-ndjson")
        raise MissingError(f"try {try_number}")

    def events(self, asked):
        events = self._world.events.get(asked.one("dag_id"), [])
        if after := asked.time("after"):
            events = events[bisect_left(events, after, key=field("when")) :]
        events = asked.matching(events, run_id=field("run_id"), included_events=field("name"))
        events = asked.ordered(events, event_log_id=field("serial"), when=field("when"))
        return asked.page("event_logs", events, shapes.event)

    def import_errors(self, asked):
        broken = [dag for dag in self._world.dags.values() if dag.import_error]
        broken = asked.ordered(broken, id=field("serial"), import_error_id=field("serial"))
        return asked.page("import_errors", broken, shapes.import_error)

    def pools(self, asked):
        return asked.page("pools", [shapes.default_pool()], dict)

    def providers(self, asked):
        return _nothing(asked, "providers")

    def warnings(self, asked):
        return _nothing(asked, "dag_warnings")

    def assets(self, asked):
        return _nothing(asked, "assets")

    def backfills(self, asked):
        return _nothing(asked, "backfills")

    def pause(self, asked, body, dag_id):
        asked.all("update_mask")
        dag = self._dag(dag_id)
        self._world.pause(dag_id, body["is_paused"])
        self.writes["pause" if dag.paused else "unpause", dag_id] += 1
        return shapes.dag(dag)

    def note(self, asked, body, dag_id, run_id):
        asked.all("update_mask")
        run = self._run(dag_id, run_id)
        asked.unused |= set(body) - {"note"}
        run.note = body.get("note", run.note)
        self.writes["note", dag_id, run_id] += 1
        return shapes.run(run)

    def clear(self, _asked, body, dag_id):
        run = self._run(dag_id, body["dag_run_id"])
        tasks = [task for task in run.tasks.values() if _is_chosen(task, body)]
        if not body.get("dry_run", True):
            self._world.clear(run, tasks)
            self.writes["clear", dag_id, run.run_id] += 1
        listed = [shapes.task_instance(task) for task in tasks]
        nothing_more = dict.fromkeys(("total_entries_limit", "next_cursor", "previous_cursor"))
        return {"task_instances": listed, "total_entries": len(tasks), **nothing_more}

    def _dag(self, dag_id):
        return _find(self._world.dags, dag_id)

    def _run(self, dag_id, run_id):
        return _find(self._dag(dag_id).runs, run_id)

    def _task(self, dag_id, run_id, task_id, map_index=-1):
        return _find(self._run(dag_id, run_id).tasks, (task_id, int(map_index)))


_TIMES = {"start_date": field("start"), "end_date": field("end"), "updated_at": field("updated")}


def _find(rows, key):
    if key not in rows:
        raise MissingError(key)
    return rows[key]


def _nothing(asked, key):
    asked.unused.clear()  # no filter changes an empty list
    return asked.page(key, [], dict)


def _tries(task):
    return [*task.earlier_tries, task]


def _is_chosen(task, body):
    if body.get("only_failed", True) and task.state not in ("failed", "upstream_failed"):
        return False
    if not (named := body.get("task_ids")):
        return True
    if task.task_id in named or [task.task_id, task.map_index] in named:
        return True
    order = task.run.dag.task_ids
    upstream = order[: order.index(task.task_id)] if body.get("include_downstream") else []
    return any((each if isinstance(each, str) else each[0]) in upstream for each in named)


def _last_run_state(dag):
    return max(dag.runs.values(), key=field("logical_date")).state if dag.runs else None
