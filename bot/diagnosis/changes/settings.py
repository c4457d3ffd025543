"""Changes around the code: connections, variables, pools, versions, the run's conf and the task's fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.airflow.model import Edit
from bot.core.text import quoted, say
from bot.diagnosis.changes.case import Case, Suspect
from bot.diagnosis.changes.source import Statement, words_in
from bot.diagnosis.findings import Change

AIRFLOW_PACKAGE = "apache-airflow"
LONGEST_VALUE_SHOWN = 60

# What differs in any two runs: dates, times and generated ids.
_PER_RUN = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d[-/_]?[01]\d[-/_]?[0-3]\d(?:[T _]?\d\d(?:[:_-]?\d\d){0,2}(?:\.\d+)?"
    r"(?:Z|[+-]\d\d:?\d\d)?)?|1\d{9}(?:\d{3})?(?:\.\d+)?)(?!\d)"
    r"|\b(?:year|month|day|hour)=\d+|[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
)
_FIELDS_OF: Mapping[Suspect, tuple[str, ...]] = {
    "environment": ("image", "queue", "executor"),
    "resources": ("executor_config", "container_resources", "queue"),
    "queue": ("queue", "executor"),
}
_AN_API_MOVED = ("ImportError", "ModuleNotFoundError", "AttributeError", "TypeError")


def of_edits(
    case: Case, edits: Sequence[Edit], code: Sequence[Statement], fields: Mapping[str, str], used: str | None
) -> Iterator[Change]:
    """The last edit of each thing before the first failure, and the last since this one."""
    since = case.green and case.green.began(case.now)
    latest: dict[tuple[str, str | None, bool], Edit] = {}
    for edit in sorted(edits, key=lambda each: each.when):
        is_after = edit.when > (case.failed.task.end or case.now)
        if is_after or (since and since < edit.when <= (case.first.task.end or case.now)):
            latest |= {(edit.kind, name, is_after): edit for name in edit.names or (None,)}
    for (_, name, is_after), edit in latest.items():
        how = _how_related(case, edit, name, code, fields, used) if name else None
        what = say("the {} `{}`", edit.kind, name) if name else say("a {}", edit.kind)
        by = say(" by {}", edit.owner) if edit.owner else ""
        change = Change(kind=edit.kind, summary=say("{}, {}{} at {}", what, edit.verb, by, edit.when))
        if is_after and how:
            done = say("{} was {}{} at {}", what, edit.verb, by, edit.when)
            yield replace(
                change,
                summary=done,
                related=True,
                after=True,
                advice=say("Retry it."),
                key=f"{name}/{edit.when}",
            )
        elif how:
            when = case.before_first_failure(edit.when)
            yield replace(
                change,
                summary=say("{} was {}{} {}, and {}", what, edit.verb, by, when, how),
                related=True,
                origin=say("{} was {}", what, edit.verb),
                advice=say(
                    "Check that change to {}{}, then retry.", what, say(" with {}", edit.owner) if by else ""
                ),
                key=f"{edit.kind}/{name}/{edit.when}",
            )
        elif not is_after:
            yield change


def _how_related(
    case: Case, edit: Edit, name: str, code: Sequence[Statement], fields: Mapping[str, str], used: str | None
) -> str | None:
    thing = case.finding.thing
    if thing and thing.kind == edit.kind and thing.name == name:
        return "the error names it"
    strings = {text for each in code for text in each.strings}
    if edit.kind == "pool" or "connection" not in case.suspects:
        return None
    if edit.kind == "variable":
        is_read = any(name in each.strings and "Variable" in each.uses for each in code) or any(
            re.search(rf"\bvar\.(?:value|json)\.{re.escape(name)}\b", text) for text in strings
        )
        return "the task reads it" if is_read and not used else None
    if case.error_names(name):
        return "the error names it"
    if used or (thing and thing.kind == "connection"):
        return "the task was using it" if used == name else None
    return "the task uses it" if name in strings or name in fields.values() else None


def of_versions(case: Case, old: str, new: str) -> Iterator[Change]:
    before, after = (dict(line.split("==", 1) for line in text.splitlines()) for text in (old, new))
    if len(before) == 1 or len(after) == 1:  # the providers could not be read that time
        before, after = ({AIRFLOW_PACKAGE: each[AIRFLOW_PACKAGE]} for each in (before, after))
    verdict = case.verdict
    provider = verdict and verdict.values.get("provider")
    for package in sorted(before.keys() | after.keys()):
        was, now = before.get(package, "not installed"), after.get(package, "not installed")
        if was == now:
            continue
        module = package.removeprefix("apache-").replace("-", ".")
        is_named = package == provider or (package != AIRFLOW_PACKAGE and module in case.error)
        is_airflows = package == AIRFLOW_PACKAGE and re.search(r"'airflow\.(?!providers)", case.error)
        change = Change(kind="version", summary=say("`{}` {} → {}", package, was, now))
        if (is_named or is_airflows) and case.finding.exception_type in _AN_API_MOVED:
            change = replace(
                change,
                summary=say("`{}` went from {} to {}, and the error comes from it", package, was, now),
                related=True,
                origin=say("`{}` went to {}", package, now),
                advice=say("Adapt the task to `{}` {}, or go back to {}.", package, now, was)
                if package in after
                else say("Install `{}` {} again.", package, was),
                key=f"{package}=={now}",
            )
        yield change


def of_conf(case: Case, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        if _differ(case, old.get(name), new.get(name)):
            what = say("the run's `conf`").with_detail(say("{} in the run's `conf`", quoted(name)))
            is_missed = name not in new and name.rpartition(".")[2] in case.quoted_words
            how = (
                "the error names it"
                if is_missed or _names_new_value(case, old.get(name), new.get(name))
                else None
            )
            advice = say("Trigger a new run with the right `conf`: a retry keeps this one's.")
            yield _of_value(
                Change(kind="conf", summary=what, advice=advice), old.get(name), new.get(name), how
            )


def of_fields(case: Case, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    """A task that failed before its fields were rendered has none, which is no change."""
    suspected = {name for each in case.suspects for name in _FIELDS_OF.get(each, ())}
    for name in sorted(old.keys() & new.keys()):
        if "{{" in new[name] or not _differ(case, old[name], new[name]):
            continue
        field = name.partition(".")[0]
        what = say("the task's `{}`", field).with_detail(say("the task's {}", quoted(name)))
        how = "that can cause this kind of failure" if field in suspected else None
        # A TaskFlow task's arguments are its upstream's results, which differ as the data does.
        if not field.startswith("op_") and _names_new_value(case, old[name], new[name]):
            how = "the error names its new value"
        yield _of_value(Change(kind="task", summary=what), old[name], new[name], how)


def _of_value(change: Change, old: str | None, new: str | None, how: str | None) -> Change:
    what = summary = change.summary
    if all(len(each or "") <= LONGEST_VALUE_SHOWN and "\n" not in (each or "") for each in (old, new)):
        was, now = (quoted(each) if each else "nothing" for each in (old, new))
        summary = what.with_detail(say("{} ({} → {})", what, was, now))
    if not how:
        return Change(kind=change.kind, summary=summary)
    return replace(
        change,
        summary=say("{} differs from the last success, and {}", summary, how),
        related=True,
        origin=say("{} changed", what),
    )


def _differ(case: Case, old: str | None, new: str | None) -> bool:
    assert case.green

    def stable(value: str | None, run_id: str) -> str | None:
        return value and _PER_RUN.sub("", value.replace(run_id, ""))

    return old != new and stable(old, case.green.task.run_id) != stable(new, case.failed.task.run_id)


def _names_new_value(case: Case, old: str | None, new: str | None) -> bool:
    return bool(case.quoted_words & (words_in(new or "") - words_in(old or "")))
