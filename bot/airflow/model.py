"""What Airflow knows, in one vocabulary for versions 2 and 3. Every time is aware of its zone."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bot.airflow import UNMAPPED as UNMAPPED

ACTIVE_RUN_STATES = ("queued", "running")
RUN_STATES = (*ACTIVE_RUN_STATES, "success", "failed")
AWAITING_INPUT = "awaiting_input"  # from 3.3
SETTLED_TASK_STATES = ("none", "success", "failed", "skipped", "upstream_failed", "removed")
# Those that every release has. A list of them also holds tasks in any other state that is not settled.
UNDER_WAY_STATES = (
    "running",
    "queued",
    "scheduled",
    "deferred",
    "up_for_reschedule",
    "up_for_retry",
    "restarting",
)

# A run that is deleted and made again appends to the old one's log.
_START_OF_TRY = re.compile(r" - (?:Starting attempt \d|DAG bundles loaded)")
_END_OF_TRY = re.compile(
    r"arking task as (?:SUCCESS|SKIPPED|FAILED|UP_FOR_RETRY)|Task exited with return code (?!0|100\b)"
    r"|Process terminated by signal|final_state=.{0,25}(?i:success|skipped|failed|up_for_retry)"
    r"|Task failed with exception.*\nTraceback .*\n(?:[ \t].*\n)*+\S"
)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    dependencies: bool
    heartbeat_events: bool
    dag_versions: bool
    backfills: bool
    reparse: bool
    clear_map_index: bool
    clear_running_task: bool
    clear_on_latest: bool = False
    required_actions: bool = False
    trigger_data_interval: bool


@dataclass(frozen=True, kw_only=True)
class Server:
    version: str
    major: int
    capabilities: Capabilities


@dataclass(frozen=True, kw_only=True)
class Component:
    name: Literal["database", "scheduler", "dag-processor", "triggerer"]
    healthy: bool
    last_heartbeat: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Schedule:
    kind: Literal["none", "once", "cron", "interval", "assets", "continuous", "other"]
    summary: str = ""
    cron: str | None = None
    interval: timedelta | None = None

    @property
    def is_partitioned(self) -> bool:
        return self.summary == "Partitioned Asset"


@dataclass(frozen=True, kw_only=True)
class NextRun:
    logical_date: datetime | None = None
    interval_start: datetime | None = None
    interval_end: datetime | None = None
    run_after: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Dag:
    dag_id: str
    file: str  # as import errors spell it: relative to the bundle from 3.1, absolute before
    bundle: str | None = None
    bundle_version: str | None = None
    file_token: str | None = None
    is_paused: bool = False
    is_stale: bool = False
    has_import_errors: bool = False
    last_parsed: datetime | None = None
    parse_duration: timedelta | None = None
    schedule: Schedule
    next_run: NextRun = NextRun()
    max_active_runs: int | None = None
    max_active_tasks: int | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    allows_manual_runs: bool = True  # False when `allowed_run_types` (from 3.2) leaves them out

    @property
    def fails_to_parse(self) -> bool:
        """Airflow then schedules nothing of it."""
        return self.is_stale or self.has_import_errors


@dataclass(frozen=True, kw_only=True)
class AssetCondition:
    """One asset (`uri` is set), or all or any of several conditions."""

    uri: str | None = None  # or the name, for an alias or a reference by name
    is_alias: bool = False
    needs: Literal["all", "any"] = "all"
    parts: tuple["AssetCondition", ...] = ()


@dataclass(frozen=True, kw_only=True)
class DagDetails:
    start_date: datetime | None = None
    end_date: datetime | None = None
    timezone: str = "UTC"  # an IANA name, or an offset such as +05:30
    catchup: bool = False
    run_timeout: timedelta | None = None
    assets: AssetCondition | None = None
    version: int | None = None
    bundle_version: str | None = None  # the DAG's present commit; None unless its bundle has versions
    bundle_url: str | None = None  # the page of a commit on the bundle's host
    has_old_timetable: bool = False  # before 2.8, clock changes and unpauses were handled otherwise


@dataclass(frozen=True, kw_only=True)
class Task:
    task_id: str
    operator: str = ""
    downstream: tuple[str, ...] = ()
    trigger_rule: str = "all_success"
    start_date: datetime | None = None
    end_date: datetime | None = None
    retries: int = 0
    retry_delay: timedelta | None = None
    backs_off: bool = False  # each further delay is longer
    execution_timeout: timedelta | None = None
    depends_on_past: bool = False
    wait_for_downstream: bool = False
    pool: str = "default_pool"
    is_mapped: bool = False

    @property
    def waits_for_the_past(self) -> bool:
        return self.depends_on_past or self.wait_for_downstream


@dataclass(frozen=True, kw_only=True)
class Run:
    dag_id: str
    run_id: str
    state: str
    run_type: str  # scheduled, manual, backfill, asset or (by a task, on Airflow 3) triggered
    logical_date: datetime | None = None
    interval_start: datetime | None = None
    interval_end: datetime | None = None
    run_after: datetime  # when it became due; Airflow 2 has no such field, so it is derived there
    queued_at: datetime | None = None
    start: datetime | None = None
    end: datetime | None = None
    note: str | None = None
    conf_keys: tuple[str, ...] = ()  # the values may be secret, and are never kept
    version: int | None = None
    bundle_version: str | None = None  # the commit that its tasks run, and that a plain retry runs again

    @property
    def data_date(self) -> datetime:
        """Its logical date, or its due time if it has none."""
        return self.logical_date or self.run_after


@dataclass(frozen=True, kw_only=True)
class TaskInstance:
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = UNMAPPED
    state: str  # "none" when Airflow has not yet given it one
    try_number: int = 0
    max_tries: int = 0
    operator: str = ""
    pool: str = "default_pool"
    pool_slots: int = 1
    queue: str | None = None
    executor: str | None = None  # only when the DAG chose one
    hostname: str | None = None
    logical_date: datetime | None = None
    queued_at: datetime | None = None
    start: datetime | None = None
    end: datetime | None = None
    version: int | None = None
    external_dag_id: str | None = None  # what it waits for or triggers, once it has started
    external_task_ids: tuple[str, ...] = ()
    external_task_group: str | None = None
    triggers_a_run: bool = False
    map_label: str | None = None  # from `map_index_template`
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class RequiredAction:
    """The question of a human-in-the-loop task."""

    task_id: str
    map_index: int = UNMAPPED
    subject: str
    options: tuple[str, ...] = ()
    assigned_users: tuple[str, ...] = ()
    asked_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Dependency:
    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Event:
    """A row of the event log. `name` is Airflow 3's spelling on both versions."""

    event_id: int
    name: str
    when: datetime
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int | None = None
    try_number: int | None = None
    owner: str | None = None
    extra: str = ""


