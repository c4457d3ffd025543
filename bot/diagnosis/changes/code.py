"""Edits to the DAG's file and new commits, and whether the failure passes through them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from difflib import SequenceMatcher
from textwrap import dedent

from bot.airflow.links import compare_url, short_commit
from bot.core.text import Text, quoted, say
from bot.diagnosis.changes.case import Attempt, Case
from bot.diagnosis.changes.copies import Copy, at_failure, at_success, digest_of
from bot.diagnosis.changes.source import Hunk, Source, Statement, hunks_between, parsed, words_in
from bot.diagnosis.findings import Change

SEEN_WITHIN = timedelta(minutes=3)  # a parse and a sweep
LINES_A_SIDE = 3
LINE_LENGTH = 120


@dataclass(frozen=True)
class Texts:
    """The DAG's file at three moments. None where it is not known."""

    green: Copy | None
    failed: Copy | None
    present: Copy | None
    first: Copy | None = None
    earlier: Copy | None = None  # from some time before the last success


def texts_for(case: Case, copies: Sequence[Copy], present: Copy | None) -> Texts:
    green = case.green
    first_at = case.first.began(case.now)
    worked = at_success(copies, green.began(case.now), green.commit, first_at) if green else None

    def ran(attempt: Attempt) -> list[Copy]:
        return at_failure(copies, attempt.began(case.now), attempt.commit)

    def likelihood(copy: Copy) -> int:
        """An edit that Airflow parsed just after the failure is its cause only if the error says so."""
        is_in_time = copy.first_seen - case.failed.began(case.now) <= SEEN_WITHIN
        return len(case.quoted_words & words_in(copy.text or "")) if is_in_time else -1

    failed = max((each for each in ran(case.failed) if fits(case, each)), key=likelihood, default=None)
    earlier = [each for each in copies if green and each.first_seen < green.began(case.now)]
    return Texts(
        green=worked,
        failed=failed,
        present=present,
        first=next(iter(ran(case.first)), None),
        earlier=earlier[-1] if earlier else None,
    )


def fits(case: Case, copy: Copy) -> bool:
    return copy.text is None or all(map(parsed(copy.text).fits, case.frames_in_file))


def own_code(case: Case, texts: Texts) -> list[Statement]:
    """The statements that the failed task runs, as far as the DAG's file shows them."""
    copy = texts.failed or texts.present
    if copy is None or copy.text is None:
        return []
    frames = case.frames_in_file if texts.failed else []
    return list(parsed(copy.text).of_tasks(case.dag.dag_id, [case.failed.task.task_id], frames))


def differ(old: Copy, new: Copy) -> bool:
    if old.digest == new.digest or old.text is None or new.text is None:
        return old.digest != new.digest
    return bool(hunks_between(parsed(old.text), parsed(new.text)))


def before_failure(case: Case, texts: Texts, tree_url: str | None) -> Change | None:
    assert case.green
    old, new, file = case.green.commit, case.failed.commit, case.file_name
    if old and old == new:
        return None
    moved = say("commit `{}` to `{}`", short_commit(old), short_commit(new)) if old and new else Text()
    change = Change(
        kind="code", summary=moved, commit=new if moved else None, links=_links(tree_url, old, new)
    )
    if not (texts.green and texts.failed):
        if moved:
            return replace(change, summary=say("{} (I have no copies of `{}` to compare)", moved, file))
        if texts.earlier and texts.failed and differ(texts.earlier, texts.failed):
            return replace(change, summary=say("`{}`, edited before or after that success", file))
        return None
    if not differ(texts.green, texts.failed):
        unseen = say("{} (`{}` is the same, so the change is in a file that I cannot see)", moved, file)
        return replace(change, summary=unseen) if moved else None
    if tied := _related_edit(case, texts, change):
        return tied
    edited = say("`{}`{}", file, say(" ({})", moved) if moved else "")
    if case.frames and texts.green.text is not None:
        edited = say("{}, but not the lines that failed", edited)
    return replace(change, summary=edited)


