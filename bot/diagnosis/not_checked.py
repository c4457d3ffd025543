"""The "Not checked" lines of an answer."""

from bot.airflow.model import Server, TaskLog
from bot.airflow.queries import GetLog, GetServer
from bot.evidence.answers import Answers


def not_checked(evidence: Answers) -> tuple[str, ...]:
    gaps = list(evidence.unreadable())
    logs = [
        answer
        for query, answer in evidence.answers.items()
        if isinstance(query, GetLog) and not query.is_green
    ]
    if any(isinstance(each, TaskLog) and not each.complete for each in logs):
        gaps.append("the end of a log too large to read in full, so the real error may lie further on")
    server = evidence.answers.get(GetServer())
    if logs and isinstance(server, Server) and not server.capabilities.heartbeat_events:
        unrecorded = f"Airflow {server.version} does not record them"
        gaps.append(f"missed heartbeats ({unrecorded}), so a zombie cannot be confirmed")
    return (*gaps, *evidence.cut_short())
