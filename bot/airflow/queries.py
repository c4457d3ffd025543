"""Everything that can be asked of Airflow. A query is a value, so its answer can be cached and recorded."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, Protocol, TypeVar

from bot.airflow import model
from bot.airflow.model import UNMAPPED, Page
from bot.core.errors import UserError

Answer = TypeVar("Answer")
Answer_co = TypeVar("Answer_co", covariant=True)


class AirflowUnreachableError(UserError):
    """Airflow is down or too slow, or something else answers in its place."""


class LoginError(UserError):
    """Airflow refuses the login itself, as opposed to one permission."""


@dataclass(frozen=True)
class Unreadable:
    """Why one query has no answer. `detail` is a clause for people: "this login may not read it"."""

    reason: Literal["missing", "forbidden", "unsupported", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True)
class Query(Generic[Answer_co]):
    pass


class Reader(Protocol):
    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        """Raises AirflowUnreachableError or LoginError when nothing at all can be read."""

    def now(self) -> datetime:
        """The time on Airflow's clock."""


@dataclass(frozen=True)
class GetServer(Query[model.Server]):
    pass


@dataclass(frozen=True)
class GetHealth(Query[tuple[model.Component, ...]]):
    """A component that has never run is left out."""


@dataclass(frozen=True)
class GetDag(Query[model.Dag]):
    dag_id: str


@dataclass(frozen=True)
class GetDetails(Query[model.DagDetails]):
    dag_id: str


@dataclass(frozen=True)
class GetSource(Query[str]):
    """The DAG's file, masked; the latest version unless one is named."""

    dag_id: str
    version: int | None = None


@dataclass(frozen=True, kw_only=True)
class ListDags(Query[Page[model.Dag]]):
    """Ordered by id, stale DAGs included."""

    containing: str | None = None
    paused: bool | None = None
    offset: int = 0
    limit: int = 100


@dataclass(frozen=True)
class ListTasks(Query[tuple[model.Task, ...]]):
    dag_id: str


@dataclass(frozen=True)
class GetRun(Query[model.Run]):
    dag_id: str
    run_id: str


@dataclass(frozen=True, kw_only=True)
class ListRuns(Query[Page[model.Run]]):
    """Newest first. Without `dag_id` it covers every DAG. An unknown DAG is missing on 3, and empty on 2."""

    dag_id: str | None = None
    states: tuple[str, ...] = ()
    updated_since: datetime | None = None
    logical_from: datetime | None = None
    logical_to: datetime | None = None
    limit: int = 100


@dataclass(frozen=True, kw_only=True)
class ListTaskInstances(Query[Page[model.TaskInstance]]):
    """In no promised order. Without `dag_id` or `run_id` it covers every DAG or run.

    An unknown run is missing on Airflow 3, and an empty list on 2.
    """

    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    states: tuple[str, ...] = ()
    pool: str | None = None
    updated_since: datetime | None = None
    updated_before: datetime | None = None
    started_since: datetime | None = None
    ended_since: datetime | None = None
    ended_before: datetime | None = None
    limit: int = 100

    @property
    def is_for_under_way(self) -> bool:
        return self.states == model.UNDER_WAY_STATES

    def selects(self, state: str) -> bool:
        if self.is_for_under_way:
            return state not in model.SETTLED_TASK_STATES
        return not self.states or state in self.states


@dataclass(frozen=True)
class ListRequiredActions(Query[Page[model.RequiredAction]]):
    """The questions that a run's tasks have asked, and nobody has answered."""

    dag_id: str
    run_id: str


@dataclass(frozen=True)
class TaskInstanceQuery(Query[Answer]):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = UNMAPPED


@dataclass(frozen=True)
class GetTaskInstance(TaskInstanceQuery[model.TaskInstance]):
    pass


@dataclass(frozen=True)
class ListTries(TaskInstanceQuery[tuple[model.TaskInstance, ...]]):
    """Oldest first."""


@dataclass(frozen=True)
class ListDependencies(TaskInstanceQuery[tuple[model.Dependency, ...]]):
    """What keeps a task from being scheduled."""


@dataclass(frozen=True)
class GetLog(TaskInstanceQuery[model.TaskLog]):
    try_number: int = 1
    finished: bool = True  # only a finished try's log may be cached
    # Tells the try from one of a deleted run with the same id, for the cache alone.
    ended: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class ListEvents(Query[Page[model.Event]]):
    """Newest first."""

    dag_id: str | None = None
    run_id: str | None = None
    names: tuple[str, ...] = ()
    since: datetime | None = None
    limit: int = 100


@dataclass(frozen=True)
class ListBrokenFiles(Query[Page[model.BrokenFile]]):
    limit: int = 1000


@dataclass(frozen=True)
class ListWarnings(Query[Page[model.DagWarning]]):
    dag_id: str | None = None


@dataclass(frozen=True)
class ListPools(Query[tuple[model.Pool, ...]]):
    pass


@dataclass(frozen=True, kw_only=True)
class ListAssets(Query[Page[model.Asset]]):
    dag_id: str | None = None  # those it produces or waits for
    containing: str | None = None


@dataclass(frozen=True)
class ListArrivedAssets(Query[tuple[str, ...]]):
    """URIs of the assets that were updated since the DAG's last run."""

    dag_id: str


@dataclass(frozen=True)
class ListAssetEvents(Query[Page[model.AssetEvent]]):
    """Newest first."""

    asset_id: int
    limit: int = 10
