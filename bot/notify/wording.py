"""The phrases that describe an incident, in its alert, its thread, the lists and the webhooks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.advice.layout import ALL_CLEAR, ICONS
from bot.core.text import Text, code, counted, join, listing, mention, person, say
from bot.deployments.fleet import Fleet
from bot.diagnosis.findings import Finding
from bot.incidents.view import IncidentView, Line, end_order, runs_of, subjects_of
from bot.runbooks import Library

CLOSED = "⚪"
NAMES_SHOWN = 4
RECOVERIES = ("rerun", "later-run", "cleared")


@dataclass(frozen=True)
class Wording:
    """No phrase quotes a log, so each may be shown in any channel."""

    fleet: Fleet
    library: Library
    view: IncidentView

    @property
    def name(self) -> str:
        """`my_dag`, or `12 DAGs`."""
        subjects, deployment = self.view.subjects, self.fleet.named(self.view.incident.deployment)
        if len(subjects) == 1:
            return deployment.qualify(subjects[0])
        where = f" in {deployment.name}" if deployment.qualify("") else ""
        dags = subjects_of(line for line in self.view.lines if line.kind not in ("file", "health"))
        return (counted(len(subjects), "file") if self._is_about_files else counted(len(dags), "DAG")) + where

    @property
    def trouble(self) -> Text:
        if len(self.view.subjects) == 1 and self.view.lead.basis != "presumed":
            return without_file_name(self.view.finding)
        root = self.view.finding.root
        title = self.library.get(root.cause if root else self.view.incident.cause).title
        return say("{}", title if title.startswith("Airflow") else title[0].lower() + title[1:])

    @property
    def icon(self) -> str:
        if self.view.open:
            return ICONS[self.view.severity]
        is_clear = not (self._unrecovered or self._marked or self.view.muted)
        return ALL_CLEAR if is_clear else CLOSED

    @property
    def headline(self) -> Text:
        return say("{} *{}:* {}", self.icon, self.name, self.trouble if self.view.open else self.outcome)

    @property
    def outcome(self) -> Text:
        """For a view in which nothing is open."""
        view, everyone, unrecovered = self.view, len(self.view.subjects), self._unrecovered
        good = everyone - len(unrecovered)
        verb = "fixed" if self._is_about_files else "recovered"
        ways = Counter(way_it_ended(line) for line in unrecovered)
        if not good and len(ways) == 1:
            parts = list(ways)
        elif unrecovered:
            parts = [say("{} of {} {}", good, everyone, verb)]
            parts += [say("{} {}", count, way) for way, count in ways.items()]
        else:
            parts = [say("{}", f"{good} of {good} {verb}" if self._is_about_files and good > 1 else verb)]
            if marked := self._marked:
                parts.append(say("except for {} marked as a success", counted(marked, "run")))
        if owed := len(view.owed_runs):
            parts.append(say("{} still owed", counted(owed, "run")))
        if view.muted:
            parts.append(
                say("but {} still in trouble", counted(view.muted, "muted one is", "muted ones are"))
            )
        return join(parts)

    @property
    def extent(self) -> Text:
        """How many runs, tasks and map indexes it covers. Empty for a single occurrence."""
        view = self.view
        runs = runs_of(view.lines)
        tasks = list(dict.fromkeys(line.task_id for line in view.lines if line.kind == "failure"))
        sentences = []
        if len(runs) > 1:
            sentences.append(say("{} have failed since {}.", counted(len(runs), "run"), view.began_at))
        if len(view.subjects) == 1 and len(tasks) > 1:
            sentences.append(say("The tasks are {}.", listing(code(task) for task in tasks if task)))
        if len(runs) == 1 and (indexes := self._indexes) > 1:
            sentences.append(say("{} map indexes failed.", f"{indexes:,}"))
        held = subjects_of(line for line in view.open if line.kind in ("stall", "late", "assets"))
        if held and len(view.lines) > 1 and view.lead.kind not in ("stall", "late", "assets"):
            sentences.append(say("Work in {} is held up behind it.", counted(len(held), "DAG")))
        if view.lead.kind != "paused" and (paused := subjects_of(e for e in view.open if e.kind == "paused")):
            sentences.append(
                say("Airflow has paused {}, after too many failures.", listing(map(code, paused)))
            )
        if presumed := sum(line.times for line in view.lines if line.basis == "presumed"):
            share = counted(presumed, "failure is", "failures are")
            sentences.append(say("{} presumed to have this cause: I read only a sample of the logs.", share))
        return join(sentences, " ")

    @property
    def progress(self) -> Text:
        """Who is still in trouble, where there are several."""
        everyone, left = self.view.subjects, subjects_of(self.view.open)
        if len(everyone) == 1:
            return Text()
        names = listing((code(PurePosixPath(each).name) for each in left), NAMES_SHOWN)
        if len(left) == len(everyone):
            return say("Affected: {}.", names)
        verb = "closed" if self._unrecovered else "fixed" if self._is_about_files else "recovered"
        return say(
            "*{} of {} {}.* Still affected: {}.", len(everyone) - len(left), len(everyone), verb, names
        )

    @property
    def owed(self) -> Text:
        runs, is_one_dag = self.view.owed_runs, len(self.view.subjects) == 1
        return listing(code(run_id if is_one_dag else f"{dag_id} {run_id}") for dag_id, run_id in runs)

    @property
    def handling(self) -> Text:
        incident = self.view.incident
        parts = [say("Incident {}", incident.id)]
        if self.view.open and incident.acknowledged_by:
            parts.append(say("👀 Acknowledged by {}", person(incident.acknowledged_by)))
        if self.view.open and incident.snoozed_until and incident.snoozed_by:
            parts.append(
                say("💤 Snoozed by {} until {}", person(incident.snoozed_by), incident.snoozed_until)
            )
        if self.view.episode > 1:
            parts.append(say("Came back {}", counted(self.view.episode - 1, "time")))
        waived = [line for line in self.view.lines if line.waived_by]
        if waived:
            runs = counted(len(runs_of(waived)), "run")
            parts.append(say("{} waived by {}", runs, person(waived[-1].waived_by or "")))
        return join(parts, " · ")

    @property
    def _unrecovered(self) -> list[Line]:
        """The last line of each subject whose trouble ended without a recovery."""
        still_open = set(subjects_of(self.view.open))
        ended = sorted((line for line in self.view.lines if line.subject not in still_open), key=end_order)
        last = {line.subject: line for line in ended}
        return [line for line in last.values() if line.ending not in RECOVERIES]

    @property
    def _marked(self) -> int:
        return len(
            {(each.subject, each.run_id) for each in self.view.lines if each.ending == "marked-success"}
        )

    @property
    def _is_about_files(self) -> bool:
        return any(line.kind == "file" for line in self.view.lines)

    @property
    def _indexes(self) -> int:
        by_task: dict[str | None, int] = {}
        for line in self.view.lines:
            if line.kind == "failure" and line.ending != "superseded":
                by_task[line.task_id] = by_task.get(line.task_id, 0) + line.indexes
        return max(by_task.values(), default=0)


def how_it_ended(ended: Line) -> Text:
    """A clause for any ending."""
    clause = {
        "rerun": "a rerun succeeded",
        "later-run": "a later run succeeded",
        "cleared": "Airflow no longer shows it",
        "deleted": "its run was deleted",
        "superseded": "it now fails in another way",
    }.get(ended.ending or "")
    return say("{}", clause) if clause else say("it was {}", way_it_ended(ended))


def way_it_ended(ended: Line) -> Text:
    """For an ending that is not among `RECOVERIES`."""
    if ended.ending == "corrected" and ended.ended_by:
        return say("moved to incident {}, now that its log has arrived", ended.ended_by)
    by = say(" by {}", person(ended.ended_by)) if ended.ended_by else Text()
    return {
        "resolved": say("resolved{}", by),
        "expected": say("marked as expected{}", by),
        "unexpected": say("no longer expected"),
        "marked-success": say("marked as a success{}, with the work not done", by),
        "marked-failed": say("marked as failed{}", by),
        "superseded": say("not recovered, but now failing in another way"),
        "corrected": say("closed, as its log shows a cause that needs no alert"),
        "deleted": say("closed, as Airflow no longer has the run"),
        "unlogged": say("closed, as the DAG processor's log no longer shows it"),
    }[ended.ending or ""]


def without_file_name(finding: Finding) -> Text:
    """The summary, to follow its subject's name: "x.py: x.py fails to import" would say that twice."""
    first, *rest = finding.summary.spans
    is_named = (
        finding.subject.kind == "file" and first.value == PurePosixPath(finding.subject.name or "").name
    )
    return say("it{}", Text(tuple(rest))) if is_named else finding.summary


def pings(mentions: Iterable[str]) -> Text:
    return join(map(mention, dict.fromkeys(mentions)), " ")
