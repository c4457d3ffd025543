"""Picks, from what all the workers and schedulers logged, the lines that tell how one try ended."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from bot.component_logs.queries import Ending, GetEnding, Kind, Tie
from bot.component_logs.search import Line

# Celery logs this only for a child that held a task. It kills idle ones too, when they are slow to start.
_CHILD_LOST = "Worker exited prematurely"
_CHILD_EXITED = "exited with 'signal"
_REPORT = "executor_state=failed"
_POD = "failed in pod"
_MISSED_BEAT = "Failed to send heartbeat"
_GAVE_UP = "Too many failed heartbeats"
_READY = " ready."
_ERRORS = ("] raised unexpected", "] Failed to execute task")
_SHUTDOWNS = ("worker: Warm shutdown", "worker: Cold shutdown")

TROUBLES = (_CHILD_LOST, _CHILD_EXITED, _REPORT, _POD, _MISSED_BEAT, _GAVE_UP, _READY, *_ERRORS, *_SHUTDOWNS)
STARTS = ("Executing workload in Celery", "Executing command in Celery")

CLOCKS_DIFFER_BY = timedelta(seconds=2)
_REPORTED_WITHIN = timedelta(seconds=30)
_ONE_LOOP = timedelta(seconds=1)  # the scheduler logs the reports that it fetched together within this
_OWN_IDS = re.compile(r"(?:\[|\bti_id=|\bid=UUID\(')([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def is_named_in(hostname: str, origin: str) -> bool:
    """`worker-1` is in `/logs/worker-1.log`, and neither in `worker-10` nor in `gpu-worker-1`."""
    name = hostname if re.fullmatch(r"[\d.]+", hostname) else hostname.partition(".")[0]
    return bool(re.search(rf"(?<![^\W_]|-){re.escape(name)}(?![^\W_]|-)", origin, re.IGNORECASE))


def start_of(query: GetEnding, starts: Iterable[Line]) -> Line | None:
    """The worker's line that names the try, and so gives Celery's id for it and that worker's log."""
    return next((line for line in reversed(list(starts)) if _names_the_try(query, line.text)), None)


def _names_the_try(query: GetEnding, text: str) -> bool:
    if f"'run', '{query.dag_id}', '{query.task_id}', '{query.run_id}'" in text:  # Airflow 2's command
        index = re.search(r"'--map-index', '(\d+)'", text)
        return query.map_index == (int(index[1]) if index else -1)
    fields = ("dag_id", "task_id", "run_id", "map_index", "try_number")
    return query.dag_id in text and all(
        re.search(rf"\b{name}='?{re.escape(str(getattr(query, name)))}'?[,)]", text) for name in fields
    )


