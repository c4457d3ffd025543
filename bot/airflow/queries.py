"""Everything that can be asked of Airflow."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.airflow import inputs, model
from bot.airflow.dag_source import masked_source
from bot.airflow.model import UNMAPPED
from bot.core.errors import UserError
from bot.evidence.query import Answer, Gap, Item, Mask, Page, Query

AIRFLOW = "airflow"
MOST_ROWS = 2000  # a query with this limit wants the whole list
DAG_SWITCHED = "patch_dag"  # the event of a pause or an unpause
MARKS = ("patch_task_instance", "patch_dag_run")  # the events of a state that is set by hand


class AirflowUnreachableError(UserError):
    """Airflow is down or too slow, or something else answers in its place."""


class LoginError(UserError):
    """Airflow refuses the login itself, as opposed to one permission."""


class AirflowQuery(Query[Answer]):
    source = AIRFLOW


class _NoLogText(AirflowQuery[Answer]):
    """For answers with no log or source text, which a recording keeps whatever `excerpts` says."""

    def masked(self, answer: Answer, mask: Mask) -> Answer:
        return answer

    def without_text(self, answer: Answer) -> Answer:
        return answer


@dataclass(frozen=True)
class GetServer(_NoLogText[model.Server]):
    recorded_as = "GetServer"
    gap = None


@dataclass(frozen=True)
class GetHealth(_NoLogText[tuple[model.Component, ...]]):
    """A component that has never run is left out."""

    recorded_as = "GetHealth"
    gap = Gap("Airflow's health", "a dead scheduler would go unnoticed")


@dataclass(frozen=True)
class GetDag(_NoLogText[model.Dag]):
    recorded_as = "GetDag"
    gap = Gap("a DAG that this one waits for", "the chain may end too soon")

    dag_id: str


@dataclass(frozen=True)
class GetDetails(_NoLogText[model.DagDetails]):
    recorded_as = "GetDetails"
    gap = Gap("the DAG's details", "its start date, catchup and run timeout are not known")

    dag_id: str


@dataclass(frozen=True)
class GetSource(AirflowQuery[str]):
    """The DAG's file, masked; the latest version unless one is named."""

    recorded_as = "GetSource"
    gap = Gap("the DAG's source", "no line of it can be shown or compared")

    dag_id: str
    version: int | None = None

    def masked(self, answer: str, mask: Mask) -> str:
        return mask(answer)


@dataclass(frozen=True)
class GetPresentSource(AirflowQuery[str]):
    """The DAG's file as Airflow last parsed it, masked. The token saves Airflow 2 a request."""

    recorded_as = "GetPresentSource"
    gap = None  # the line about what changed says it

    dag_id: str
    file_token: str | None = None

    def masked(self, answer: str, mask: Mask) -> str:
        return masked_source(answer, mask)


@dataclass(frozen=True, kw_only=True)
class ListDags(_NoLogText[Page[model.Dag]]):
    """Ordered by id, stale DAGs included."""

    recorded_as = "ListDags"
    gap = Gap("the list of DAGs", "other DAGs cannot be suggested or compared")

    containing: str | None = None
    paused: bool | None = None
    last_run_failed: bool = False  # Airflow 2 has no such filter, and lists the others too
    offset: int = 0
    limit: int = 100


@dataclass(frozen=True)
class ListTasks(_NoLogText[tuple[model.Task, ...]]):
    recorded_as = "ListTasks"
    gap = Gap("the DAG's tasks", "their order and settings are not known")

    dag_id: str


@dataclass(frozen=True)
class GetRun(_NoLogText[model.Run]):
    recorded_as = "GetRun"
    gap = Gap("a run", "its dates are not known")

    dag_id: str
    run_id: str

    def masked(self, answer: model.Run, mask: Mask) -> model.Run:
        return replace(answer, note=None)


@dataclass(frozen=True, kw_only=True)
class ListRuns(_NoLogText[Page[model.Run]]):
    """Newest first. Without `dag_id` it covers every DAG. An unknown DAG is missing on 3, and empty on 2."""

    recorded_as = "ListRuns"
    gap = Gap("runs", "a failed or late one may be missed")

    dag_id: str | None = None
    states: tuple[str, ...] = ()
    updated_since: datetime | None = None
    logical_from: datetime | None = None
    logical_to: datetime | None = None
    ended_since: datetime | None = None
    ended_before: datetime | None = None
    among: tuple[str, ...] = ()  # several DAGs, in place of `dag_id`; not with `updated_since`
    limit: int = 100

    def masked(self, answer: Page[model.Run], mask: Mask) -> Page[model.Run]:
        return _changed(answer, lambda each: replace(each, note=None))

    @property
    def wants_whole_list(self) -> bool:
        return self.limit == MOST_ROWS


