"""Traces each skipped task to where its skip began, and finds the skips that nobody can have meant."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from bot.diagnosis.outcomes.roles import AFTER_FAILURE_RULES, TaskGraph
from bot.diagnosis.outcomes.trigger_rules import state_forced_on

Reason = Literal[
    "branch",  # it took another path
    "condition",  # a short circuit's was false
    "not-latest",
    "gave-up",  # a sensor with soft_fail
    "itself",  # AirflowSkipException, a skip exit code, or skip_if
    "empty-map",
    "some-indexes",  # of a mapped task were skipped, and the others succeeded
    "not-needed",  # it runs only after a failure or a skip, and there was none
    "unknown",
]
_Start = tuple[str, Reason]

_NO_SKIPS_RULES = ("all_success", "none_skipped", "all_done_min_one_success")
_PLAIN_OPERATORS = ("Python", "Bash", "Empty", "Dummy", "Sensor", "SQL")


@dataclass(frozen=True)
class Skip:
    origin: str  # the task that decided it, which may itself be green
    reason: Reason
    tasks: tuple[str, ...]  # those skipped, earliest first


@dataclass(frozen=True)
class Accident:
    """A join that was skipped, although the path that was meant to lead to it ran."""

    join: str
    skip: Skip
    skipped_parent: str
    green_parent: str
    lost: tuple[str, ...]  # the join, and the skipped tasks after it


def skips_in(
    graph: TaskGraph, states: Mapping[str, str], started: Collection[str], partly_skipped: Collection[str]
) -> list[Skip]:
    starts: dict[str, _Start] = {}
    spread = defaultdict(list)
    for name in graph.order:
        if states[name] == "skipped":
            inherited = [starts[each] for each in graph.parents[name] if each in starts]
            inherited.sort(key=lambda start: start[1] == "not-needed")
            starts[name] = _start_of(graph, states, name, inherited, has_started=name in started)
            mixed = [each for each in graph.parents[name] if each in partly_skipped]
            if (
                mixed
                and graph.tasks[name].trigger_rule in _NO_SKIPS_RULES
                and starts[name][1] in ("empty-map", "unknown")
            ):
                starts[name] = mixed[0], "some-indexes"
            spread[starts[name]].append(name)
    return [Skip(origin, reason, tuple(tasks)) for (origin, reason), tasks in spread.items()]


def _start_of(
    graph: TaskGraph, states: Mapping[str, str], name: str, inherited: list[_Start], *, has_started: bool
) -> _Start:
    task = graph.tasks[name]
    if state_forced_on(graph, name, states) == "skipped":
        is_conditional = task.trigger_rule in (*AFTER_FAILURE_RULES, "all_skipped")
        return (name, "not-needed") if is_conditional or not inherited else inherited[0]
    if has_started:
        return name, "gave-up" if graph.role(name) == "sensor" else "itself"
    green = [each for each in graph.parents[name] if states[each] == "success"]
    for parent in green:
        if graph.role(parent) == "branch":
            return parent, "branch"
        if graph.role(parent) == "gate":
            return parent, "not-latest" if "LatestOnly" in graph.tasks[parent].operator else "condition"
    if inherited:  # a short circuit skips all that follows it, whatever the trigger rules say
        return inherited[0]
    if task.is_mapped:
        return name, "empty-map"
    return next(
        ((each, "branch") for each in green if _acts_as_a_branch(graph, states, each)), (name, "unknown")
    )


def _acts_as_a_branch(graph: TaskGraph, states: Mapping[str, str], name: str) -> bool:
    """A team's own subclass of BaseBranchOperator can have any name."""
    is_plain = any(word in graph.tasks[name].operator for word in _PLAIN_OPERATORS)
    return not is_plain and any(states[child] != "skipped" for child in graph.children[name])


def accidents_in(graph: TaskGraph, states: Mapping[str, str], skips: list[Skip]) -> Iterator[Accident]:
    for skip in skips:
        if skip.reason == "some-indexes":
            yield Accident(skip.tasks[0], skip, skip.origin, skip.origin, skip.tasks)
            continue
        skipped, lost = set(skip.tasks), set[str]()
        joins = [
            (name, parent)
            for name in skip.tasks
            if any(states[each] == "success" for each in graph.parents[name])
            for parent in [each for each in graph.parents[name] if each in skipped][:1]
        ]
        for name, parent in joins:
            if name not in lost and (green := _path_that_ran(graph, states, skip, name)):
                after = {each for each in graph.after(name) if each in skipped}
                lost |= after
                yield Accident(name, skip, parent, green, (name, *graph.in_order(after)))


def _path_that_ran(graph: TaskGraph, states: Mapping[str, str], skip: Skip, join: str) -> str | None:
    """The green parent that shows that the join was meant to run."""
    green = [each for each in graph.parents[join] if states[each] == "success"]
    origin, children = skip.origin, graph.children[skip.origin]
    if skip.reason == "condition":
        is_overruled = join not in children and state_forced_on(graph, join, states) is None
        beside = set(green) - graph.before(origin) if is_overruled else set()
        return min(filter(graph.is_work, beside), default=None)
    if graph.tasks[join].trigger_rule not in _NO_SKIPS_RULES:
        return None
    if skip.reason == "not-needed":  # it needs the same tasks both to fail and to succeed
        guarded = set(graph.parents[origin])
        is_impossible = graph.role(origin) != "work" and guarded <= {*green, *graph.before(*green)}
        return green[0] if is_impossible and graph.is_work(join) else None
    if skip.reason != "branch":
        return None
    untaken = [each for each in children if states[each] == "skipped"]
    if origin in green and untaken == children:  # it chose the join itself, to bypass an optional step
        return origin
    taken = graph.after(origin) - graph.after(*untaken)
    return next((each for each in green if each in taken), None)
