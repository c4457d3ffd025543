"""Looks behind a failure that says little, such as "Bash command failed", for the error that caused it."""

from collections.abc import Iterator

from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.matching import CLEAR_RANK, SPECIFIC_RANK, Match, Matcher, are_rivals
from bot.diagnosis.logs.noise import Reach, is_progress, is_retried, looking_back
from bot.diagnosis.logs.passages import Passage

_BURST = 2  # ordinary lines that may lie between two reports of one failure
_SURE_WITHIN = 3
_RESOURCE_RANK = 70  # running out of memory or disk is often logged as a mere warning


def explain(passage: Passage, attempt: Attempt, matcher: Matcher) -> Match | None:
    """The passage's own match, or that of the earlier error which it hides."""
    match = matcher.best(passage)
    if match is None or match.is_wrapper:
        return culprit_before(passage.start, attempt, matcher, instead_of=match) or match
    return _behind(match, attempt, matcher)


def culprit_before(
    end: int, attempt: Attempt, matcher: Matcher, instead_of: Match | None = None
) -> Match | None:
    best: Match | None = None
    weak: list[Match] = []
    found_at = 0
    for match, reach, distance in _clues(end, attempt, matcher):
        if best and distance - found_at > _BURST:
            break
        if match.is_wrapper or (reach is Reach.WARNING and match.rank < _RESOURCE_RANK):
            weak.append(match if match.is_wrapper else match.at_most("medium"))
        elif best is None:
            best, found_at = match if _is_near(reach, distance) else match.at_most("medium"), distance
            if match.passage.is_traceback:
                return _behind(best, attempt, matcher)
        elif match.passage.is_traceback and reach is not Reach.WARNING and _outweighs(match, best):
            return match.at_most("medium")
        elif match.rank > best.rank and (reach is not Reach.WARNING or not is_retried(match.line)):
            sure = _is_near(reach, distance) and not are_rivals(match, best)
            best, found_at = match if sure else match.at_most("medium"), distance
    best = _behind(best, attempt, matcher) if best else max(weak, key=lambda match: match.rank, default=None)
    if (
        best
        and instead_of
        and best.rank <= instead_of.rank
        and (best.is_wrapper or instead_of.rank >= SPECIFIC_RANK)
    ):
        return None
    return best


def _outweighs(traceback: Match, later: Match) -> bool:
    """After its program has died, a script may still fail to report it or to tidy up."""
    is_fallout = later.signature.cause != traceback.signature.cause and later.rank < _RESOURCE_RANK
    return is_fallout and traceback.confidence == "high"


def _is_near(reach: Reach, distance: int) -> bool:
    return reach is not Reach.WARNING and distance <= (0 if reach is Reach.PLAIN else _SURE_WITHIN)


def _behind(match: Match, attempt: Attempt, matcher: Matcher) -> Match:
    """Code that logs an error and carries on often fails just after, for want of that result."""
    if match.signature.hides != "last-error":
        return match
    for earlier, reach, distance in _clues(match.passage.start, attempt, matcher):
        if distance > 0 or (reach is Reach.WARNING and match.rank >= SPECIFIC_RANK):
            break
        least = SPECIFIC_RANK if match.rank < SPECIFIC_RANK else CLEAR_RANK
        specific = earlier.rank >= least and not is_retried(earlier.line)
        if specific and earlier.signature.cause != match.signature.cause:
            return earlier.at_most("medium")
    return match


def _clues(end: int, attempt: Attempt, matcher: Matcher) -> Iterator[tuple[Match, Reach, int]]:
    """Matches from the end backwards, each within its reach, with the lines of progress that follow it."""
    distance = 0
    for passage, reach in looking_back(end, attempt):
        match = matcher.best(passage)
        if match:
            is_about_resources = match.rank >= _RESOURCE_RANK and reach is Reach.WARNING
            if distance <= (Reach.ERROR if is_about_resources else reach).value:
                yield match, reach, distance
        elif is_progress(passage):
            distance += 1
            if distance > Reach.EXCEPTION.value:
                return
