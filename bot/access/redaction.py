"""Incidents as one channel, webhook or person may see them. A restricted DAG is counted, but not named."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import cast

import sqlalchemy as sa

from bot.access.restrictions import has_readers, routes_into, shown_behind
from bot.access.withholding import RESTRICTED, WITHHELD, dags_in, finding_without, withheld_finding
from bot.core.text import Text, code, say
from bot.detection.tables import watches
from bot.diagnosis.findings import Finding
from bot.fixes.pauses import PausedDag
from bot.incidents.alert import stored_finding
from bot.incidents.dag_metadata import dags_in_files, profiles_of, stored_profiles
from bot.incidents.tables import Row
from bot.incidents.view import IncidentView, subjects_of, tally_of
from bot.notify.routing import DagMetadata
from bot.runtime import Runtime
from bot.settings.alerts import Match
from bot.settings.fields import matches_any
from bot.store.database import Transaction

PATIENCE_SECONDS = 2  # for the tags of a DAG that no sweep has met


@dataclass(frozen=True)
class Screen:
    """`shows` is given a deployment's name and a DAG's profile."""

    runtime: Runtime
    shows: Callable[[str, DagMetadata], bool]

    @classmethod
    def behind(cls, runtime: Runtime, matches: Sequence[Match]) -> "Screen":
        def shows(deployment: str, profile: DagMetadata) -> bool:
            test = shown_behind(runtime.settings, deployment, matches)
            return test(profile.dag_id, profile.known_tags, profile.owners)

        return cls(runtime, shows)

    @classmethod
    async def of_channel(cls, runtime: Runtime, channel: str) -> "Screen":
        return cls.behind(runtime, await routes_into(runtime.settings, runtime.directory, channel))

    async def tally(self, tally: IncidentView) -> IncidentView:
        """Only for showing: the names in the result may be made up."""
        runtime, deployment = self.runtime, tally.incident.deployment
        if not has_readers(runtime.settings, deployment):
            return tally
        await self._meet(deployment, dags_in(tally.finding))
        async with runtime.database.transaction() as transaction:
            return await self.tally_within(transaction, tally)

    async def tallies(self, tallies: Iterable[IncidentView]) -> list[IncidentView]:
        return [await self.tally(tally) for tally in tallies]

    async def tally_within(self, transaction: Transaction, tally: IncidentView) -> IncidentView:
        deployment = tally.incident.deployment
        if not has_readers(self.runtime.settings, deployment):
            return tally
        hidden = await self.hidden_subjects(transaction, deployment, tally.lines)
        shown = [line for line in tally.lines if line.subject not in hidden]
        if tally.lead.subject in hidden:
            # An example must not be of trouble that is over while the incident is open.
            examples = [line for line in shown if line.state == "open" or not tally.open]
            part = await tally_of(transaction, tally.incident.id, examples) if examples else None
            lead = part.lead if part else _with_finding(_blank(tally.lead, RESTRICTED), withheld_finding())
            tally = replace(tally, lead=lead)
        elsewhere = await self._hidden_dags(transaction, deployment, dags_in(tally.finding))
        if not hidden and not elsewhere:
            return tally
        return replace(
            tally,
            # The incident's own cause is that of its first DAG, which may be a restricted one.
            incident=_changed(tally.incident, cause=shown[0].cause if shown else WITHHELD),
            lines=_renamed(tally.lines, hidden),
            lead=_with_finding(tally.lead, finding_without(tally.finding, elsewhere)),
        )

    async def hidden_subjects(
        self, transaction: Transaction, deployment: str, rows: Sequence[Row]
    ) -> set[str]:
        """A broken file is as restricted as any DAG in it. Airflow's own health never is."""
        if not has_readers(self.runtime.settings, deployment):
            return set()
        about = {(row.subject, row.dag_id) for row in rows}
        files = {name for name, dag_id in about if name != dag_id and PurePosixPath(name).suffix}
        about |= await dags_in_files(transaction, deployment, files)
        held = {(name, dag_id) for name, dag_id in about if dag_id}
        dag_ids = await self._hidden_dags(transaction, deployment, {dag_id for _, dag_id in held})
        hidden = {name for name, dag_id in held if dag_id in dag_ids}
        if empty := files - {name for name, _ in held}:
            # Until every DAG has been listed, a file may hold any of them. After that, it goes by its name.
            is_swept = await transaction.scalar(
                sa.select(watches.c.swept_once).filter_by(deployment=deployment)
            )
            for file in empty:
                profile = DagMetadata(PurePosixPath(file).stem) if is_swept else DagMetadata(is_known=False)
                hidden |= set() if self.shows(deployment, profile) else {file}
        return hidden

    async def pauses(self, pauses: Sequence[PausedDag]) -> list[PausedDag]:
        shown = []
        for pause in pauses:
            await self._meet(pause.deployment, [pause.dag_id])
            async with self.runtime.database.transaction() as transaction:
                if not await self._hidden_dags(transaction, pause.deployment, [pause.dag_id]):
                    shown.append(pause)
        return shown

    async def mutes(self, mutes: Sequence[Row]) -> list[Row]:
        """Leaves out those whose pattern is a restricted DAG's name, or matches no other DAG."""
        shown = list(mutes)
        for name in (each.name for each in self.runtime.fleet.deployments):
            if shown and has_readers(self.runtime.settings, name):
                async with self.runtime.database.transaction() as transaction:
                    known = (await stored_profiles(transaction, name)).values()
                shown = [row for row in shown if self._shows_mute(row, name, known)]
        return shown

    def _shows_mute(self, mute: Row, deployment: str, known: Iterable[DagMetadata]) -> bool:
        matched = [each for each in known if matches_any(each.dag_id or "", (mute.pattern,))]
        return mute.deployment not in (None, deployment) or any(
            self.shows(deployment, each) for each in matched or [DagMetadata(mute.pattern)]
        )

    async def _hidden_dags(
        self, transaction: Transaction, deployment: str, dag_ids: Collection[str]
    ) -> set[str]:
        known = await stored_profiles(transaction, deployment, dag_ids)
        profiles = {dag_id: known.get(dag_id) or DagMetadata(dag_id, is_known=False) for dag_id in dag_ids}
        return {dag_id for dag_id, profile in profiles.items() if not self.shows(deployment, profile)}

    async def _meet(self, deployment: str, dag_ids: Collection[str]) -> None:
        if has_readers(self.runtime.settings, deployment):
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await profiles_of(
                        self.runtime, self.runtime.fleet.named(deployment), dag_ids, any_age=True
                    )


