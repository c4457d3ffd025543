"""The bot's own copies of a DAG's file, and which of them a task ran. Airflow keeps no old text."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import ClassVar

from bot.airflow.dag_source import masked_source
from bot.airflow.model import Dag
from bot.evidence.query import Mask, Query

STORE = "the bot's database"
VERSIONS = "<versions>"  # in place of a file's name: the versions of Airflow and its providers

NEAR = timedelta(minutes=15)  # a copy that was read this close to a task is taken to be what it ran
NEXT_SWEEP = timedelta(seconds=90)
MOST_COMMITS = 500


@dataclass(frozen=True, kw_only=True)
class Copy:
    """One text of a file, with the first and last time that Airflow was seen to serve it."""

    digest: str
    text: str | None  # None where `excerpts` allows no source text
    first_seen: datetime
    last_seen: datetime
    commits: tuple[str, ...] = ()

    def extended_by(self, later: "Copy") -> "Copy":
        commits = tuple(dict.fromkeys((*self.commits, *later.commits)))[-MOST_COMMITS:]
        return replace(self, text=later.text, last_seen=max(self.last_seen, later.last_seen), commits=commits)


@dataclass(frozen=True)
class ListCopies(Query[tuple[Copy, ...]]):
    """The latest few, oldest first."""

    source: ClassVar[str] = STORE
    recorded_as = "ListCopies"
    gap = None  # the line about what changed says it

    file: str

    def masked(self, answer: tuple[Copy, ...], mask: Mask) -> tuple[Copy, ...]:
        if self.file == VERSIONS:  # a password such as "airflow" would garble the packages' names
            return answer
        return tuple(replace(each, text=each.text and masked_source(each.text, mask)) for each in answer)

    def without_text(self, answer: tuple[Copy, ...]) -> tuple[Copy, ...]:
        return tuple(replace(each, text=None) for each in answer)


def file_of(dag: Dag) -> str:
    return f"{dag.bundle or ''}:{dag.file}"


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def copy_of(text: str, now: datetime, dag: Dag | None = None) -> Copy:
    """Airflow has served a DAG's text at least since it last parsed the file."""
    return Copy(
        digest=digest_of(text),
        text=text,
        first_seen=min(now, dag.last_parsed) if dag and dag.last_parsed else now,
        last_seen=now,
        commits=(dag.bundle_version,) if dag and dag.bundle_version else (),
    )


def with_present(kept: Sequence[Copy], present: Copy | None) -> list[Copy]:
    if present and kept and kept[-1].digest == present.digest:
        return [*kept[:-1], kept[-1].extended_by(present)]
    return [*kept, *filter(None, [present])]


def at_success(copies: Sequence[Copy], when: datetime, commit: str | None, failed: datetime) -> Copy | None:
    before, after = _around(copies, when)
    if exact := _exactly(copies, when, commit):
        return exact
    if commit:
        return None
    if before and when - before.last_seen <= NEAR:
        return before
    # One that was first read only after the failure may be the very text that broke it.
    return after if after and after.first_seen < min(when + NEXT_SWEEP, failed) else None


def at_failure(copies: Sequence[Copy], when: datetime, commit: str | None) -> list[Copy]:
    """The copies that the task may have run, oldest first."""
    if commit:
        return list(filter(None, [_exactly(copies, when, commit)]))
    before, after = _around(copies, when)
    earlier = [before] if before and when - before.last_seen <= NEAR else []
    later = [after] if after and after.first_seen - when <= NEAR else []
    return earlier + later


def _around(copies: Sequence[Copy], when: datetime) -> tuple[Copy | None, Copy | None]:
    before = next((each for each in reversed(copies) if each.first_seen <= when), None)
    return before, next((each for each in copies if each.first_seen > when), None)


def _exactly(copies: Sequence[Copy], when: datetime, commit: str | None) -> Copy | None:
    if known := [each for each in copies if commit in each.commits]:
        return known[-1]
    return next((each for each in copies if each.first_seen <= when <= each.last_seen), None)
