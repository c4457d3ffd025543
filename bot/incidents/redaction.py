"""Incidents as one channel, webhook or person may see them. A restricted DAG is counted, but not named."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import sqlalchemy as sa

from bot.access.restrictions import has_readers, routes_into, shown_behind
from bot.access.withholding import RESTRICTED, dags_in, finding_without, withheld_finding
from bot.core.ports import Directory
from bot.core.text import Text, code, listing, say
from bot.deployments.fleet import Fleet
from bot.diagnosis.causes import WITHHELD
from bot.incidents.alert import About
from bot.incidents.dag_metadata import DagCache, dags_in_files, metadata_of, stored_dags
from bot.incidents.routing import DagMetadata
from bot.incidents.tables import Mute, Receiver, poll_states, receivers
from bot.incidents.view import IncidentView, Line, lead_among, subjects_of
from bot.settings.alerts import Match
from bot.settings.fields import matches_any
from bot.settings.model import Settings
from bot.store.database import Database, Transaction
from bot.store.schema import fetch

LOOKUP_SECONDS = 2  # for the tags of a DAG that the DAG scan has not reached


@dataclass(frozen=True)
class Redactor:
    """Hides every restricted DAG, unless `behind`, `for_channel` or `may_read` lets some through."""

    settings: Settings
    database: Database
    fleet: Fleet
    directory: Directory
    dags: DagCache
    matches: Sequence[Match] = ()
    may_read: Callable[[str, DagMetadata], bool] | None = None  # a person's rights, by deployment

    def behind(self, matches: Sequence[Match]) -> "Redactor":
        """For where these routes or webhooks lead."""
        return replace(self, matches=matches)

    async def for_channel(self, channel: str) -> "Redactor":
        return self.behind(await routes_into(self.settings, self.directory, channel))

    async def view(self, view: IncidentView) -> IncidentView:
        """Only for showing: the names in the result may be placeholders."""
        if not has_readers(self.settings, view.incident.deployment):
            return view
        await self._look_up(view.incident.deployment, dags_in(view.finding))
        async with self.database.transaction() as transaction:
            return await self.view_within(transaction, view)

    async def views(self, views: Iterable[IncidentView]) -> list[IncidentView]:
        return [await self.view(view) for view in views]

    async def view_within(self, transaction: Transaction, view: IncidentView) -> IncidentView:
        """Like `view`, from stored tags alone."""
        deployment, lead, finding = view.incident.deployment, view.lead, view.finding
        if not has_readers(self.settings, deployment):
            return view
        hidden = await self.hidden_subjects(transaction, deployment, view.lines)
        shown = [line for line in view.lines if line.subject not in hidden]
        if lead.subject in hidden:
            # While the incident is open, its example must be too.
            if examples := subjects_of(line for line in shown if line.state == "open" or not view.open):
                lead, finding = await lead_among(transaction, view.incident.id, examples)
            else:
                lead = replace(lead, subject=RESTRICTED, dag_id=None, run_id=None, task_id=None)
                lead, finding = (
                    replace(lead, cause=WITHHELD, basis="read", not_checked=[]),
                    withheld_finding(),
                )
        elsewhere = await self._hidden_dags(transaction, deployment, dags_in(finding))
        if not hidden and not elsewhere:
            return view
        return replace(
            view,
            # The incident's own cause is that of its first DAG, which may be a restricted one.
            incident=replace(view.incident, cause=shown[0].cause if shown else WITHHELD),
            lines=_with_placeholders(view.lines, hidden),
            lead=replace(lead, finding=None),
            finding=finding_without(finding, elsewhere),
        )

    async def names(self, transaction: Transaction, deployment: str, some: Sequence[About]) -> Text:
        """Their subjects, as a list for a sentence."""
        hidden = await self.hidden_subjects(transaction, deployment, some)
        return listing(
            dict.fromkeys(say(RESTRICTED) if e.subject in hidden else code(e.subject) for e in some)
        )

    async def hidden_subjects(
        self, transaction: Transaction, deployment: str, some: Sequence[About]
    ) -> set[str]:
        """A broken file is as restricted as any DAG in it. Airflow's own health never is."""
        if not has_readers(self.settings, deployment):
            return set()
        files = {e.subject for e in some if e.subject != e.dag_id and PurePosixPath(e.subject).suffix}
        held = {(each.subject, each.dag_id) for each in some if each.dag_id}
        held |= {(dag.file, dag.dag_id) for dag in await dags_in_files(transaction, deployment, files)}
        dag_ids = await self._hidden_dags(transaction, deployment, {dag_id for _, dag_id in held})
        hidden = {name for name, dag_id in held if dag_id in dag_ids}
        if empty := files - {name for name, _ in held}:
            # Until every DAG has been listed, a file may hold any of them. After that, it goes by its name.
            is_scanned = await transaction.scalar(
                sa.select(poll_states.c.swept_once).filter_by(deployment=deployment)
            )
            for file in empty:
                dag = DagMetadata(PurePosixPath(file).stem) if is_scanned else DagMetadata(is_known=False)
                hidden |= set() if self._shows(deployment, dag) else {file}
        return hidden

    async def partly_hidden(
        self, transaction: Transaction, deployment: str, incident_ids: Collection[int], beside: str
    ) -> set[int]:
        """The incidents with a hidden subject beside this one. A note on them may be about that subject."""
        if not has_readers(self.settings, deployment):
            return set()
        others = receivers.c.incident_id.in_(incident_ids) & (receivers.c.subject != beside)
        rows = await fetch(transaction, Receiver, receivers.select().where(others))
        hidden = await self.hidden_subjects(transaction, deployment, rows)
        return {row.incident_id for row in rows if row.subject in hidden}

    async def shows_dag(self, deployment: str, dag_id: str) -> bool:
        await self._look_up(deployment, [dag_id])
        async with self.database.transaction() as transaction:
            return not await self._hidden_dags(transaction, deployment, [dag_id])

    async def mutes(self, mutes: Sequence[Mute]) -> list[Mute]:
        """Leaves out those whose pattern is a restricted DAG's name, or matches only restricted DAGs."""
        shown = list(mutes)
        for name in (each.name for each in self.fleet.deployments):
            if shown and has_readers(self.settings, name):
                async with self.database.transaction() as transaction:
                    dags = [metadata_of(*pair) for pair in (await stored_dags(transaction, name)).items()]
                shown = [mute for mute in shown if self._shows_mute(mute, name, dags)]
        return shown

    def _shows(self, deployment: str, dag: DagMetadata) -> bool:
        if self.may_read:
            return self.may_read(deployment, dag)
        return shown_behind(self.settings, deployment, self.matches)(dag.dag_id, dag.known_tags, dag.owners)

    def _shows_mute(self, mute: Mute, deployment: str, dags: Iterable[DagMetadata]) -> bool:
        matched = [each for each in dags if matches_any(each.dag_id or "", (mute.pattern,))]
        return mute.deployment not in (None, deployment) or any(
            self._shows(deployment, each) for each in matched or [DagMetadata(mute.pattern)]
        )

    async def _hidden_dags(
        self, transaction: Transaction, deployment: str, dag_ids: Collection[str]
    ) -> set[str]:
        known = await stored_dags(transaction, deployment, dag_ids)
        return {each for each in dag_ids if not self._shows(deployment, metadata_of(each, known.get(each)))}

    async def _look_up(self, deployment: str, dag_ids: Collection[str]) -> None:
        if has_readers(self.settings, deployment):
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOKUP_SECONDS):
                    await self.dags.get(self.fleet.named(deployment), dag_ids, any_age=True)


