"""What could not be read, and what that costs the answer."""

from bot.airflow import queries
from bot.airflow.model import Page, Server, TaskLog
from bot.airflow.queries import Query, Unreadable
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.queries import DAG_SWITCHED, MOST_ROWS

_WHAT_AND_COST: dict[type[Query[object]], tuple[str, str]] = {
    queries.GetHealth: ("Airflow's health", "a dead scheduler would go unnoticed"),
    queries.GetDag: ("a DAG that this one waits for", "the chain may end too soon"),
    queries.GetDetails: ("the DAG's details", "its start date, catchup and run timeout are not known"),
    queries.GetSource: ("the DAG's source", "no line of it can be shown or compared"),
    queries.ListDags: ("the list of DAGs", "other DAGs cannot be suggested or compared"),
    queries.ListTasks: ("the DAG's tasks", "their order and settings are not known"),
    queries.GetRun: ("a run", "its dates are not known"),
    queries.ListRuns: ("runs", "a failed or late one may be missed"),
    queries.ListTaskInstances: ("task instances", "a failed or waiting task may be missed"),
    queries.GetTaskInstance: ("a task instance", "its state is not known"),
    queries.ListDependencies: ("Airflow's own reason for a wait", "that reason is inferred"),
    queries.ListRequiredActions: ("questions that wait for a person", "none can be shown"),
    queries.GetLog: ("a task's log", "the error in it is not known"),
    queries.ListEvents: ("the event log", "a zombie, or a change made by hand, cannot be confirmed"),
    queries.ListBrokenFiles: ("import errors", "the fault in a broken file cannot be shown"),
    queries.ListPools: ("pools", "a full or missing pool may be missed"),
    queries.ListWarnings: ("DAG warnings", "a missing pool may be missed"),
    queries.ListAssets: ("assets", "their producers and consumers are not known"),
    queries.ListArrivedAssets: ("queued asset events", "it is not known which assets have arrived"),
    queries.ListAssetEvents: ("asset events", "an asset's last update is not known"),
}


def not_checked(evidence: Evidence) -> tuple[str, ...]:
    """One sentence for each kind of thing that was asked for and not seen."""
    gaps: dict[str, str] = {}
    for query, answer in evidence.answers.items():
        if isinstance(answer, Unreadable) and answer.reason != "missing" and type(query) in _WHAT_AND_COST:
            what, cost = _WHAT_AND_COST[type(query)]
            if isinstance(query, queries.ListEvents) and DAG_SWITCHED in query.names:
                cost = "it is not known who paused the DAG"
            gaps.setdefault(what, f"{what} ({answer.detail or answer.reason}), so {cost}")
        elif isinstance(answer, TaskLog) and not answer.complete:
            gaps["log"] = "the end of a log too large to read in full, so the real error may lie further on"
    server = evidence.answers.get(queries.GetServer())
    read_a_log = any(isinstance(query, queries.GetLog) for query in evidence.answers)
    if read_a_log and isinstance(server, Server) and not server.capabilities.heartbeat_events:
        unrecorded = f"Airflow {server.version} does not record them"
        gaps["heartbeats"] = f"missed heartbeats ({unrecorded}), so a zombie cannot be confirmed"
    return (*gaps.values(), *cut_short(evidence))


def cut_short(evidence: Evidence) -> tuple[str, ...]:
    """One sentence for each kind of list that was wanted whole, and is longer than what was read."""
    gaps: dict[str, str] = {}
    for query, answer in evidence.answers.items():
        if isinstance(answer, Page) and answer.truncated and _is_wanted_whole(query):
            what, cost = _WHAT_AND_COST[type(query)]
            gaps.setdefault(what, f"{what} beyond {len(answer.items):,} of {answer.total:,}, so {cost}")
    return tuple(gaps.values())


def _is_wanted_whole(query: Query[object]) -> bool:
    match query:
        case queries.ListTaskInstances(is_for_under_way=True):
            return True
        case queries.ListTaskInstances(limit=limit) | queries.ListRuns(limit=limit):
            return limit == MOST_ROWS
    return isinstance(query, queries.ListBrokenFiles | queries.ListAssets | queries.ListWarnings)
