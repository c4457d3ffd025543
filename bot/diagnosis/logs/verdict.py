"""What reading a log yields."""

from dataclasses import dataclass, field
from typing import Literal

from bot.core.text import Text
from bot.diagnosis.findings import Confidence, Resource, RetryOutlook

Ending = Literal["success", "failure", "waiting", "cut-off", "no-log"]


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str
    source: str = ""  # Airflow 3 logs none


@dataclass(frozen=True)
class HandlerBug:
    """A second exception, from the team's code that was handling the first."""

    exception_type: str
    frame: Frame


@dataclass(frozen=True)
class AwaitedRun:
    """The runs of another DAG that a sensor asked for. With no task ids it waits for the whole run."""

    dag_id: str
    task_ids: tuple[str, ...]
    dates: tuple[str, ...]


@dataclass(frozen=True)
class DbtNode:
    """A model, test, seed, snapshot or source that dbt reports as failed."""

    kind: str
    name: str
    file: str
    error: str


@dataclass(frozen=True)
class LogVerdict:
    """`message`, `excerpt`, `values` and the detailed form of each `Text` quote the log."""

    cause: str | None
    confidence: Confidence
    retry: RetryOutlook
    summary: Text
    ending: Ending
    next_step: Text = field(default_factory=Text)
    retry_reason: Text = field(default_factory=Text)
    branch: str = ""  # of the cause's runbook
    values: dict[str, str] = field(default_factory=dict)
    airflow: int | None = None
    exception_type: str | None = None
    message: str | None = None
    excerpt: tuple[str, ...] = ()
    frame: Frame | None = None
    frames: tuple[Frame, ...] = ()  # all of those in the team's code, outermost first
    handler_bug: HandlerBug | None = None
    thing: Resource | None = None
    failed_items: tuple[str, ...] = ()
    dbt_node: DbtNode | None = None
    skipped_models: tuple[str, ...] = ()
    remote_url: str | None = None
    retry_policy: str | None = None  # its reason for ending the retries
    set_aside: tuple[str, ...] = ()
    awaited: AwaitedRun | None = None
    dag_id: str | None = None
    task_id: str | None = None
    run_id: str | None = None
    may_have_succeeded: bool = False  # the log just stops, as a success does on its release
