"""Any bytes give an answer, in bounded memory."""

import json
import random
import tracemalloc
from itertools import chain, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.diagnosis.logs import condense
from bot.diagnosis.logs.attempt import Attempt
from bot.diagnosis.logs.condensing import MAX_BYTES
from bot.diagnosis.logs.lines import parse_lines
from bot.diagnosis.logs.passages import parse_passages
from bot.runbooks import Library
from tests.support.log_reading import samples, verdict_of
from tests.support.log_scripts import LAYOUTS, airflow_2, airflow_3

ANSWERS = {*Library.load().causes, None}
REAL_LINES = sorted({line for _, log, _ in samples() for line in log.split("\n")})
shuffled_logs = st.lists(st.sampled_from(REAL_LINES) | st.text(max_size=30), max_size=25).map("\n".join)
KEYS = ["event", "level", "error_detail", "frames", "exc_type", "exc_value", "exceptions", "content", "log"]
json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
)
words = st.text("abcdefghij ", min_size=1, max_size=20).map(str.strip).filter(bool)
types = st.from_regex(r"[A-Z][a-z]{1,8}Error", fullmatch=True)


@given(st.binary(max_size=300) | shuffled_logs.map(str.encode) | json_values.map(json.dumps).map(str.encode))
@settings(max_examples=300)
def test_anything_gets_an_answer(data):
    verdict = verdict_of(data)
    assert verdict.cause in ANSWERS
    assert all(line.replace("\t", " ").isprintable() or not line.isascii() for line in verdict.excerpt)


@given(shuffled_logs, st.integers(1, 500))
def test_the_size_of_the_chunks_changes_nothing(log, size):
    data = log.encode()
    assert condense(data[at : at + size] for at in range(0, len(data), size)) == condense([data])


@given(shuffled_logs)
def test_passages_are_in_order_and_lose_no_line(log):
    lines = parse_lines(condense([log.encode()]))
    covered = [index for each in parse_passages(lines) for index in range(each.start, each.end)]
    assert covered == sorted(set(covered))
    assert set(covered) >= {index for index, line in enumerate(lines) if not line.preamble}


@given(st.lists(st.tuples(types, words), min_size=1, max_size=4), st.sampled_from(LAYOUTS))
def test_a_chain_of_exceptions_is_read_back_from_every_layout(raised, layout):
    log = layout("\n".join(["FAIL", *(f"! {name}: {message}" for name, message in raised)]))
    failure = Attempt.last_in(condense([log.encode()])).failure
    assert [(each.type, each.message) for each in failure.chain] == raised


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "log-missing"),
        (b" \n\n", "log-missing"),
        (b"Dear team, the report is late.", "unknown"),
        (b"[" * 100_000, "unknown"),
        (b'{"event": "cut sh', "zombie"),
        (random.Random(1).randbytes(300_000), "unknown"),
    ],
    ids=["empty", "blank", "prose", "brackets", "half a record", "noise"],
)
def test_what_is_no_log_gets_no_confident_cause(data, cause):
    verdict = verdict_of(data)
    assert verdict.cause in (cause, "unknown")
    assert verdict.confidence != "high"


@pytest.mark.parametrize("layout", [airflow_2, airflow_3])
def test_a_failure_is_found_after_or_in_a_line_of_ten_megabytes(layout):
    long = "row, " * 2_000_000
    assert verdict_of(layout(f"| {long}\nFAIL\n! MemoryError: no room")).cause == "out-of-memory"
    assert verdict_of(layout(f"FAIL\n! MemoryError: {long}")).cause == "out-of-memory"


@pytest.mark.parametrize("layout", [airflow_2, airflow_3])
def test_a_failure_in_the_middle_of_a_huge_log_is_kept_in_little_memory(layout):
    noise = layout("| row 1 was skipped: ERROR no id").split("\n")[-2].encode() + b"\n"
    failure = layout("FAIL\n! OSError: [Errno 28] No space left on device").encode()
    block = noise * 2000
    tracemalloc.start()
    try:
        kept = condense(chain(repeat(block, 40), [failure], repeat(block, 40)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(kept.encode()) <= MAX_BYTES
    assert peak < 10_000_000 < len(block) * 80
    assert verdict_of(kept).cause == "disk-full"
