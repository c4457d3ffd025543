"""`why`, `when`, `eta`, `status` and `check`, for every front end."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import astuple, dataclass, replace
from functools import partial

from bot.access.readers import DeniedError, Local, Person, ReadAccess
from bot.access.withholding import dags_in, dags_named_by, finding_without, without
from bot.airflow.model import indexed_name
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Diagnosis, Finding
from bot.diagnosis.recording import Question, to_json
from bot.diagnosis.rules.ids import DAG_NOT_FOUND
from bot.diagnosis.why import need_first_wave, why
from bot.parsing.locate import Located, guess, locate
from bot.parsing.words import bare
from bot.questions.answers import CheckAnswer, EtaAnswer, StatusAnswer, WhenAnswer, WhyAnswer
from bot.questions.sources import Source, sources_of
from bot.questions.status import deployments_named, read_statuses
from bot.reports.check.report import check
from bot.reports.eta.report import Eta
from bot.reports.when.report import when
from bot.runbooks import Library
from bot.settings.model import Settings


@dataclass(frozen=True)
class Questions:
    """Each question checks the user's rights, withholds the DAGs that they may not read about, and
    applies `excerpts`. It raises UserError to refuse.

    `dag` is as a person gives it: an id, DEPLOYMENT/ID, or a link from Airflow.
    """

    settings: Settings
    fleet: Fleet
    library: Library
    access: ReadAccess
    # Adds what the store knows of earlier incidents to a deployment's finding.
    with_precedents: Callable[[str, Finding], Awaitable[Finding]] | None = None

    async def why(
        self, user: Person, dag: str, run_id: str | None = None, task_id: str | None = None
    ) -> WhyAnswer:
        answer, _, _ = await self._why(user, dag, run_id, task_id)
        return answer

    async def why_recorded(self, dag: str, run_id: str | None, task_id: str | None) -> tuple[WhyAnswer, str]:
        """Also gives the masked evidence. No DAG is withheld from that, so it is for the local user only."""
        answer, question, evidence = await self._why(Local.USER, dag, run_id, task_id)
        mask = Masker(self.settings.mask, self.settings.secrets()).mask
        return answer, to_json(question, evidence, mask, self.settings.excerpts)

    async def when(self, user: Person, dag: str, count: int | None = None) -> WhenAnswer:
        located = await self._locate(user, dag)
        report, _ = await located.deployment.examine(lambda evidence: when(evidence, located.dag_id, count))
        report = replace(report, not_checked=(*report.not_checked, *_unanswered(located)))
        return WhenAnswer(located.deployment, located.dag_id, report)

    async def check(self, user: Person, dag: str) -> CheckAnswer:
        located = await self._locate(user, dag)
        report, _ = await located.deployment.examine(lambda evidence: check(evidence, located.dag_id))
        report = replace(report, not_checked=(*report.not_checked, *_unanswered(located)))
        return CheckAnswer(located.deployment, located.dag_id, report.limited_to(self.settings.excerpts))

    async def eta(self, user: Person, name: str) -> EtaAnswer:
        """`name` may also be an asset or an alias."""
        fleet = await self.access.fleet_for(user, self.fleet)
        name, sources = await sources_of(fleet, self.settings.reports, name)
        for source in sources:
            await self.access.require_reader(user, source.deployment, source.dag_id)
        return EtaAnswer(name, tuple(await asyncio.gather(*(self._eta(user, each) for each in sources))))

    async def status(self, user: Person, deployments: str = "") -> StatusAnswer:
        """Of the named deployments, or of every one."""
        parts = [part async for part in self.status_in_parts(user, deployments)]
        answer = StatusAnswer(tuple(each for part in parts for each in part.statuses))
        answer.require_a_survey()
        return answer

    async def status_in_parts(
        self, user: Person, deployments: str = ""
    ) -> AsyncGenerator[StatusAnswer, None]:
        """A slow deployment comes in a later part, so that it does not hold up the others."""
        named = deployments_named(self.fleet, deployments)
        readable = [(each, await self.access.readable_by(user, each.name)) for each in named]
        async with aclosing(read_statuses(readable, self.library, self.settings.alerts)) as batches:
            async for batch in batches:
                yield StatusAnswer(tuple(batch)).limited_to(self.settings.excerpts)

    async def about_finding(self, user: Person, deployment_name: str, finding: Finding) -> WhyAnswer:
        """A finding that was stored earlier, perhaps for someone else, as this user may see it now."""
        deployment, dag_id = self.fleet.named(deployment_name), finding.subject.dag_id
        await self.access.require_reader(user, deployment, dag_id)
        missing = {dag_id} if finding.cause == DAG_NOT_FOUND else set()
        hidden = await self.access.hidden_from(user, deployment, dags_in(finding) - missing)
        if dag_id in hidden:
            raise UserError(
                "Airflow no longer tells me that DAG's tags, so I cannot tell who may read about it."
            )
        findings = (finding_without(finding, hidden),)
        return self._why_answer(deployment, Diagnosis(dag_id=dag_id, findings=findings))

    async def _locate(self, user: Person, dag: str) -> Located:
        located = await locate(await self.access.fleet_for(user, self.fleet), dag)
        await self.access.require_reader(user, located.deployment, located.dag_id)
        return located

    async def _why(
        self, user: Person, dag: str, run_id: str | None, task_id: str | None
    ) -> tuple[WhyAnswer, Question, Evidence]:
        run_id, task_id, diagnosis = bare(run_id), bare(task_id), None
        # Most ids are typed right, and then the look-up would only cost a wave of requests.
        if located := guess(await self.access.fleet_for(user, self.fleet), dag):
            with suppress(DeniedError):  # the look-up tells a refusal from an Airflow that is down
                await self.access.require_reader(user, located.deployment, located.dag_id)
                question = Question(located.dag_id, run_id, task_id)
                diagnosis, evidence = await located.deployment.examine(partial(_why_if_it_exists, question))
        if not (located and diagnosis):
            located = await self._locate(user, dag)
            # A run or task that was typed wins over one in a pasted link.
            task_id = task_id or (located.task_id and indexed_name(located.task_id, located.map_index))
            question = Question(located.dag_id, run_id or located.run_id, task_id)
            diagnosis, evidence = await located.deployment.examine(lambda seen: why(seen, *astuple(question)))
        deployment = located.deployment
        silent = (f"{name} did not answer, and may have a DAG of this name too" for name in located.silent)
        diagnosis = replace(diagnosis, not_checked=(*diagnosis.not_checked, *silent))
        others = dags_named_by(diagnosis) - {diagnosis.dag_id or ""}
        diagnosis = without(diagnosis, await self.access.hidden_from(user, deployment, others))
        if self.with_precedents and diagnosis.findings:
            first = await self.with_precedents(deployment.name, diagnosis.findings[0])
            diagnosis = replace(diagnosis, findings=(first, *diagnosis.findings[1:]))
        return self._why_answer(deployment, diagnosis), question, evidence

    def _why_answer(self, deployment: Deployment, diagnosis: Diagnosis) -> WhyAnswer:
        adviser = deployment.adviser(self.library, self.settings.slack.command)
        return WhyAnswer(diagnosis.limited_to(self.settings.excerpts), adviser, deployment)

    async def _eta(self, user: Person, source: Source) -> tuple[Source, Eta]:
        report = await source.eta()
        obstacle = report.obstacle
        blocking = [obstacle.dag_id] if obstacle and obstacle.dag_id else []
        if obstacle and await self.access.hidden_from(user, source.deployment, blocking):
            report = replace(report, obstacle=obstacle.without_cause())
        return source, report


def _why_if_it_exists(question: Question, evidence: Evidence) -> Diagnosis | None:
    need_first_wave(evidence, question.dag_id, question.run_id)
    dag = evidence.get(GetDag(question.dag_id))
    return why(evidence, *astuple(question)) if dag and dag.dag_id == question.dag_id else None


def _unanswered(located: Located) -> list[str]:
    return [f"{name}, which did not answer and may have a DAG of this name too" for name in located.silent]
