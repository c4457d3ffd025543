"""Skips that cost a run its work: a join that cannot run, an idle run, and a string of idle runs."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import takewhile

from bot.airflow.model import Run
from bot.airflow.queries import ListTaskInstances
from bot.core.text import Text, counted, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.naming import names, run_fix, run_name, run_subject
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import data_order
from bot.diagnosis.outcomes.skips import Accident, Skip
from bot.diagnosis.outcomes.wording import reason_for, were_skipped, what_was_skipped
from bot.diagnosis.queries import latest_due, log_of, log_text, task_history
from bot.diagnosis.rules.ids import ALL_SKIPPED, KEEPS_SKIPPING, SKIPPED_JOIN
from bot.evidence.answers import side_by_side

SKIPS_COUNTED_WITHIN = timedelta(days=35)  # long enough to hold weekends and a month's end
RUNS_IN_A_PATTERN = 3
# How many runs in a row must skip before it is reported. Fewer for a sensor that gives up.
_STREAKS = {"gave-up": 2, "condition": 3, "itself": 3, "empty-map": 3}
_MOST_SKIPS_TRACED = 3
_SKIP_REASON_LENGTH = 160
# Airflow 3 labels the reason. Airflow 2 logs it bare, just before it marks the task.
_SKIP_REASON = re.compile(
    r"Skipping task\. .*?reason=(.+?)(?: (?:try_number|run_id|dag_id|task_id|map_index)=|$)"
    r"|\{taskinstance\.py:\d+\} INFO - (?!::)(.+)\n(?:.*::group::.*\n)?.*Marking task as SKIPPED",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Streak:
    """How one skip has gone in the runs up to this one."""

    skip: Skip
    runs: list[Run]  # those in a row that skipped, newest first
    worked: list[Run]  # the recent ones that did not, newest first
    skipped_before: int

    @property
    def is_unusual(self) -> bool:
        usually_works = len(self.worked) >= max(RUNS_IN_A_PATTERN, self.skipped_before + 1)
        return usually_works and len(self.runs) >= max(_STREAKS[self.skip.reason], self.skipped_before + 1)

    @property
    def has_never_worked(self) -> bool:
        """It may wait for something rare, so this is said when asked, and is no alert."""
        return self.skip.reason == "gave-up" and not self.worked and len(self.runs) >= RUNS_IN_A_PATTERN

    @property
    def is_routine(self) -> bool:
        """It has skipped and gone back to work before, as a DAG does that has nothing to do at weekends."""
        return self.skip.reason != "gave-up" and bool(self.worked) and self.skipped_before >= len(self.runs)


def explain_skips(
    evidence: Evidence, outcome: Outcome, only: Collection[str] = (), *, has_alert: bool = False
) -> Finding | None:
    """With `has_alert`, a streak lasts until a run works, even if no recent run shows that one ever did."""
    if accident := explain_accident(evidence, outcome, only):
        return accident
    costly = [
        skip
        for skip in outcome.skips
        if skip.reason in _STREAKS
        and any(map(outcome.graph.is_work, skip.tasks))
        and _is_asked(skip.tasks, only)
    ]
    idle = outcome.idle_skip
    streaks = side_by_side(partial(_streak, evidence, outcome, skip) for skip in costly[:_MOST_SKIPS_TRACED])
    for streak in filter(None, streaks):
        if streak.is_unusual or (has_alert and len(streak.runs) > RUNS_IN_A_PATTERN):
            return _keeps_skipping(evidence, outcome, streak)
        if streak.has_never_worked and streak.skip == idle:
            return replace(_keeps_skipping(evidence, outcome, streak), alertable=False)
    streak_of_idle = next((each for each in streaks if each and each.skip == idle), None)
    if idle is None or idle.reason == "not-latest" or (streak_of_idle and streak_of_idle.is_routine):
        return None
    return _idle(evidence, outcome, idle, streak_of_idle)


def explain_accident(evidence: Evidence, outcome: Outcome, only: Collection[str] = ()) -> Finding | None:
    """Also for a run under way, once the join has been skipped."""
    asked = [each for each in outcome.accidents if _is_asked(each.lost, only) and outcome.instance(each.join)]
    if not asked:
        return None
    accident, run = max(asked, key=outcome.loses_work), outcome.run
    how, step = _how_and_step(outcome, accident)
    is_meant = _may_be_meant(evidence, outcome, accident)
    return Finding(
        cause=SKIPPED_JOIN,
        subject=Subject(kind="run", dag_id=run.dag_id, run_id=run.run_id, task_id=accident.join),
        confidence="medium" if is_meant else "high",
        retry="futile",
        retry_reason=say("The same skip would reach it again."),
        summary=say(
            "{}{} by accident",
            "the run is green, but " if run.state == "success" else "",
            were_skipped(accident.lost),
        ),
        evidence=(say("In {}, {}.", run_name(run), reason_for(outcome, accident.skip)), how),
        next_step=say("{}, and then clear `{}` with its downstream tasks.", step, accident.join),
        facts={"join": accident.join},
        since=run.end,
        alertable=outcome.loses_work(accident) and not is_meant,
    )


def _is_asked(task_ids: Collection[str], only: Collection[str]) -> bool:
    return not only or any(name in only for name in task_ids)


def _how_and_step(outcome: Outcome, accident: Accident) -> tuple[Text, Text]:
    join, origin = accident.join, accident.skip.origin
    rule = outcome.graph.tasks[join].trigger_rule
    if accident.skip.reason == "condition":
        how = say(
            "`{}` should still follow `{}` (`{}`), but a short circuit overrides all later trigger rules.",
            *(join, accident.green_parent, rule),
        )
        return how, say("Set `ignore_downstream_trigger_rules=False` on `{}`", origin)
    how = say(
        "`{}` succeeded, but `{}` has `trigger_rule={}`, so it also needs `{}`, which was skipped.",
        *(accident.green_parent, join, rule, accident.skipped_parent),
    )
    if accident.skip.reason == "some-indexes":
        how = say("The others succeeded, but `{}` has `trigger_rule={}`, so it needs them all.", join, rule)
    return how, say('Set `trigger_rule="{}"` on `{}`', better_trigger_rule(accident), join)


def better_trigger_rule(accident: Accident) -> str:
    return "one_success" if accident.skip.reason == "not-needed" else "none_failed_min_one_success"


def _may_be_meant(evidence: Evidence, outcome: Outcome, accident: Accident) -> bool:
    """A branch can take several paths at once, and then a join may be meant for just those runs."""
    instance = outcome.instance(accident.join)
    if instance is None or accident.skip.reason != "branch" or accident.green_parent == accident.skip.origin:
        return False
    taken = [
        name for name in outcome.graph.children[accident.skip.origin] if outcome.states[name] != "skipped"
    ]
    history = evidence.items(task_history(evidence, instance)) if len(taken) > 1 else ()
    return any(each.state == "success" for each in history)


def _streak(evidence: Evidence, outcome: Outcome, skip: Skip) -> _Streak | None:
    run, first = outcome.run, outcome.instance(skip.tasks[0])
    runs = [each for each in evidence.items(latest_due(run.dag_id)) if each.state == "success"]
    runs.sort(key=data_order, reverse=True)
    if first is None or len(runs) < 2 or runs[0].run_id != run.run_id:
        return None
    skipped = ListTaskInstances(
        dag_id=run.dag_id,
        task_id=first.task_id,
        states=("skipped",),
        ended_since=evidence.now - SKIPS_COUNTED_WITHIN,
        limit=1,
    )
    evidence.need(skipped, task_history(evidence, first), *([log_of(first)] if first.try_number else []))
    history = evidence.get(task_history(evidence, first))
    if history is None or history.truncated or evidence.problem(skipped):
        return None
    green = {each.run_id for each in history.items if each.state == "success"}
    in_a_row = list(takewhile(lambda each: each.run_id not in green, runs))[: evidence.total(skipped)]
    worked = [each for each in runs if each.run_id in green]
    return _Streak(skip, in_a_row, worked, evidence.total(skipped) - len(in_a_row))


def _keeps_skipping(evidence: Evidence, outcome: Outcome, streak: _Streak) -> Finding:
    run, skip = outcome.run, streak.skip
    work = [name for name in skip.tasks if outcome.graph.is_work(name)]
    lines = (
        say("In {}, {}.", run_name(run), reason_for(outcome, skip)),
        _logged_reason(evidence, outcome, skip),
        say(
            "It got past `{}` in {} before these, last in {}.",
            *(skip.origin, counted(len(streak.worked), "run"), run_name(streak.worked[0])),
        )
        if streak.worked
        else None,
    )
    return Finding(
        cause=KEEPS_SKIPPING,
        subject=Subject(kind="run", dag_id=run.dag_id, run_id=run.run_id, task_id=skip.origin),
        confidence="high",
        retry="unclear",
        summary=say("its last {} runs are green, but skipped {}", len(streak.runs), names(work)),
        evidence=tuple(filter(None, lines)),
        fixes=(run_fix("clear-run", run),),
        facts={"origin": skip.origin, "reason": skip.reason},
        since=streak.runs[-1].end,
    )


def _idle(evidence: Evidence, outcome: Outcome, skip: Skip, streak: _Streak | None) -> Finding:
    run, count = outcome.run, len(streak.runs) if streak else 1
    lines = (
        say("In {}, {}.", run_name(run), what_was_skipped(outcome, skip)),
        _logged_reason(evidence, outcome, skip),
        say("Each of its last {} green runs skipped the same.", count) if count > 1 else None,
    )
    work = [name for name in skip.tasks if outcome.graph.is_work(name)]
    return Finding(
        cause=ALL_SKIPPED,
        subject=run_subject(run),
        confidence="high",
        retry="unclear",
        summary=say("a green run skipped {}", names(work) if outcome.work_done else "all of its work"),
        evidence=tuple(filter(None, lines)),
        fixes=(run_fix("clear-run", run),),
        facts={"origin": skip.origin, "reason": skip.reason},
        since=run.end,
        alertable=False,  # skipping is something that the DAG's author asked for
    )


def _logged_reason(evidence: Evidence, outcome: Outcome, skip: Skip) -> Text | None:
    origin = outcome.instance(skip.origin)
    if origin is None or skip.reason not in ("gave-up", "itself"):
        return None
    found = _SKIP_REASON.search(log_text(evidence, origin))
    reason = (found[1] or found[2]) if found else None
    return say("Its log gives the reason: {}", quoted(reason[:_SKIP_REASON_LENGTH])) if reason else None
