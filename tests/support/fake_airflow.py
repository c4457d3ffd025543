"""An Airflow in memory, as a Reader, that a test changes as its timeline goes on."""

from dataclasses import replace
from datetime import timedelta

from bot.airflow import model, queries
from bot.airflow.links import Links
from bot.airflow.queries import AirflowUnreachableError
from bot.airflow.versions import Release
from bot.core.clock import system_clock
from bot.diagnosis.changes.copies import ListCopies
from bot.evidence.query import Page, Query, Unreadable

_MISSING = Unreadable("missing", "Airflow answered HTTP 404")
_UNFINISHED = (
    "none",
    "scheduled",
    "queued",
    "running",
    "deferred",
    "restarting",
    "up_for_reschedule",
    "awaiting_input",
)
_NOT_STARTED = ("none", "scheduled", "queued")
_NEEDS = {queries.ListDependencies: "dependencies"}


class FakeAirflow:
    """`add_*` builds and stores a thing, `change` replaces fields of one, and both count as an update.

    Set `down` to True or to an error to raise. Add query classes to `forbidden`, or put any answer in
    `canned` under a query or its class. `asked` lists every query.
    """

    def __init__(self, clock=system_clock, version="3.3.2"):
        self.now = clock
        self.server = Release.parse(version).server
        self.links = Links("http://airflow.test", self.server.major)
        self.down = False
        self.forbidden = set()
        self.canned = {}
        self.asked = []
        self.unhealthy = set()  # names of components
        self.never_started = set()
        self.dags, self.details, self.sources, self.tasks = {}, {}, {}, {}  # by DAG
        self.runs = {}  # by DAG and run
        self.task_instances, self.dependencies = {}, {}  # by DAG, run, task and map index
        self.compiled_sql = {}  # likewise
        self.tries, self.logs = {}, {}  # by those and the try's number
        self.broken_files, self.pools = {}, {}  # by file; by name
        self.events, self.warnings, self.assets = [], [], []
        self.arrived_assets, self.asset_events = {}, {}  # by DAG; by asset id
        self.required_actions = {}  # by run id
        self.other_sources = {}  # by name, for the deployment that a test builds around it
        self.edits, self.providers = [], {}
        self.fields, self.confs = {}, {}  # by run and task; by run
        self._updated = {}
        self._dead = set()
        self.add_pool("default_pool", 128)

    def add_dag(self, dag_id, *, every=None, cron=None, tasks=(), source="", details=None, **fields):
        """`tasks` are Task objects, or ids to chain. With no `last_parsed`, it is always freshly parsed."""
        schedule = model.Schedule(kind="none")
        if every:
            schedule = model.Schedule(kind="interval", summary=str(every), interval=every)
        if cron:
            schedule = model.Schedule(kind="cron", summary=cron, cron=cron)
        usual = {"file": f"{dag_id}.py", "file_token": dag_id, "schedule": schedule, "max_active_runs": 16}
        self.details[dag_id] = details or model.DagDetails()
        self.sources[dag_id] = source
        self.tasks[dag_id] = tuple(
            model.Task(task_id=task, downstream=tuple(tasks[place + 1 : place + 2]))
            if isinstance(task, str)
            else task
            for place, task in enumerate(tasks)
        )
        return self.put(model.Dag(dag_id=dag_id, **usual | fields))

    def add_run(self, dag_id, state="success", run_id=None, *, took=timedelta(minutes=1), **fields):
        """A scheduled run that ended, or is under way, just now. Its DAG is added if need be."""
        if dag_id not in self.dags:
            self.add_dag(dag_id)
        due = fields.get("run_after") or fields.get("start") or self.now() - took
        start = None if state == "queued" else fields.get("start") or due
        usual = {
            "run_type": "scheduled",
            "logical_date": due,
            "run_after": due,
            "queued_at": due,
            "start": start,
            "end": None if state in model.ACTIVE_RUN_STATES else start + took,
        }
        run_id = run_id or f"scheduled__{due.isoformat()}"
        return self.put(model.Run(dag_id=dag_id, run_id=run_id, state=state, **usual | fields))

    def add_task(self, run, task_id, state="success", *, log=None, **fields):
        """A task instance that spans its run. Add it again with a higher `try_number` for a retry."""
        if all(task.task_id != task_id for task in self.tasks[run.dag_id]):
            self.tasks[run.dag_id] += (model.Task(task_id=task_id, is_mapped="map_index" in fields),)
        usual = {
            "try_number": 0 if state in ("none", "upstream_failed", "skipped") else 1,
            "logical_date": run.logical_date,
            "queued_at": None if state in ("none", "scheduled") else run.start,
            "start": None if state in _NOT_STARTED else run.start,
            "end": None if state in _UNFINISHED else run.end or self.now(),
        }
        ids = {"dag_id": run.dag_id, "run_id": run.run_id, "task_id": task_id}
        task = self.put(model.TaskInstance(**ids, state=state, **usual | fields))
        if log is not None:
            self.logs[*_key(task), task.try_number] = log
        return task

    def add_failure(self, dag_id, log="", task_id="load", run_id=None, **fields):
        """A run that has just failed because of one task, which is returned."""
        return self.add_task(self.add_run(dag_id, "failed", run_id), task_id, "failed", log=log, **fields)

    def add_event(self, name, about=None, **fields):
        """`about` is the DAG, run or task instance whose ids the event carries."""
        names = ("dag_id", "run_id", "task_id", "map_index", "try_number")
        usual = {"when": self.now(), **{name: getattr(about, name, None) for name in names}}
        self.events.append(model.Event(event_id=len(self.events) + 1, name=name, **usual | fields))
        return self.events[-1]

    def add_pool(self, name, slots, occupied=0, **fields):
        usual = {"open_slots": slots - occupied, "occupied_slots": occupied}
        self.pools[name] = model.Pool(name=name, slots=slots, **usual | fields)
        return self.pools[name]

    def break_file(self, file, trace):
        """An import error, and what it does to the file's DAGs."""
        known = self.broken_files.get(file)
        error_id = known.error_id if known else len(self._updated) + 1
        self.put(model.BrokenFile(error_id=error_id, file=file, last_seen=self.now(), trace=trace))
        self._mark_dags_in(file, is_stale=True, has_import_errors=True, last_parsed=self.now())
        return self.broken_files[file]

    def mend_file(self, file):
        del self.broken_files[file]
        self._mark_dags_in(file, is_stale=False, has_import_errors=False, last_parsed=None)

    def stop_heartbeats(self, task):
        """The task stays `running`, but is no longer updated."""
        self._dead.add(self.change(task))

    def change(self, thing, **fields):
        """Changes the stored DAG, run or task instance, even if `thing` is an older copy of it."""
        return self.put(replace(self._table_of(thing)[_key(thing)], **fields))

    def put(self, thing):
        self._table_of(thing)[_key(thing)] = thing
        self._updated[type(thing), _key(thing)] = self.now()
        if isinstance(thing, model.TaskInstance) and thing.try_number and thing.state != "none":
            self.tries[*_key(thing), thing.try_number] = thing
        return thing

    def count(self, kind=Query):
        return sum(isinstance(query, kind) for query in self.asked)

    async def read(self, query):
        if isinstance(query, ListCopies):  # asked of the bot's database, where a test has no other source
            return self.canned.get(query, ())
        self.asked.append(query)
        if self.down is True:
            raise AirflowUnreachableError("Cannot reach Airflow: the connection is refused.")
        if self.down:
            raise self.down
        kind = type(query)
        if kind in self.forbidden:
            return Unreadable("forbidden", "this login may not read it")
        if kind in _NEEDS and not getattr(self.server.capabilities, _NEEDS[kind]):
            return Unreadable("unsupported", f"Airflow {self.server.version} does not say")
        if query in self.canned or kind in self.canned:
            return self.canned.get(query, self.canned.get(kind))
        answer = _ANSWERS[kind](self, query)
        return _MISSING if answer is None else answer

    def _table_of(self, thing):
        tables = {model.Dag: self.dags, model.Run: self.runs, model.BrokenFile: self.broken_files}
        return tables.get(type(thing), self.task_instances)

    def _mark_dags_in(self, file, **fields):
        for dag in [dag for dag in self.dags.values() if dag.file == file]:
            self.change(dag, **fields)

    def _updated_at(self, thing):
        """The scheduler keeps touching a running run, and heartbeats a running task unless it is dead."""
        is_touched = thing.state == "running" and thing not in self._dead
        return self.now() if is_touched else self._updated[type(thing), _key(thing)]

    def _health(self, _):
        names = (
            "database",
            "scheduler",
            "triggerer",
            *(("dag-processor",) if self.server.major == 3 else ()),
        )
        return tuple(
            model.Component(
                name=name,
                healthy=name not in self.unhealthy,
                last_heartbeat=None if name in ("database", *self.unhealthy) else self.now(),
            )
            for name in dict.fromkeys((*names, *self.unhealthy))
            if name not in self.never_started
        )

    def _dag(self, dag_id):
        dag = self.dags.get(dag_id)
        return dag and replace(dag, last_parsed=dag.last_parsed or self.now())

    def _while_parsed(self, table, query):
        """Airflow 2 forgets a stale DAG's details and tasks."""
        is_forgotten = (
            self.server.major == 2 and query.dag_id in self.dags and self.dags[query.dag_id].is_stale
        )
        return None if is_forgotten else table.get(query.dag_id)

    def _dags(self, query):
        found = [
            self._dag(dag_id)
            for dag_id, dag in sorted(self.dags.items())
            if (query.containing or "").lower() in dag_id.lower() and query.paused in (None, dag.is_paused)
        ]
        if query.last_run_failed and self.server.major == 3:
            last = {
                run.dag_id: run.state for run in sorted(self.runs.values(), key=lambda run: run.run_after)
            }
            found = [dag for dag in found if last.get(dag.dag_id) == "failed"]
        return Page(tuple(found[query.offset : query.offset + query.limit]), len(found))

    def _runs(self, query):
        if self.server.major == 3 and query.dag_id not in (None, *self.dags):
            return None
        found = [
            run
            for run in self.runs.values()
            if _matches(query, run, "dag_id")
            and run.state in (query.states or (run.state,))
            and _within(self._updated_at(run), query.updated_since, None)
            and run.dag_id in (query.among or (run.dag_id,))
            and _within(run.end, query.ended_since, query.ended_before)
            and _within(run.logical_date, query.logical_from, query.logical_to)
        ]
        return _page(sorted(found, key=lambda run: run.run_after)[::-1], query.limit)

    def _task_instances(self, query):
        names_a_run = query.dag_id and query.run_id
        if self.server.major == 3 and names_a_run and (query.dag_id, query.run_id) not in self.runs:
            return None
        found = [
            task
            for task in self.task_instances.values()
            if _matches(query, task, "dag_id", "run_id", "task_id", "pool", "queue")
            and query.selects(task.state)
            and _within(self._updated_at(task), query.updated_since, query.updated_before)
            and _within(task.start, query.started_since, None)
            and _within(task.end, query.ended_since, query.ended_before)
        ]
        return _page(found, query.limit)

    def _log(self, query):
        key = (*_key(query), query.try_number)
        log = self.logs.get(key, "" if key in self.tries else None)
        return model.TaskLog(text=log, complete=True) if isinstance(log, str) else log

    def _events(self, query):
        found = [
            event
            for event in reversed(self.events)
            if _matches(query, event, "dag_id", "run_id")
            and event.name in (query.names or (event.name,))
            and _within(event.when, query.since, None)
        ]
        return _page(found, query.limit)

    def _assets(self, query):
        return _page(
            asset
            for asset in self.assets
            if query.dag_id in (None, *asset.consumers, *(dag_id for dag_id, _ in asset.producers))
            and (query.containing or "").lower() in asset.uri.lower()
        )

    def _asset_events(self, query):
        events = self.asset_events.get(query.asset_id, ())
        return _page(sorted(events, key=lambda event: event.when, reverse=True), query.limit)


