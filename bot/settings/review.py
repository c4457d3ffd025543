"""Finds settings that are valid but have no effect, or the wrong one, without calling Airflow or Slack."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import BaseModel
from rapidfuzz import fuzz, process

from bot.settings.alerts import Match, Route
from bot.settings.fields import any_matches, is_pattern, matches_any
from bot.settings.model import Settings

_MATCHING_KEYS = tuple(key for key in Match.model_fields if not key.endswith(("outside", "quiet_during")))


@dataclass(frozen=True)
class Problem:
    key: str
    message: str
    is_error: bool = True  # false when it may be intended, such as a pattern for DAGs that are yet to come


def rules_of(settings: Settings) -> Iterator[tuple[str, BaseModel]]:
    """Each route, webhook, deadline and rule about fixes, with its key."""
    alerts, fixes = settings.alerts, settings.fixes
    for key, rules in (
        ("alerts.routes", alerts.routes),
        ("alerts.deadlines", alerts.deadlines),
        ("fixes.allow", fixes.allow),
        ("fixes.readers", fixes.readers),
        ("fixes.never_retry", fixes.never_retry),
    ):
        yield from ((f"{key}[{number}]", rule) for number, rule in enumerate(rules, start=1))
    yield from ((f"alerts.webhooks.{name}", webhook) for name, webhook in alerts.webhooks.items())


def unmatched(key: str, patterns: tuple[str, ...], noun: str, known: Collection[str]) -> Iterator[Problem]:
    for pattern in patterns:
        if any_matches(known, (pattern,)):
            continue
        if ".*" in pattern:
            advice = f"Patterns are shell-style: write {pattern.replace('.*', '*')!r}."
            yield Problem(key, f"{pattern!r} matches no {noun}. {advice}")
        elif is_pattern(pattern):
            yield Problem(key, f"{pattern!r} matches no {noun} today.", is_error=False)
        else:
            yield Problem(key, no_such(noun, pattern, known))


def no_such(noun: str, name: str, known: Collection[str]) -> str:
    near = process.extractOne(name, list(known), scorer=fuzz.ratio, processor=str.lower, score_cutoff=70)
    return f"there is no {noun} called {name!r}." + (f" Did you mean {near[0]!r}?" if near else "")


def review(settings: Settings, causes: Collection[str]) -> Iterator[Problem]:
    for key, rule in rules_of(settings):
        if settings.deployments:
            named = getattr(rule, "deployments", ())
            yield from unmatched(f"{key}.deployments", named, "deployment", settings.deployments)
        yield from unmatched(f"{key}.causes", getattr(rule, "causes", ()), "cause", causes)
        for name in sorted(rule.model_fields_set & {*_MATCHING_KEYS, "fixes"}):
            if not getattr(rule, name) and (name != "tasks" or isinstance(rule, Match)):
                yield Problem(
                    f"{key}.{name}", "an empty list matches everything, not nothing.", is_error=False
                )
    yield from _routes(settings.alerts.routes)
    yield from _alerts(settings)
    yield from _fixes(settings)
    for number, pattern in enumerate(settings.mask, start=1):
        if re.search(r"(?<!\\)[\w-]\*$", pattern):
            message = "in a regular expression, * repeats the character before it. For any word, write \\S*."
            yield Problem(f"mask[{number}]", message, is_error=False)


def _routes(routes: tuple[Route, ...]) -> Iterator[Problem]:
    for index, route in enumerate(routes):
        key = f"alerts.routes[{index + 1}]"
        earlier = enumerate(routes[:index], start=1)
        if first := next((n for n, each in earlier if not each.carry_on and _covers(each, route)), None):
            advice = "Move it above that one, or give that one continue = true."
            yield Problem(key, f"it is never reached, as route {first} takes all that it matches. {advice}")
        if route.mention and route.mode == "off":
            yield Problem(f"{key}.mention", 'nobody is pinged, because the mode is "off".', is_error=False)
        if route.mode == "off" and (route.during or route.outside):
            message = "what goes wrong at those times is never posted. To post it later, use quiet_during."
            yield Problem(key, message, is_error=False)


def _covers(wide: Match, narrow: Match) -> bool:
    def is_covered(pattern: str, patterns: tuple[str, ...]) -> bool:
        # Only a star is sure to match whatever a wildcard in the narrower pattern would.
        sure = tuple(each for each in patterns if not re.search(r"[?\[]", each))
        return pattern in patterns or ("[" not in pattern and matches_any(pattern, sure))

    pairs = ((getattr(wide, key), getattr(narrow, key)) for key in _MATCHING_KEYS)
    return set(wide.outside) <= set(narrow.outside) and all(
        not theirs or (ours and all(is_covered(each, theirs) for each in ours)) for theirs, ours in pairs
    )


def _alerts(settings: Settings) -> Iterator[Problem]:
    for number, deadline in enumerate(settings.alerts.deadlines, start=1):
        key = f"alerts.deadlines[{number}]"
        modes = {settings.deployments[name].mode for name in settings.deployments_among(deadline.deployments)}
        if not deadline.days:
            yield Problem(f"{key}.days", "the deadline applies on no day. For every day, remove the key.")
        if not settings.poll_seconds:
            yield Problem(key, "deadlines are not checked, because poll_seconds is 0.")
        elif modes == {"off"}:
            yield Problem(key, 'it cannot alert, because its deployment\'s mode is "off".', is_error=False)
    for name, webhook in settings.alerts.webhooks.items():
        modes = {settings.deployments[each].mode for each in settings.deployments_among(webhook.deployments)}
        if modes and "alert" not in modes:
            message = 'it is never called, because none of its deployments has the mode "alert".'
            yield Problem(f"alerts.webhooks.{name}", message, is_error=False)


def _fixes(settings: Settings) -> Iterator[Problem]:
    for number, grant in enumerate(settings.fixes.allow, start=1):
        key = f"fixes.allow[{number}].fixes"
        for fix in grant.fixes:
            if fix in settings.fixes.off:
                yield Problem(key, f"nobody may use {fix}, because fixes.off names it.", is_error=False)
        if "resize-pool" in grant.fixes and (grant.dags or grant.tags):
            yield Problem(key, "pools are shared, so resize-pool needs a rule with no dags or tags.")
    for number, rule in enumerate(settings.fixes.never_retry, start=1):
        if not rule.tasks:
            message = "an empty list protects no task. For every task, remove the key."
            yield Problem(f"fixes.never_retry[{number}].tasks", message)
