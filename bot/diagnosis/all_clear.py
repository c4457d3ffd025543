"""The answer when nothing is wrong. It is given only for what could be read."""

from bot.airflow.model import UNDER_WAY_STATES, Dag, Run
from bot.airflow.queries import GetDetails
from bot.core.text import Text, counted, join, say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import due_time, is_finished, length
from bot.diagnosis.naming import dag_subject, names, run_name
from bot.diagnosis.queries import active_runs, known_runs, latest_due, tasks_in
from bot.diagnosis.rules.calendar import schedule_ended
from bot.evidence.query import Query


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
    return Finding(
        cause=UNKNOWN,
        subject=dag_subject(dag_id),
        confidence="low",
        retry="unclear",
        summary=say("too little could be read to say whether it is healthy"),
        evidence=(say("Nothing wrong was seen, but its runs or their tasks could not be read."),),
        next_step=say("Run `dagmedic doctor` to see what this login lacks, or ask again in a moment."),
        alertable=False,
    )


def dag_all_clear(evidence: Evidence, dag: Dag) -> Text:
    runs = known_runs(evidence, dag.dag_id)
    finished = [run for run in runs if is_finished(run)]
    active = [run for run in runs if not is_finished(run)]
    recent = [run for run in evidence.items(latest_due(dag.dag_id)) if is_finished(run)]
    failed = sum(run.state == "failed" for run in recent)
    last = finished[-1] if finished else None
    sentences = (
        say("{}.", _verdict(evidence)),
        say("Its last run succeeded at {}, in {}.", last.end, length(last, evidence.now))
        if last and last.state == "success" and last.end
        else Text(),
        _under_way(evidence, active) if active else Text(),
        _next(evidence, dag),
        say("{} of its last {} runs failed earlier.", failed, len(recent)) if failed else Text(),
    )
    return join(sentences, " ")


def run_all_clear(evidence: Evidence, run: Run, task_id: str | None) -> Text:
    verdict = _verdict(evidence)
    if task_id:
        return say("{} with `{}`, or with the tasks before it, in {}.", verdict, task_id, run_name(run))
    if run.state == "success":
        return say("{} with {}: it succeeded in {}.", verdict, run_name(run), length(run, evidence.now))
    state = say("has been running for {}", length(run, evidence.now)) if run.start else "is about to start"
    return say("{} with {}: it {}.", verdict, run_name(run), state)


def _verdict(evidence: Evidence) -> str:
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