def _key(thing):
    match thing:
        case model.Dag():
            return thing.dag_id
        case model.BrokenFile():
            return thing.file
        case model.Run():
            return thing.dag_id, thing.run_id
    return thing.dag_id, thing.run_id, thing.task_id, thing.map_index


def _matches(query, thing, *names):
    return all(getattr(query, name) in (None, getattr(thing, name)) for name in names)


def _within(when, first, last):
    if when is None:
        return first is None and last is None
    return (first or when) <= when <= (last or when)


def _page(items, limit=1000):
    items = tuple(items)
    return Page(items[:limit], len(items))


_ANSWERS = {
    queries.GetServer: lambda fake, _: fake.server,
    queries.GetHealth: FakeAirflow._health,
    queries.GetDag: lambda fake, query: fake._dag(query.dag_id),
    queries.GetDetails: lambda fake, query: fake._while_parsed(fake.details, query),
    queries.GetSource: lambda fake, query: fake.sources.get(query.dag_id),
    queries.GetPresentSource: lambda fake, query: fake.sources.get(query.dag_id),
    queries.ListEdits: lambda fake, query: _page(e for e in fake.edits[::-1] if e.when >= query.since),
    queries.ListProviders: lambda fake, _: dict(fake.providers),
    queries.GetFields: lambda fake, query: fake.fields.get((query.run_id, query.task_id), {}),
    queries.GetConf: lambda fake, query: fake.confs.get(query.run_id, {}),
    queries.ListDags: FakeAirflow._dags,
    queries.ListTasks: lambda fake, query: fake._while_parsed(fake.tasks, query),
    queries.GetRun: lambda fake, query: fake.runs.get((query.dag_id, query.run_id)),
    queries.ListRuns: FakeAirflow._runs,
    queries.ListTaskInstances: FakeAirflow._task_instances,
    queries.GetTaskInstance: lambda fake, query: fake.task_instances.get(_key(query)),
    queries.ListRequiredActions: lambda fake, query: _page(fake.required_actions.get(query.run_id, ())),
    queries.ListDependencies: lambda fake, query: tuple(fake.dependencies.get(_key(query), ())),
    queries.GetLog: FakeAirflow._log,
    queries.GetCompiledSql: lambda fake, query: fake.compiled_sql.get(_key(query), ""),
    queries.ListEvents: FakeAirflow._events,
    queries.ListBrokenFiles: lambda fake, query: _page(fake.broken_files.values(), query.limit),
    queries.ListWarnings: lambda fake, query: _page(w for w in fake.warnings if _matches(query, w, "dag_id")),
    queries.ListPools: lambda fake, _: tuple(fake.pools.values()),
    queries.ListAssets: FakeAirflow._assets,
    queries.ListArrivedAssets: lambda fake, query: tuple(fake.arrived_assets.get(query.dag_id, ())),
    queries.ListAssetEvents: FakeAirflow._asset_events,
}
