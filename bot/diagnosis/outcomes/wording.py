"""Puts an outcome into words, the same in every answer."""

from bot.core.text import Text, say
from bot.diagnosis.naming import names
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.skips import Reason, Skip

_REASONS: dict[Reason, str] = {
    "branch": "`{}` chose no path",
    "condition": "the condition of `{}` was false",
    "not-latest": "`{}` lets only the latest run through",
    "gave-up": "the sensor `{}` gave up, with `soft_fail` on",
    "itself": "`{}` skipped itself",
    "empty-map": "`{}` was mapped over an empty list",
    "some-indexes": "some map indexes of `{}` were skipped",
    "unknown": "`{}` was skipped without running",
}


def reason_for(outcome: Outcome, skip: Skip) -> Text:
    """A clause, such as "`choose` chose `delta_load`"."""
    graph = outcome.graph
    if skip.reason == "not-needed":
        return say("`{}` was not needed (`{}`)", skip.origin, graph.tasks[skip.origin].trigger_rule)
    taken = [name for name in graph.children[skip.origin] if outcome.states[name] != "skipped"]
    if skip.reason == "branch" and taken:
        return say("`{}` chose {}", skip.origin, names(taken))
    if skip.reason == "branch" and any(each.green_parent == skip.origin for each in outcome.accidents):
        return say("`{}` passed over `{}`", skip.origin, skip.tasks[0])
    return say(_REASONS[skip.reason], skip.origin)


def what_was_skipped(outcome: Outcome, skip: Skip, reason: Text | None = None) -> Text:
    """A clause with the reason, and the tasks that the skip spread to."""
    others = [name for name in skip.tasks if name != skip.origin]
    reason = reason or reason_for(outcome, skip)
    return say("{}, so {}", reason, were_skipped(others)) if others else reason


def were_skipped(task_ids: list[str] | tuple[str, ...]) -> Text:
    return say("{} {} skipped", names(task_ids), "was" if len(task_ids) == 1 else "were")


def shortfall(outcome: Outcome) -> Text:
    """Completes "Its run ...", for one that has not delivered."""
    if outcome.run.state != "success":
        return say("failed") if outcome.run.state == "failed" else say("is still {}", outcome.run.state)
    if outcome.real_failures:
        return say("is green, but {} failed", names(outcome.real_failures))
    if outcome.accidents:
        return say("is green, but {}", were_skipped(outcome.accidents[0].lost))
    if outcome.idle_skip:
        return say("is green, but {}", were_skipped(outcome.idle_skip.tasks))
    return say("is green, but did not do its work")
