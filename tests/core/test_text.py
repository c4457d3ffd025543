from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.text import Span, dated, duration, listing, say


@given(st.text(min_size=1))
def test_a_value_never_becomes_markup(value):
    assert say("`{}` and {}", value, value).spans == (Span("code", value), Span("plain", f" and {value}"))


def test_a_time_is_shown_in_the_readers_zone():
    text = say("at {}", datetime(2026, 7, 1, 10, 0, tzinfo=UTC))
    assert text.plain(ZoneInfo("Europe/Berlin")) == "at 2026-07-01 12:00 CEST"


def test_a_logical_date_is_the_same_day_for_every_reader():
    midnight = datetime(2026, 7, 1, tzinfo=UTC)
    assert say("{}", dated(midnight)).plain(ZoneInfo("America/Los_Angeles")) == "2026-07-01 00:00 UTC"


@pytest.mark.parametrize(
    ("zone", "shown"),
    [
        ("Asia/Tokyo", "2026-01-02 00:00 JST (2026-01-01 15:00 UTC)"),
        ("Europe/London", "2026-01-01 15:00 UTC"),
    ],
)
def test_a_logical_date_is_also_given_in_the_dags_own_zone(zone, shown):
    assert dated(datetime(2026, 1, 1, 15, tzinfo=UTC), ZoneInfo(zone)) == shown


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0 s"), (60, "1 min"), (90, "90 s"), (1500, "25 min"), (5400, "1 h 30 min"), (86400, "1 day")],
)
def test_durations(seconds, words):
    assert duration(timedelta(seconds=seconds)) == words


@pytest.mark.parametrize(
    ("items", "words"), [("", ""), ("a", "a"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")]
)
def test_listings(items, words):
    assert str(listing(items)) == words