@dataclass(frozen=True)
class Tying:
    query: GetEnding
    lines: Sequence[Line]  # in order of time, from while the try ran
    start: Line | None = None
    origin: str | None = None  # of its worker's lines, if that does not show the host's name

    def ending(self) -> Ending | None:
        steps = (self._pod, self._heartbeat, self._error, self._child, self._shutdown, self._restart)
        return next(filter(None, (step() for step in steps)), None)

    @property
    def has_untied_errors(self) -> bool:
        """Whether Celery's id for the try could tie an error to it."""
        return any(line.when >= self.query.alive for line in self._with(*_ERRORS))

    @property
    def has_untied_stops(self) -> bool:
        """Whether knowing which log is its worker's could tie a kill or a restart to it."""
        stops = self._with(_CHILD_LOST, _READY, *_SHUTDOWNS)
        return bool(self.query.hostname and stops) and not any(map(self._is_on_its_host, self.lines))

    def _pod(self) -> Ending | None:
        """A try can have two pods, and the line names neither its run nor its map index."""
        query = self.query
        opening = f"Task {query.dag_id}.{query.task_id}.{query.try_number} {_POD} "
        for line in reversed(self._with(opening)):
            pod = line.text.partition(opening)[2].partition(" ")[0]
            if query.hostname and is_named_in(query.hostname, pod):
                return _ending("pod", "id", line)
            if not query.hostname and line.when >= query.until - _REPORTED_WITHIN:
                return _ending("pod", "task and time", line)
        return None

    def _heartbeat(self) -> Ending | None:
        missed = self._by_id(_MISSED_BEAT)
        for line in self._with(_GAVE_UP) if missed else ():
            if line.origin == missed[-1].origin and abs(line.when - missed[-1].when) <= CLOCKS_DIFFER_BY:
                return _ending("heartbeat", "id", missed[-1], line)
        return None

    def _error(self) -> Ending | None:
        errors = self._by_id(*_ERRORS)
        return _ending("error", "id", errors[0]) if errors else None

    def _child(self) -> Ending | None:
        """The line names no task. But the executor reports the task of a lost child within seconds."""
        losses = [line for line in self._on_its_host(_CHILD_LOST) if line.when >= self.query.alive]
        own = (line.when for line in self._reports if line.when >= self.query.alive - CLOCKS_DIFFER_BY)
        reported = min(filter(None, (self.query.reported, *own)), default=None)
        if self.query.timed_out and (reported or self.query.timed_out) >= self.query.timed_out:
            # The timeout itself ends in a report. Only on Airflow 2 can an earlier one have gone unseen.
            if reported or self.query.airflow != 2:
                return None
        elif reported:
            earliest, latest = reported - _REPORTED_WITHIN, reported + CLOCKS_DIFFER_BY
            losses = [line for line in losses if earliest <= line.when <= latest]
        losses = [line for line in losses if not self._is_anothers(line, reported)]
        if not losses:
            return None
        lost = min(losses, key=lambda line: abs(line.when - (reported or self.query.until)))
        exits = [each for each in self._on_its_host(_CHILD_EXITED) if abs(each.when - lost.when) < _ONE_LOOP]
        named = exits if len(exits) == 1 else []
        return _ending("child", "host and time", *named, lost, reported=reported)

    def _is_anothers(self, lost: Line, reported: datetime | None) -> bool:
        before = reported - _ONE_LOOP if reported else lost.when + _REPORTED_WITHIN
        others = (line for line in self._with(_REPORT) if line not in self._reports)
        return any(lost.when <= line.when < before and " state=failed" not in line.text for line in others)

    def _shutdown(self) -> Ending | None:
        stops = self._on_its_host(*_SHUTDOWNS)
        return _ending("shutdown", "host and time", stops[0]) if stops else None

    def _restart(self) -> Ending | None:
        host = self.query.hostname or ""
        for line in self._with(_READY) if host else ():
            worker = re.search(r"\bcelery@(\S+) ready\.", line.text)
            is_its = worker and (self._has_its_origin(line) or is_named_in(host, worker[1]))
            if is_its and line.when >= self.query.alive:
                return _ending("restart", "host and time", line)
        return None

    @cached_property
    def _reports(self) -> list[Line]:
        return [line for line in self._with(_REPORT) if _names_the_try(self.query, line.text)]

    def _with(self, *words: str) -> list[Line]:
        return [line for line in self.lines if any(word in line.text for word in words)]

    def _by_id(self, *words: str) -> list[Line]:
        ids = set(_ids_in([*self._reports, *filter(None, [self.start])]))
        return [line for line in self._with(*words) if any(each in line.text for each in ids)]

    def _on_its_host(self, *words: str) -> list[Line]:
        return list(filter(self._is_on_its_host, self._with(*words)))

    def _is_on_its_host(self, line: Line) -> bool:
        host = self.query.hostname
        return bool(host and (self._has_its_origin(line) or is_named_in(host, line.origin)))

    def _has_its_origin(self, line: Line) -> bool:
        return bool(self.origin) and line.origin == self.origin


def _ids_in(lines: Iterable[Line]) -> Iterator[str]:
    for line in lines:
        yield from _OWN_IDS.findall(line.text)


def _ending(kind: Kind, tie: Tie, *lines: Line, reported: datetime | None = None) -> Ending:
    text = "\n".join(line.text for line in lines)
    return Ending(kind=kind, when=lines[-1].when, tie=tie, text=text, reported=reported)