def after_failure(case: Case, texts: Texts, tree_url: str | None) -> Change | None:
    old, new, file = case.failed.commit, case.dag.bundle_version, case.file_name
    if old and old == new:
        return None
    moved = say(" in commit `{}`", short_commit(new)) if old and new else Text()
    change = Change(
        kind="code",
        summary=Text(),
        after=True,
        commit=new if moved else None,
        links=_links(tree_url, old, new),
    )
    failed, present = texts.failed, texts.present
    if failed and present and differ(failed, present):
        is_undone = bool(texts.green and not differ(texts.green, present))
        verb = "was reverted" if is_undone else "was edited"
        return replace(
            change,
            summary=say("`{}` {}{}", file, verb, moved),
            related=is_undone or _may_mend(case, failed, present),
            undone=is_undone,
            advice=say("Retry it on the new code."),
            key=new or _added(failed, present),
        )
    if not moved:
        return None
    # With the failure in the DAG's own lines, a commit that leaves them alone is someone else's work.
    is_elsewhere = bool(case.other_file) or not case.frames or not (failed and present)
    if failed and texts.green and case.green and case.green.commit != old:
        is_elsewhere |= not differ(texts.green, failed)  # it began with a change that was out of sight too
    what = ", in a file that I cannot see" if failed and present else ""
    return replace(
        change,
        summary=say("the code changed{}{}", moved, what),
        related=is_elsewhere and case.finding.retry == "futile",
        key="unseen",
    )


def _related_edit(case: Case, texts: Texts, change: Change) -> Change | None:
    assert texts.green
    assert texts.failed
    if texts.green.text is None or texts.failed.text is None:
        return None
    old, new = parsed(texts.green.text), parsed(texts.failed.text)
    hunks = hunks_between(old, new)
    found = _in_traceback(case, old, new, hunks) or _outside_traceback(case, old, new, hunks)
    if found is None:
        return None
    hunk, how = found
    removed, added, line = _lines_of(old, new, hunk)
    is_first = case.first == case.failed or (
        texts.first is not None and not differ(texts.first, texts.failed)
    )
    commit = (case.first.commit if is_first else case.failed.commit) if change.commit else None
    origin = say("commit `{}`", short_commit(commit)) if commit else say("an edit to `{}`", case.file_name)
    seen = texts.failed.first_seen
    is_timed = is_first and texts.green.last_seen < seen < case.first.began(case.now)
    when = say(" (seen {})", case.before_first_failure(seen)) if is_timed else ""
    where = say("`{}`, line {}", case.file_name, line) if line else say("`{}`", case.file_name)
    return replace(
        change,
        summary=say("{} changed{}{}, and {}", where, say(" in {}", origin) if commit else "", when, how),
        related=True,
        origin=origin,
        advice=say("Revert or mend {}.", where),
        diff="\n".join([*(f"- {each}" for each in removed), *(f"+ {each}" for each in added)]),
        commit=commit,
        key=commit or digest_of("\n".join(each.strip() for each in (*removed, *added))),
    )


def _in_traceback(case: Case, old: Source, new: Source, hunks: Sequence[Hunk]) -> tuple[Hunk, Text] | None:
    for frame in reversed(case.frames_in_file):
        statement = new.at(frame.line)
        for hunk in hunks:
            if statement in hunk.added and not _was_moved(statement, hunks):
                is_last = frame == case.frames[-1]
                how = "that is the line that failed" if is_last else "the traceback passes through it"
                return _narrowed(old, new, hunk, statement), say("{}", how)
    return None


def _outside_traceback(
    case: Case, old: Source, new: Source, hunks: Sequence[Hunk]
) -> tuple[Hunk, Text] | None:
    """An edit to the task's code that adds or removes a name in the error, or sets a constant it reads."""
    tasks, frames = {case.failed.task.task_id, *case.upstream}, case.frames_in_file
    ours = new.of_tasks(case.dag.dag_id, tasks, frames) | old.of_tasks(
        case.dag.dag_id, {*tasks, *(each.function for each in frames)}
    )
    failing = new.at(frames[-1].line) if frames else None
    for hunk in hunks:
        removed, added = ([each for each in side if each in ours] for side in (hunk.removed, hunk.added))
        gone, come = words_in(old.text_of(hunk.removed)), words_in(new.text_of(hunk.added))
        named = case.quoted_words & (gone ^ come)
        for each in added:
            if named & words_in(new.text_of([each])) and not _was_moved(each, hunks):
                return _narrowed(old, new, hunk, each), say("the error names what it added")
        for each in removed:
            if named & words_in(old.text_of([each])) and not _was_moved(each, hunks):
                back = _narrowed(new, old, Hunk(tuple(added), hunk.removed), each)
                return Hunk(back.added, back.removed), say("the error names what it removed")
        for each in added:
            is_read = failing and not each.functions and each.defines & failing.uses
            if is_read and case.finding.retry == "futile" and not _was_moved(each, hunks):
                return _narrowed(old, new, hunk, each), say("the line that failed uses it")
    return None


