from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from PIL import Image, ImageColor

from bot.advice.picture import OVERLAP_COLOUR, overlaps, timeline_picture
from bot.core.text import say
from bot.diagnosis.findings import Bar, Finding, Subject


def at(minute):
    return datetime(2026, 3, 2, 10, tzinfo=UTC) + timedelta(minutes=minute)


def bar(start, end, state="success", label="run"):
    return Bar(label=label, start=at(start), end=at(end), state=state)


def drawn(*bars, cause="overlap"):
    subject = Subject(kind="dag", dag_id="orders")
    finding = Finding(
        cause=cause, subject=subject, confidence="high", retry="futile", summary=say("x"), timeline=bars
    )
    return Image.open(BytesIO(timeline_picture(finding).png))


def is_shaded(image):
    return ImageColor.getrgb(OVERLAP_COLOUR) in {colour for _, colour in image.getcolors(100_000)}


def test_overlaps_are_where_two_real_bars_meet():
    bars = [bar(0, 25), bar(15, 40), bar(40, 50), bar(0, 50, "usual")]

    assert overlaps(bars) == [(at(15), at(25))]


def test_only_overlapping_runs_are_shaded():
    assert is_shaded(drawn(bar(0, 25), bar(15, 40)))
    assert not is_shaded(drawn(bar(0, 15), bar(15, 40)))
    assert not is_shaded(drawn(bar(0, 25), bar(15, 40, "running"), cause="hung-task"))


@pytest.mark.parametrize(
    "bars",
    [
        [bar(0, 0)],
        [bar(5, 0)],
        [bar(0, 10**7, "failed")],
        [bar(0, 1, label=""), bar(0, 1, label="two\nlines 注文 " * 30)],
        [bar(minute, minute + 3) for minute in range(500)],
    ],
)
def test_any_timeline_fits_a_screen(bars):
    image = drawn(*bars)

    assert image.height <= image.width
