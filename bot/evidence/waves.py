"""The fetch loop: runs a question, reads all that it lacked in one wave, and runs it again."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from bot.evidence.answers import Answers, NotYetRead, Result
from bot.evidence.query import Unreadable
from bot.evidence.sources import Source

Read = TypeVar("Read", bound=Answers)

MOST_WAVES = 16
MOST_QUERIES = 120

_OVER_BUDGET = Unreadable("skipped", "the limit on requests for one answer was reached")
_NOT_RECORDED = Unreadable("skipped", "the recording does not hold it")


async def fetch(question: Callable[[Read], Result], read: Read, source: Source) -> tuple[Result, Read]:
    """Starts from what `read` holds. Its time stays fixed, or a query that holds it would never be met."""
    answers = dict(read.answers)
    waves = asked = 0
    while True:
        try:
            return question(read), read
        except NotYetRead as stopped:
            wave = stopped.queries[: MOST_QUERIES - asked] if waves < MOST_WAVES else ()
            answers.update(dict.fromkeys(stopped.queries, _OVER_BUDGET))
        answers.update(zip(wave, await asyncio.gather(*map(source.read, wave)), strict=True))
        read = replace(read, answers=dict(answers))
        waves += 1
        asked += len(wave)


def answer_offline(question: Callable[[Read], Result], read: Read) -> Result:
    """Reads nothing. Newer rules may ask for more than a recording holds, and that is left unchecked."""
    while True:
        try:
            return question(read)
        except NotYetRead as stopped:
            read = replace(read, answers={**read.answers, **dict.fromkeys(stopped.queries, _NOT_RECORDED)})
