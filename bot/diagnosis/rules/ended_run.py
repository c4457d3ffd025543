"""A run that was ended from outside: by `dagrun_timeout`, or by a person."""

from datetime import timedelta

from bot.airflow.model import Run
from bot.airflow.queries import GetDetails
from bot.core.text import Text, duration, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import green_lengths, is_finished, length, typical
from bot.diagnosis.naming import names, note_on, run_fix, run_name, run_subject
from bot.diagnosis.queries import RUN_MARKED, endings_in, every_task_in, known_runs, tasks_in
from bot.diagnosis.rules.lost_task import SAME_MINUTE, marked_failed, marker_of


def explain_ending(evidence: Evidence, run: Run) -> Finding | None:
    """Why a failed run ended. If a task failed, only a timeout that stopped other tasks is reported."""
    details = evidence.get(GetDetails(run.dag_id))
    limit = details.run_timeout if details else None
    overran = limit if limit and length(run, evidence.now) >= limit else None
    has_failed_task = bool(evidence.total(tasks_in(run, "failed")))
    if has_failed_task and not overran:
        return None
    evidence.need(endings_in(run.dag_id, run.run_id), tasks_in(run, "skipped"))
    marks = marked_failed(evidence.items(endings_in(run.dag_id, run.run_id)), RUN_MARKED, run.start)
    mark = next((each for each in marks if not run.end or abs(each.when - run.end) < SAME_MINUTE), None)
    if has_failed_task and (mark or not _cut_short(evidence, run)):
        return None
    if mark:
        return Finding(
            cause="state-changed-externally",
            subject=run_subject(run),
            confidence="high",
            retry="unclear",
            summary=say("{} marked {} as failed", marker_of(mark), run_name(run)),
            evidence=(
                say("That was at {}. No task failed; those not yet finished were skipped.", mark.when),
                *note_on(run),
            ),
            next_step=say("Ask {} why before you run it again.", marker_of(mark)),
            fixes=(run_fix("resume", run), run_fix("clear-run", run)),
            since=mark.when,
        )
    return _timed_out(evidence, run, overran) if overran else _for_no_known_reason(evidence, run)


def _cut_short(evidence: Evidence, run: Run) -> list[str]:
    """A task that skips itself gets an end time; one that the timeout stops does not."""
    skipped = every_task_in(evidence, run, "skipped")
    return sorted(each.task_id for each in skipped if each.start and each.try_number and not each.end)


def _timed_out(evidence: Evidence, run: Run, limit: timedelta) -> Finding:
    stopped = _cut_short(evidence, run)
    others = [each for each in known_runs(evidence, run.dag_id) if is_finished(each) and each != run]
    usual = typical(green_lengths(others))
    history = say("Green runs take about {}.", usual) if usual else say("No recent run was green.")
    has_room = usual is not None and usual < limit * 0.8
    what = say("It stopped {}", names(stopped)) if stopped else say("No task was running")
    return Finding(
        cause="run-timeout",
        subject=run_subject(run),
        confidence="high" if length(run, evidence.now) < limit + 5 * SAME_MINUTE else "medium",
        retry="helps" if has_room else "unclear",
        retry_reason=history if others else Text(),
        summary=say("`dagrun_timeout` ended the run after {}", limit),
        evidence=(
            say("Airflow ended {} at {}. {}.", run_name(run), run.end or evidence.now, what),
            say("Its unfinished tasks are marked skipped, not failed."),
        ),
        fixes=(run_fix("resume", run),),
        facts={"limit": duration(limit)} | ({"slow_task": stopped[0]} if stopped else {}),
        since=run.end,
    )


def _for_no_known_reason(evidence: Evidence, run: Run) -> Finding:
    is_unread = evidence.problem(tasks_in(run, "failed")) is not None
    seen = (
        "Its tasks could not be read."
        if is_unread
        else "None of its tasks is failed now, and it did not time out."
    )
    return unexplained(
        subject=run_subject(run),
        summary=say("{} failed, and the evidence does not say why", run_name(run)),
        evidence=(
            say(seen),
            *note_on(run),
            say("The run or a task may have been marked by hand, or the tasks' trigger rules deadlocked."),
        ),
        next_step=say("Open the run in Airflow, and look for its id in the scheduler's log."),
        fixes=(run_fix("clear-run", run),),
        since=run.end,
    )
