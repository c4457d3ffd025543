"""Reads one Airflow deployment for a fix."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from bot.airflow.changes import Clear, Right, WriteRefusedError
from bot.airflow.model import ACTIVE_RUN_STATES, Capabilities, Dag, DagDetails, Run, TaskInstance
from bot.airflow.queries import (
    AirflowUnreachableError,
    GetDag,
    GetDetails,
    GetRun,
    GetServer,
    ListRuns,
    ListTaskInstances,
)
from bot.airflow.versions import Release
from bot.airflow.writer import Writer
from bot.core.errors import UserError
from bot.core.text import Text, code
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.causes import Trait
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.examine import examine
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import outcome_of
from bot.diagnosis.rules.failed_task import explain_failure
from bot.evidence.answers import Result
from bot.evidence.query import Answer, Item, Page, Query, Unreadable
from bot.fixes.model import TargetedFix
from bot.settings.fixes import FixSettings, Scope

MOST_TASKS = 5000
LOG_PATIENCE_SECONDS = 15


class NotApplicableError(UserError):
    """The fix makes no sense as things stand, and waiting will not change that."""


@dataclass(frozen=True)
class FixContext:
    """It caches what it reads, so take a new one whenever Airflow may have changed."""

    deployment: Deployment
    writer: Writer
    settings: FixSettings
    _answers: dict[Query[object], object] = field(default_factory=dict)
    _dry_runs: dict[Clear, tuple[TaskInstance, ...]] = field(default_factory=dict)

    @property
    def now(self) -> datetime:
        return self.deployment.reader.now()

    def name(self, name: str | None) -> Text:
        return code(self.deployment.qualify(name or ""))

    def target(self, fix: Fix) -> TargetedFix:
        return TargetedFix(self.deployment.name, fix)

    async def try_read(self, query: Query[Answer]) -> Answer | None:
        """The answer, or None when it cannot be read."""
        answer = await self._answer(query)
        return None if isinstance(answer, Unreadable) else answer

    async def items(self, query: Query[Page[Item]]) -> tuple[Item, ...]:
        """The first page of a list; empty when it cannot be read."""
        page = await self.try_read(query)
        return page.items if page else ()

    async def find(self, query: Query[Answer], what: str) -> Answer | None:
        """The answer, or None when Airflow says that there is no such thing."""
        answer = await self._answer(query)
        if not isinstance(answer, Unreadable):
            return answer
        if answer.reason == "missing":
            return None
        error = AirflowUnreachableError if answer.reason in ("failed", "skipped") else NotApplicableError
        raise error(f"I could not read {what}: {answer.detail}.")

    async def read(self, query: Query[Answer], what: str) -> Answer:
        answer = await self.find(query, what)
        if answer is None:
            raise NotApplicableError(f"Airflow does not have {what}.")
        return answer

    async def release(self) -> Release:
        release = Release.parse((await self.read(GetServer(), "a version")).version)
        assert release
        return release

    async def capabilities(self) -> Capabilities:
        return (await self.read(GetServer(), "a version")).capabilities

    async def known_states(self, states: Iterable[str]) -> tuple[str, ...]:
        """The task states that this release has, as it refuses a filter that names another."""
        has_all = (await self.release()).since(3, 3)
        return tuple(state for state in states if has_all or state != "awaiting_input")

    async def require_login_right(self, right: Right, dag_id: str | None) -> None:
        if (await self.writer.rights(dag_id))[right] == "denied":
            raise NotApplicableError(
                "My Airflow login may not make that change. `dagmedic doctor` lists the permission it lacks."
            )

    async def tags(self, dag_id: str | None, rules: Iterable[Scope]) -> tuple[str, ...]:
        """The DAG's tags. Airflow is asked only if one of the rules depends on them."""
        if dag_id is None or not any(
            rule.tags and rule.covers_deployment(self.deployment.name) for rule in rules
        ):
            return ()
        dag = await self.find(GetDag(dag_id), f"the tags of {self.name(dag_id)}")
        return dag.tags if dag else ()

    async def dag(self, fix: Fix) -> Dag:
        return await self.read(GetDag(fix.dag_id or ""), f"the DAG {self.name(fix.dag_id)}")

    async def details(self, dag_id: str) -> DagDetails:
        return await self.read(GetDetails(dag_id), f"the details of {self.name(dag_id)}")

    async def runs(self, query: ListRuns) -> Page[Run]:
        return await self.read(query, f"the runs of {self.name(query.dag_id)}")

    async def count_active_runs(self, fix: Fix) -> int:
        return (await self.runs(ListRuns(dag_id=fix.dag_id, states=ACTIVE_RUN_STATES, limit=1))).total

    async def run(self, fix: Fix) -> Run:
        query = GetRun(fix.dag_id or "", fix.run_id or "")
        return await self.read(query, f"the run {fix.run_id} of {self.name(fix.dag_id)}")

    async def tasks(self, run: Run, *states: str, task_id: str | None = None) -> list[TaskInstance]:
        states = await self.known_states(states)
        query = ListTaskInstances(
            dag_id=run.dag_id, run_id=run.run_id, task_id=task_id, states=states, limit=MOST_TASKS
        )
        page = await self.read(query, f"the tasks of {run.run_id}")
        if page.truncated:
            raise NotApplicableError(
                f"The run has {page.total:,} such tasks, and I handle at most {MOST_TASKS:,}. "
                "Use Airflow's page."
            )
        return sorted(page.items, key=lambda task: (task.task_id, task.map_index))

    async def preview_clear(self, clear: Clear) -> list[TaskInstance]:
        if clear not in self._dry_runs:
            try:
                self._dry_runs[clear] = await self.writer.preview_clear(clear)
            except WriteRefusedError as refusal:
                error = AirflowUnreachableError if refusal.reason == "unreachable" else NotApplicableError
                raise error(str(refusal)) from refusal
        return list(self._dry_runs[clear])

    def has_trait(self, cause: str, trait: Trait) -> bool:
        return trait in self.deployment.rule_config.causes.get(cause).traits

    async def outcome(self, run: Run) -> Outcome:
        outcome, evidence = await examine(
            lambda seen: outcome_of(seen, run),
            self.deployment.reader,
            self.deployment.rule_config,
            self._answers,
        )
        self._answers.update(evidence.answers)
        return outcome

    async def cause_of(self, failed: TaskInstance) -> Finding | None:
        return await self.diagnose(lambda evidence: explain_failure(evidence, failed))

    async def diagnose(self, question: Callable[[Evidence], Result]) -> Result | None:
        """Runs a rule. None when the logs take too long."""
        try:
            async with asyncio.timeout(LOG_PATIENCE_SECONDS):
                answer, _ = await self.deployment.examine(question)
        except TimeoutError:
            return None
        return answer

    async def _answer(self, query: Query[Answer]) -> Answer | Unreadable:
        if query not in self._answers:
            self._answers[query] = await self.deployment.reader.read(query)
        return cast(Answer | Unreadable, self._answers[query])


@dataclass(frozen=True)
class FixContexts:
    fleet: Fleet
    writers: Mapping[str, Writer]
    settings: FixSettings

    def new(self, deployment: str) -> FixContext:
        found = self.fleet.named(deployment)
        return FixContext(found, self.writers[found.name], self.settings)
