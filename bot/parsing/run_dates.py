"""The runs that "last night", "yesterday", a weekday or a date in a sentence stand for."""

from datetime import UTC, datetime, timedelta

from bot.airflow.queries import ListRuns
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.evidence.query import Unreadable
from bot.parsing.sentences import Sentence
from bot.parsing.vocabulary import LAST_NIGHT, NOT_ON_THAT_DAY

_DAY = timedelta(days=1)


async def runs_meant(deployment: Deployment, dag_id: str, sentence: Sentence) -> list[str] | None:
    """Their ids, newest first; only the failed ones if some failed. None when the sentence names no time."""
    now = deployment.reader.now()
    query, first, last = ListRuns(dag_id=dag_id, states=("failed",), limit=100), now - _DAY, now + _DAY
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    if day := next((word.day for word in sentence.words if word.day), None):
        end = day.replace(hour=23, minute=59, second=59)
        query = ListRuns(dag_id=dag_id, logical_from=day, logical_to=end, limit=100)
    elif weekday := _weekday_in(sentence, dag_id, today):
        first, last = weekday, weekday + _DAY
        if sentence.has(frozenset({"night"})):
            first, last = first + _DAY / 2, last + _DAY / 2
    elif sentence.has(frozenset({"yesterday"})):
        first, last = today - _DAY, today
    elif not sentence.has(LAST_NIGHT):
        return None
    page = await deployment.reader.read(query)
    if isinstance(page, Unreadable):
        raise UserError(f"I could not read the runs of {dag_id}: {page.detail or page.reason}.")
    if day and not page.items:
        raise UserError(f"{dag_id} has no run with a logical date on {day:%Y-%m-%d} (UTC).")
    runs = [run for run in page.items if day or first <= run.run_after < last]
    return [run.run_id for run in [each for each in runs if each.state == "failed"] or runs]


def _weekday_in(sentence: Sentence, dag_id: str, today: datetime) -> datetime | None:
    """The start of the latest such day. "Last Monday" is never today."""
    for at, word in enumerate(sentence.words):
        before = {each.lower for each in sentence.words[max(at - 2, 0) : at]}
        if word.weekday is not None and word.lower not in dag_id.lower() and not before & NOT_ON_THAT_DAY:
            days_ago = (today.weekday() - word.weekday) % 7
            return today - _DAY * (days_ago or 7 * ("last" in before))
    return None
