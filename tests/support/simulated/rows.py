"""What Airflow's database would hold, and an index that keeps fleet-wide queries quick."""

from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from operator import attrgetter

_serials = count(1)
_position = attrgetter("updated", "serial")


def now():
    return datetime.now(UTC)


class ByState:
    """Rows of each state, in the order in which they last changed."""

    def __init__(self):
        self._rows = defaultdict(list)

    def add(self, row):
        insort(self._rows[row.state], row, key=_position)

    def remove(self, row):
        rows = self._rows[row.state]
        del rows[bisect_left(rows, _position(row), key=_position)]

    def select(self, states=(), since=None):
        chosen = []
        for state in states or list(self._rows):
            rows = self._rows[state]
            # Heartbeats keep whatever is running up to date.
            whole = since is None or state == "running"
            chosen += rows if whole else rows[bisect_left(rows, since, key=attrgetter("updated")) :]
        return chosen


@dataclass(eq=False, kw_only=True)
class Dag:
    dag_id: str
    task_ids: list[str]  # each is upstream of the next
    schedule: str | None
    paused: bool
    tags: list[str]
    owners: list[str]
    import_error: str | None = None
    commit: str | None = None
    mapped: set[str] = field(default_factory=set)
    runs: dict[str, "Run"] = field(default_factory=dict)
    serial: int = field(default_factory=_serials.__next__)

    @property
    def file(self):
        return f"{self.dag_id}.py"


@dataclass(eq=False, kw_only=True)
class Run:
    dag: Dag
    run_id: str
    state: str
    logical_date: datetime
    start: datetime | None
    end: datetime | None
    updated: datetime
    after_clear: str
    note: str | None = None
    tasks: dict[tuple[str, int], "TaskInstance"] = field(default_factory=dict)
    by_state: ByState = field(default_factory=ByState)
    serial: int = field(default_factory=_serials.__next__)


@dataclass(eq=False, kw_only=True)
class TaskInstance:
    run: Run
    task_id: str
    map_index: int
    updated: datetime
    state: str = "none"
    try_number: int = 0
    max_tries: int = 0
    start: datetime | None = None
    end: datetime | None = None
    error: str | None = None  # "Type: message", which its log shows whenever it fails
    earlier_tries: tuple["TaskInstance", ...] = ()
    serial: int = field(default_factory=_serials.__next__)


@dataclass(frozen=True)
class Event:
    name: str
    when: datetime
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None
    map_index: int | None = None
    try_number: int | None = None
    owner: str = "airflow"
    serial: int = field(default_factory=_serials.__next__)
