"""The runs that "last night", "yesterday" or a date in a sentence stand for."""

from datetime import UTC, timedelta

from bot.airflow.queries import ListRuns
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.evidence.query import Unreadable
from bot.parsing.sentences import Sentence
from bot.parsing.vocabulary import LAST_NIGHT

_DAY = timedelta(days=1)


async def runs_meant(deployment: Deployment, dag_id: str, sentence: Sentence) -> list[str] | None:
    """Their ids, newest first; only the failed ones if some failed. None when the sentence names no time."""
    now = deployment.reader.now()
    query, first, last = ListRuns(dag_id=dag_id, states=("failed",), limit=100), now - _DAY, now
    if day := next((word.day for word in sentence.words if word.day), None):
        end = day.replace(hour=23, minute=59, second=59)
        query = ListRuns(dag_id=dag_id, logical_from=day, logical_to=end, limit=100)
    elif sentence.has(frozenset({"yesterday"})):
        last = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        first = last - _DAY
    elif not sentence.has(LAST_NIGHT):
        return None
    page = await deployment.reader.read(query)
    if isinstance(page, Unreadable):
        raise UserError(f"I could not read the runs of {dag_id}: {page.detail or page.reason}.")
    if day and not page.items:
        raise UserError(f"{dag_id} has no run with a logical date on {day:%Y-%m-%d} (UTC).")
    runs = [run for run in page.items if day or first <= run.run_after <= last]
    return [run.run_id for run in [each for each in runs if each.state == "failed"] or runs]
