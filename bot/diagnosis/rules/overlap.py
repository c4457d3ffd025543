"""Runs that work at the same time."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from itertools import pairwise, product

from bot.airflow.model import Dag, Run, TaskInstance
from bot.airflow.queries import GetSource
from bot.core.text import Text, counted, listing, say
from bot.diagnosis.dag_file.arguments import argument_of, change_argument
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Bar, Finding, Fix
from bot.diagnosis.graph import is_sensor
from bot.diagnosis.history import (
    Overlap,
    green_lengths,
    lateness,
    latest_scheduled,
    length,
    overlaps,
    share_time,
    typical,
)
from bot.diagnosis.naming import dag_subject, run_date
from bot.diagnosis.queries import known_runs, tasks_in
from bot.diagnosis.rules.ids import OVERLAP

# An overlap is reported only while it involves one of this many latest runs.
STILL_CURRENT = 3
BARS = 4

_WORKED = ("success", "failed", "running")


def explain_overlap(evidence: Evidence, dag: Dag) -> Finding | None:
    runs = known_runs(evidence, dag.dag_id)
    if dag.max_active_runs == 1:
        return _despite_the_limit(evidence, dag, runs)
    scheduled, found = latest_scheduled(runs), overlaps(runs, evidence.now)
    current = [each for each in found if each.later in scheduled[-STILL_CURRENT:]]
    if not current:
        return None
    evidence.need(GetSource(dag.dag_id), *(tasks_in(run, *_WORKED) for run in _runs_of(current)))
    if not any(_tasks_overlap(evidence, each) for each in current):
        return None
    source = evidence.get(GetSource(dag.dag_id))
    chosen = argument_of(source, dag.dag_id, "max_active_runs") if source else None
    turn = typical(b.run_after - a.run_after for a, b in pairwise(scheduled)) or timedelta()
    took = typical(green_lengths(scheduled)) or max(length(run, evidence.now) for run in scheduled)
    delay = lateness(scheduled[-1])
    is_losing_ground = delay - lateness(scheduled[0]) > turn
    is_all_green = all(run.state != "failed" for run in scheduled)
    lines = (
        say(
            "{} of the last {} runs began before the one before had ended. It runs every {}, takes {}, "
            "and allows {} runs at once.",
            *(len(found), len(scheduled), turn, took, dag.max_active_runs or "several"),
        ),
        say("Line {} sets `max_active_runs` itself, so this may be meant.", chosen.line)
        if chosen
        else Text(),
        say("It is falling behind: the latest run started {} late.", delay) if is_losing_ground else Text(),
        _data_at_risk(_runs_of(found)),
    )
    slowest, its_length = _slowest(evidence, _runs_of(current))
    finding = _finding(evidence, dag, found)
    return replace(
        finding,
        facts=finding.facts | {"slow_task": slowest},
        summary=say("runs overlap, and none of them has failed" if is_all_green else "runs overlap"),
        evidence=tuple(filter(None, lines)),
        next_step=_next_step(slowest, its_length, is_too_slow=took > turn),
        change=change_argument(source, dag.dag_id, dag.file, "max_active_runs", "1"),
        alertable=not dag.is_paused and (chosen is None or is_losing_ground),
    )


def _despite_the_limit(evidence: Evidence, dag: Dag, runs: Sequence[Run]) -> Finding | None:
    """A backfill obeys its own limit. Any other overlap here is from before the limit was set."""
    latest = sorted((run for run in runs if run.start), key=lambda run: run.start or run.run_after)
    found = [
        Overlap(earlier, later)
        for earlier, later in pairwise(latest)
        if "backfill" in (earlier.run_type, later.run_type) and share_time(earlier, later, evidence.now)
    ]
    current = [each for each in found if each.later in latest[-STILL_CURRENT:]]
    evidence.need(*(tasks_in(run, *_WORKED) for run in _runs_of(current)))
    if not any(_tasks_overlap(evidence, each) for each in current):
        return None
    return replace(
        _finding(evidence, dag, found),
        summary=say("a backfill makes runs overlap, though the DAG allows only one"),
        evidence=(
            say("{} began while another was at work.", counted(len(found), "run")),
            say("A backfill obeys its own `max_active_runs`, not the DAG's."),
            _data_at_risk(_runs_of(found)),
        ),
        next_step=say("Cancel the backfill, and start it again with one run at a time."),
        fixes=(),
    )


def _finding(evidence: Evidence, dag: Dag, found: Sequence[Overlap]) -> Finding:
    shown = _runs_of(found)[-BARS:]
    return Finding(
        cause=OVERLAP,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=say("runs overlap"),
        timeline=tuple(_bar(evidence, run, shown) for run in shown),
        fixes=() if dag.is_paused else (Fix(remedy="pause", dag_id=dag.dag_id),),
        facts={"runs": ", ".join(run.run_id for run in _runs_of(found))},
        since=found[0].later.start,
    )


def _runs_of(found: Sequence[Overlap]) -> list[Run]:
    return list(dict.fromkeys(run for each in found for run in (each.earlier, each.later)))


def _work_in(evidence: Evidence, run: Run) -> list[TaskInstance]:
    return [each for each in evidence.items(tasks_in(run, *_WORKED)) if not is_sensor(each)]


def _tasks_overlap(evidence: Evidence, pair: Overlap) -> bool:
    """Runs held by a pause, a sensor, a pool or `depends_on_past` overlap while their tasks take turns."""
    both = product(_work_in(evidence, pair.earlier), _work_in(evidence, pair.later))
    return any(share_time(one, other, evidence.now) for one, other in both)


def _data_at_risk(runs: Sequence[Run]) -> Text:
    dates = (_label(run, runs) if _needs_seconds(runs) else say("{}", run_date(run)) for run in runs)
    risk = say("If its tasks share a checkpoint or a staging table, rows can be lost with no error.")
    return say("{} Check the runs of {}.", risk, listing(dates, 2))


def _slowest(evidence: Evidence, runs: Sequence[Run]) -> tuple[str, timedelta]:
    work = (instance for run in runs for instance in _work_in(evidence, run))
    slowest = max(work, key=lambda each: length(each, evidence.now))
    return slowest.task_id, length(slowest, evidence.now)


def _next_step(slowest: str, its_length: timedelta, *, is_too_slow: bool) -> Text:
    if not is_too_slow:
        return say("Set `max_active_runs=1`. A slow run will then delay the next one instead.")
    return say(
        "Set `max_active_runs=1`. Runs will then queue and fall behind, so also lengthen the schedule "
        "or speed up `{}` ({}).",
        slowest,
        its_length,
    )


def _needs_seconds(runs: Sequence[Run]) -> bool:
    return len({run_date(run).replace(second=0, microsecond=0) for run in runs}) < len(runs)


def _label(run: Run, among: Sequence[Run]) -> str:
    """The shortest labels that tell these runs apart."""
    has_own_day = len({run_date(each).astimezone(UTC).date() for each in among}) == len(among)
    is_daily = has_own_day and run_date(among[-1]) - run_date(among[0]) >= timedelta(hours=23)
    pattern = "%b %d" if is_daily else "%H:%M:%S UTC" if _needs_seconds(among) else "%H:%M UTC"
    return run_date(run).astimezone(UTC).strftime(pattern)


def _bar(evidence: Evidence, run: Run, shown: Sequence[Run]) -> Bar:
    return Bar(
        label=_label(run, shown),
        start=run.start or run.run_after,
        end=run.end or evidence.now,
        state="success" if run.state == "success" else "failed" if run.state == "failed" else "running",
    )
