"""What must hold for every signature."""

import re
from functools import cache

import pytest

from bot.diagnosis.logs import condense, wording
from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.matching import SPECIFIC_RANK, Matcher
from bot.diagnosis.logs.signature import compiled, may_match, search
from bot.runbooks import Library
from tests.support.log_cases import CASES, OVERLAPS
from tests.support.log_reading import verdict_of
from tests.support.log_scripts import airflow_2

LIBRARY = Library.load()
WITH_SIGNATURES = [cause for cause in LIBRARY.causes if LIBRARY.get(cause).signatures]
LONGEST = {"summary": 130, "next": 300, "because": 120}


@cache
def first_logs():
    return [(case, Attempt.last_in(condense([next(iter(case.logs.values())).encode()]))) for case in CASES]


def advice_of(cause):
    signatures = LIBRARY.get(cause).signatures
    return [each.advice for signature in signatures for each in (signature, *signature.cases)]


def test_no_confident_pattern_fits_the_error_of_another_cause():
    """A higher rank hides a pattern that is too wide, until a log comes that only that pattern fits.

    Narrow the pattern or lower its confidence. If both causes really fit, declare it with OVERLAPS.
    """
    overlaps = set()
    for case, attempt in first_logs():
        if case.causes[0] is None or attempt.failure is None:
            continue
        matcher = Matcher(LIBRARY.signatures, attempt)
        for match in matcher.all_matches(attempt.failure, attempt.failure.chain[-1]):
            other = match.signature.cause
            is_sure = match.confidence == "high" and match.rank >= SPECIFIC_RANK and not match.is_wrapper
            if is_sure and other not in case.causes and frozenset((case.cause, other)) not in OVERLAPS:
                overlaps.add(f"{other} (rank {match.rank}) fits {case.name}")
    assert not overlaps, "\n".join(sorted(overlaps))


def test_the_quick_test_lets_through_all_that_a_pattern_matches():
    text = "\n".join(attempt.text for _, attempt in first_logs()).encode()
    patterns = {pattern for each in LIBRARY.signatures for pattern in (each.message, each.event) if pattern}
    missed = [
        (found[0], pattern)
        for pattern in patterns
        for found in compiled(pattern).finditer(text)
        if not may_match(pattern, found[0].decode().lower())
    ]
    assert missed == []


@pytest.mark.parametrize("cause", WITH_SIGNATURES)
def test_every_pattern_compiles_and_needs_some_text(cause):
    for signature in LIBRARY.get(cause).signatures:
        assert [pattern for pattern in signature.patterns if search(pattern, b"")] == []
        for conditions in (signature, *signature.cases):
            assert all(map(compiled, conditions.when.values()))


@pytest.mark.parametrize("cause", WITH_SIGNATURES)
def test_advice_reads_well_with_no_values_and_fits_a_phone(cause):
    for advice in advice_of(cause):
        for part, longest in LONGEST.items():
            template = getattr(advice, part)
            words = str(wording.filled(template, lambda _: None))
            assert bool(words) == bool(template), f"a value needs other words in its place: {template}"
            assert len(words) <= longest, words
            assert not re.search(r"  | [,.:](?: |$)|[ :,]$", words), words
            assert not words or words.endswith(".") == (part != "summary"), words


@pytest.mark.parametrize("cause", WITH_SIGNATURES)
def test_each_branch_is_in_the_runbook(cause):
    source = "".join(passage.source for passage in LIBRARY.get(cause).parts.values())
    written = set(re.findall(r'"([\w-]+)"', " ".join(re.findall(r"branch\((.*?)\)", source))))
    assert {advice.branch for advice in advice_of(cause)} - {""} == written


def test_a_pattern_does_not_start_inside_a_word():
    assert verdict_of(airflow_2("FAIL\n! OSError: pagestatus 429")).cause != "rate-limit"
    assert verdict_of(airflow_2("FAIL\n! OSError: page status 429")).cause == "rate-limit"


def test_one_everyday_word_is_not_enough_for_high_confidence():
    word, code = (verdict_of(airflow_2(f"FAIL\n! OSError: {text}")) for text in ("Unschedulable", "ENOSPC"))
    assert (word.cause, word.confidence) == ("pod-start-failure", "medium")
    assert (code.cause, code.confidence) == ("disk-full", "high")
