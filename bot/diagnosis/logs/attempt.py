"""The last try in a log, and what Airflow itself says about how it ended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from bot.diagnosis.logs import dbt
from bot.diagnosis.logs.frames import component_of
from bot.diagnosis.logs.lines import Line, parse_lines
from bot.diagnosis.logs.passages import Passage, Raised, exception_in, parse_passages
from bot.diagnosis.logs.verdict import Ending

_STARTED = re.compile(r"Starting attempt (\d+)|DAG bundles loaded")
_RAISED = re.compile(r"Task failed with exception")
_FAILED = re.compile(
    r"Task failed with exception|(?:Immediate failure requested\. |All retries failed; )?"
    r"(?i:marking task as (?:FAILED|UP_FOR_RETRY))|Failed to execute job \d+"
    r"|Task exited with return code (?!0|100\b)|Process exited abnormally|Process terminated by signal"
    r"|DagRun finished with failed state|Dag Run already exists, marking task as failed"
    r"|Startup reschedule limit"
    r"|Task killed!|Task exited\b.*exit_code=[1-9]|Task finished\b.*final_state=.{0,25}(?i:failed"
    r"|up_for_retry)"
)
_JOB_FAILED = re.compile(r"Failed to execute job \d+ for task \S+ \((.*); \d+\)", re.DOTALL)
_STORING_FAILED = re.compile(rb"Failed to execute job \d+ for task \S+ \(\(")  # SQLAlchemy's "(driver.Error)"
_AFTER_STORING = re.compile(rb"mini.scheduler|schedule_downstream_tasks|_run_finished_callback")
_SUCCEEDED = re.compile(
    r"Marking task as (?:SUCCESS|SKIPPED)|Skipping task\.|(?:Task"
    r"|Workload) finished\b.*final_state=.{0,25}(?i:success|skipped)"
)
# The operator's work is done, though storing its result can still fail.
_WORK_DONE = re.compile(
    r"Done\. Returned value was|Task exited with return code 0|Command exited with return code 0"
    r"|Success criteria met|Task instance in success state|Pushing xcom|Condition result is|Following branch"
    r"|Task finished\b.*exit_code=0|DagRun finished with allowed state|Skipping downstream tasks"
    r"|Task success overtime reached|(?:::group::)?Post Execute"
)
_PROMISES_AN_ENDING = re.compile(rb"Pre Execute|Running command: ")
_WAITING = re.compile(
    r"Pausing task as (?:DEFERRED|AWAITING_INPUT)|Rescheduling task|Task exited with return code 100"
    r"|Waiting for dag run to"
)
_BUNDLES_LOADED = re.compile(r"DAG bundles loaded")
_FILLING = re.compile(r"Filling up the DagBag from (\S+)")
_FAILED_IMPORT = re.compile(r"Failed to import:? (\S+)")
_LOST_DAG = re.compile(r"Dag '([^']+)' (?:could not be|not) found|dag_id could not be found: ([\w.-]+\w)")
_TASK_LOG = re.compile(
    r"Starting attempt|Dependencies all met|Executing <Task|Task exited with|Task failed with exception"
)
# For each part of Airflow, the sources of its records and what only it says.
_COMPONENTS = {
    name: (re.compile(source), re.compile(words))
    for name, source, words in (
        ("triggerer", r"triggerer_job", r"triggers currently running|TriggererJobRunner"),
        ("scheduler", r"scheduler_job|\w+_executor(?!_utils)", r"SchedulerJobRunner|Starting the scheduler"),
        (
            "dag-processor",
            r"(?:manager|processor|dag_processing)\.py",
            r"DagFileProcessor|File Processing Stats|Dag ?Processor ?Job",
        ),
        ("worker", r"MainProcess|\w+_executor", r"\[celery\.(?:worker|app)\.|^Task execute_workload\["),
        ("api-server", r"httptools_impl|h11_impl", r"\[uvicorn\.error\]|^INFO: +Child process \["),
        ("webserver", r"webserver_command", r"^Running the Gunicorn Server"),
    )
}
_BOOKKEEPING = re.compile(
    r"Job \d+: Subtask|Failed to execute job|Running: \[|Running <TaskInstance|Exporting |Marking task as"
)
_PARSED = re.compile(r"Worker startup parse complete|Running <TaskInstance")
_WHILE_PARSING = re.compile(r"Failed to resolve template field")
_SUPERVISOR_FINISHED = re.compile(r"(?:Task|Workload) finished\b")
_SUPERVISOR_FAILED = re.compile(r"Process exited\b.*signal_sent=SIGKILL|Task execute_workload\S+ raised")
_AIRFLOW_3 = re.compile(rb"DAG bundles loaded|(?:airflow|\*\*\*)[/.]sdk[/.]|execute_workload|api_fastapi")
_AIRFLOW_2 = re.compile(rb"Starting attempt \d|Dependencies all met|local_task_job|standard_task_runner")


@dataclass(frozen=True)
class Attempt:
    lines: Sequence[Line]
    passages: Sequence[Passage]
    raw: bytes
    follows_others: bool

    @classmethod
    def last_in(cls, text: str) -> "Attempt":
        lines = parse_lines(text)
        start = _start_of_last(lines)
        lines = lines[start:]
        raw = "\n".join(line.raw for line in lines).encode()
        return cls(lines, parse_passages(lines), raw, follows_others=start > 0)

    @cached_property
    def ending(self) -> Ending:
        failed, succeeded = self._first(_FAILED), self._first(_SUCCEEDED)
        if succeeded is not None and (failed is None or (succeeded < failed and not self._commit_failed)):
            return "success"
        if failed is not None:
            return "failure"
        if not any(line.level or not (line.preamble or line.opens_record) for line in self._after_preamble):
            return "no-log"
        waiting, done = self._last(_WAITING), self.work_done_at
        resumed = self._last(re.compile(r"Resuming after deferral"))
        if waiting > resumed and (done < waiting or "return code 0" in self.lines[done].text):
            return "waiting"
        return "success" if done >= 0 else "cut-off"

    @cached_property
    def work_done_at(self) -> int:
        return self._last(_WORK_DONE)

    def work_done_after(self, index: int) -> int | None:
        return next((each for each in self._indexes(_WORK_DONE) if each >= index), None)

    @property
    def success_is_stored(self) -> bool:
        """Nothing that follows a stored success can undo it."""
        return self.ending == "success" and self._first(_SUCCEEDED) is not None

    @cached_property
    def failed_at(self) -> int:
        """The line at which Airflow gives the task up, or else the log's length."""
        index = self._first(_RAISED)
        index = self._first(_FAILED) if index is None else index
        return len(self.lines) if index is None else index

    @cached_property
    def failure(self) -> Passage | None:
        """The exception that Airflow reports as the end of the task."""
        tracebacks = [passage for passage in self.passages if passage.is_traceback]
        if self.failed_at == len(self.lines):
            return None
        under = [found for found in tracebacks if 0 <= found.start - self.failed_at <= 2]
        if under and re.match(
            r"Task failed with|Failed to execute job|Task exited\b(?! with)", self.lines[self.failed_at].text
        ):
            return under[0]
        # Before 2.1 the exception had no heading, and came straight before "Marking task as FAILED".
        above = (found for found in tracebacks if found.end == self.failed_at and not found.line.relayed)
        return next(above, None) or self._failure_without_frames()

    def _failure_without_frames(self) -> Passage | None:
        """People copy a log with its traceback folded away or cut out."""
        for passage in self.passages:
            if passage.start == self.failed_at and (raised := exception_in(passage)):
                return replace(passage, chain=(raised,))
            if passage.start >= self.failed_at and (job := _JOB_FAILED.match(passage.chain[0].text)):
                return replace(passage, chain=(Raised("", job[1]),))
        return None

    @cached_property
    def other_files(self) -> frozenset[int]:
        """The lines about DAG files that failed to import but are not this task's."""
        filled = [found[1] for line in self.lines if (found := _FILLING.match(line.text))]
        lost = [found[1] or found[2] for line in self.lines if (found := _LOST_DAG.search(line.text))]
        indexes: set[int] = set()
        for passage, following in zip(self.passages, [*self.passages[1:], None], strict=False):
            failed = _FAILED_IMPORT.match(passage.line.text)
            if failed and not self._is_own_file(failed[1], filled, lost):
                end = following.end if following and following.is_traceback else passage.end
                timed_out = passage.start > 0 and "Process timed out" in self.lines[passage.start - 1].text
                indexes.update(range(passage.start - timed_out, end))
        return frozenset(indexes)

    @cached_property
    def while_parsing(self) -> frozenset[int]:
        """The lines logged while the DAG's file was parsed, if the task then ran."""
        began, parsed = self._first(_FILLING), self._first(_PARSED)
        indexes = set(range(began, parsed)) if began is not None and parsed is not None else set()
        for passage, following in zip(self.passages, self.passages[1:], strict=False):
            if _WHILE_PARSING.match(passage.line.text):
                indexes.update(range(passage.start, following.end if following.is_traceback else passage.end))
        return frozenset(indexes)

    @cached_property
    def not_this_task(self) -> frozenset[int]:
        names_its_host = len(self.lines) > 1 and self.lines[1].preamble and " " not in self.lines[0].text
        # A git bundle with no connection logs a traceback in every task, and goes on.
        loaded, began = self._first(_BUNDLES_LOADED), self._first(_FILLING)
        fetching = range(loaded, began) if loaded is not None and began is not None else ()
        return self.other_files.union(self.while_parsing, fetching, [0] if names_its_host else [])

    @cached_property
    def is_a_task_log(self) -> bool:
        return not self.is_a_component_log and any(line.level for line in self.lines)

    @cached_property
    def is_a_component_log(self) -> bool:
        """The log of a scheduler, a DAG processor or a worker, which has no ending of its own."""
        return self.component is not None

    @cached_property
    def component(self) -> str | None:
        if self._first(_TASK_LOG) is not None:
            return None
        # Every part of Airflow 3 loads bundles, as a task does, whose log holds its trigger's records too.
        may_be_a_task = self._first(_BUNDLES_LOADED) is not None
        own = [line for line in self.lines if not line.relayed]
        for name, (source, words) in _COMPONENTS.items():
            if any(
                words.search(line.text) or (not may_be_a_task and source.match(line.source)) for line in own
            ):
                return name
        crashed = component_of(frame for passage in self.passages for frame in passage.chain[-1].frames)
        return None if may_be_a_task and crashed == "triggerer" else crashed

    @cached_property
    def crash(self) -> Passage | None:
        """In a component's log, the last exception that came through that component's own code."""
        passages = reversed(self.passages) if self.is_a_component_log else ()
        return next((found for found in passages if component_of(found.chain[-1].frames)), None)

    @cached_property
    def airflow(self) -> int | None:
        """The major version that wrote the log."""
        return 2 if _AIRFLOW_2.search(self.raw) else 3 if _AIRFLOW_3.search(self.raw) else None

    @cached_property
    def dbt_reports(self) -> list[dbt.Report]:
        return list(dbt.reports(self.lines))

    @cached_property
    def text(self) -> str:
        """The lines without their prefixes, and without those about Airflow's own job and run."""
        return "\n".join(line.text for line in self.lines if not _BOOKKEEPING.match(line.text))

    @property
    def would_show_success(self) -> bool:
        """Until Airflow 3 gained its "Pre Execute" and "Post Execute" groups, it logged no success."""
        return b"DAG bundles loaded" not in self.raw or bool(_PROMISES_AN_ENDING.search(self.raw))

    @property
    def _commit_failed(self) -> bool:
        """Airflow 2 logs a success before it stores it."""
        return bool(_STORING_FAILED.search(self.raw)) and not _AFTER_STORING.search(self.raw)

    def _is_own_file(self, path: str, filled: Sequence[str], lost: Sequence[str]) -> bool:
        stem = PurePosixPath(path).stem
        if lost and path not in filled:
            return any(dag_id in stem or stem in dag_id for dag_id in lost)
        ran_anyway = self.ending == "success" or (self.failure is not None and not lost)
        return not ran_anyway and (path in filled or not any(name.endswith(".py") for name in filled))

    @property
    def _after_preamble(self) -> Sequence[Line]:
        """What comes before the preamble is the host's name, or the UI's own buttons."""
        return self.lines[next((index for index, line in enumerate(self.lines) if line.preamble), 0) :]

    def _indexes(self, pattern: re.Pattern[str]) -> list[int]:
        return [
            index
            for index, line in enumerate(self.lines)
            if pattern.match(line.text) and (pattern is _WORK_DONE or not line.relayed)
        ]

    def _first(self, pattern: re.Pattern[str]) -> int | None:
        return next(iter(self._indexes(pattern)), None)

    def _last(self, pattern: re.Pattern[str]) -> int:
        return max(self._indexes(pattern), default=-1)


def _start_of_last(lines: Sequence[Line]) -> int:
    start, number, ended, finished = 0, None, False, 0
    for index, line in enumerate(lines):
        if line.relayed:
            continue
        # In a worker's log, a task that could not start follows the end of the task before it.
        if _SUPERVISOR_FINISHED.match(line.text):
            finished = index + 1
        elif _SUPERVISOR_FAILED.match(line.text):
            start = max(start, finished)
        if started := _STARTED.match(line.text):
            if ended or (started[1] and number and started[1] != number):
                start = index
            number, ended = started[1], False
        elif (
            _FAILED.match(line.text)
            or _SUCCEEDED.match(line.text)
            or line.text.startswith("Rescheduling task")
        ):
            ended = True
    return start
