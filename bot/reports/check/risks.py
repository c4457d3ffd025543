"""The rules of `check`. Each finds one risk, or none."""

import math
from collections.abc import Callable
from datetime import timedelta
from statistics import median_low

from bot.core.text import counted, say
from bot.diagnosis import timetable
from bot.diagnosis.dag_file.arguments import is_misplaced
from bot.diagnosis.naming import names
from bot.diagnosis.rules.ids import CATCHUP_FLOOD, DYNAMIC_START_DATE, SCHEDULE_STAMPEDE
from bot.diagnosis.rules.start_date import (
    explain_moving_start,
    first_start_date,
    fixed_start_date,
    start_date_moves,
)
from bot.reports.check.model import CheckedDag, Risk
from bot.reports.check.never_runs import (
    assets_never_updated,
    never_scheduled,
    pool_without_slots,
    skipped_join,
)
from bot.reports.check.retries import failing_first_try, missing_retries
from bot.reports.check.stampede import UNPAUSED_DAGS, crowds, stampede

_NEAR_THE_INTERVAL = 0.8
_NEAR_THE_PARSE_LIMIT = 0.5
_DEFAULT_IMPORT_TIMEOUT = timedelta(seconds=30)
_RECENT_RUNS = 5
_FEWEST_RUNS = 3
_TIMES_THE_USUAL = 4
_LONG_ENOUGH_TO_MATTER = timedelta(minutes=10)
_ENDING_SOON = timedelta(days=14)
_DAG_ARGUMENTS = ("catchup", "max_active_runs", "dagrun_timeout")


def _nearing_the_interval(checked: CheckedDag) -> Risk | None:
    gaps = timetable.gaps(checked.dag, checked.details, checked.evidence.now)
    recent, earlier = checked.lengths[:_RECENT_RUNS], checked.lengths[_RECENT_RUNS:]
    if not gaps or not recent or (usual := median_low(recent)) < _NEAR_THE_INTERVAL * min(gaps):
        return None
    evidence = [say("Its latest runs take {} (median), and the next can be due after {}.", usual, min(gaps))]
    if earlier and usual > 1.1 * median_low(earlier):
        evidence.append(say("Earlier runs took {}.", median_low(earlier)))
    is_serial = checked.dag.max_active_runs == 1
    outcome = "fall behind" if is_serial else "overlap"
    advice = "Speed up its slowest task, or lengthen the schedule."
    return Risk(
        cause="nearing-interval",
        summary=say("runs are {}long enough to {}", "" if usual >= min(gaps) else "nearly ", outcome),
        evidence=tuple(evidence),
        next_step=say(advice if is_serial else advice + " If runs share data, allow only one at a time."),
        change=None if is_serial else checked.change("max_active_runs", "1"),
    )


def _nearing_the_run_timeout(checked: CheckedDag) -> Risk | None:
    limit, recent = checked.details.run_timeout, checked.lengths[:_RECENT_RUNS]
    if not limit or not recent or max(recent) < _NEAR_THE_INTERVAL * limit:
        return None
    return Risk(
        cause="nearing-run-timeout",
        summary=say("runs come close to their time limit"),
        evidence=(
            say("A recent run took {}, and `dagrun_timeout` fails a run after {}.", max(recent), limit),
        ),
        next_step=say("Speed up its slowest task, or raise the limit."),
        change=checked.change("dagrun_timeout", _generous_limit(max(checked.lengths))),
    )


def _moving_start_date(checked: CheckedDag) -> Risk | None:
    evidence, dag = checked.evidence, checked.dag
    start = first_start_date(evidence, dag.dag_id)
    if start is None or dag.schedule.kind in ("none", "assets") or not start_date_moves(evidence, dag):
        return None
    costly = explain_moving_start(evidence, dag)
    harmless = say(
        "It is far enough back for now. Runs missed in a longer pause or outage are never made up."
    )
    return Risk(
        cause=DYNAMIC_START_DATE,
        summary=costly.summary if costly else say("its `start_date` moves with the clock"),
        evidence=costly.evidence[:2] if costly else (harmless,),
        next_step=say("Use a fixed date."),
        change=costly.change if costly else fixed_start_date(evidence, dag, start),
    )


def _flood_behind_a_pause(checked: CheckedDag) -> Risk | None:
    dag, details = checked.dag, checked.details
    missed = (
        timetable.missed(dag, details, checked.evidence.now) if dag.is_paused and details.catchup else None
    )
    if not missed or missed < checked.evidence.settings.flood_runs:
        return None
    at_once = min(dag.max_active_runs or missed, missed)
    evidence = [say("It is paused with catchup on, and runs {} at once.", at_once)]
    if checked.lengths:
        total = math.ceil(missed / at_once) * median_low(checked.lengths)
        evidence.append(say("They would take at least {}.", total))
    return Risk(
        cause=CATCHUP_FLOOD,
        summary=say("unpausing will start {}", counted(missed, "missed run")),
        evidence=tuple(evidence),
        next_step=say(
            "If they are not all needed, turn catchup off first, then backfill the dates that are."
        ),
        change=checked.change("catchup", "False"),
    )