def _was_moved(statement: Statement, hunks: Sequence[Hunk]) -> bool:
    def holds(side: Sequence[Statement]) -> bool:
        return any((e.meaning, e.functions) == (statement.meaning, statement.functions) for e in side)

    return any(holds(each.removed) for each in hunks) and any(holds(each.added) for each in hunks)


def _narrowed(old: Source, new: Source, hunk: Hunk, statement: Statement) -> Hunk:
    """The statement and the one that it replaces. Its neighbours may be another DAG's."""

    def likeness(other: Statement) -> float:
        return SequenceMatcher(None, old.text_of([other]).split(), new.text_of([statement]).split()).ratio()

    same_place = [
        each
        for each in hunk.removed
        if (each.dag_id, each.functions, each.task_id)
        == (statement.dag_id, statement.functions, statement.task_id)
    ]
    alike = [each for each in same_place if likeness(each) > 0 or len(hunk.removed) == 1]
    return Hunk((max(alike, key=likeness),) if alike else (), (statement,))


def _lines_of(old: Source, new: Source, hunk: Hunk) -> tuple[list[str], list[str], int | None]:
    """The lines that differ, without their common margin, and the number of the first new one."""
    before, after = (
        {number: source.lines[number - 1] for each in side for number in each.lines}
        for source, side in ((old, hunk.removed), (new, hunk.added))
    )
    stripped = [{line.strip() for line in side.values()} for side in (before, after)]
    common = stripped[0] & stripped[1] | {""}
    gone, come = (
        [number for number, line in side.items() if line.strip() not in common][:LINES_A_SIDE]
        for side in (before, after)
    )
    shown = dedent("\n".join([*map(before.__getitem__, gone), *map(after.__getitem__, come)])).split("\n")
    clipped = [re.sub(rf"(?<=^.{{{LINE_LENGTH}}}).+", "…", line) for line in shown if line]
    return clipped[: len(gone)], clipped[len(gone) :], next(iter(come or after), None)


def _may_mend(case: Case, failed: Copy, present: Copy) -> bool:
    """Any edit may, unless it lies wholly within other tasks."""
    if failed.text is None or present.text is None:
        return True
    old, new = parsed(failed.text), parsed(present.text)
    tasks = {case.failed.task.task_id, *case.upstream, *(each.function for each in case.frames_in_file)}
    ours = old.of_tasks(case.dag.dag_id, tasks, case.frames_in_file) | new.of_tasks(case.dag.dag_id, tasks)
    changed = (each for hunk in hunks_between(old, new) for each in (*hunk.removed, *hunk.added))
    return not ours or any(
        each in ours or (each.dag_id in (None, case.dag.dag_id) and not (each.functions or each.task_id))
        for each in changed
    )


def _added(old: Copy, new: Copy) -> str:
    """The same for one edit that was made to many files."""
    lines = {line.strip() for line in (new.text or "").split("\n")}
    lines ^= {line.strip() for line in (old.text or "").split("\n")}
    return digest_of("\n".join(sorted(lines))) if old.text and new.text else new.digest


def _links(tree_url: str | None, old: str | None, new: str | None) -> dict[str, str]:
    url = tree_url and old and new and compare_url(tree_url, old, new)
    return {f"Compare {short_commit(old or '')}…{short_commit(new or '')}": url} if url else {}


def unseen_file(case: Case) -> Text:
    if not case.other_file:
        return Text()
    plain = say("It failed in another file, which I cannot see.")
    return plain.with_detail(say("It failed in {}, which I cannot see.", quoted(case.other_file)))
