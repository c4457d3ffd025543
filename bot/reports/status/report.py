"""Finds a deployment's problems, and explains the worst of them as `why` would."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import filterfalse
from typing import cast, get_args

from bot.advice.layout import doubt_about
from bot.airflow.queries import GetDag, GetLog, ListDags, ListRuns
from bot.core.errors import UserError
from bot.core.text import counted, say
from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.findings import Diagnosis
from bot.diagnosis.named_dags import is_named
from bot.diagnosis.rules.deadline import explain_deadline
from bot.diagnosis.rules.failed_task import plain_failure
from bot.diagnosis.rules.ids import NOT_DUE_YET
from bot.diagnosis.why import why
from bot.evidence.query import Answer, Page, Query, Unreadable
from bot.evidence.sources import Reader
from bot.reports.status.survey import Kind, MayRead, Survey, Trouble, survey
from bot.settings.alerts import AlertSettings
from bot.settings.model import DEFAULT_DEPLOYMENT

EXPLAINING_SECONDS = 8
MOST_REQUESTS = 148
# A small deployment's team expects each DAG to be looked at, and its API has little else to do.
SMALL_DEPLOYMENT = 100
MOST_REQUESTS_IF_SMALL = 400

_AT_ONCE = 4
_PAGE = 100
_NO_ALERTS = AlertSettings()

Question = Callable[[Evidence, Trouble], Diagnosis | None]


class _BudgetSpentError(UserError):
    pass


class _SharedBudget:
    """Shares one request budget and one cache between several questions."""

    def __init__(self, reader: Reader) -> None:
        self.most = math.inf
        self.spent = 0
        self._reader = reader
        self._reads: dict[Query[object], asyncio.Task[object]] = {}

    def now(self) -> datetime:
        return self._reader.now()

    async def read(self, query: Query[Answer]) -> Answer | Unreadable:
        if isinstance(query, GetLog) and query.is_green:  # it gives only remarks, which are not shown here
            return Unreadable("missing", "")
        if query not in self._reads:
            if self.spent >= self.most:
                raise _BudgetSpentError
            self.spent += 1
            self._reads[query] = asyncio.create_task(self._counted(query))
        return cast(Answer | Unreadable, await self._reads[query])

    async def _counted(self, query: Query[object]) -> object:
        answer = await self._reader.read(query)
        if isinstance(answer, Page) and len(answer.items) > _PAGE:
            # The other lists have a form that sends all the rest at once.
            is_paged = isinstance(query, ListDags) or (isinstance(query, ListRuns) and query.updated_since)
            self.spent += (len(answer.items) - 1) // _PAGE if is_paged else 1
        return answer

    async def close(self) -> None:
        for read in self._reads.values():
            read.cancel()
        await asyncio.gather(*self._reads.values(), return_exceptions=True)


async def status(
    reader: Reader,
    rule_config: RuleConfig,
    may_read: MayRead,
    alerts: AlertSettings = _NO_ALERTS,
    deployment: str = DEFAULT_DEPLOYMENT,
) -> Survey:
    """Problems left when the budget or the time runs out are listed without a cause."""
    budget, rule_config = _SharedBudget(reader), replace(rule_config, finds_changes=False)
    diagnoses: dict[int, Diagnosis] = {}  # by the trouble's place

    async def ask(question: Question, place: int) -> None:
        trouble = troubles[place]
        dag = seen.listed[trouble.subject.dag_id or ""]
        known: dict[Query[object], object] = {GetDag(dag.dag_id): dag}
        with suppress(UserError):
            found, _ = await examine(lambda evidence: question(evidence, trouble), budget, rule_config, known)
            if found:
                diagnoses[place] = found

    async def work(steps: Iterator[Callable[[], Awaitable[None]]]) -> None:
        for step in steps:
            if budget.spent < budget.most:
                await step()

    async def ask_about(question: Question, places: list[int]) -> None:
        steps = (partial(ask, question, place) for place in places)
        await asyncio.gather(*(work(steps) for _ in range(_AT_ONCE)))

    try:
        seen, _ = await examine(lambda read: survey(read, may_read, alerts, deployment), budget, rule_config)
        budget.most = MOST_REQUESTS_IF_SMALL if seen.dags <= SMALL_DEPLOYMENT else MOST_REQUESTS
        troubles = sorted(seen.troubles, key=_urgency)
        of_dags = [place for place, each in enumerate(troubles) if each.subject.dag_id in seen.listed]
        of_dags.sort(key=lambda place: not troubles[place].in_critical_dag)
        with suppress(TimeoutError):
            async with asyncio.timeout(EXPLAINING_SECONDS):
                await ask_about(
                    _deadline, [place for place in of_dags if troubles[place].deadline][:_AT_ONCE]
                )
                # In an outage, one log each puts the failed DAGs in their groups, at a fifteenth of the cost.
                await ask_about(_from_log, [place for place in of_dags if troubles[place].first_failure])
                await ask_about(_in_full, sorted(of_dags, key=lambda place: place in diagnoses))
    finally:
        await budget.close()
    return _with_causes(replace(seen, troubles=tuple(troubles)), diagnoses, may_read)


def _from_log(evidence: Evidence, trouble: Trouble) -> Diagnosis | None:
    finding = plain_failure(evidence, trouble.first_failure) if trouble.first_failure else None
    return Diagnosis(dag_id=trouble.subject.dag_id, findings=(finding,)) if finding else None


def _deadline(evidence: Evidence, trouble: Trouble) -> Diagnosis | None:
    due = trouble.deadline
    if due is None:
        return None
    finding = explain_deadline(
        evidence, due.dag_id, due.at, due.run_due, must_exist=False, is_named=due.is_named
    )
    return Diagnosis(dag_id=due.dag_id, findings=(finding,) if finding else ())


def _in_full(evidence: Evidence, trouble: Trouble) -> Diagnosis:
    return _deadline(evidence, trouble) or why(evidence, trouble.subject.dag_id or "")


def _urgency(trouble: Trouble) -> tuple[int, float]:
    return get_args(Kind).index(trouble.kind), -trouble.since.timestamp() if trouble.since else 0


def _with_causes(seen: Survey, diagnoses: Mapping[int, Diagnosis], may_read: MayRead) -> Survey:
    def may_name(dag_id: str) -> bool:
        return may_read(dag_id, seen.listed[dag_id].tags if dag_id in seen.listed else None)

    hidden = list(filterfalse(may_name, seen.listed))
    troubles, unexamined = [], []
    for place, trouble in enumerate(seen.troubles):
        if diagnosis := diagnoses.get(place):
            troubles += _explained(trouble, diagnosis, may_name, hidden)
        elif trouble.kind in ("candidate", "deadline"):
            unexamined.append(trouble.kind)
        else:
            troubles.append(trouble)
    gaps = [gap for diagnosis in diagnoses.values() for gap in diagnosis.not_checked]
    if count := unexamined.count("deadline"):
        gaps.append(f"whether {counted(count, 'more DAG')} missed a deadline")
    if count := unexamined.count("candidate"):
        gaps.append(f"whether {counted(count, 'more DAG')} that ran lately may be stuck or hide a failure")
    return replace(
        seen, troubles=tuple(troubles), not_checked=tuple(dict.fromkeys([*seen.not_checked, *gaps]))
    )


def _explained(
    trouble: Trouble, diagnosis: Diagnosis, may_name: Callable[[str], bool], hidden: Sequence[str]
) -> list[Trouble]:
    # A dead component has its own line.
    findings = [each for each in diagnosis.findings if each.subject.kind != "component"]
    if not findings or findings[0].cause == NOT_DUE_YET:
        return []
    finding = findings[0]
    summary = say("{}{}", finding.summary, doubt_about(finding))
    detail = str(summary.in_detail())
    if any(is_named(dag_id, detail) for dag_id in (*hidden, *filterfalse(may_name, finding.named_dags))):
        summary = summary.without_detail()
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