EditedKind = Literal["connection", "variable", "pool"]


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Someone changed a connection, a variable or a pool."""

    kind: EditedKind
    names: tuple[str, ...]  # empty where the event does not say which
    verb: str  # created, edited or deleted
    when: datetime
    owner: str | None = None


@dataclass(frozen=True, kw_only=True)
class BrokenFile:
    """An import error."""

    error_id: int
    file: str
    bundle: str | None = None
    last_seen: datetime
    trace: str


@dataclass(frozen=True, kw_only=True)
class DagWarning:
    dag_id: str
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Pool:
    name: str
    slots: int
    open_slots: int
    occupied_slots: int
    waiting_slots: int = 0
    include_deferred: bool = False


@dataclass(frozen=True, kw_only=True)
class Asset:
    uri: str
    name: str
    asset_id: int
    producers: tuple[tuple[str, str], ...] = ()  # DAG and task
    consumers: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AssetEvent:
    when: datetime
    dag_id: str | None = None
    run_id: str | None = None
    partition_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskLog:
    text: str  # condensed and masked
    complete: bool  # false when a limit on bytes or time ended the read

    @property
    def has_ending(self) -> bool:
        """Whether Airflow's last word on the try is in it. If not, more may be on its way to storage."""
        return bool(_END_OF_TRY.search(_START_OF_TRY.split(self.text)[-1]))


def indexed_name(task_id: str, map_index: int) -> str:
    return task_id if map_index == UNMAPPED else f"{task_id}[{map_index}]"
