"""The answer when nothing is wrong. It is given only for what could be read."""

from collections.abc import Sequence

from bot.airflow.model import UNDER_WAY_STATES, Dag, Run
from bot.airflow.queries import GetDetails
from bot.core.text import Text, counted, dated, join, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Remark
from bot.diagnosis.history import due_time, is_finished, length
from bot.diagnosis.naming import dag_subject, names, run_name
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import last_delivered, latest_finished, outcome_of
from bot.diagnosis.outcomes.wording import reason_for, what_was_skipped
from bot.diagnosis.queries import active_runs, known_runs, latest_due, tasks_in
from bot.diagnosis.rules.calendar import schedule_ended
from bot.diagnosis.rules.green_tasks import skipped_by_hand
from bot.evidence.query import Query

MOST_SKIPS_TOLD = 2


def too_little_read(evidence: Evidence, dag_id: str, runs: list[Run]) -> Finding | None:
    """An `unknown` finding if the runs or their tasks could not be read, in place of an all-clear."""
    of_tasks = [
        tasks_in(run, *states)
        for run in runs
        if run.state != "queued"
        for states in (["failed"], *([] if is_finished(run) else [UNDER_WAY_STATES]))
    ]
    queries: list[Query[object]] = [latest_due(dag_id), active_runs(dag_id), *of_tasks]
    if not any(map(evidence.problem, queries)):
        return None
    return unexplained(
        subject=dag_subject(dag_id),
        summary=say("too little could be read to say whether it is healthy"),
        evidence=(say("Nothing wrong was seen, but its runs or their tasks could not be read."),),
        next_step=say("Run `dagmedic doctor` to see what this login lacks, or ask again in a moment."),
        alertable=False,
    )


def dag_all_clear(evidence: Evidence, dag: Dag, remarks: Sequence[Remark]) -> Text:
    runs = known_runs(evidence, dag.dag_id)
    active = [run for run in runs if not is_finished(run)]
    recent = [run for run in evidence.items(latest_due(dag.dag_id)) if is_finished(run)]
    failed = sum(run.state == "failed" for run in recent)
    last = latest_finished(runs)
    sentences = (
        say("{}.", _verdict(evidence, remarks)),
        _last_run(evidence, last, runs) if last and last.state == "success" and last.end else Text(),
        _under_way(evidence, active) if active else Text(),
        _next(evidence, dag),
        say("{} of its last {} runs failed earlier.", failed, len(recent)) if failed else Text(),
    )
    return join(sentences, " ")


def run_all_clear(evidence: Evidence, run: Run, task_id: str | None, remarks: Sequence[Remark]) -> Text:
    verdict = _verdict(evidence, remarks)
    outcome = outcome_of(evidence, run) if task_id and run.state == "success" else None
    if outcome and task_id and (skip := outcome.skip_of(task_id)):
        reason = skipped_by_hand(evidence, outcome, skip) or reason_for(outcome, skip)
        return say("`{}` was skipped in {}: {}. {}.", task_id, run_name(run), reason, verdict)
    if task_id:
        return say("{} with `{}`, or with the tasks before it, in {}.", verdict, task_id, run_name(run))
    if run.state == "success":
        return say("{} with {}: it succeeded in {}.", verdict, run_name(run), length(run, evidence.now))
    state = say("has been running for {}", length(run, evidence.now)) if run.start else "is about to start"
    return say("{} with {}: it {}.", verdict, run_name(run), state)


def skips_told(evidence: Evidence, outcome: Outcome) -> list[Remark]:
    """The skips that passed over work, so that a green answer is never taken to mean that all of it ran."""
    costly = [skip for skip in outcome.skips if any(map(outcome.graph.is_work, skip.tasks))]
    clauses = [
        what_was_skipped(outcome, skip, skipped_by_hand(evidence, outcome, skip))
        for skip in costly[:MOST_SKIPS_TOLD]
    ]
    more = "; and more" if len(costly) > MOST_SKIPS_TOLD else ""
    return [Remark(say("In {}, {}{}.", run_name(outcome.run), join(clauses, "; "), more))] if costly else []


def with_last_good(evidence: Evidence, finding: Finding) -> Finding:
    """Says so if a run has succeeded since the latest one failed, but for an older date."""
    runs = (
        known_runs(evidence, finding.subject.dag_id)
        if finding.subject.run_id and finding.subject.dag_id
        else []
    )
    latest = latest_finished(runs)
    if latest is None or latest.run_id != finding.subject.run_id or latest.state != "failed":
        return finding
    since = latest_finished(run for run in runs if run.state == "success" and _ended_after(run, latest))
    good = last_delivered(evidence, runs) if since else None
    if since is None or good == latest:
        return finding
    line = say("A run has succeeded since, but for an older date, {}.", dated(since.data_date))
    if good:
        line = say(
            "{} {}",
            line,
            "That is the last good data."
            if good == since
            else say("The last good data is of {}.", dated(good.data_date)),
        )
    return finding.with_evidence(line)


def _ended_after(run: Run, other: Run) -> bool:
    return bool(run.end and other.end and run.end > other.end)


def _last_run(evidence: Evidence, last: Run, runs: list[Run]) -> Text:
    is_last = not any(_ended_after(run, last) for run in runs)
    which = say("Its last run") if is_last else say("Its run for the latest date, {},", dated(last.data_date))
    return say("{} succeeded at {}, in {}.", which, last.end, length(last, evidence.now))


def _verdict(evidence: Evidence, remarks: Sequence[Remark]) -> str:
    if any(each.excerpt for each in remarks):
        return "Airflow sees nothing wrong"
    return "In the part that was read, nothing is wrong" if evidence.cut_short() else "Nothing is wrong"


def _under_way(evidence: Evidence, active: list[Run]) -> Text:
    running = [run for run in active if run.state == "running"]
    newest = running[-1:]
    tasks = [each for run in newest for each in evidence.items(tasks_in(run, *UNDER_WAY_STATES))]
    if awaited := [each.external_dag_id for each in tasks if each.external_dag_id]:
        doing = say(", waiting for {}", names(awaited))
    else:
        doing = say(", now at {}", names(sorted(each.task_id for each in tasks), 2)) if tasks else Text()
    some = " Only the oldest and the newest running runs were examined." if len(running) > 2 else ""
    return say("{} under way{}.{}", counted(len(active), "run is", "runs are"), doing, some)


def _next(evidence: Evidence, dag: Dag) -> Text:
    if due := due_time(dag):
        return (
            say("The next run is due at {}.", due) if due > evidence.now else say("The next run is due now.")
        )
    if dag.schedule.kind == "assets":
        return say("It runs when its assets are updated.")
    if dag.schedule.kind == "none":
        return say("It runs only when triggered.")
    return schedule_ended(evidence, dag, evidence.get(GetDetails(dag.dag_id))) or Text()
