"""Puts a question to the rules, and reads the evidence that they ask for."""

from collections.abc import Callable, Mapping

from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.evidence.answers import Result
from bot.evidence.query import Query
from bot.evidence.sources import Reader
from bot.evidence.waves import fetch


async def examine(
    question: Callable[[Evidence], Result],
    reader: Reader,
    rule_config: RuleConfig,
    known: Mapping[Query[object], object] | None = None,
) -> tuple[Result, Evidence]:
    """`known` holds answers that need not be read again, or that must not be read at all."""
    return await fetch(question, Evidence(reader.now(), known or {}, rule_config), reader)