def _ignored_arguments(checked: CheckedDag) -> Risk | None:
    ignored = [name for name in _DAG_ARGUMENTS if is_misplaced(checked.source, checked.dag.dag_id, name)]
    if not ignored:
        return None
    return Risk(
        cause="ignored-argument",
        summary=say("{} {} no effect", names(ignored), "has" if len(ignored) == 1 else "have"),
        evidence=(say("`default_args` goes to the tasks, and Airflow drops what they do not take."),),
        next_step=say("Move it out of `default_args`, into the DAG's own arguments."),
    )


def _slow_parse(checked: CheckedDag) -> Risk | None:
    configured = checked.evidence.rule_config.limits.dagbag_import_timeout
    limit, taken = configured or _DEFAULT_IMPORT_TIMEOUT, checked.dag.parse_duration
    if taken is None or taken < _NEAR_THE_PARSE_LIMIT * limit:
        return None
    assumed = "" if configured else " (assuming the default)"
    return Risk(
        cause="slow-parse",
        summary=say("its file parses close to the time limit"),
        evidence=(
            say("The last parse took {}. Past {}{}, the DAG stops being scheduled.", taken, limit, assumed),
        ),
        next_step=say(
            "Move slow imports, variable look-ups and network calls from the top level into tasks."
        ),
    )


def _ending_soon(checked: CheckedDag) -> Risk | None:
    end, now = checked.details.end_date, checked.evidence.now
    if end is None or not now < end <= now + _ENDING_SOON:
        return None
    return Risk(
        cause="ending-soon",
        summary=say("its schedule ends in {}", end - now),
        evidence=(say("Its `end_date` is {}. After that it stops, with no error.", end),),
        next_step=say("If it should go on, remove `end_date`."),
    )


def _stampede(checked: CheckedDag) -> Risk | None:
    others = [each for each in checked.evidence.items(UNPAUSED_DAGS) if each.dag_id != checked.dag.dag_id]
    for minute, crowd in crowds([checked.dag, *others], checked.evidence.now).items():
        if checked.dag in crowd and (found := stampede(checked.evidence, minute, len(crowd), checked.dag)):
            return Risk(
                cause=SCHEDULE_STAMPEDE,
                severity="info",
                summary=say("it starts in the same minute as {}", counted(found.dags - 1, "other DAG")),
                evidence=(say("All are next due {}.", minute), found.evidence),
                next_step=say("Move its schedule by some minutes."),
            )
    return None


def _no_timeout(checked: CheckedDag) -> Risk | None:
    """Most DAGs have no time limit, so this is said only of one that has been seen to drag on."""
    graph, lengths = checked.graph, checked.lengths
    unlimited = [
        name for name in graph.order if graph.is_work(name) and not graph.tasks[name].execution_timeout
    ]
    if checked.details.run_timeout or not unlimited or len(lengths) < _FEWEST_RUNS:
        return None
    usual, longest = median_low(lengths), max(lengths)
    # A sensor's wait may be of any length.
    if "sensor" in graph.roles.values() or longest < _TIMES_THE_USUAL * usual + _LONG_ENOUGH_TO_MATTER:
        return None
    blocks = ", and hold up every later run" if checked.dag.max_active_runs == 1 else ""
    return Risk(
        cause="no-timeout",
        severity="info",
        summary=say("a task that hangs would run for ever{}", blocks),
        evidence=(
            say("One recent run took {}, where {} is usual.", longest, usual),
            say("There is no `dagrun_timeout`, and no `execution_timeout` on {}.", names(unlimited)),
        ),
        next_step=say("Set a limit well above the time that a task needs."),
        change=checked.change("execution_timeout", _generous_limit(usual)),
    )


def _generous_limit(needed: timedelta) -> str:
    longest = 3 * needed
    if longest < timedelta(hours=1):
        return f"timedelta(minutes={10 * math.ceil(longest / timedelta(minutes=10))})"
    return f"timedelta(hours={math.ceil(longest / timedelta(hours=1))})"


RISK_RULES: tuple[Callable[[CheckedDag], Risk | None], ...] = (
    never_scheduled,
    assets_never_updated,
    pool_without_slots,
    skipped_join,
    failing_first_try,
    _moving_start_date,
    _flood_behind_a_pause,
    _nearing_the_interval,
    _nearing_the_run_timeout,
    _slow_parse,
    _ignored_arguments,
    _ending_soon,
    _stampede,
    _no_timeout,
    missing_retries,
)
