"""The accuracy benchmark counts what it says it counts."""

import pytest

from benchmarks.accuracy import score

ANSWER = {
    "cause": "network",
    "confidence": "high",
    "retry": "helps",
    "summary": "db is down",
    "next_step": "Wait.",
}


@pytest.mark.parametrize(
    ("labels", "measure", "holds"),
    [
        ({"cause": "sql-error", "also_ok": "zombie,network"}, "acceptable cause", True),
        ({"cause": "net"}, "confidently wrong", True),
        ({"cause": "none"}, "false alarm", True),
        ({"says": "DB"}, "key thing in the summary or next step", True),
        ({"says": "DB"}, "key thing in the next step", False),
        ({"never": "wait"}, "says what it must never say", True),
        ({"retry": "futile|unclear"}, "opposite retry outlook", True),
        ({"retry": "unclear"}, "opposite retry outlook", False),
    ],
)
def test_an_answer_is_scored_against_its_labels(labels, measure, holds):
    assert score({"cause": "network"} | labels, ANSWER)[measure] is holds