async def for_a_reply(runtime: Runtime, transaction: Transaction, tally: IncidentView) -> IncidentView:
    """A reply is worded before it is known which channel takes it, so it names no restricted DAG."""
    return await Screen.behind(runtime, ()).tally_within(transaction, tally)


async def name_in_a_reply(
    runtime: Runtime, transaction: Transaction, deployment: str, subject: str, dag_id: str | None
) -> Text:
    row = cast(Row, SimpleNamespace(subject=subject, dag_id=dag_id))
    is_hidden = await Screen.behind(runtime, ()).hidden_subjects(transaction, deployment, [row])
    return say(RESTRICTED) if is_hidden else code(subject)


def is_partly_withheld(tally: IncidentView) -> bool:
    return any(line.cause == WITHHELD for line in tally.lines)


def is_wholly_withheld(tally: IncidentView) -> bool:
    return all(line.cause == WITHHELD for line in tally.lines)


def _renamed(lines: Sequence[Row], hidden: Collection[str]) -> list[Row]:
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
    return [
        _blank(line, names[line.subject], run_names[line.subject, line.run_id])
        if line.subject in names
        else line
        for line in lines
    ]


def _blank(row: Row, subject: str, run_id: str | None = None) -> Row:
    """Keeps its state, severity and times."""
    ids = {"subject": subject, "dag_id": None, "run_id": run_id, "task_id": None}
    return _changed(row, **ids, cause=WITHHELD, basis="read", indexes=0, not_checked=[])


def _with_finding(lead: Row, finding: Finding) -> Row:
    return _changed(lead, finding=stored_finding.dump_python(finding, mode="json"))


def _changed(row: Row, **values: object) -> Row:
    fields = vars(row) if isinstance(row, SimpleNamespace) else row._asdict()
    return cast(Row, SimpleNamespace(**{**fields, **values}))
