"""What can be asked of the components' logs."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from bot.evidence.query import Gap, Mask, Query

COMPONENT_LOGS = "component_logs"

Kind = Literal["pod", "heartbeat", "error", "child", "shutdown", "restart"]
Tie = Literal["id", "task and time", "host and time"]


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What a scheduler or worker logged of how a try ended, and what ties those lines to the try."""

    kind: Kind
    when: datetime
    tie: Tie
    text: str
    reported: datetime | None = None  # when the executor then reported this very try as failed


@dataclass(frozen=True, kw_only=True)
class GetEnding(Query[Ending | None]):
    source = COMPONENT_LOGS
    recorded_as = "component_logs.GetEnding"
    gap = Gap("the worker's and scheduler's logs", "a kill or a restart may be missed")

    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    try_number: int
    hostname: str | None = None  # None if it never started
    began: datetime  # when it started, or else when it was queued
    alive: datetime  # it was still alive then
    until: datetime  # when Airflow gave it up
    reported: datetime | None = None  # when the event log has the executor's report
    timed_out: datetime | None = None  # when it has a heartbeat timeout
    airflow: int | None = None  # the major version

    def masked(self, answer: Ending | None, mask: Mask) -> Ending | None:
        return answer and replace(answer, text=mask(answer.text))


@dataclass(frozen=True, kw_only=True)
class KilledParse:
    file: str
    when: datetime
    text: str
    times: int = 1  # how often it was killed in the time asked about

    def is_of(self, file: str) -> bool:
        """Airflow 3.0 logs the path within the bundle, and its API gives the whole one."""
        return file == self.file or (file[:1] == "/" and file.endswith(f"/{self.file}"))


@dataclass(frozen=True)
class ListKilledParses(Query[tuple[KilledParse, ...]]):
    """Each file's latest parse that the DAG processor killed at its timeout."""

    source = COMPONENT_LOGS
    recorded_as = "component_logs.ListKilledParses"
    gap = Gap("the DAG processor's log", "a file that it killed may be missed")

    since: datetime

    def masked(self, answer: tuple[KilledParse, ...], mask: Mask) -> tuple[KilledParse, ...]:
        return tuple(replace(each, file=mask(each.file), text=mask(each.text)) for each in answer)
