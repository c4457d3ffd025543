"""Finds a deployment's problems, and explains the worst of them as `why` would."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import cast, get_args

from bot.airflow.model import TaskInstance
from bot.core.errors import UserError
from bot.core.text import counted, say
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.evidence import RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.findings import Diagnosis
from bot.diagnosis.named_dags import is_named
from bot.diagnosis.rules.failed_task import plain_failure
from bot.diagnosis.rules.ids import NOT_DUE_YET
from bot.diagnosis.why import why
from bot.evidence.query import Answer, Query, Unreadable
from bot.evidence.sources import Reader
from bot.evidence.waves import MOST_QUERIES
from bot.reports.status.survey import Kind, MayRead, Survey, Trouble, survey

EXPLAINING_SECONDS = 8

MOST_LOGS = 100

_AT_ONCE = 3
_FAILURES_EXAMINED_IN_FULL = 3


class _BudgetSpentError(UserError):
    pass


class _SharedBudget:
    """Shares one request budget and one cache between several questions."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._reads: dict[Query[object], asyncio.Task[object]] = {}

    def now(self) -> datetime:
        return self._reader.now()

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        if query not in self._reads:
            if len(self._reads) >= MOST_QUERIES:
                raise _BudgetSpentError
            self._reads[query] = asyncio.create_task(self._reader.read(query))
        return cast(Answer | Unreadable, await self._reads[query])

    async def close(self) -> None:
        for read in self._reads.values():
            read.cancel()
        await asyncio.gather(*self._reads.values(), return_exceptions=True)


async def status(reader: Reader, rule_config: RuleConfig, may_read: MayRead) -> Survey:
    """Problems left when the budget or the time runs out are listed without a cause."""
    budget = _SharedBudget(reader)
    diagnoses: dict[str, Diagnosis] = {}
    try:
        seen, _ = await examine(lambda evidence: survey(evidence, may_read), budget, rule_config)
        troubles = sorted(seen.troubles, key=_urgency)
        # In an outage, one log each puts the further DAGs in their group, at a fifteenth of the cost.
        failures = [each.first_failure for each in troubles if each.first_failure]
        by_log = {each.dag_id: each for each in failures[_FAILURES_EXAMINED_IN_FULL:][:MOST_LOGS]}
        waiting = (each.subject.dag_id for each in troubles if each.subject.dag_id)

        async def explain() -> None:
            for dag_id in waiting:
                with suppress(UserError):
                    plain = await _from_log(reader, rule_config, by_log[dag_id]) if dag_id in by_log else None
                    diagnoses[dag_id] = plain or await _why(budget, rule_config, dag_id)

        with suppress(TimeoutError):
            async with asyncio.timeout(EXPLAINING_SECONDS):
                await asyncio.gather(*(explain() for _ in range(_AT_ONCE)))
    finally:
        await budget.close()
    return _with_causes(replace(seen, troubles=tuple(troubles)), diagnoses, may_read)


async def _why(reader: Reader, rule_config: RuleConfig, dag_id: str) -> Diagnosis:
    briefly = replace(rule_config, finds_changes=False)
    diagnosis, _ = await examine(lambda evidence: why(evidence, dag_id), reader, briefly)
    return diagnosis


async def _from_log(reader: Reader, rule_config: RuleConfig, task: TaskInstance) -> Diagnosis | None:
    finding, _ = await examine(lambda evidence: plain_failure(evidence, task), reader, rule_config)
    return Diagnosis(dag_id=task.dag_id, findings=(finding,)) if finding else None


def _urgency(trouble: Trouble) -> tuple[int, float]:
    return get_args(Kind).index(trouble.kind), -trouble.since.timestamp() if trouble.since else 0


def _with_causes(seen: Survey, diagnoses: Mapping[str, Diagnosis], may_read: MayRead) -> Survey:
    troubles, unexamined = [], 0
    for trouble in seen.troubles:
        if diagnosis := diagnoses.get(trouble.subject.dag_id or ""):
            troubles += _explained(trouble, diagnosis, lambda dag_id: may_read(dag_id, seen.tags.get(dag_id)))
        elif trouble.kind == "candidate":
            unexamined += 1
        else:
            troubles.append(trouble)
    gaps = [gap for diagnosis in diagnoses.values() for gap in diagnosis.not_checked]
    if unexamined:
        gaps.append(
            f"whether {counted(unexamined, 'more DAG')} that ran lately may be stuck or hide a failure"
        )
    return replace(
        seen, troubles=tuple(troubles), not_checked=tuple(dict.fromkeys([*seen.not_checked, *gaps]))
    )


def _explained(trouble: Trouble, diagnosis: Diagnosis, may_name: Callable[[str], bool]) -> list[Trouble]:
    # A dead component has its own line.
    findings = [each for each in diagnosis.findings if each.subject.kind != "component"]
    if not findings or findings[0].cause == NOT_DUE_YET:
        return []
    finding = findings[0]
    doubt = (
        ""
        if finding.confidence == "high" or finding.cause == UNKNOWN
        else f" ({finding.confidence} confidence)"
    )
    summary = say("{}{}", finding.summary, doubt)
    named = tuple(dag_id for dag_id in finding.named_dags if is_named(dag_id, str(summary)))
    if not all(map(may_name, named)):
        summary, named = say("it is held up by a DAG that you may not read"), ()
    subject = finding.subject if finding.subject.dag_id == diagnosis.dag_id else trouble.subject
    return [
        replace(
            trouble,
            subject=subject,
            summary=summary,
            cause=finding.cause,
            named_dags=named,
            since=trouble.since or finding.since,
        )
    ]
