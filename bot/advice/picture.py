"""A finding's timeline as a picture that can be read on a phone."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import pairwise

from PIL import Image, ImageDraw, ImageFont

from bot.core.blocks import Picture
from bot.core.text import duration
from bot.diagnosis.findings import Bar, Finding
from bot.diagnosis.rules.ids import OVERLAP

MOST_BARS = 12
OVERLAP_COLOUR = "#ffdf94"

# A phone shows this at about a third of its size.
_WIDTH, _MARGIN, _ROW, _BAR, _TEXT, _SMALL_TEXT = 1000, 32, 60, 38, 32, 28
_WIDEST_LABEL, _DURATION_WIDTH = 280, 170
_INK, _FAINT_INK, _GRID = "#1d1c1d", "#616061", "#d0d0d0"
_COLOUR = {"success": "#2e8b57", "running": "#2f7fd1", "failed": "#cc2936", "usual": "#b4b8bd"}
_LEGEND = {"success": "succeeded", "running": "running", "failed": "failed", "usual": "usual"}
_STEPS = [
    *(timedelta(seconds=each) for each in (1, 2, 5, 10, 15, 30)),
    *(timedelta(minutes=each) for each in (1, 2, 5, 10, 15, 30)),
    *(timedelta(hours=each) for each in (1, 2, 3, 6, 12)),
    *(timedelta(days=each) for each in (1, 2, 7, 14, 28, 91, 364)),
]
_MOST_GRID_LINES = 4


def timeline_picture(finding: Finding) -> Picture:
    """The finding must have a timeline. Its times are drawn in UTC."""
    bars = finding.timeline[-MOST_BARS:]
    # The tasks of one run are meant to work side by side.
    shared = overlaps(bars) if finding.cause == OVERLAP else []
    chart = _Chart(bars)
    chart.shade(shared)
    chart.draw_axis()
    for row, bar in enumerate(bars):
        chart.draw_bar(row, bar)
    legend = {_LEGEND[bar.state]: _COLOUR[bar.state] for bar in bars}
    chart.draw_legend(legend | ({"runs overlap": OVERLAP_COLOUR} if shared else {}))
    png = BytesIO()
    chart.image.save(png, "PNG")
    return Picture("timeline.png", f"Timeline of {finding.subject.dag_id}: {finding.summary}", png.getvalue())


def overlaps(bars: Sequence[Bar]) -> list[tuple[datetime, datetime]]:
    """The periods in which two or more bars were under way."""
    real = [bar for bar in bars if bar.state != "usual"]
    edges = sorted({moment for bar in real for moment in (bar.start, bar.end)})
    return [
        (start, end)
        for start, end in pairwise(edges)
        if sum(bar.start <= start and end <= bar.end for bar in real) > 1
    ]


class _Chart:
    def __init__(self, bars: Sequence[Bar]) -> None:
        self._font = ImageFont.load_default(_TEXT)
        self._small_font = ImageFont.load_default(_SMALL_TEXT)
        self._first = min(bar.start for bar in bars)
        self._length = max(max(bar.end for bar in bars) - self._first, timedelta(seconds=1))
        self._left = _MARGIN + max(self._font.getlength(self._fitted(bar.label)) for bar in bars) + 24
        self._right = _WIDTH - _MARGIN - _DURATION_WIDTH
        self._bottom = _MARGIN + _ROW * len(bars)
        self.image = Image.new("RGB", (_WIDTH, self._bottom + 2 * _ROW + _MARGIN // 2), "white")
        self._pen = ImageDraw.Draw(self.image)

    def shade(self, periods: Sequence[tuple[datetime, datetime]]) -> None:
        for start, end in periods:
            self._pen.rectangle((self._x(start), _MARGIN, self._x(end), self._bottom), OVERLAP_COLOUR)

    def draw_axis(self) -> None:
        step = next((each for each in _STEPS if self._length / each <= _MOST_GRID_LINES), self._length)
        pattern = "%d %b" if step.days else "%H:%M:%S" if step.seconds < 60 else "%H:%M"
        moment = self._first + (datetime(1970, 1, 1, tzinfo=UTC) - self._first) % step
        while moment <= self._first + self._length:
            x = self._x(moment)
            self._pen.line((x, _MARGIN, x, self._bottom + 6), _GRID, 2)
            self._write_small((x, self._bottom + _ROW / 2), moment.astimezone(UTC).strftime(pattern), "mm")
            moment += step
        self._write_small((_WIDTH - _MARGIN, self._bottom + _ROW / 2), "UTC", "rm")

    def draw_bar(self, row: int, bar: Bar) -> None:
        middle = _MARGIN + _ROW * (row + 0.5)
        top, bottom = middle - _BAR / 2, middle + _BAR / 2
        self._pen.text((_MARGIN, middle), self._fitted(bar.label), _INK, self._font, "lm")
        left = self._x(bar.start)
        self._pen.rectangle((left, top, max(self._x(bar.end), left + 4), bottom), _COLOUR[bar.state])
        self._write_small((_WIDTH - _MARGIN, middle), duration(bar.end - bar.start), "rm")

    def draw_legend(self, colours: dict[str, str]) -> None:
        x, middle = float(_MARGIN), self._bottom + _ROW * 1.5
        for label, colour in colours.items():
            self._pen.rectangle((x, middle - 12, x + 24, middle + 12), colour)
            self._write_small((x + 34, middle), label, "lm")
            x += 34 + self._small_font.getlength(label) + 32

    def _x(self, moment: datetime) -> float:
        return self._left + (moment - self._first) / self._length * (self._right - self._left)

    def _write_small(self, place: tuple[float, float], words: str, anchor: str) -> None:
        self._pen.text(place, words, _FAINT_INK, self._small_font, anchor)

    def _fitted(self, label: str) -> str:
        """Long names tend to differ at their ends, so that is the part to keep."""
        label = " ".join(label.split())
        endings = (label if cut == 0 else "..." + label[cut:] for cut in range(len(label)))
        return next((each for each in endings if self._font.getlength(each) <= _WIDEST_LABEL), "")
