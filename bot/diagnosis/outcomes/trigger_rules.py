"""What Airflow does with a task once the tasks before it have ended."""

from collections.abc import Mapping, Sequence

from bot.diagnosis.outcomes.roles import TEARDOWN_RULE, TaskGraph

RED = ("failed", "upstream_failed")


def state_forced_on(graph: TaskGraph, task_id: str, states: Mapping[str, str]) -> str | None:
    """`skipped` or `upstream_failed`, or None if its trigger rule lets it run."""
    rule, parents = graph.tasks[task_id].trigger_rule, graph.parents[task_id]
    if rule == TEARDOWN_RULE:
        rule, parents = "one_success", graph.setups_of(task_id)
    return _forced(rule, [states[name] for name in parents]) if parents else None


def played_out(graph: TaskGraph, known: Mapping[str, str], otherwise: str = "success") -> dict[str, str]:
    """The state of every task, if each one that is not known, and may run, ends as `otherwise`."""
    states = dict(known)
    for name in graph.order:
        if name not in states:
            states[name] = state_forced_on(graph, name, states) or otherwise
    return states


def _forced(rule: str, parents: Sequence[str]) -> str | None:
    green, skipped = parents.count("success"), parents.count("skipped")
    red, every = sum(state in RED for state in parents), len(parents)
    is_blocked, is_skipped = {
        "all_success": (red, skipped),
        "all_failed": (False, green or skipped),
        "all_skipped": (False, green or red),
        "all_done_min_one_success": (not green and not skipped, skipped),
        "one_success": (red and not green, skipped == every),
        "one_failed": (False, not red),
        "one_done": (False, not green and "failed" not in parents),
        "none_failed": (red, False),
        "none_failed_min_one_success": (red, skipped == every),
        "none_failed_or_skipped": (red, skipped == every),
        "none_skipped": (False, skipped),
    }.get(rule, (False, False))
    return "upstream_failed" if is_blocked else "skipped" if is_skipped else None
