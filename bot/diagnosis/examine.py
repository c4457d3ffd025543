"""Answers a question by reading, wave after wave, what it asks for."""

import asyncio
from collections.abc import Callable, Mapping

from bot.airflow.queries import Query, Reader, Unreadable
from bot.diagnosis.evidence import Evidence, NotYetRead, Result, RuleConfig

MOST_WAVES = 16
MOST_QUERIES = 120

_OVER_BUDGET = Unreadable("skipped", "the limit on requests for one answer was reached")


async def examine(
    question: Callable[[Evidence], Result],
    reader: Reader,
    rule_config: RuleConfig,
    known: Mapping[Query[object], object] | None = None,
) -> tuple[Result, Evidence]:
    """`known` holds answers that need not be read again, or that must not be read at all."""
    answers = dict(known or {})
    waves = asked = 0
    now = reader.now()  # one moment for all waves, or a query that holds the time would never be answered
    while True:
        evidence = Evidence(now, dict(answers), rule_config)
        try:
            return question(evidence), evidence
        except NotYetRead as stopped:
            wave = stopped.queries[: MOST_QUERIES - asked] if waves < MOST_WAVES else ()
            answers.update(dict.fromkeys(stopped.queries, _OVER_BUDGET))
        answers.update(zip(wave, await asyncio.gather(*map(reader.read, wave)), strict=True))
        waves += 1
        asked += len(wave)