@dataclass(frozen=True, kw_only=True)
class ListTaskInstances(_NoLogText[Page[model.TaskInstance]]):
    """In no promised order. Without `dag_id` or `run_id` it covers every DAG or run.

    An unknown run is missing on Airflow 3, and an empty list on 2.
    """

    recorded_as = "ListTaskInstances"
    gap = Gap("task instances", "a failed or waiting task may be missed")

    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    states: tuple[str, ...] = ()
    pool: str | None = None
    queue: str | None = None
    updated_since: datetime | None = None
    updated_before: datetime | None = None
    started_since: datetime | None = None
    ended_since: datetime | None = None
    ended_before: datetime | None = None
    limit: int = 100

    def masked(self, answer: Page[model.TaskInstance], mask: Mask) -> Page[model.TaskInstance]:
        return _changed(answer, lambda each: replace(each, note=None))

    def without_text(self, answer: Page[model.TaskInstance]) -> Page[model.TaskInstance]:
        return _changed(answer, lambda each: replace(each, map_label=None))

    @property
    def is_for_under_way(self) -> bool:
        return self.states == model.UNDER_WAY_STATES

    def selects(self, state: str) -> bool:
        if self.is_for_under_way:
            return state not in model.SETTLED_TASK_STATES
        return not self.states or state in self.states

    @property
    def wants_whole_list(self) -> bool:
        return self.is_for_under_way or self.limit == MOST_ROWS


@dataclass(frozen=True)
class ListRequiredActions(AirflowQuery[Page[model.RequiredAction]]):
    """The questions that a run's tasks have asked, and nobody has answered."""

    recorded_as = "ListRequiredActions"
    gap = Gap("questions that wait for a person", "none can be shown")

    dag_id: str
    run_id: str

    def masked(self, answer: Page[model.RequiredAction], mask: Mask) -> Page[model.RequiredAction]:
        return _changed(
            answer,
            lambda each: replace(each, subject=mask(each.subject), options=tuple(map(mask, each.options))),
        )

    def without_text(self, answer: Page[model.RequiredAction]) -> Page[model.RequiredAction]:
        return _changed(answer, lambda each: replace(each, subject="", options=()))


@dataclass(frozen=True)
class TaskInstanceQuery(AirflowQuery[Answer]):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = UNMAPPED


@dataclass(frozen=True)
class GetTaskInstance(TaskInstanceQuery[model.TaskInstance], _NoLogText[model.TaskInstance]):
    recorded_as = "GetTaskInstance"
    gap = Gap("a task instance", "its state is not known")

    def masked(self, answer: model.TaskInstance, mask: Mask) -> model.TaskInstance:
        return replace(answer, note=None)

    def without_text(self, answer: model.TaskInstance) -> model.TaskInstance:
        return replace(answer, map_label=None)


@dataclass(frozen=True)
class ListDependencies(
    TaskInstanceQuery[tuple[model.Dependency, ...]], _NoLogText[tuple[model.Dependency, ...]]
):
    """What keeps a task from being scheduled."""

    recorded_as = "ListDependencies"
    gap = Gap("Airflow's own reason for a wait", "that reason is inferred")

    def masked(self, answer: tuple[model.Dependency, ...], mask: Mask) -> tuple[model.Dependency, ...]:
        return tuple(replace(each, reason=mask(each.reason)) for each in answer)


@dataclass(frozen=True)
class GetLog(TaskInstanceQuery[model.TaskLog]):
    recorded_as = "GetLog"
    gap = Gap("a task's log", "the error in it is not known")

    try_number: int = 1
    finished: bool = True  # only a finished try's log may be cached
    # Tells the try from one of a deleted run with the same id, for the cache alone.
    ended: datetime | None = field(default=None, compare=False)
    is_green: bool = field(default=False, compare=False)

    def not_checked(self) -> Gap | None:
        return (
            Gap("green tasks' logs", "an error that one swallowed is not seen") if self.is_green else self.gap
        )

    def masked(self, answer: model.TaskLog, mask: Mask) -> model.TaskLog:
        return replace(answer, text=mask(answer.text))


@dataclass(frozen=True)
class GetCompiledSql(TaskInstanceQuery[str]):
    """The SQL that Cosmos keeps among the rendered fields of the latest try. Empty if there is none."""

    recorded_as = "GetCompiledSql"
    gap = None  # the log holds the cause

    def masked(self, answer: str, mask: Mask) -> str:
        return mask(answer)


