"""Reads for jobs, which run again after an error and so wait out an outage."""

from bot.airflow.queries import Answer, Query, Unreadable
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment


async def read_or_retry(deployment: Deployment, query: Query[Answer]) -> Answer | None:
    """None when it is not there or not allowed. A fault that may pass is raised."""
    answer = await deployment.reader.read(query)
    if not isinstance(answer, Unreadable):
        return answer
    if answer.reason in ("failed", "skipped"):
        raise UserError(f"Airflow gave no answer: {answer.detail or answer.reason}.")
    return None


async def read_or_fail(deployment: Deployment, query: Query[Answer], what: str) -> Answer:
    answer = await deployment.reader.read(query)
    if isinstance(answer, Unreadable):
        raise UserError(f"I cannot read the list of {what}: {answer.detail or answer.reason}.")
    return answer