def is_partly_withheld(view: IncidentView) -> bool:
    return any(line.cause == WITHHELD for line in view.lines)


def is_wholly_withheld(view: IncidentView) -> bool:
    return all(line.cause == WITHHELD for line in view.lines)


def _with_placeholders(lines: Sequence[Line], hidden: Collection[str]) -> list[Line]:
    """A hidden subject's lines keep only their state, severity and times."""
    theirs = [line for line in lines if line.subject in hidden]
    subjects = subjects_of(theirs)
    if len(subjects) == 1:
        names = {subjects[0]: RESTRICTED}
    elif len(theirs) == len(lines):
        names = dict.fromkeys(subjects, f"{len(subjects):,} restricted DAGs")
    else:
        names = {subject: f"restricted DAG {number}" for number, subject in enumerate(subjects, start=1)}
    runs = dict.fromkeys((line.subject, line.run_id) for line in theirs)
    run_names = {run: f"run {number}" for number, run in enumerate(runs, start=1)}

    def blank(line: Line) -> Line:
        line = replace(line, subject=names[line.subject], run_id=run_names[line.subject, line.run_id])
        return replace(line, dag_id=None, task_id=None, cause=WITHHELD, basis="read", indexes=0)

    return [blank(line) if line.subject in names else line for line in lines]