@dataclass(frozen=True, kw_only=True)
class ListEvents(_NoLogText[Page[model.Event]]):
    """Newest first."""

    recorded_as = "ListEvents"
    gap = Gap("the event log", "a zombie, or a change made by hand, cannot be confirmed")

    dag_id: str | None = None
    run_id: str | None = None
    names: tuple[str, ...] = ()
    since: datetime | None = None
    limit: int = 100

    def masked(self, answer: Page[model.Event], mask: Mask) -> Page[model.Event]:
        return _changed(answer, lambda each: replace(each, extra=mask(each.extra)))

    def not_checked(self) -> Gap | None:
        if DAG_SWITCHED in self.names:
            return Gap("the event log", "it is not known who paused the DAG")
        # Asked for every healthy DAG, and on Airflow 2 only an admin may read them. Logs stand in.
        return None if self.names == MARKS else self.gap


@dataclass(frozen=True)
class ListEdits(_NoLogText[Page[model.Edit]]):
    """Newest first."""

    recorded_as = "ListEdits"
    gap = None

    since: datetime


@dataclass(frozen=True)
class ListProviders(_NoLogText[dict[str, str]]):
    """The version of each package, as the API server has it."""

    recorded_as = "ListProviders"
    gap = None


@dataclass(frozen=True)
class GetFields(TaskInstanceQuery[dict[str, str]]):
    """A task's rendered fields, queue and executor settings."""

    recorded_as = "GetFields"
    gap = None

    def masked(self, answer: dict[str, str], mask: Mask) -> dict[str, str]:
        return inputs.masked(answer, mask)


@dataclass(frozen=True)
class GetConf(AirflowQuery[dict[str, str]]):
    recorded_as = "GetConf"
    gap = None

    dag_id: str
    run_id: str

    def masked(self, answer: dict[str, str], mask: Mask) -> dict[str, str]:
        return inputs.masked(answer, mask)


@dataclass(frozen=True)
class ListBrokenFiles(AirflowQuery[Page[model.BrokenFile]]):
    recorded_as = "ListBrokenFiles"
    gap = Gap("import errors", "the fault in a broken file cannot be shown")

    limit: int = 1000

    def masked(self, answer: Page[model.BrokenFile], mask: Mask) -> Page[model.BrokenFile]:
        return _changed(answer, lambda each: replace(each, trace=mask(each.trace)))

    def without_text(self, answer: Page[model.BrokenFile]) -> Page[model.BrokenFile]:
        return _changed(answer, lambda each: replace(each, trace=""))

    @property
    def wants_whole_list(self) -> bool:
        return True


@dataclass(frozen=True)
class ListWarnings(AirflowQuery[Page[model.DagWarning]]):
    recorded_as = "ListWarnings"
    gap = Gap("DAG warnings", "a missing pool may be missed")

    dag_id: str | None = None

    def masked(self, answer: Page[model.DagWarning], mask: Mask) -> Page[model.DagWarning]:
        return _changed(answer, lambda each: replace(each, message=mask(each.message)))

    def without_text(self, answer: Page[model.DagWarning]) -> Page[model.DagWarning]:
        return _changed(answer, lambda each: replace(each, message=""))

    @property
    def wants_whole_list(self) -> bool:
        return True


@dataclass(frozen=True)
class ListPools(_NoLogText[tuple[model.Pool, ...]]):
    recorded_as = "ListPools"
    gap = Gap("pools", "a full or missing pool may be missed")


@dataclass(frozen=True, kw_only=True)
class ListAssets(_NoLogText[Page[model.Asset]]):
    recorded_as = "ListAssets"
    gap = Gap("assets", "their producers and consumers are not known")

    dag_id: str | None = None  # those it produces or waits for
    containing: str | None = None

    @property
    def wants_whole_list(self) -> bool:
        return True


@dataclass(frozen=True)
class ListArrivedAssets(_NoLogText[tuple[str, ...]]):
    """URIs of the assets that were updated since the DAG's last run."""

    recorded_as = "ListArrivedAssets"
    gap = Gap("queued asset events", "it is not known which assets have arrived")

    dag_id: str


@dataclass(frozen=True)
class ListAssetEvents(_NoLogText[Page[model.AssetEvent]]):
    """Newest first."""

    recorded_as = "ListAssetEvents"
    gap = Gap("asset events", "an asset's last update is not known")

    asset_id: int
    limit: int = 10


AIRFLOW_QUERIES = (
    GetServer,
    GetHealth,
    GetDag,
    GetDetails,
    GetSource,
    ListDags,
    ListTasks,
    GetRun,
    ListRuns,
    ListTaskInstances,
    ListRequiredActions,
    GetTaskInstance,
    ListDependencies,
    GetLog,
    GetCompiledSql,
    ListEvents,
    GetPresentSource,
    ListEdits,
    ListProviders,
    GetFields,
    GetConf,
    ListBrokenFiles,
    ListWarnings,
    ListPools,
    ListAssets,
    ListArrivedAssets,
    ListAssetEvents,
)


def _changed(page: Page[Item], change: Callable[[Item], Item]) -> Page[Item]:
    return replace(page, items=tuple(map(change, page.items)))
